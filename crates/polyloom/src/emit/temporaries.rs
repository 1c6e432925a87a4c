//! Full-size blocks for the original loops, in place of the arrays that were shrunk.

use crate::front::region::{FullBlock, Shrinking};

/// The builtins need no header, whose names the user may have taken.
pub const HEAP: &str = "#ifdef __GNUC__
#define PL_LIBC(pl_name) __builtin_##pl_name
#else
#include <stdlib.h>
#define PL_LIBC(pl_name) pl_name
#endif";

/// The lines that hide the array `name` behind a block, and the line that frees the block.
/// `libc` is the name of `PL_LIBC` in this file.
pub fn stand_in(name: &str, shrinking: &Shrinking, libc: &str) -> ([String; 2], String) {
    let block = match &shrinking.block {
        // Zeroed, as a static array is.
        FullBlock::Size(bytes) => format!("{libc}(calloc)(1, {bytes})"),
        FullBlock::Call(call) => call.clone(),
    };
    let declaration = format!("{} = {block};", shrinking.pointer);
    ([declaration, format!("if (!{name}) {libc}(abort)();")], format!("{libc}(free)({name});"))
}
