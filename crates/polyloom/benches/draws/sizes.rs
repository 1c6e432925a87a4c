//! The sizes at which a sketch is timed.

use crate::choices::Choices;
use crate::frame::SIZES;
use crate::work;
use itertools::Itertools;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Tiny,
    Small,
    Thin,
    Cached,
    Large,
}

pub const CLASSES: [Class; 5] =
    [Class::Tiny, Class::Small, Class::Thin, Class::Cached, Class::Large];

/// What a size means to a sketch.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unused,
    Side,
    /// A number of taps, steps or the like.
    Span(f64, f64),
}

/// Sizes of a class at which the `needs` hold, if some are found.
pub fn draw(sketch: &str, needs: &[String], class: Class, choices: &Choices) -> Option<[u64; 3]> {
    let roles = [0, 1, 2].map(|index| role(sketch, index));
    let fits = |sizes: &[u64; 3]| needs.iter().all(|it| work::holds(it, &work::named(*sizes)));
    (0..8).map(|_| attempt(sketch, roles, class, &choices.part())).find(fits)
}

fn role(sketch: &str, index: usize) -> Role {
    let prefix = format!("spans {} ", SIZES[index]);
    let span = sketch.lines().find_map(|line| line.trim().strip_prefix(&prefix));
    let span = span.and_then(|it| it.split_whitespace().flat_map(str::parse).collect_tuple());
    let mut doubled = [64; 3];
    doubled[index] *= 2;
    let amounts = |sizes| (work::bytes(sketch, sizes), work::operations(sketch, sizes));
    match span {
        _ if amounts(doubled) == amounts([64; 3]) => Role::Unused,
        Some((least, most)) => Role::Span(least, most),
        None => Role::Side,
    }
}

fn attempt(sketch: &str, roles: [Role; 3], class: Class, choices: &Choices) -> [u64; 3] {
    let between =
        |least: f64, most: f64| least * (most / least).powf(choices.below(1000) as f64 / 1e3);
    let whole = |least: f64, most: f64| between(least, most + 1.0) as u64;
    let (most_bytes, most_operations) = match class {
        Class::Tiny | Class::Small => (1e6, between(2e3, 2e5)),
        Class::Thin => (between(16e3, 4e6), 1e7),
        Class::Cached => (between(1e5, 8e6), 3e7),
        Class::Large => (between(4e7, 6e7), 1.2e8),
    };
    let mut fixed = roles.map(|role| match (role, class) {
        (Role::Unused, _) => Some(*choices.pick(&[9, 1])),
        (Role::Span(least, most), Class::Tiny | Class::Large) => {
            Some(whole(least, (least * most).sqrt()))
        }
        (Role::Span(least, most), _) => Some(whole(least, most)),
        (Role::Side, Class::Tiny) => Some(whole(2.0, 12.0)),
        (Role::Side, _) => None,
    });
    let sides = roles.iter().positions(|&role| role == Role::Side).collect_vec();
    if class == Class::Thin && sides.len() > 1 {
        fixed[*choices.pick(&sides)] = Some(whole(1.0, 8.0));
    }
    let shape = [(); 3].map(|()| between(0.6, 1.6));
    let at = |scale: f64| [0, 1, 2].map(|it| fixed[it].unwrap_or((scale * shape[it]) as u64));
    let (mut low, mut high) = (2.0_f64, 1e8);
    for _ in 0..10 {
        let middle = (low * high).sqrt();
        let fits = work::bytes(sketch, at(middle)) <= most_bytes
            && work::operations(sketch, at(middle)) <= most_operations;
        *(if fits { &mut low } else { &mut high }) = middle;
    }
    // Real sizes are often round, which matters to vectors and to the sets of a cache.
    let rounding = choices.rarely(40, 2);
    let round = |size: u64| match rounding {
        1 if size >= 16 => size / 16 * 16,
        2 if class != Class::Large => 1 << size.ilog2(),
        _ => size,
    };
    [0, 1, 2].map(|it| fixed[it].unwrap_or_else(|| round(at(low)[it])))
}
