//! Finds the system's isl: an override, then pkg-config, then the copy that gcc itself uses.

use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARY_NAMES: [&str; 3] = ["libisl.so.23", "libisl.23.dylib", "libisl.a"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=ISL_LIB_DIR");
    if let Some(directory) = std::env::var_os("ISL_LIB_DIR").map(PathBuf::from) {
        match LIBRARY_NAMES.iter().map(|name| directory.join(name)).find(|path| path.exists()) {
            Some(library) => link(&library),
            None => println!(
                "cargo::error=ISL_LIB_DIR is {}, which holds none of {LIBRARY_NAMES:?}",
                directory.display()
            ),
        }
    } else if pkg_config::Config::new().atleast_version("0.25").probe("isl").is_err() {
        match LIBRARY_NAMES.into_iter().find_map(known_to_the_compiler) {
            Some(library) => link(&library),
            None => println!(
                "cargo::error=isl 0.25 or later was not found. Install it (apt install libisl23, \
                 dnf install isl-devel, pacman -S libisl, brew install isl pkg-config, or conda \
                 install isl), or set ISL_LIB_DIR to the directory that holds it."
            ),
        }
    }
}

fn known_to_the_compiler(name: &str) -> Option<PathBuf> {
    let output = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    let path = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim());
    (path.is_absolute() && path.exists()).then_some(path)
}

/// Links by the exact file name, which needs no development package.
fn link(library: &Path) {
    let (Some(directory), Some(name)) = (library.parent(), library.file_name()) else { return };
    println!("cargo::rustc-link-search=native={}", directory.display());
    if library.extension().is_some_and(|extension| extension == "a") {
        println!("cargo::rustc-link-lib=static=isl");
        println!("cargo::rustc-link-lib=gmp");
    } else {
        println!("cargo::rustc-link-lib=dylib:+verbatim={}", name.display());
    }
}
