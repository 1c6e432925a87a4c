//! Which nest a sample counts for.
//!
//! That is the outermost optimized region on its stack, since a plan may have absorbed the calls in it.
//! Failing that it is the innermost nest, and then the innermost function. The samples of the original
//! are sorted by the regions of the build that it is compared with, so both give the same rows.

use super::session::Compilation;
use super::symbols::{Frame, Stack};
use crate::report::document::{RegionReport, Status};
use itertools::Itertools;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Entry<'a> {
    pub file: PathBuf,
    pub compilation: &'a Compilation,
    pub region: &'a RegionReport,
}

pub struct Map<'a> {
    pub entries: Vec<Entry<'a>>,
    by_name: HashMap<OsString, Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// The number of its entry.
    Nest(usize),
    Function(String, PathBuf),
    /// A library or another program.
    Outside(String),
}

/// The function, file and line of each frame that has them.
pub fn lines(stack: &Stack) -> impl DoubleEndedIterator<Item = (&str, &Path, usize)> + Clone {
    stack.frames.iter().filter_map(|frame| match frame {
        Frame::Line { function, file, line } => Some((&**function, &**file, *line)),
        Frame::Other(_) => None,
    })
}

/// The milliseconds of the quickest batch. Threads work side by side, so the busiest of a process counts.
pub fn time_of<'s>(stacks: impl IntoIterator<Item = &'s Stack>) -> f64 {
    let by_thread =
        stacks.into_iter().map(|it| (it.origin, it.milliseconds)).into_grouping_map().sum();
    let by_process =
        by_thread.into_iter().map(|((batch, process, _), time)| ((batch, process), time));
    let by_batch =
        by_process.into_grouping_map().max().into_iter().map(|((batch, _), time)| (batch, time));
    by_batch.into_grouping_map().sum().into_values().min().map_or(0.0, f64::from)
}

/// How many of their last components two paths share. Debug information may have another start.
pub fn likeness(a: &Path, b: &Path) -> usize {
    let a = a.canonicalize().unwrap_or(a.into());
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

impl<'a> Map<'a> {
    pub fn new(compilations: &'a [Compilation]) -> Map<'a> {
        let entries = compilations.iter().flat_map(|compilation| {
            let entry = move |(file, region): &'a (PathBuf, _)| Entry {
                file: compilation.resolve(file),
                compilation,
                region,
            };
            compilation.regions.iter().map(entry)
        });
        let entries = entries.collect_vec();
        let named = entries
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((it.file.file_name()?.into(), at)));
        Map { by_name: named.into_group_map(), entries }
    }

    /// The smallest region around a line, of those that are optimized if there are any.
    pub fn around(&self, (function, file, line): (&str, &Path, usize)) -> Option<usize> {
        let all = self.by_name.get(file.file_name()?)?.iter().copied();
        let holds = |at: &usize| {
            (self.entries[*at].region.line..=self.entries[*at].region.last_line).contains(&line)
        };
        let files = all.clone().map(|at| &self.entries[at].file).dedup().collect_vec();
        let own = if let [only] = files[..] {
            only
        } else {
            files.into_iter().max_by_key(|it| likeness(file, it))?
        };
        all.filter(holds).filter(|&at| self.entries[at].file == *own).min_by_key(|&at| {
            let region = self.entries[at].region;
            (
                !function.starts_with(&region.function),
                region.status != Status::Optimized,
                region.last_line - region.line,
                region.status == Status::Refused,
            )
        })
    }

    pub fn place(&self, stack: &Stack) -> Place {
        let mut nests = lines(stack).filter_map(|it| self.around(it));
        let optimized =
            nests.clone().rfind(|&at| self.entries[at].region.status == Status::Optimized);
        match (optimized.or(nests.next()), lines(stack).next(), stack.frames.first()) {
            (Some(nest), ..) => Place::Nest(nest),
            (_, Some((function, file, _)), _) => Place::Function(function.into(), file.into()),
            (.., Some(Frame::Other(name))) => Place::Outside(name.clone()),
            _ => Place::Outside("unknown code".into()),
        }
    }

    /// The numbers of the stacks that count for each place.
    pub fn sorted(&self, stacks: &[Stack]) -> HashMap<Place, Vec<usize>> {
        let mut known = HashMap::new();
        let placed = stacks.iter().enumerate().map(|(at, it)| {
            (known.entry(&it.frames).or_insert_with(|| self.place(it)).clone(), at)
        });
        placed.into_group_map()
    }
}
