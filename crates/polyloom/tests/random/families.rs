//! The families of kernels.

use crate::choices::Choices;
use crate::nests;

/// Rules for all sketches.
pub const COMMON: &str = include_str!("sketches/common.txt");

type Sketcher = fn(&Choices) -> String;

/// Each family of kernels, and the options that bear on it alone.
pub const FAMILIES: &[(&str, Sketcher, &str)] = &[
    ("nests", nests::sketch, ""),
    ("pipelines", |_| include_str!("sketches/pipelines.txt").into(), STRIPS),
    ("products", |_| include_str!("sketches/products.txt").into(), BLOCKS),
    ("stencils", |_| include_str!("sketches/stencils.txt").into(), ""),
    ("forms", |_| include_str!("sketches/forms.txt").into(), ""),
    ("strides", |_| include_str!("sketches/strides.txt").into(), ""),
    ("respelled", |_| include_str!("sketches/respelled.txt").into(), ""),
    ("steered", |_| include_str!("sketches/steered.txt").into(), ""),
    ("lanes", |_| include_str!("sketches/lanes.txt").into(), ""),
    ("lanes", |_| include_str!("sketches/lanes.txt").into(), ""),
    ("channels", |_| include_str!("sketches/channels.txt").into(), ""),
    ("scratch", |_| include_str!("sketches/scratch.txt").into(), ""),
    ("lines", |_| include_str!("sketches/lines.txt").into(), BLOCKS),
    ("reductions", |_| include_str!("sketches/reductions.txt").into(), ""),
    ("teams", |_| include_str!("sketches/teams.txt").into(), ""),
    ("calls", |_| include_str!("sketches/calls.txt").into(), ""),
    ("text", |_| include_str!("sketches/text.txt").into(), ""),
    ("choices", |_| include_str!("sketches/choices.txt").into(), ""),
    ("solvers", |_| include_str!("sketches/solvers.txt").into(), BLOCKS),
    ("guarded", |_| include_str!("sketches/guarded.txt").into(), ""),
    ("helpers", |_| include_str!("sketches/helpers.txt").into(), ""),
    ("images", |_| include_str!("sketches/images.txt").into(), ""),
    // These count twice, since most surroundings bear only on them.
    ("guarded", |_| include_str!("sketches/guarded.txt").into(), ""),
    ("pipelines", |_| include_str!("sketches/pipelines.txt").into(), STRIPS),
];
const STRIPS: &str = "$( @ @ @ --strip-width $(16 @ 5))";
const BLOCKS: &str =
    "$( @ @ --register-block $(2,1 @ 3,2 @ 1,3)) $( @ --block-tile $(12,16,8 @ 5,40,13))";
