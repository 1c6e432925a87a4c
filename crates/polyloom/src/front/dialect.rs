//! What the compiler's flags and the file's own calls change about the meaning of C.

use super::preprocess::Stream;
use super::preprocess::lex::join;
use crate::options::Options;

/// Each sets the rounding, or the flushing of small numbers to zero, of the calling thread alone.
const MODE_SETTERS: [&str; 9] = [
    "FENV_ACCESS",
    "fesetround",
    "fesetenv",
    "fesetmode",
    "_mm_setcsr",
    "_MM_SET_ROUNDING_MODE",
    "_MM_SET_FLUSH_ZERO_MODE",
    "_MM_SET_DENORMALS_ZERO_MODE",
    "__builtin_ia32_ldmxcsr",
];

/// The default is standard C on a usual machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// Signed overflow is defined.
    pub signed_wraps: bool,
    /// An object may be accessed with any type.
    pub types_alias: bool,
    /// An enumeration takes the least type that holds it.
    pub short_enums: bool,
    /// `0.5` is a `float`.
    pub single_constants: bool,
    /// Floating-point operations are done in a wider type than their own, as on the x87.
    pub excess_precision: bool,
    /// Other threads may round differently from the one that enters a region.
    pub sets_float_modes: bool,
    /// The build is freestanding, and the file does not show that it has a heap.
    pub lacks_malloc: bool,
}

impl Dialect {
    pub(super) fn new(stream: &Stream, options: &Options) -> Dialect {
        let flags = || options.compiler.iter().chain(&options.flags).rev();
        let last_of = |yes: &str, no: &str| flags().find(|it| *it == yes || *it == no);
        let is_on = |name: &str| {
            let (on, off) = (format!("-f{name}"), format!("-fno-{name}"));
            last_of(&on, &off).map(|flag| *flag == *on)
        };
        let value = |name| stream.macros.at(name, 0).map(|definition| join(&definition.body));
        let file = &stream.file;
        let mut words = file.tokens.iter().chain(file.directives.iter().flat_map(|it| &it.tokens));
        Dialect {
            signed_wraps: is_on("wrapv") == Some(true)
                || is_on("strict-overflow") == Some(false)
                || stream.turns_on("wrapv")
                || stream.turns_on("no-strict-overflow"),
            types_alias: is_on("strict-aliasing") == Some(false)
                || stream.turns_on("no-strict-aliasing"),
            short_enums: is_on("short-enums")
                .unwrap_or(value("__ARM_SIZEOF_MINIMAL_ENUM").is_some_and(|bytes| bytes == "1")),
            single_constants: is_on("single-precision-constant") == Some(true)
                && value("__clang__").is_none(),
            // 16 and 32 widen only types that are smaller than `float`.
            excess_precision: value("__FLT_EVAL_METHOD__")
                .is_some_and(|method| !["0", "16", "32"].contains(&&*method)),
            sets_float_modes: is_on("rounding-math") == Some(true)
                || words.any(|word| MODE_SETTERS.contains(&&*word.text)),
            lacks_malloc: value("__STDC_HOSTED__").is_some_and(|hosted| hosted == "0")
                && !stream.tokens.iter().any(|token| token.is("malloc")),
        }
    }
}
