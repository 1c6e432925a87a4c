//! The kind of machine that the compiler builds for, as its own macros tell.

use super::preprocess::Stream;
use crate::diag::Fault;
use crate::options::Options;
use std::path::Path;

/// Compilers for an operating system define one of these.
const SYSTEMS: &str = "__linux__ __unix__ __unix __APPLE__ _WIN32 __CYGWIN__ __wasi__ __EMSCRIPTEN__ \
    __HAIKU__ __QNX__ __NetBSD__ __OpenBSD__ __Fuchsia__ _AIX";

#[derive(Clone, Copy, Debug)]
pub struct Platform {
    /// Whether this machine can run the programs.
    pub runs_here: bool,
    pub is_bare_metal: bool,
    /// Of 32 bits.
    pub is_arm: bool,
}

impl Platform {
    pub fn read(path: &Path, source: &[u8], options: &Options) -> Result<Platform, Fault> {
        let stream = Stream::read(path, source, options)?;
        let is_bare_metal = stream.is_bare_metal();
        let is_x86 = cfg!(target_arch = "x86_64") && stream.predefines("__i386__");
        let runs_here = !stream.is_cross() || is_x86 && !is_bare_metal;
        Ok(Platform { runs_here, is_bare_metal, is_arm: stream.predefines("__arm__") })
    }
}

impl Stream {
    /// Compilers also undefine macros before the first line, as gcc does for the vectors that a core lacks.
    pub(super) fn predefines(&self, name: &str) -> bool {
        self.macros.at(name, 0).is_some()
    }

    /// Whether the compiler builds for no operating system.
    pub(super) fn is_bare_metal(&self) -> bool {
        self.predefines("__SIZEOF_POINTER__")
            && !SYSTEMS.split_whitespace().any(|name| self.predefines(name))
    }

    /// Whether it builds for another kind of machine than this one.
    pub(super) fn is_cross(&self) -> bool {
        let is_known = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        self.is_bare_metal()
            || is_known && !self.predefines(&format!("__{}__", std::env::consts::ARCH))
    }
}
