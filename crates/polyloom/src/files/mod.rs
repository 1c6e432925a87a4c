//! Temporary files for the C compiler to work on.
//!
//! The compiler has to take rewritten text for the user's file: it must find the same headers, and
//! put the same names and dates in what it makes. gcc gets a `stand_in` for that, and clang an
//! `overlay`. Both lie in a `scratch` directory, which goes away even if polyloom is killed.

mod includes;
pub mod overlay;
pub mod scratch;
pub mod stand_in;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Each has the compiler write an account of its source, which only the user's own file may do.
pub const LISTING_VARIABLES: [&str; 6] = [
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "CC_PRINT_HEADERS",
    "CC_PRINT_HEADERS_FORMAT",
    "CC_PRINT_OPTIONS",
    "CC_LOG_DIAGNOSTICS",
];

pub fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a file with the date of the `original`, for `__TIMESTAMP__`.
fn write_dated(path: &Path, code: &[u8], original: &Path) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(code)?;
    let modified = fs::metadata(original).and_then(|saved| saved.modified());
    modified.map_or(Ok(()), |modified| file.set_modified(modified))
}
