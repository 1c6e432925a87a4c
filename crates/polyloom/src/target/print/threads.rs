//! OpenMP directives.

use super::lines::Line;
use super::printer::Printer;
use super::team::KEEP_FLAGS;
use crate::loops::Definition;
use crate::loops::Index;
use crate::target::prelude::ERRNO;
use itertools::Itertools;
use polyloom_isl::{PwAff, Result};

/// `omp.h` would not survive a macro of the user's with the name of one of its parameters.
pub static THREADS: Definition = Definition {
    name: "PL_THREADS",
    needs: &[&ERRNO],
    text: "/* Threads start only where they can be hidden from the rest of the program. */
#if defined _OPENMP && defined __linux__ && !defined __ANDROID__ && defined __GNUC__ && \\
  (defined __clang__ || __GNUC__ >= 9) && (defined __SSE__ || defined __AARCH64EL__)
#define PL_THREADED
#pragma GCC visibility push(default)
int omp_get_max_threads(void), omp_get_thread_num(void), omp_get_num_threads(void);
#pragma GCC visibility pop
__attribute__((__unused__)) static inline int pl_threads(void) {
  const int pl_before = PL_ERRNO, pl_count = omp_get_max_threads();
  PL_ERRNO = pl_before;
  return pl_count;
}
#define PL_THREADS pl_threads()
#define PL_THREAD omp_get_thread_num()
#define PL_TEAM omp_get_num_threads()
#else
#define PL_THREADS 1
#define PL_THREAD 0
#define PL_TEAM 1
#endif",
};

pub static THREAD: Definition = Definition { name: "PL_THREAD", needs: &[&THREADS], text: "" };
pub static TEAM: Definition = Definition { name: "PL_TEAM", needs: &[&THREADS], text: "" };
static THREADED: Definition = Definition { name: "PL_THREADED", needs: &[&THREADS], text: "" };

/// `#pragma omp` and these words, for a build with threads.
pub fn directive(printer: &Printer, words: &str) -> Line {
    Line::Directive(format!("#ifdef {}\n#pragma omp {words}\n#endif", printer.require(&THREADED)))
}

/// The directive that starts the `construct` on the region's team.
pub fn start(
    printer: &Printer,
    construct: &str,
    clauses: impl IntoIterator<Item = String>,
) -> Line {
    let words = [construct.into()].into_iter().chain(clauses);
    directive(printer, &words.chain([printer.require(&KEEP_FLAGS)]).join(" "))
}

/// The test that the product of `factors` is at least `minimum`, unless it is a constant.
pub fn reaches(printer: &Printer, factors: &[PwAff], minimum: i64) -> Result<Option<String>> {
    let factors: Vec<Index> =
        factors.iter().map(|factor| printer.indexer.value(factor)).try_collect()?;
    let known = factors.iter().filter_map(Index::as_number).fold(1, i128::saturating_mul).max(1);
    let unknown = factors.iter().filter(|factor| factor.as_number().is_none());
    // In floating point, because the product of sizes may not fit in an integer.
    let product = unknown.map(|factor| printer.operand(factor)).join(" * ");
    Ok((!product.is_empty())
        .then(|| format!("(double){product} >= {}", i128::from(minimum) / known)))
}
