//! Links the first isl that is recent enough, or says how to get one.

mod advice;
mod library;

use library::Library;
use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-env-changed=ISL_LIB_DIR");
    let chosen = env::var_os("ISL_LIB_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    let paths = match &chosen {
        Some(directory) => library::names_in(directory),
        None => installed(),
    };
    match library::first_suitable(paths) {
        Ok(library) => link(&library),
        Err(unsuitable) => {
            let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
            for line in advice::lines(chosen.as_deref(), &unsuitable, &release) {
                println!("cargo::error={line}");
            }
        }
    }
}

/// Where pkg-config, the C compiler and an active conda environment would have isl.
fn installed() -> Vec<PathBuf> {
    let packaged = pkg_config::get_variable("isl", "libdir").ok().map(PathBuf::from);
    let conda = env::var_os("CONDA_PREFIX").map(|prefix| PathBuf::from(prefix).join("lib"));
    let [packaged, conda] = [packaged, conda].map(|it| it.as_deref().map(library::names_in));
    let of_the_compiler = library::NAMES.into_iter().filter_map(known_to_the_compiler);
    let first = packaged.into_iter().flatten().chain(of_the_compiler);
    first.chain(conda.into_iter().flatten()).collect()
}

/// gcc uses isl itself, and some systems keep that copy in gcc's own directory.
fn known_to_the_compiler(name: &str) -> Option<PathBuf> {
    let output = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    let path = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim());
    path.is_absolute().then_some(path)
}

/// Links by the exact file name, which needs no development package.
fn link(library: &Library) {
    println!("cargo::rustc-link-search=native={}", library.directory.display());
    if library.is_static() {
        println!("cargo::rustc-link-lib=static=isl");
        if library.needs_gmp {
            println!("cargo::rustc-link-lib=gmp");
        }
    } else {
        println!("cargo::rustc-link-lib=dylib:+verbatim={}", library.name);
    }
    if let Some(directory) = library.run_path() {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", directory.display());
        // Cargo passes no argument of the linker on, so a dependent crate has to repeat this one.
        println!("cargo::metadata=run_path={}", directory.display());
    }
}
