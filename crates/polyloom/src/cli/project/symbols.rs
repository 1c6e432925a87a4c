//! From addresses to functions and lines, by binutils' `addr2line`.

use super::sampler::Sample;
use crate::cli::error::{Attempt, Error, Result, WRITE_TEMPORARY};
use crate::cli::process;
use itertools::Itertools;
use std::collections::HashMap;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Frame {
    Line {
        function: String,
        file: PathBuf,
        line: usize,
    },
    /// Code without line numbers, by the name of its function or its module.
    Other(String),
}

#[derive(Clone, Debug)]
pub struct Stack {
    /// The batch of runs, the process and the thread.
    pub origin: (usize, u32, u32),
    pub milliseconds: u32,
    /// The innermost first, inlined calls included.
    pub frames: Vec<Frame>,
}

/// Only the `products` of the build are looked into. Each sample comes with the number of its batch.
pub fn stacks(samples: &[(usize, Sample)], products: &[PathBuf]) -> Result<Vec<Stack>> {
    let mut known = HashMap::new();
    for product in products {
        let frames = samples.iter().flat_map(|it| &it.1.frames).filter(|it| it.0 == *product);
        let offsets = frames.map(|it| it.1).unique().collect_vec();
        known.extend(
            offsets.iter().map(|&offset| (&**product, offset)).zip(look_up(product, &offsets)?),
        );
    }
    let frames = |(module, offset): &(PathBuf, u64)| {
        let name =
            || vec![Frame::Other(module.file_name().unwrap_or_default().to_string_lossy().into())];
        known.get(&(&**module, *offset)).cloned().unwrap_or_else(name)
    };
    let stack = |(batch, it): &(usize, Sample)| Stack {
        origin: (*batch, it.process, it.thread),
        milliseconds: it.milliseconds,
        frames: it.frames.iter().flat_map(frames).collect(),
    };
    Ok(samples.iter().map(stack).collect())
}

fn look_up(module: &Path, offsets: &[u64]) -> Result<Vec<Vec<Frame>>> {
    let mut input = tempfile::tempfile().or_cannot(WRITE_TEMPORARY)?;
    let text = offsets.iter().map(|it| format!("{it:#x}\n")).join("");
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).or_cannot(WRITE_TEMPORARY)?;
    let mut command = Command::new("addr2line");
    let run = process::run_reading(
        command.args(["-a", "-f", "-i", "-e"]).arg(module),
        input.into(),
        None,
    );
    let run = run.map_err(|cause| {
        Error::with_help(&format!("cannot run `addr2line`: {cause}"), "install binutils")
    })?;
    Ok(parse(&String::from_utf8_lossy(&run.or_fail("`addr2line` failed")?.stdout)))
}

/// Each address is followed by two lines for each of its frames.
fn parse(text: &str) -> Vec<Vec<Frame>> {
    let frame = |(function, place): (&str, &str)| {
        // A compiler's clones have a suffix, as in `blur.constprop.0`.
        let function = function.split('.').next().unwrap_or_default().to_string();
        let place = place.split(" (discriminator").next().and_then(|it| it.rsplit_once(':'));
        match place
            .and_then(|(file, line)| Some((file, line.parse().ok()?)))
            .filter(|it| it.0 != "??")
        {
            Some((file, line)) => Frame::Line { function, file: file.into(), line },
            None => Frame::Other(function),
        }
    };
    let lines = text.lines().collect_vec();
    lines
        .split(|line| line.starts_with("0x"))
        .skip(1)
        .map(|it| it.iter().copied().tuples().map(frame).collect())
        .collect()
}
