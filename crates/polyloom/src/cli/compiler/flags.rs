//! The command line of gcc and clang, as far as polyloom has to understand it. Arguments are
//! as `spellings` leaves them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A file that is compiled as C.
    Source,
    /// Any other file to compile or link.
    OtherInput,
    /// Asks for a list of the headers, or another account of the source, beside the compilation.
    Listing,
    /// Says what to make, where and in what form, or is for the linker alone.
    Product,
    /// Needs the source as it is written: the compiler makes no code, uses this process's streams,
    /// or works with counts of how often each line runs.
    Verbatim,
    /// May change what the source means.
    Meaning,
    /// As `Meaning`, but in a build it holds only for the command as it was given.
    Unrepeatable,
}

/// An argument of the compiler, with its value if that is a word of its own.
#[derive(Clone, Copy, Debug)]
pub struct Flag<'a> {
    pub role: Role,
    pub words: &'a [OsString],
    /// The option or file itself, with any value that is joined to it, and without a forwarder.
    pub name: &'a OsStr,
    /// What the last `-x` gave.
    pub language: &'a OsStr,
}

/// Each passes the next word on to the compiler proper.
pub const FORWARDERS: [&str; 2] = ["-Xpreprocessor", "-Xclang"];
const TAKES_A_WORD: &str = "-o -x -I -D -U -A -B -F -G -L -l -T -e -u -z -MF -MT -MQ -MJ -include \
    -include-pch -imacros -iquote -isystem -isystem-after -idirafter -iprefix -iwithprefix \
    -iwithprefixbefore -iwithsysroot -iframework -iframeworkwithsysroot -isysroot -imultiarch \
    -imultilib -ivfsoverlay -cxx-isystem -resource-dir -working-directory -specs -target -arch \
    -meabi -mthread-model -framework -install_name -rpath -Xlinker -Xassembler -Xpreprocessor \
    -Xclang -Xanalyzer -Xarch_host -Xarch_device -Xopenmp-target -mllvm -aux-info -dumpbase \
    -dumpbase-ext -dumpdir -wrapper -serialize-diagnostics --serialize-diagnostics --sysroot \
    --param --dump -b -vfsoverlay -ccc-gcc-name -ccc-install-dir -darwin-target-variant -dsym-dir \
    -fmodules-user-build-path -dependency-file -dependency-dot -module-dependency-dir \
    -header-include-file -serialize-diagnostic-file -gen-cdb-fragment-path --config \
    --system-header-prefix --no-system-header-prefix -Tbss -Tdata -Ttext";
const VERBATIM: &str = "-E -M -MM -fsyntax-only -### - -- --analyze --help --version --coverage \
    -coverage -ftest-coverage -fcoverage-mapping -emit-ast";
/// A profile fits only the code that made it, and the original may be compiled too.
const PROFILE_PREFIXES: &str = "-fprofile-arcs -fprofile-generate -fprofile-use -fprofile-instr- \
    -fcs-profile-generate -fbranch-probabilities -fprofile-sample-use -fauto-profile";
/// These change the language or what names mean, or are response files that could not be read.
const UNREPEATABLE_PREFIXES: &str = "-fpreprocessed -traditional-cpp -ObjC --driver-mode=g++ \
    --driver-mode=cpp --driver-mode=cl -working-directory @";
/// Files that can be read or written only once, and only by the command as it was given.
const STREAMS: &str = "/dev/stdin /dev/stdout /dev/stderr /dev/fd/ /proc/self/fd/";
const PRODUCT: &str = "-c -S -T -e -u -z -s -shared -rdynamic -framework -install_name -rpath \
    -Xlinker -Xassembler -dumpbase -dumpbase-ext -dumpdir -P -C -CC -dD -dI -dM -dN -dU \
    -fdirectives-only -fdebug-cpp -fpch-preprocess -frewrite-includes -fuse-line-directives \
    -fminimize-whitespace -fkeep-system-includes -fstack-usage -fsave-optimization-record";
const PRODUCT_PREFIXES: &str = "-o -x -l -L -Wl, -Wa, -save-temps --save-temps -fdump- --dump \
    -fuse-ld= -fcallgraph-info -ftime-trace -fopt-info -save-stats -fproc-stat-report";
/// The listings that `-fsyntax-only` writes as a compilation does.
const DEPENDENCY_PREFIXES: &str = "-MD -MMD -MP -MG -MF -MT -MQ -MV -dependency-file \
    -dependency-dot -sys-header-deps -module-file-deps -header-include-file";
const OTHER_LISTING_PREFIXES: &str = "-MJ -gen-cdb-fragment-path -aux-info -serialize-diagnostic \
    --serialize-diagnostics -module-dependency-dir -fdump-go-spec";
const STACK_LIMIT_PREFIXES: &str =
    "-Wstack-usage= -Wframe-larger-than= -Werror=stack-usage= -Werror=frame-larger-than=";

fn is_among(word: &OsStr, list: &str) -> bool {
    list.split(' ').any(|name| word == name)
}

fn starts_as(word: &OsStr, list: &str) -> bool {
    list.split(' ').any(|name| word.as_bytes().starts_with(name.as_bytes()))
}

pub fn takes_a_word(option: &OsStr) -> bool {
    is_among(option, TAKES_A_WORD)
}

pub fn classify(arguments: &[OsString]) -> Vec<Flag<'_>> {
    let mut flags = Vec::new();
    let (mut rest, mut language) = (arguments, OsStr::new("none"));
    while let Some(first) = rest.first() {
        let is_forwarded = rest.len() > 1 && FORWARDERS.iter().any(|name| first == name);
        let width = 1 + usize::from(is_forwarded);
        let name = rest[width - 1].as_os_str();
        // The compiler proper is told the file of `-MD`, which the driver makes up.
        let has_value = (takes_a_word(name) || is_forwarded && is_among(name, "-MD -MMD"))
            && rest.len() >= 2 * width
            && (!is_forwarded || rest[2] == *first);
        let words;
        (words, rest) = rest.split_at(width << usize::from(has_value));
        let value = words.last().filter(|_| has_value).map(OsString::as_os_str);
        let value_of = |option: &str| {
            let joined = name.as_bytes().strip_prefix(option.as_bytes())?;
            Some(value.unwrap_or(OsStr::from_bytes(joined))).filter(|_| !is_forwarded)
        };
        language = value_of("-x").unwrap_or(language);
        let file = value_of("-o").or(value_of("-include")).or(value).unwrap_or(name);
        let is_stream = starts_as(file, STREAMS);
        let is_to_stream = value_of("-o").is_some_and(|file| is_stream || file == "-");
        let is_cut_short = takes_a_word(name) && !has_value;
        let role = if is_among(name, VERBATIM)
            || starts_as(name, PROFILE_PREFIXES)
            || is_to_stream
            || is_cut_short
        {
            Role::Verbatim
        } else if starts_as(name, DEPENDENCY_PREFIXES) || starts_as(name, OTHER_LISTING_PREFIXES) {
            Role::Listing
        } else if is_among(name, PRODUCT) || starts_as(name, PRODUCT_PREFIXES) {
            Role::Product
        } else if starts_as(name, UNREPEATABLE_PREFIXES) || is_stream && starts_as(name, "-") {
            Role::Unrepeatable
        } else if starts_as(name, "-") || is_forwarded {
            Role::Meaning
        } else if is_stream {
            Role::Verbatim
        } else if language == "c" || language == "none" && name.as_bytes().ends_with(b".c") {
            Role::Source
        } else {
            Role::OtherInput
        };
        flags.push(Flag { role, words, name, language });
    }
    flags
}

fn words_of(arguments: &[OsString], is_kept: impl Fn(&Flag) -> bool) -> Vec<OsString> {
    classify(arguments).into_iter().filter(is_kept).flat_map(|flag| flag.words).cloned().collect()
}

/// The arguments that the preprocessor needs, to read a source as the compiler would.
pub fn for_reading(arguments: &[OsString]) -> Vec<OsString> {
    words_of(arguments, |flag| {
        matches!(flag.role, Role::Meaning | Role::Unrepeatable)
            && (!makes_warnings_fatal(flag.name) || limits_stack(flag.name))
    })
}

/// The arguments that say how to compile, without those that name files to read or write.
pub fn for_dry_run(arguments: &[OsString]) -> Vec<OsString> {
    let records_names = |flag: &Flag| starts_as(flag.name, "-fstack-usage -fcallgraph-info");
    words_of(arguments, |flag| flag.role == Role::Meaning || records_names(flag))
}

pub fn without_listings(arguments: &[OsString]) -> Vec<OsString> {
    words_of(arguments, |flag| flag.role != Role::Listing)
}

/// Whether `-fsyntax-only` gives the command's listings and its exit status. Dependency files are
/// named differently where it links, and a warning of the optimizer's may be fatal.
pub fn can_be_checked_apart(arguments: &[OsString]) -> bool {
    let flags = classify(arguments);
    let needs_compiling = |flag: &Flag| {
        flag.role == Role::OtherInput
            || starts_as(flag.name, OTHER_LISTING_PREFIXES)
            || starts_as(flag.name, "-save-temps --save-temps -Werror")
    };
    flags.iter().any(|flag| is_among(flag.name, "-c -S")) && !flags.iter().any(needs_compiling)
}

/// The value of the last of an option, joined to it or not.
pub fn value<'a>(arguments: &'a [OsString], option: &str) -> Option<&'a OsStr> {
    classify(arguments).into_iter().rev().find_map(|flag| flag.value(option))
}

impl<'a> Flag<'a> {
    /// Absent for another option, and for one without a value.
    pub fn value(&self, option: &str) -> Option<&'a OsStr> {
        let joined = self.name.as_bytes().strip_prefix(option.as_bytes())?;
        let apart = self.words.last().map(OsString::as_os_str).filter(|last| *last != self.name);
        if joined.is_empty() { apart } else { Some(OsStr::from_bytes(joined)) }
    }
}

fn makes_warnings_fatal(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-Werror") || word == "-pedantic-errors"
}

/// Whether it makes the compiler warn of a function's frame.
pub fn limits_stack(word: &OsStr) -> bool {
    starts_as(word, STACK_LIMIT_PREFIXES)
}

pub fn enable_openmp(arguments: &[OsString]) -> bool {
    let choice = |word: &OsString| match word.as_bytes() {
        b"-fno-openmp" => Some(false),
        word => (word == b"-fopenmp" || word.starts_with(b"-fopenmp=")).then_some(true),
    };
    arguments.iter().rev().find_map(choice).unwrap_or(false)
}

/// The last `-O` flag.
pub fn level(arguments: &[OsString]) -> Option<&OsStr> {
    let mut names = classify(arguments).into_iter().rev().map(|flag| flag.name);
    names.find(|name| starts_as(name, "-O"))
}

/// Whether a level of optimization asks for quick builds, debugging or small code before speed.
pub fn forgoes_speed(level: &OsStr) -> bool {
    is_among(level, "-O0 -Og -Os -Oz")
}

/// Whether some flag may have the compiler obey pragmas of OpenMP or OpenACC.
pub fn mention_openmp(arguments: &[OsString]) -> bool {
    arguments.iter().any(|word| starts_as(word, "-fopenmp -fopenacc -fiopenmp -qopenmp"))
}

/// What the last `-march=` or `-mcpu=` names.
pub fn processor(arguments: &[OsString]) -> Option<&[u8]> {
    let mut words = arguments.iter().rev().map(|word| word.as_bytes());
    words.find_map(|word| word.strip_prefix(b"-march=").or(word.strip_prefix(b"-mcpu=")))
}

pub fn target_this_machine(arguments: &[OsString]) -> bool {
    processor(arguments) == Some(b"native")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn only_flags_that_change_the_meaning_reach_the_preprocessor() {
        let line = "-O2 -I inc -c a.c -o a.o -MD -MF a.d -Werror -include x.c -lm b.o -DN=1";
        assert_eq!(for_reading(&words(line)), words("-O2 -I inc -include x.c -DN=1"));
    }

    #[test]
    fn a_forwarded_option_goes_with_its_value() {
        let forwarded = |line| words(line).into_iter().flat_map(|it| [FORWARDERS[0].into(), it]);
        let all = Vec::from_iter(forwarded("-MD f.d -D A -MT t -P -include x.c -MP"));
        assert_eq!(for_reading(&all), Vec::from_iter(forwarded("-D A -include x.c")));
    }

    #[test]
    fn the_language_flag_overrides_the_extension() {
        let arguments = words("a.c -x c++ b.c -xc c.txt -x none d.txt e.c -o f.c -I");
        let flags = classify(&arguments);
        let sources = flags.iter().filter(|flag| flag.role == Role::Source);
        assert!(sources.map(|flag| &flag.words[0]).eq(&words("a.c c.txt e.c")));
    }
}
