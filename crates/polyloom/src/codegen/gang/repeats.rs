//! Whether an iteration may run twice. The last gang can then end at the loop's end, and overlap the one before.

use super::Source;
use crate::ir::tree::UnaryOp;
use crate::loops::{Address, Kind, Op, Stmt, StorageId, Value};
use crate::model::scop::ArrayId;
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
    source.body.iter().for_each(|it| uses.statement(source, it));
    source.header.kind.ordered().is_empty()
        && uses.read.intersection(&uses.written).all(|it| uses.own.contains(it))
}

impl Uses {
    fn statement(&mut self, source: Source, stmt: &Stmt) {
        match &stmt.kind {
            Kind::Scope(storages) => self.own.extend(storages.iter().map(|&it| Place::Storage(it))),
            Kind::Leaf(id, _) => {
                stmt.values().into_iter().for_each(|it| self.value(it));
                // Only the model knows what these touch.
                let is_hidden = |it: &Value| {
                    use Op::{Helper, Library, Member, Subscript, Unary};
                    matches!(it.op, Helper(_) | Subscript | Member { .. } | Unary(UnaryOp::Deref))
                        || matches!(it.op, Library { stores: true, .. })
                };
                let id = id.filter(|_| stmt.values().iter().any(|it| it.any(&is_hidden)));
                for access in id.iter().flat_map(|&it| &source.indexer.scop.statement(it).accesses)
                {
                    let array = source.indexer.scop.array(access.array);
                    let home = array.home.is_some().then_some(Place::Home(access.array));
                    self.read.extend(home.filter(|_| access.reads));
                    self.written.extend(home.filter(|_| access.writes));
                }
            }
            _ => {}
        }
        stmt.body.iter().for_each(|it| self.statement(source, it));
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
