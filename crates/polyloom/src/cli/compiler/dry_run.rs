//! What the compiler would do with some flags, by its own account under `-###`. This shows what
//! its name and arguments cannot: what a wrapper, a specs file or a configuration file adds.

use crate::cli::compiler;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// The flags that narrow what may be assumed of a source, as the compiler proper and as the user
/// spell them.
const RESTRICTIONS: [(&str, &str); 8] = [
    ("-fwrapv", "-fwrapv"),
    ("-fno-strict-overflow", "-fno-strict-overflow"),
    ("-fno-strict-aliasing", "-fno-strict-aliasing"),
    ("-relaxed-aliasing", "-fno-strict-aliasing"),
    ("-ftrapv", "-ftrapv"),
    ("-frounding-math", "-frounding-math"),
    ("-fshort-enums", "-fshort-enums"),
    ("-fsingle-precision-constant", "-fsingle-precision-constant"),
];

/// The words of the commands that it would run. A compiler that has no `-###` gives none.
#[derive(Debug)]
pub struct DryRun(Vec<OsString>);

impl DryRun {
    pub fn new(compiler: &[OsString], flags: &[OsString]) -> DryRun {
        let mut command = compiler::command(compiler);
        command.args(flags).args(["-###", "-fsyntax-only", "-x", "c", "/dev/null"]);
        let text = compiler::run(&mut command, None).map(|run| run.stderr).unwrap_or_default();
        let commands = text.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b" "));
        DryRun(commands.filter_map(compiler::split).flatten().collect())
    }

    fn has_any(&self, prefixes: &[&str]) -> bool {
        let starts = |word: &OsString, prefix: &str| word.as_bytes().starts_with(prefix.as_bytes());
        self.0.iter().any(|word| prefixes.iter().any(|prefix| starts(word, prefix)))
    }

    pub fn is_clang(&self) -> bool {
        self.has_any(&["-cc1"])
    }

    /// Whether gcc puts names of files in the product that no `-ffile-prefix-map` changes.
    pub fn records_file_names(&self) -> bool {
        self.has_any(&["-flto", "-fsanitize=", "-fstack-usage", "-fcallgraph-info"])
    }

    /// Whether clang puts its arguments in the product.
    pub fn records_arguments(&self) -> bool {
        self.has_any(&[
            "-record-command-line",
            "-dwarf-debug-flags",
            "-fembed-bitcode",
            "-gcodeview",
        ])
    }

    /// Whether machine code is made only when the program is linked.
    pub fn defers_code(&self) -> bool {
        self.has_any(&["-flto"])
    }

    pub fn limits_stack(&self) -> bool {
        self.has_any(&["-fwarn-stack-size"])
            || self.0.iter().any(|word| compiler::flags::limits_stack(word))
    }

    pub fn mentions_openmp(&self) -> bool {
        compiler::flags::mention_openmp(&self.0)
    }

    pub fn converts_charset(&self) -> bool {
        self.has_any(&["-finput-charset="])
    }

    /// The `-O` flag that the compiler proper gets.
    pub fn level(&self) -> Option<&OsStr> {
        self.0.iter().map(OsString::as_os_str).rfind(|word| word.as_bytes().starts_with(b"-O"))
    }

    pub fn restrictions(&self) -> impl Iterator<Item = OsString> {
        let is_given = |(inner, _): &&(&str, &str)| self.0.iter().any(|word| word == inner);
        RESTRICTIONS.iter().filter(is_given).map(|(_, flag)| flag.into())
    }
}
