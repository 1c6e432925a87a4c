//! Iteration spaces: a panel for each nest, a dot for each instance, and arrows between the dots.

use super::svg::{self, Point, pair, rounded};
use super::{Region, at_sizes, class};
use crate::deps::Kind;
use crate::model::scop::StatementId;
use crate::pictures::{Dot, Placed, Space};
use itertools::Itertools;
use maud::{Markup, html};
use std::collections::BTreeMap;

const CELL: f64 = 30.0;
/// Where several statements share cells, each keeps to a corner.
const SHARED_CELL: f64 = 44.0;
const CORNERS: [Point; 4] = [(-0.22, -0.22), (0.22, 0.22), (0.22, -0.22), (-0.22, 0.22)];
const RADIUS: f64 = 4.0;
/// Room for the coordinates left of a panel, and for them and its title above.
const LEFT: f64 = 34.0;
const TOP: f64 = 36.0;
/// A panel that would end beyond this starts a new row.
const WIDTH: f64 = 560.0;
/// Of more arrows than this between two statements, the long ones are thinned out.
const MOST_ARROWS: usize = 12;
/// In a space with more arrows than this, even the short ones are.
const MOST_SHORT_ARROWS: usize = 160;

pub fn iteration_spaces(region: &Region) -> Markup {
    let spaces = region.pictures().map_or(&[][..], |pictures| &pictures.spaces);
    html! {
        @if !spaces.is_empty() {
            div.spaces {
                h3 { "Iteration spaces" }
                p.quiet {
                    "A dot is one run of a statement, and a panel is one loop nest, with its outer loop "
                    "downwards. Cells are shaded in the order in which one thread would run them, "
                    span.key.turns {} "first to last. " (svg::arrow_legend())
                }
                label { input.show-order type="checkbox"; " Trace the order of execution in place of the arrows" }
                @for (at, space) in spaces.iter().enumerate() {
                    details open[at == 0] {
                        summary { (region.tags(&space.statements)) span.quiet { (at_sizes(&space.sizes)) } }
                        div.columns {
                            (figure(region, space, &space.placed.before, "As written"))
                            @if region.is_rewritten() {
                                (figure(region, space, &space.placed.after, "Optimized"))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn figure(region: &Region, space: &Space, placed: &Placed, title: &str) -> Markup {
    let panels = panels(placed);
    let centre = |dot: &Dot| panels[&dot.nest].centre(dot);
    let arrows = legible_arrows(placed);
    let is_thinned =
        arrows.len() < placed.arrows.iter().map(|arrow| (arrow.0, arrow.1)).dedup().count();
    let size = panels.values().map(Panel::far_corner).fold((0.0, 0.0), |(x, y), corner| {
        (f64::max(x, corner.0 + RADIUS), f64::max(y, corner.1 + RADIUS))
    });
    let content = html! {
        @for panel in panels.values() { (panel.background(region, placed)) }
        path.order d=(svg::polyline(placed.dots.iter().map(centre))) {}
        @for &(from, to, kind) in &arrows {
            path.(svg::arrow_class(kind)) d=(arrow(centre(&placed.dots[from]), centre(&placed.dots[to]))) {}
        }
        @for (turn, dot) in placed.dots.iter().enumerate() {
            @let (x, y) = centre(dot);
            circle.dot.(class(dot.statement)) cx=(rounded(x)) cy=(rounded(y)) r=(RADIUS) {
                title { (region.name(dot.statement)) ", turn " (turn + 1) }
            }
        }
    };
    html! {
        figure {
            h4 { (title) }
            (svg::drawing(&format!("{title}: the iteration space"), size, 0.6, content))
            figcaption {
                @for (&statement, axes) in space.statements.iter().zip(&placed.axes) {
                    span.placement { (region.tag(statement)) " at " code { "(" (axes.join(", ")) ")" } } " "
                }
                @if placed.axes.iter().any(|axes| axes.len() > 2) {
                    "Projected on the first two coordinates: a dot stands for all runs of the inner loops. "
                }
                @if is_thinned { "Where arrows crowd, only those into a few dots are drawn. " }
                @if space.clipped { "Long loops are cut after their first iterations." }
            }
        }
    }
}

/// One nest's dots.
struct Panel<'a> {
    dots: Vec<(usize, &'a Dot)>,
    /// The coordinates in use, in order. A column of `None` holds the statements of the outer loop.
    rows: Vec<i64>,
    columns: Vec<Option<i64>>,
    statements: Vec<StatementId>,
    corner: Point,
}

fn panels(placed: &Placed) -> BTreeMap<usize, Panel<'_>> {
    let by_nest = placed.dots.iter().enumerate().into_group_map_by(|(_, dot)| dot.nest);
    let (mut panels, mut next, mut bottom) = (BTreeMap::new(), (LEFT, TOP), 0.0);
    for (nest, dots) in by_nest.into_iter().sorted_by_key(|(nest, _)| *nest) {
        let mut panel = Panel {
            rows: dots.iter().map(|(_, dot)| dot.row).sorted().dedup().collect(),
            columns: dots.iter().map(|(_, dot)| dot.column).sorted().dedup().collect(),
            statements: dots.iter().map(|(_, dot)| dot.statement).sorted().dedup().collect(),
            dots,
            corner: next,
        };
        if panel.far_corner().0 > WIDTH && next.0 > LEFT {
            panel.corner = (LEFT, bottom + TOP + CELL / 2.0);
        }
        next = (panel.far_corner().0 + LEFT + CELL / 2.0, panel.corner.1);
        bottom = panel.far_corner().1.max(bottom);
        panels.insert(nest, panel);
    }
    panels
}

impl Panel<'_> {
    fn cell(&self) -> f64 {
        if self.statements.len() > 1 { SHARED_CELL } else { CELL }
    }

    fn at(&self, column: f64, row: f64) -> Point {
        (self.corner.0 + column * self.cell(), self.corner.1 + row * self.cell())
    }

    fn far_corner(&self) -> Point {
        self.at(self.columns.len() as f64, self.rows.len() as f64)
    }

    fn grid_place(&self, dot: &Dot) -> Point {
        let column = self.columns.partition_point(|column| *column < dot.column);
        (column as f64, self.rows.partition_point(|row| *row < dot.row) as f64)
    }

    fn centre(&self, dot: &Dot) -> Point {
        let (column, row) = self.grid_place(dot);
        let (right, down) = match self.statements.as_slice() {
            [_] => (0.0, 0.0),
            all => CORNERS[all.partition_point(|other| *other < dot.statement) % CORNERS.len()],
        };
        self.at(column + 0.5 + right, row + 0.5 + down)
    }

    /// The title, the coordinates and the shaded cells.
    fn background(&self, region: &Region, placed: &Placed) -> Markup {
        let (left, top) = self.corner;
        let title = self.statements.iter().map(|&statement| region.name(statement)).join(" ");
        html! {
            (svg::text((left, top - 21.0), "strong", &title))
            @for (at, column) in self.columns.iter().enumerate() {
                @if let Some(column) = column {
                    (svg::text((self.at(at as f64 + 0.5, 0.0).0, top - 5.0), "tick middle", &column.to_string()))
                }
            }
            @for (at, row) in self.rows.iter().enumerate() {
                (svg::text((left - 5.0, self.at(0.0, at as f64 + 0.5).1 + 4.0), "tick end", &row.to_string()))
            }
            @for (turn, dot) in self.dots.iter().unique_by(|(_, dot)| (dot.row, dot.column)) {
                @let (column, row) = self.grid_place(dot);
                @let (x, y) = self.at(column, row);
                rect.cell x=(x + 0.5) y=(y + 0.5) width=(self.cell() - 1.0) height=(self.cell() - 1.0)
                    style=(svg::shade(*turn, placed.dots.len())) {}
            }
        }
    }
}

/// All arrows where that stays legible, and otherwise those into the first, a middle and the last
/// of each statement's dots that have any.
fn legible_arrows(placed: &Placed) -> Vec<(usize, usize, Kind)> {
    let dots = &placed.dots;
    let is_short = |&(from, to, _): &(usize, usize, Kind)| {
        let (a, b) = (dots[from], dots[to]);
        let across = a.column.zip(b.column).map_or(0, |(a, b)| a.abs_diff(b));
        a.nest == b.nest && a.row.abs_diff(b.row) <= 1 && across <= 1
    };
    // Flow sorts first, and speaks for a pair of dots that has other dependences too.
    let distinct =
        placed.arrows.iter().copied().dedup_by(|a, b| (a.0, a.1) == (b.0, b.1)).collect_vec();
    let has_room = distinct.iter().filter(|arrow| is_short(arrow)).count() <= MOST_SHORT_ARROWS;
    let groups = distinct
        .into_iter()
        .into_group_map_by(|&(from, to, _)| (dots[from].statement, dots[to].statement));
    let thinned = groups.into_values().flat_map(|mut arrows| {
        if arrows.len() > MOST_ARROWS && !(has_room && arrows.iter().all(is_short)) {
            let targets = arrows.iter().map(|arrow| arrow.1).sorted().dedup().collect_vec();
            let kept = [0, targets.len() / 2, targets.len() - 1].map(|at| targets[at]);
            arrows.retain(|arrow| kept.contains(&arrow.1));
        }
        arrows
    });
    thinned.sorted().collect()
}

/// From the rim of one dot to the rim of another. A long one bows, to miss the dots between.
fn arrow(from: Point, to: Point) -> String {
    let (across, down) = (to.0 - from.0, to.1 - from.1);
    let bow = if across.hypot(down) > 1.5 * SHARED_CELL { 0.12 } else { 0.0 };
    let bend = ((from.0 + to.0) / 2.0 + bow * down, (from.1 + to.1) / 2.0 - bow * across);
    let rim = |(x, y): Point| {
        let share = (RADIUS + 1.0) / (bend.0 - x).hypot(bend.1 - y).max(RADIUS);
        (x + share * (bend.0 - x), y + share * (bend.1 - y))
    };
    format!("M{}Q{} {}", pair(rim(from)), pair(bend), pair(rim(to)))
}
