//! The answers of the dataflow analysis so far, which a model shares with all that are made from it.
//!
//! A rewrite leaves most arrays alone, and the verifier analyses the rewritten model once more. Each
//! question is compared in full, so an answer never depends on the model that asked first.

use polyloom_isl::{LastSources, Map, Result};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Debug, Default)]
pub struct Memo {
    accesses: RefCell<HashMap<String, Vec<(Map, usize)>>>,
    count: Cell<usize>,
    answers: RefCell<HashMap<Vec<usize>, Rc<LastSources>>>,
}

impl Memo {
    /// The number of the access with this `relation`, among those of which `place` says the same.
    pub fn number(&self, place: String, relation: &Map) -> Result<usize> {
        let mut accesses = self.accesses.borrow_mut();
        let alike = accesses.entry(place).or_default();
        for (other, number) in &*alike {
            if other.plain_is_equal(relation)? {
                return Ok(*number);
            }
        }
        let number = self.count.replace(self.count.get() + 1);
        alike.push((relation.clone().checked()?, number));
        Ok(number)
    }

    /// What `search` finds for the question that these `numbers` stand for.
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
