//! The objects of a session's earlier builds. A trial changes few files, so it need not compile the rest.

use super::call::Call;
use super::{cache, dependencies};
use crate::cli::compiler::flags::{self, Role};
use crate::cli::compiler::substitution::Texts;
use crate::cli::project::session::{Session, Stage};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Each product of a command, with the place of its copy.
pub struct Objects(Vec<(PathBuf, PathBuf)>);

impl Objects {
    /// Absent unless the command makes only one object, and perhaps its dependency file.
    pub fn new(session: &Session, call: &Call, texts: &Texts) -> Option<Objects> {
        let ([source], all) = (call.sources().try_into().ok()?, flags::classify(&call.words));
        let source: &Path = source;
        let is_plain = |it: &flags::Flag| match it.role {
            Role::Product => it.name == "-c" || it.value("-o").is_some(),
            role => role != Role::OtherInput,
        };
        let makes_object = call.words.iter().any(|it| it == "-c") && all.iter().all(is_plain);
        (makes_object && session.orders.stage != Stage::Final).then_some(())?;
        let usual = Path::new(source.file_name()?).with_extension("o");
        let object = flags::value(&call.words, "-o").map_or(usual, PathBuf::from);
        let command =
            format!("{:?} {:?} {:?}", env::current_dir().ok()?, call.compiler, call.words);
        let key = cache::digest(
            [command.into_bytes(), fs::read(source).ok()?].iter().chain(texts.values()),
        );
        let products = [object].into_iter().chain(dependencies::file_of(call)).enumerate();
        Some(Objects(
            products
                .map(|(at, path)| (path, session.objects().join(format!("{key}.{at}"))))
                .collect(),
        ))
    }

    pub fn restore(&self) -> bool {
        self.0.iter().all(|(path, copy)| copy.is_file() && fs::copy(copy, path).is_ok())
    }

    pub fn save(&self) {
        for (path, copy) in &self.0 {
            let draft = copy.with_extension(std::process::id().to_string());
            // The command then simply runs again.
            let _ = fs::copy(path, &draft).and_then(|_| fs::rename(draft, copy));
        }
    }
}
