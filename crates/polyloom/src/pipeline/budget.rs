//! The thread that a file is optimized on.

use crate::diag::Fault;
use crate::options::Options;
use std::path::Path;
use std::sync::Arc;

/// Room for recursion over the deepest nesting that the front end admits. Only what is used is mapped.
const STACK_BYTES: usize = 512 << 20;

/// Runs `work` on a file, on a thread whose stack holds the deepest recursion. It may run more
/// than once, so it owns its inputs.
pub fn supervised<T: Send + 'static>(
    path: &Path,
    source: &[u8],
    options: &Options,
    work: impl Fn(&Path, &[u8], &Options) -> Result<T, Fault> + Send + Sync + 'static,
) -> Result<T, Fault> {
    let (path, source, options) = (path.to_owned(), source.to_owned(), options.clone());
    let work = Arc::new(move || work(&path, &source, &options));
    // Under a cap on address space the full size may be refused, and less serves real code.
    let mut sizes = [STACK_BYTES, STACK_BYTES / 8].into_iter();
    let outcome = sizes.find_map(|size| polyloom_isl::supervise(size, &work).ok());
    let outcome = outcome.ok_or_else(|| Fault::new("there is not enough memory to start"))?;
    outcome.unwrap_or_else(|_| Err(Fault::new("polyloom panicked; please report it")))
}
