//! The page of a project: its hot nests, each with a link to its own page.

use super::{document, prose};
use crate::report::profile::{HEADINGS, Nest, Profile};
use crate::report::source::printable;
use maud::{Markup, html};

pub fn page(profile: &Profile) -> String {
    let body = html! {
        header {
            h1 { "Where the time goes" }
            p { (profile.headline()) }
        }
        main.nests { table {
            thead { tr { @for heading in HEADINGS { th { (heading.trim_start_matches('>')) } } th { "what polyloom does" } } }
            tbody { @for nest in &profile.nests { (row(nest)) } }
        } }
    };
    document("Profile", html! {}, body)
}

fn row(nest: &Nest) -> Markup {
    let [share, place, sizes, speed_up, fast_path] = nest.cells().map(|it| printable(&it));
    let link = |name: &String| name.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>();
    html! {
        tr {
            td { meter value=(nest.share) {} " " (share) }
            td { @if let Some(name) = &nest.page { a href=(link(name)) { code { (place) } } } @else { code { (place) } } }
            td { code { (sizes) } }
            td { (speed_up) }
            td { (fast_path) }
            td {
                @if let Some(word) = nest.status.map(|it| it.word()) { span.status.(word) { (word) } " " }
                (prose(&nest.reason))
                @if let Some(help) = &nest.help { p.quiet { "Next: " (prose(help)) } }
            }
        }
    }
}
