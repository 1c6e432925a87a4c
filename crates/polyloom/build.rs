//! Lets the programs find an isl that lies off the loader's path.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(directory) = std::env::var("DEP_ISL_RUN_PATH") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{directory}");
    }
}
