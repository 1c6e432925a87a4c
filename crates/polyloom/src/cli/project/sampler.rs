//! The library that samples a run, and what it and the probes have logged.

use crate::cli::compiler;
use crate::cli::error::{Attempt, Result, WRITE_TEMPORARY};
use crate::cli::harness::preloaded;
use crate::target::probes::{self, Record};
use itertools::Itertools;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Sampler {
    library: PathBuf,
    samples: PathBuf,
    probes: PathBuf,
}

pub struct Sample {
    pub process: u32,
    pub thread: u32,
    pub milliseconds: u32,
    /// Each a module and an offset in it, the innermost first.
    pub frames: Vec<(PathBuf, u64)>,
}

impl Sampler {
    pub fn build(compiler: &[OsString], directory: &Path) -> Result<Sampler> {
        let [source, library, samples, probes] =
            ["sampler.c", "sampler.so", "samples", "probes"].map(|it| directory.join(it));
        fs::write(&source, include_str!("sampler.c")).or_cannot(WRITE_TEMPORARY)?;
        let mut command = compiler::command(compiler);
        command
            .args(["-O1", "-w", "-shared", "-fPIC", "-pthread", "-o"])
            .arg(&library)
            .arg(&source)
            .arg("-ldl");
        compiler::run(&mut command, None)?
            .or_fail("cannot build the sampler, which needs Linux with glibc")?;
        Ok(Sampler { library, samples, probes })
    }

    /// Empties the logs, and gives the variables for one run.
    pub fn begin(&self) -> Result<Vec<(OsString, OsString)>> {
        let logs = [("POLYLOOM_SAMPLES", &self.samples), (probes::LOG, &self.probes)];
        logs.iter().try_for_each(|(_, path)| fs::write(path, "")).or_cannot(WRITE_TEMPORARY)?;
        Ok(logs
            .map(|(name, path)| (name.into(), path.into()))
            .into_iter()
            .chain(preloaded(&self.library))
            .collect())
    }

    pub fn end(&self) -> Result<(Vec<Sample>, Vec<Record>)> {
        let [samples, probes] =
            [&self.samples, &self.probes].map(|path| fs::read(path).or_cannot("read the profile"));
        let samples = samples?.split(|&byte| byte == b'\n').filter_map(Sample::parse).collect();
        Ok((samples, String::from_utf8_lossy(&probes?).lines().filter_map(Record::parse).collect()))
    }
}

impl Sample {
    fn parse(line: &[u8]) -> Option<Sample> {
        let mut fields = line.split(|&byte| byte == b'\t');
        let numbers =
            std::str::from_utf8(fields.next()?).ok()?.split(' ').map_while(|it| it.parse().ok());
        let ((process, thread, milliseconds), mut last) =
            (numbers.collect_tuple()?, PathBuf::new());
        let frames = fields.tuples().map_while(|(module, offset)| {
            if !module.is_empty() {
                last = OsStr::from_bytes(module).into();
            }
            Some((last.clone(), std::str::from_utf8(offset).ok()?.parse().ok()?))
        });
        Some(Sample { process, thread, milliseconds, frames: frames.collect() })
    }
}
