//! The definitions that generated code uses, written once per file under names that are free.

use crate::loops::{Definition, Names, is_word_character, words};
use itertools::Itertools;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// The type of all generated arithmetic: wide enough that no bound overflows.
pub static INT: Definition =
    Definition { name: "pl_int", needs: &[], text: "typedef long long pl_int;" };

pub static MIN: Definition = Definition {
    name: "pl_min",
    needs: &[&INT],
    text: "static inline pl_int pl_min(pl_int pl_a, pl_int pl_b) { return pl_a < pl_b ? pl_a : pl_b; }",
};

pub static MAX: Definition = Definition {
    name: "pl_max",
    needs: &[&INT],
    text: "static inline pl_int pl_max(pl_int pl_a, pl_int pl_b) { return pl_a > pl_b ? pl_a : pl_b; }",
};

pub static FLOOR: Definition = Definition {
    name: "pl_floor",
    needs: &[&INT],
    text: "static inline pl_int pl_floor(pl_int pl_a, pl_int pl_b) { return pl_a / pl_b - (pl_a % pl_b < 0); }",
};

pub static MOD: Definition = Definition {
    name: "pl_mod",
    needs: &[&INT],
    text: "static inline pl_int pl_mod(pl_int pl_a, pl_int pl_b) { return pl_a % pl_b + (pl_a % pl_b < 0) * pl_b; }",
};

/// `errno.h` would bring names that the user may have taken. The access is volatile because gcc
/// takes some functions that set it, such as `sin`, to have no effect.
pub static ERRNO: Definition = Definition {
    name: "PL_ERRNO",
    needs: &[],
    text: r#"#if !__STDC_HOSTED__ && !defined _OPENMP
static int pl_no_errno;
#define PL_ERRNO pl_no_errno
#elif defined __GNUC__ && defined __linux__ && !defined __ANDROID__
extern int *pl_errno_location(void) __asm__("__errno_location") __attribute__((__const__, __visibility__("default")));
#define PL_ERRNO (*(volatile int *)pl_errno_location())
#else
#include <errno.h>
#define PL_ERRNO errno
#endif"#,
};

/// The builtins need no header, whose names the user may have taken.
pub static LIBC: Definition = Definition {
    name: "PL_LIBC",
    needs: &[],
    text: "#ifdef __GNUC__
#define PL_LIBC(pl_name) __builtin_##pl_name
#else
#include <stdlib.h>
#define PL_LIBC(pl_name) pl_name
#endif",
};

pub static ALLOCATE: Definition = Definition {
    name: "pl_allocate",
    needs: &[&INT, &LIBC, &ERRNO],
    text:
        "/* Null if there is no room. Its 64 spare bytes let the buffers start on a cache line. */
static inline void *pl_allocate(pl_int pl_bytes) {
  const pl_int pl_most = 1LL << (sizeof(char *) > 4 ? 46 : 30);
  const int pl_before = PL_ERRNO;
  void *const pl_block = pl_bytes >= 0 && pl_bytes < pl_most ? PL_LIBC(malloc)(pl_bytes + 64ULL) : 0;
  PL_ERRNO = pl_before;
  return pl_block;
}
static inline void pl_release(void *pl_block) {
  const int pl_before = PL_ERRNO;
  PL_LIBC(free)(pl_block);
  PL_ERRNO = pl_before;
}",
};

pub static RELEASE: Definition = Definition { name: "pl_release", needs: &[&ALLOCATE], text: "" };

/// The definitions that a file's rewrites have asked for.
pub struct Prelude<'a> {
    pub is_taken: &'a dyn Fn(&str) -> bool,
    used: RefCell<Vec<&'static Definition>>,
}

impl<'a> Prelude<'a> {
    /// `is_taken` tells the identifiers and macros of the translation unit.
    pub fn new(is_taken: &'a dyn Fn(&str) -> bool) -> Prelude<'a> {
        Prelude { is_taken, used: RefCell::default() }
    }

    /// `wish`, or the nearest name to it that the user does not have.
    pub fn free_name(&self, wish: &str) -> String {
        Names::new(self.is_taken).nearest(wish, &|_| false)
    }

    /// The name by which to use `definition`, which the file will now hold.
    pub fn require(&self, definition: &'static Definition) -> String {
        if !self.used.borrow().iter().any(|used| used.name == definition.name) {
            for need in definition.needs {
                self.require(need);
            }
            self.used.borrow_mut().push(definition);
        }
        self.free_name(definition.name)
    }

    /// The names of the definitions that `code` uses, also by way of others.
    pub fn needed(&self, code: &str) -> BTreeSet<&'static str> {
        let named: BTreeSet<&str> = words(code).collect();
        let mut needed = BTreeSet::new();
        for definition in self.used.borrow().iter().rev() {
            let name = self.free_name(definition.name);
            if needed.contains(definition.name) || named.contains(name.as_str()) {
                needed.insert(definition.name);
                needed.extend(definition.needs.iter().map(|need| need.name));
            }
        }
        needed
    }

    /// The definitions that `code` uses, each after those it needs. A compiler would warn of others.
    pub fn lines(&self, code: &str) -> Vec<String> {
        let (needed, used) = (self.needed(code), self.used.borrow());
        let kept = used.iter().filter(|definition| needed.contains(definition.name));
        kept.flat_map(|definition| definition.text.lines()).map(|line| self.renamed(line)).collect()
    }

    fn renamed(&self, line: &str) -> String {
        let runs = line.chars().chunk_by(|&c| is_word_character(c));
        let rename = |run: String| {
            let ours = run.starts_with("pl_") || run.starts_with("PL_");
            if ours { self.free_name(&run) } else { run }
        };
        runs.into_iter().map(|(_, run)| rename(run.collect())).collect()
    }
}
