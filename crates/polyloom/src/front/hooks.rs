//! The macros through which a user supplies the scratchpad and its DMA engine.

use super::Unit;
use std::collections::HashSet;

const HOOKS: [&str; 3] = ["POLYLOOM_DMA_START", "POLYLOOM_DMA_WAIT", "POLYLOOM_SCRATCHPAD"];

pub fn is_hook(word: &str) -> bool {
    HOOKS.contains(&word)
}

impl Unit {
    /// Whether a hook names the function, also by way of other macros and functions. It then runs
    /// while the scratchpad is in use.
    pub fn serves_a_hook(&self, function: &str) -> bool {
        let (mut pending, mut seen) = (HOOKS.to_vec(), HashSet::new());
        while let Some(word) = pending.pop() {
            if !seen.insert(word) {
                continue;
            }
            let macros = self.stream.macros.definitions(word).flat_map(|it| &it.body);
            let functions = self.program.functions.iter();
            let functions = functions.filter(|it| *self.program.entity(it.entity).name == *word);
            let code = functions.flat_map(|it| &self.stream.tokens[it.extent.start..it.extent.end]);
            pending.extend(macros.chain(code).filter(|it| it.is_word()).map(|it| &*it.text));
        }
        seen.contains(function)
    }
}
