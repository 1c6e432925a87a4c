//! The options with which the user orders one region. Each takes a text or the name of a file.

use super::error::Result;
use super::input::read_source;
use crate::diag::Text;
use crate::options::Options;
use crate::report::source::SourceFile;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(id = "user_schedule")]
#[command(next_help_heading = "Steering one region")]
pub struct Arguments {
    /// Affine maps such as '{ S1[i,j] -> [j,i] }', or a file of them
    #[arg(long, value_name = "MAPS|FILE")]
    schedule: Option<String>,
    /// Commands such as 'fuse S1 S2; tile S1 i j by 32', or a file of them
    ///
    /// fuse S S... [LOOP]; fission S... [LOOP]; shift S... LOOP by AMOUNT; scale S... LOOP by N;
    /// reverse S LOOP; permute S LOOP LOOP...; skew S LOOP LOOP [by N]; tile S LOOP... by N...;
    /// parallel S LOOP. A statement is a label or S1, S2...; a loop is an iterator or a depth.
    #[arg(long, value_name = "SCRIPT|FILE")]
    transform: Option<String>,
    /// The region to steer, where there are several
    #[arg(long, value_name = "FUNCTION|LINE")]
    region: Option<String>,
    /// Sizes for which the schedule must be legal, such as 'n >= 2'; the output tests them
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    assume: Option<String>,
}

/// The files that the texts came from, for messages.
#[derive(Default)]
pub struct Files {
    schedule: Option<PathBuf>,
    transform: Option<PathBuf>,
}

impl Arguments {
    pub fn files(&self) -> Files {
        let file = |given: &Option<String>| {
            given.as_deref().filter(|it| names_a_file(it)).map(PathBuf::from)
        };
        Files { schedule: file(&self.schedule), transform: file(&self.transform) }
    }

    /// `options` with the texts, read from their files where they name any.
    pub fn load(&self, options: Options) -> Result<(Options, Files)> {
        let files = self.files();
        let text = |given: &Option<String>, file: &Option<PathBuf>| -> Result<_> {
            let Some(path) = file else { return Ok(given.clone()) };
            Ok(Some(String::from_utf8_lossy(&read_source(path)?).into_owned()))
        };
        let options = Options {
            schedule: text(&self.schedule, &files.schedule)?,
            transform: text(&self.transform, &files.transform)?,
            region: self.region.clone(),
            assume: self.assume.clone(),
            ..options
        };
        Ok((options, files))
    }
}

/// Neither notation has a text that is one word, so a missing file is reported as that.
fn names_a_file(given: &str) -> bool {
    let is_one_word = !given.contains(|c: char| c.is_whitespace() || "{[;".contains(c));
    Path::new(given).exists() || (is_one_word && !given.is_empty())
}

impl Files {
    pub fn paths(self) -> impl Iterator<Item = PathBuf> {
        self.schedule.into_iter().chain(self.transform)
    }

    /// One of the texts in `options`, under the name of its file or else of its option.
    pub fn text<'a>(&'a self, which: Text, options: &'a Options) -> Option<SourceFile<'a>> {
        let (file, option, text) = match which {
            Text::Source => return None,
            Text::Schedule => (self.schedule.as_deref(), "--schedule", &options.schedule),
            Text::Transform => (self.transform.as_deref(), "--transform", &options.transform),
            Text::Assume => (None, "--assume", &options.assume),
        };
        Some(SourceFile { path: file.unwrap_or(option.as_ref()), bytes: text.as_ref()?.as_bytes() })
    }
}
