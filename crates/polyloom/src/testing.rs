//! Models of C text, for the unit tests of the later steps.

use crate::front::Unit;
use crate::model::scop::Scop;
use crate::model::{self, Failure};
use crate::options::Options;
use std::path::Path;
use std::rc::Rc;

/// The model of the first region of a C text, or why it has none.
pub fn try_scop(c_text: &str) -> Result<Scop, Failure> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.c");
    std::fs::write(&path, c_text).unwrap();
    let unit = Unit::read(&path, c_text.as_bytes(), &Options::default()).unwrap();
    let region = unit.regions().into_iter().next().expect("the text has no region");
    model::build(Rc::new(region.map_err(|unread| Failure::Refused(unread.refusal))?))
}

/// The model of the first region of a C text.
pub fn scop(c_text: &str) -> Scop {
    try_scop(c_text).unwrap()
}

/// The model of one of the repository's examples, such as `papers/matmult`.
pub fn example(name: &str) -> Scop {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../examples/{name}.c"));
    scop(&std::fs::read_to_string(path).unwrap())
}
