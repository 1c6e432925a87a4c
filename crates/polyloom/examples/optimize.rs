//! Optimizes the C file named by the argument for the least memory, through the library.

use polyloom::{Goal, Options, Status};
use std::io::Write;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: optimize FILE.c")?);
    let mut options = Options::default();
    options.goal = Goal::Memory;
    let optimized = polyloom::optimize(&path, &std::fs::read(&path)?, &options)?;
    for region in optimized.report.regions.iter().filter(|r| r.status != Status::Optimized) {
        eprintln!("line {} stays as written: {}", region.line, region.reason);
    }
    Ok(std::io::stdout().write_all(&optimized.code)?)
}
