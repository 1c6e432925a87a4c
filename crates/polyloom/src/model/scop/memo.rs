//! The answers of the dataflow analysis so far, which a model shares with all that are made from it.
//!
//! A rewrite leaves most arrays alone, and the verifier analyses the rewritten model once more. Each
//! question is spelled out in full, so an answer never depends on the model that asked first.

use polyloom_isl::{LastSources, Result};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Debug, Default)]
pub struct Memo {
    accesses: RefCell<HashMap<String, usize>>,
    answers: RefCell<HashMap<Vec<usize>, Rc<LastSources>>>,
}

impl Memo {
    /// The number of the access that has this complete description.
    pub fn number(&self, description: String) -> usize {
        let mut accesses = self.accesses.borrow_mut();
        let next = accesses.len();
        *accesses.entry(description).or_insert(next)
    }

    /// What `search` finds for the accesses with these `numbers`.
    pub fn answer(
        &self,
        numbers: Vec<usize>,
        search: impl FnOnce() -> Result<LastSources>,
    ) -> Result<Rc<LastSources>> {
        if let Some(known) = self.answers.borrow().get(&numbers) {
            return Ok(Rc::clone(known));
        }
        let found = Rc::new(search()?);
        self.answers.borrow_mut().insert(numbers, Rc::clone(&found));
        Ok(found)
    }
}
