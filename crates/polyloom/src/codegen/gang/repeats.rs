//! Whether an iteration may run twice. The last gang can then end at the loop's end, and overlap the one before.

use super::Source;
use crate::ir::tree::UnaryOp;
use crate::loops::{Address, Kind, Op, Stmt, StorageId, Value};
use crate::model::scop::{Access, ArrayId};
use itertools::Itertools;
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Home(ArrayId),
    Storage(StorageId),
}

#[derive(Default)]
struct Uses {
    read: HashSet<Place>,
    written: HashSet<Place>,
    /// What each iteration has anew.
    own: HashSet<Place>,
}

/// It may if the loop reads nothing that it writes.
pub fn is_idempotent(source: Source) -> bool {
    let mut uses = Uses::default();
    source.body.iter().for_each(|it| uses.statement(it));
    for access in hidden_accesses(source) {
        uses.read.extend(access.reads.then_some(Place::Home(access.array)));
        uses.written.extend(access.writes.then_some(Place::Home(access.array)));
    }
    source.header.kind.ordered().is_empty()
        && uses.read.intersection(&uses.written).all(|it| uses.own.contains(it))
}

/// The accesses of the user's arrays by statements that touch memory in ways which only the model knows.
pub fn hidden_accesses<'a>(source: Source<'a>) -> Vec<&'a Access> {
    let is_hidden = |it: &Value| {
        use Op::{Helper, Library, Member, Subscript, Unary};
        matches!(it.op, Helper(_) | Subscript | Member { .. } | Unary(UnaryOp::Deref))
            || matches!(it.op, Library { stores: true, .. })
    };
    let (scop, mut pending, mut found) =
        (source.indexer.scop, source.body.iter().collect_vec(), Vec::new());
    while let Some(stmt) = pending.pop() {
        pending.extend(&stmt.body);
        if let Kind::Leaf(Some(id), _) = stmt.kind
            && stmt.values().iter().any(|it| it.any(&is_hidden))
        {
            let accesses = scop.statement(id).accesses.iter();
            found.extend(accesses.filter(|it| scop.array(it.array).home.is_some()));
        }
    }
    found
}

impl Uses {
    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            Kind::Scope(storages) => self.own.extend(storages.iter().map(|&it| Place::Storage(it))),
            Kind::Leaf(..) => stmt.values().into_iter().for_each(|it| self.value(it)),
            _ => {}
        }
        stmt.body.iter().for_each(|it| self.statement(it));
    }

    fn value(&mut self, value: &Value) {
        let place = |it: &Address| it.storage.map_or(Place::Home(it.array), Place::Storage);
        self.written.extend(value.target().and_then(Value::address).map(place));
        self.read.extend(value.address().map(place));
        match (&value.op, &value.operands[..]) {
            (Op::Assign(None), [target, source]) if target.address().is_some() => {
                target.operands.iter().chain([source]).for_each(|it| self.value(it))
            }
            (_, operands) => operands.iter().for_each(|it| self.value(it)),
        }
    }
}
