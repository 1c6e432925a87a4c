//! The user's file with its flags and options, as every subcommand takes them.

use super::compiler::database::{self, Build};
use super::compiler::{self, flags};
use super::error::{self, Attempt, Error, Result};
use super::plan_file::PlanFile;
use super::preprocessor_flags::{COMPILER_HEADING, PreprocessorFlags};
use super::settings::Settings;
use super::{included, output, user_schedule};
use crate::diag::Fault;
use crate::front::MAX_FILE_BYTES;
use crate::options::{Options, Target};
use crate::pipeline::{self, Optimized};
use crate::report::diagnostic::Diagnostic;
use crate::report::document::Report;
use crate::report::source::SourceFile;
use crate::report::summary::{Detail, summary};
use annotate_snippets::Level;
use clap::{Args, ValueHint};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[group(id = "input")]
pub struct Arguments {
    /// The C file
    #[arg(value_hint = ValueHint::FilePath, required = true)]
    file: Option<PathBuf>,
    /// Any other flags of the compiler; for a program, also its other sources and libraries
    #[arg(last = true, value_name = "COMPILER-FLAGS")]
    others: Vec<OsString>,
    /// Take the file's compiler and flags from this compile_commands.json, or from the one in this directory
    #[arg(short = 'p', long, value_name = "PATH", help_heading = COMPILER_HEADING)]
    compile_commands: Option<PathBuf>,
    #[command(flatten)]
    preprocessor: PreprocessorFlags,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    user_schedule: user_schedule::Arguments,
}

impl Arguments {
    /// The files that the arguments name, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        let plan = self.settings.plan.clone();
        let database = self.compile_commands.as_deref().map(database::file_at);
        (self.file.clone().into_iter())
            .chain(plan)
            .chain(self.settings.hierarchy.clone())
            .chain(database)
            .chain(self.user_schedule.files().paths())
            .collect()
    }

    pub fn has_database(&self) -> bool {
        self.compile_commands.is_some()
    }

    pub fn detail(&self) -> Option<Detail> {
        self.settings.detail()
    }

    pub fn load(&self) -> Result<Input> {
        let path = self.file.clone().unwrap_or_default();
        let source = read_source(&path)?;
        let Build { compiler, flags: mut build_flags } = match &self.compile_commands {
            Some(database) => database::build_of(&path, database)?,
            None => Build { compiler: compiler::from_environment()?, flags: Vec::new() },
        };
        let (mut compiler, own) = compiler::part(compiler);
        let usable = |words: &[_]| flags::without_listings(&compiler::normalize(&compiler, words));
        build_flags.extend_from_slice(&self.preprocessor.0);
        build_flags.extend(usable(&self.others));
        compiler.extend(usable(&own));
        let chosen = self.settings.options()?;
        // Flags with a level of optimization or a processor are those of the build, and so tell its
        // vectors too.
        let all = [&compiler[1..], &build_flags].concat();
        let target_from_flags = chosen.target == Target::Native
            && (self.has_database()
                || flags::level(&all).is_some()
                || flags::processor(&all).is_some())
            && !flags::target_this_machine(&all);
        let options = Options {
            compiler,
            flags: flags::for_reading(&build_flags),
            target_from_flags,
            ..chosen
        };
        let text = String::from_utf8_lossy(&source);
        for name in options.dead.iter().filter(|name| !text.contains(name.as_str())) {
            error::warn(&format!("--dead names `{name}`, which the file does not"));
        }
        let (options, schedule_files) = self.user_schedule.load(options)?;
        let detail = self.settings.detail().unwrap_or(Detail::Summary);
        let input =
            Input { path, source, options, build_flags, detail, schedule_files, plan: None };
        Ok(input.with_plan(self.settings.plan()?))
    }
}

pub fn read_source(path: &Path) -> Result<Vec<u8>> {
    let action = format!("read `{}`", path.display());
    let (mut source, limit) = (Vec::new(), MAX_FILE_BYTES as u64);
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut source));
    if read.or_cannot(&action)? as u64 > limit {
        return Err(format!("it is larger than {} MiB", limit >> 20)).or_cannot(&action);
    }
    Ok(source)
}

pub struct Input {
    pub path: PathBuf,
    pub source: Vec<u8>,
    pub options: Options,
    /// All the user's flags, of which the options hold those that the preprocessor needs.
    pub build_flags: Vec<OsString>,
    pub detail: Detail,
    pub schedule_files: user_schedule::Files,
    pub plan: Option<PlanFile>,
}

impl Input {
    pub fn with_plan(mut self, plan: Option<PlanFile>) -> Input {
        plan.iter().for_each(|plan| plan.apply(&self.path, &mut self.options));
        Input { plan, ..self }
    }

    pub fn optimize(&self) -> Result<Optimized> {
        let optimized = pipeline::optimize(&self.path, &self.source, &self.options)
            .map_err(|fault| self.error(&fault))?;
        match &self.plan {
            Some(plan) if plan.project().is_some() => {
                output::tell(&plan.remarks(&self.path, &optimized.report.regions, false))
            }
            plan => plan.iter().try_for_each(|plan| plan.require_followed(&optimized.report))?,
        }
        Ok(optimized)
    }

    pub fn error(&self, fault: &Fault) -> Error {
        let marks = fault.labels.iter().map(|label| {
            let file = self.schedule_files.text(label.text, &self.options).unwrap_or(self.file());
            (file, label.span, label.words.as_str())
        });
        let marks: Vec<_> = marks.collect();
        Error::from(Diagnostic {
            marks: &marks,
            note: fault.note.as_deref(),
            place: fault.span.map(|span| (self.file(), span)),
            help: fault.help.as_deref(),
            ..Diagnostic::new(Level::ERROR, &fault.message)
        })
    }

    pub fn summarize(&self, report: &Report) {
        let note = included::note(self).unwrap_or_default();
        if note.is_empty() || !report.regions.is_empty() {
            output::tell(&summary(report, self.file(), self.detail));
        }
        output::tell(&note);
    }

    pub fn file(&self) -> SourceFile<'_> {
        SourceFile { path: &self.path, bytes: &self.source }
    }
}
