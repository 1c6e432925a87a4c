//! Tiles and the order of execution at the real sizes.

use super::svg::{self, pair, rounded};
use super::{Region, at_sizes};
use crate::pictures::{OrderMap, TileMap};
use itertools::Itertools;
use maud::{Markup, html};

const SIDE: f64 = 300.0;
const LEFT: f64 = 56.0;
const TOP: f64 = 22.0;
/// The shades that turns are rounded to, so that neighbours merge into one rectangle.
const SHADES: usize = 48;
/// More tiles than this are too small for their numbers.
const MOST_NUMBERED: usize = 100;

pub fn tile_maps(region: &Region) -> Markup {
    let maps = region.pictures().map_or(&[][..], |pictures| &pictures.tiles);
    html! {
        @if !maps.is_empty() {
            h3 { "Tiles" }
            p.quiet {
                "Tiles are larger than the spaces above, so these maps sample a statement's runs at the real sizes. "
                "Tiles are outlined and numbered, and shaded " span.key.turns {} "first to last, as one thread would run them."
            }
        }
        @for map in maps {
            p {
                (region.tag(map.statement)) (at_sizes(&map.sizes)) "."
                @if !map.others.is_empty() { " The first iteration of " code { (map.others.join(", ")) } "." }
                @if map.strips { " The height of a strip is chosen at run time, and is drawn for four threads." }
            }
            div.columns.tiles {
                figure { h4 { "As written" } (order(map, &map.orders.before)) }
                figure { h4 { "Optimized" } (order(map, &map.orders.after)) }
            }
        }
    }
}

fn order(map: &TileMap, samples: &OrderMap) -> Markup {
    let rows = samples.keys().map(|cell| cell.0 + 1).max().unwrap_or(1);
    let columns = samples.keys().map(|cell| cell.1 + 1).max().unwrap_or(1);
    let (width, height) = (SIDE / columns as f64, SIDE / rows as f64);
    let at = |row: f64, column: f64| (LEFT + column * width, TOP + row * height);
    let shade = |turn: usize| turn * SHADES / samples.len();
    let stretches =
        samples.iter().map(|(&cell, sample)| (cell, 1, shade(sample.turn))).coalesce(|a, b| {
            let continues = b.0 == (a.0.0, a.0.1 + a.1) && a.2 == b.2;
            if continues { Ok((a.0, a.1 + 1, a.2)) } else { Err((a, b)) }
        });
    let mut borders = String::new();
    for (&(row, column), sample) in samples {
        let differs = |cell| samples.get(&cell).is_some_and(|other| other.tile != sample.tile);
        let corner = pair(at(row as f64, column as f64));
        if differs((row - 1, column)) {
            borders += &format!("M{corner}h{}", rounded(width));
        }
        if differs((row, column - 1)) {
            borders += &format!("M{corner}v{}", rounded(height));
        }
    }
    let tiles = samples.iter().map(|(&cell, sample)| (sample.tile, cell)).into_group_map();
    let numbered = tiles.iter().sorted().filter(|_| (2..=MOST_NUMBERED).contains(&tiles.len()));
    let [(down, down_span), (across, across_span)] = &map.axes;
    let content = html! {
        @for ((row, column), length, shade) in stretches {
            @let (x, y) = at(row as f64, column as f64);
            rect.cell x=(format!("{x:.2}")) y=(format!("{y:.2}")) width=(format!("{:.2}", length as f64 * width))
                height=(format!("{height:.2}")) style=(svg::shade(shade, SHADES)) {}
        }
        path.border d=(borders) {}
        @for (tile, cells) in numbered {
            @let mean = |of: fn(&(i64, i64)) -> i64| cells.iter().map(of).sum::<i64>() as f64 / cells.len() as f64 + 0.5;
            @let (x, y) = at(mean(|cell| cell.0), mean(|cell| cell.1));
            (svg::text((x, y + 4.0), "middle", &(tile + 1).to_string()))
        }
        (svg::text((LEFT, TOP - 6.0), "tick", &across_span.start().to_string()))
        (svg::text((LEFT + SIDE / 2.0, TOP - 6.0), "strong middle", &format!("{across} →")))
        (svg::text((LEFT + SIDE, TOP - 6.0), "tick end", &across_span.end().to_string()))
        (svg::text((LEFT - 6.0, TOP + 10.0), "tick end", &down_span.start().to_string()))
        (svg::text((LEFT - 6.0, TOP + SIDE / 2.0), "strong end", &format!("{down} ↓")))
        (svg::text((LEFT - 6.0, TOP + SIDE), "tick end", &down_span.end().to_string()))
    };
    svg::drawing("The order of execution", (LEFT + SIDE + 2.0, TOP + SIDE + 2.0), 0.6, content)
}
