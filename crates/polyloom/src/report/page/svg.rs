//! What the drawings share.

use crate::deps::Kind;
use maud::{Markup, html};

/// Across, then down.
pub type Point = (f64, f64);

/// A drawing that may shrink to `least` of its size to fit, and scrolls below that.
pub fn drawing(label: &str, (width, height): Point, least: f64, content: Markup) -> Markup {
    let style = format!("max-width:{width:.0}px;min-width:{:.0}px", least * width);
    html! {
        div.drawing {
            svg role="img" aria-label=(label) viewBox=(format!("0 0 {width:.0} {height:.0}")) style=(style) {
                (content)
            }
        }
    }
}

/// Defined once, for the classes of [`arrow_class`].
pub fn arrowheads() -> Markup {
    html! {
        svg.definitions aria-hidden="true" { defs {
            @for name in ["flow", "reuse"] {
                marker id={ "head-" (name) } viewBox="0 0 8 8" refX="7" refY="4" orient="auto"
                    markerWidth="7" markerHeight="7" markerUnits="userSpaceOnUse" {
                    path d="M0 1L8 4L0 7z" {}
                }
            }
        } }
    }
}

/// Anti and output dependences both come from reusing storage, and look alike.
pub fn arrow_class(kind: Kind) -> &'static str {
    if kind == Kind::Flow { "arrow flow" } else { "arrow reuse" }
}

pub fn arrow_legend() -> Markup {
    html! {
        span.legend {
            span.key.flow {} "passes a value " span.key.reuse {} "reuses storage (anti or output)"
        }
    }
}

pub fn pair((x, y): Point) -> String {
    format!("{} {}", rounded(x), rounded(y))
}

pub fn rounded(length: f64) -> f64 {
    (length * 10.0).round() / 10.0
}

pub fn polyline(points: impl IntoIterator<Item = Point>) -> String {
    let step = |(at, point)| format!("{}{}", if at == 0 { 'M' } else { 'L' }, pair(point));
    points.into_iter().enumerate().map(step).collect()
}

/// `class` sets the look and the alignment.
pub fn text((x, y): Point, class: &str, text: &str) -> Markup {
    html! { text x=(rounded(x)) y=(rounded(y)) class=(class) { (text) } }
}

/// The style that shades a cell by its turn among `turns`, from light to dark.
pub fn shade(turn: usize, turns: usize) -> String {
    format!("--turn:{:.2}", turn as f64 / turns.max(1) as f64)
}
