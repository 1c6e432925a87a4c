//! How the build script judges the copies of isl that it finds, and what it advises.

#[path = "../build/advice.rs"]
mod advice;
#[path = "../build/library.rs"]
mod library;

use library::{Library, first_suitable, names_in};
use std::path::Path;
use tempfile::TempDir;

/// A directory with a file that holds this text among other bytes.
fn holding(name: &str, text: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let bytes = format!("\x7fELF\0/build/isl-0.99-1/isl_map.c\0isl-0.98\0{text}\n\0");
    std::fs::write(directory.path().join(name), bytes).unwrap();
    directory
}

fn search(directories: &[&TempDir]) -> Result<Library, Vec<Library>> {
    first_suitable(directories.iter().flat_map(|it| names_in(it.path())).collect())
}

#[test]
fn an_old_copy_under_the_right_name_is_passed_over() {
    let old = holding("libisl.so.23", "isl-0.24-GMP");
    let new = holding("libisl.so.23", "isl-0.27-IMath-32");
    let found = search(&[&old, &new]).unwrap();
    assert_eq!((found.version, found.needs_gmp), (Some((0, 27)), false));
    assert_eq!(found.run_path(), Some(&*new.path().canonicalize().unwrap()));
}

#[test]
fn an_archive_from_a_checkout_needs_gmp_and_no_run_path() {
    let found = search(&[&holding("libisl.a", "isl-0.26-45-g1a2b3c4d-GMP")]).unwrap();
    assert_eq!((found.version, found.needs_gmp, found.run_path()), (Some((0, 26)), true, None));
}

#[test]
fn only_a_copy_off_the_loaders_path_gets_a_run_path() {
    for (directory, is_named) in [
        ("/usr/lib64", false),
        ("/usr/lib/x86_64-linux-gnu", false),
        ("/usr/lib/gcc/x86_64-redhat-linux/14", true),
        ("/opt/lib/x86_64-linux-gnu", true),
    ] {
        let (name, version) = ("libisl.so.23".into(), Some(library::OLDEST));
        let library = Library { directory: directory.into(), name, version, needs_gmp: true };
        assert_eq!(library.run_path().is_some(), is_named, "{directory}");
    }
}

#[test]
fn the_advice_names_what_was_found_and_no_package_that_is_too_old() {
    let old = search(&[&holding("libisl.so.23", "isl-0.24-GMP")]).unwrap_err();
    let nameless = search(&[&holding("libisl.so", "")]).unwrap_err();
    let (fedora, ubuntu) = ("ID=fedora\n", "ID=ubuntu\nID_LIKE=debian\n");
    for (chosen, found, release, said, unsaid) in [
        (None, &old[..], fedora, "libisl.so.23 is isl 0.24", "install isl"),
        (None, &old, fedora, "dnf install conda", "EPEL"),
        (None, &[], ubuntu, "apt install libisl23", "conda"),
        (None, &old, ubuntu, "-c conda-forge 'isl>=0.25'", "apt"),
        (Some(Path::new("/opt")), &nameless, ubuntu, "does not say which isl", "apt"),
    ] {
        let text = advice::lines(chosen, found, release).join("\n");
        assert!(text.contains(said) && !text.contains(unsaid), "{text}");
    }
}
