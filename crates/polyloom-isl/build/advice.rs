//! What to tell someone who has no suitable isl.

use super::library::{Library, OLDEST};
use std::path::Path;

/// `chosen` is `$ISL_LIB_DIR`, and `release` is the text of `/etc/os-release`.
pub fn lines(chosen: Option<&Path>, unsuitable: &[Library], release: &str) -> Vec<String> {
    let oldest = format!("{}.{}", OLDEST.0, OLDEST.1);
    let mut lines = vec![match chosen {
        Some(directory) => {
            format!("ISL_LIB_DIR is {}, which has no isl {oldest} or later.", directory.display())
        }
        None => format!("isl {oldest} or later was not found."),
    }];
    lines.extend(unsuitable.iter().map(|library| {
        let path = library.directory.join(&library.name);
        match library.version {
            Some((major, minor)) => format!("{} is isl {major}.{minor}.", path.display()),
            None => format!("{} does not say which isl it is.", path.display()),
        }
    }));
    let names = release.lines().filter_map(|line| line.split_once('='));
    let names = names.filter(|(key, _)| ["ID", "ID_LIKE"].contains(key));
    let names: Vec<_> = names.flat_map(|(_, value)| value.split(['"', ' '])).collect();
    let package = match () {
        // An old copy is most likely the system's own package.
        () if chosen.is_some() || !unsuitable.is_empty() => None,
        () if names.contains(&"debian") => Some("sudo apt install libisl23"),
        () if names.contains(&"arch") => Some("sudo pacman -S libisl"),
        () if cfg!(target_os = "macos") => Some("brew install isl pkg-config"),
        () => None,
    };
    if let Some(command) = package {
        lines.push(format!("Run `{command}`, and build again."));
        return lines;
    }
    lines.push("Get it from conda-forge with these commands, and build again:".into());
    if names.contains(&"fedora") {
        // Fedora's package `isl` is 0.16, and the copy that its gcc brings is 0.24.
        let repository = if names.contains(&"rhel") { "   # from EPEL" } else { "" };
        lines.push(format!("  sudo dnf install conda{repository}"));
    }
    lines.push(format!(
        "  conda create -y -p ~/.local/isl --override-channels -c conda-forge 'isl>={oldest}'"
    ));
    lines.push("  export ISL_LIB_DIR=~/.local/isl/lib".into());
    lines.push("micromamba takes the same arguments as conda.".into());
    lines
}
