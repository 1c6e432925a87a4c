//! Has the compiler take rewritten text for the user's sources, and leave no trace of where it lay.
//!
//! The temporary directory has a random name, so a trace would make the product differ from run to
//! run. clang is given an overlay, and never sees that name. gcc compiles a stand-in under maps of
//! file names. Where it would ignore the maps, it first preprocesses the stand-in, and the names in
//! that text are put right. So does either compiler behind ccache or distcc, which can then recognize the
//! text, and need nothing else to compile it.

use super::dry_run::DryRun;
use super::flags::{self, Role};
use crate::cli::error::{Attempt, Error, Result, WRITE_TEMPORARY};
use crate::cli::process::Execution;
use crate::files::overlay::Overlay;
use crate::files::stand_in::StandIn;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The new text of each source that has any, by its name among the compiler's arguments.
pub type Texts = BTreeMap<OsString, Vec<u8>>;

#[derive(Default)]
pub struct Substitution {
    /// The compiler's arguments.
    pub words: Vec<OsString>,
    /// The file that it must have as its standard input.
    pub input: Option<PathBuf>,
    _overlay: Option<Overlay>,
    _stand_ins: Vec<StandIn>,
}

impl Substitution {
    /// `compile` runs the compiler with other arguments.
    pub fn new(
        words: &[OsString],
        texts: &Texts,
        dry_run: &DryRun,
        is_launched: bool,
        compile: impl Fn(&[OsString]) -> Result<Execution>,
    ) -> Result<Substitution> {
        if dry_run.is_clang() && !is_launched {
            return Substitution::by_overlay(words, texts, dry_run);
        }
        let (mut new, mut renamings, mut stand_ins) = (Vec::new(), Vec::new(), Vec::new());
        let mut is_language_changed = false;
        for flag in flags::classify(words) {
            let is_input = matches!(flag.role, Role::Source | Role::OtherInput);
            if is_input && std::mem::take(&mut is_language_changed) {
                new.extend(["-x".into(), flag.language.into()]);
            }
            let Some(code) = texts.get(flag.name).filter(|_| flag.role == Role::Source) else {
                new.extend_from_slice(flag.words);
                continue;
            };
            let mut stand_in = StandIn::new(flag.name.as_ref(), code).or_cannot(WRITE_TEMPORARY)?;
            // A map cannot lead to a name with `=` in it.
            if is_launched && flag.language == "none" {
                preprocess(&stand_in, words, dry_run, &compile)?;
                stand_in.mark_as_preprocessed().or_cannot(WRITE_TEMPORARY)?;
                new.extend(dry_run.is_clang().then(|| "-Qunused-arguments".into()));
            } else if is_launched
                || dry_run.records_file_names()
                || flag.name.as_bytes().contains(&b'=')
            {
                preprocess(&stand_in, words, dry_run, &compile)?;
                new.extend(["-x", "cpp-output"].map(OsString::from));
                is_language_changed = true;
            } else {
                renamings.extend(stand_in.renamings(words));
            }
            new.push(stand_in.path.clone().into());
            stand_ins.push(stand_in);
        }
        new.extend(renamings);
        Ok(Substitution { words: new, _stand_ins: stand_ins, ..Substitution::default() })
    }

    fn by_overlay(words: &[OsString], texts: &Texts, dry_run: &DryRun) -> Result<Substitution> {
        let files = texts.iter().map(|(name, code)| (Path::new(name), &code[..]));
        let overlay = Overlay::new(files).or_cannot(WRITE_TEMPORARY)?;
        // Not every launcher passes on its standard input, so that is used only where it must be.
        let input = dry_run.records_arguments().then(|| overlay.path.clone());
        let name = if input.is_some() { "/dev/stdin".into() } else { overlay.path.clone().into() };
        let words = [words, &["-ivfsoverlay".into(), name]].concat();
        Ok(Substitution { words, input, _overlay: Some(overlay), ..Substitution::default() })
    }
}

fn preprocess(
    stand_in: &StandIn,
    words: &[OsString],
    dry_run: &DryRun,
    compile: impl Fn(&[OsString]) -> Result<Execution>,
) -> Result<()> {
    let mut arguments = flags::for_reading(words);
    arguments.extend(stand_in.renamings(words));
    arguments.extend(["-w".into(), "-E".into(), "-xc".into(), stand_in.path.clone().into()]);
    let run = compile(&arguments)?.or_fail("the rewritten text does not compile")?;
    if dry_run.converts_charset() && !run.stdout.is_ascii() {
        return Err(Error::new("-finput-charset would convert the preprocessed text again"));
    }
    stand_in.replace_by_preprocessed(&run.stdout).or_cannot(WRITE_TEMPORARY)
}
