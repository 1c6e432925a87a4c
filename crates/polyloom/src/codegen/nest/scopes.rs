//! The declarations of a nest: buffers, promotions and the partial results of totals.

use super::{Dialect, Nest};
use crate::codegen::actions::{Execution, Item};
use crate::codegen::memory::Request;
use crate::loops::{Kind, Partial, Stmt, Store};
use crate::model::scop::Access;
use crate::plan::staging::Staged;
use crate::plan::{Buffer, Holds, Promotion, Residence};
use itertools::Itertools;
use polyloom_isl::{Result, Set};

impl Nest<'_> {
    pub(super) fn scope(
        &mut self,
        item: &Item,
        buffers: &[Buffer],
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let scop = self.indexer.scop;
        let requests = buffers.iter().map(|buffer| {
            let array = scop.array(buffer.array);
            Request::new(Store::Buffer(buffer.array), &array.name, &array.element, &buffer.extents)
        });
        self.declaring(&requests.collect_vec(), item, context)
    }

    pub(super) fn staging(
        &mut self,
        item: &Item,
        all: &[Staged],
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let arrays = all.iter().map(|it| self.indexer.scop.array(it.buffer.array)).collect_vec();
        let hints = arrays.iter().map(|array| format!("{}_near", array.name)).collect_vec();
        let requests = itertools::izip!(all, &arrays, &hints).map(|(it, array, hint)| {
            Request::new(Store::Staged(it.id), hint, &array.element, &it.buffer.extents)
        });
        self.declaring(&requests.collect_vec(), item, context)
    }

    pub(super) fn promotion(
        &mut self,
        item: &Item,
        promotion: &Promotion,
        lanes: Option<usize>,
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let (scop, store) = (self.indexer.scop, Store::Promotion(promotion.id));
        let array = scop.array(promotion.array);
        let role = if promotion.is_in_registers() { "block" } else { "packed" };
        let [hint, loaded] = [role, "before"].map(|role| format!("{}_{role}", array.name));
        let element =
            if let Holds::Widened(wide) = &promotion.holds { wide } else { &array.element };
        let slots = Request {
            lanes: lanes.filter(|_| self.around.dialect == Some(Dialect::Gnu)),
            is_column_major: promotion.residence == Residence::Planes,
            ..Request::new(store, &hint, element, &promotion.extents)
        };
        // Unless it may be stored even if none of its writes has happened, its first value is kept.
        let is_kept = accesses(item).any(|(run, access, own)| {
            own == store && access.writes && !scop.may_store_anyway(run.statement, access)
        });
        let before =
            is_kept.then(|| Request { store: Store::Loaded(promotion.id), hint: &loaded, ..slots });
        self.declaring(&[slots].into_iter().chain(before).collect_vec(), item, context)
    }

    fn declaring(&mut self, requests: &[Request], item: &Item, context: &Set) -> Result<Vec<Stmt>> {
        let declare = |request| self.memory.enter(request, self.around.is_threaded);
        let storages = requests.iter().map(declare).try_collect()?;
        let body = self.children(item, context)?;
        self.memory.leave(requests.len());
        Ok(Kind::Scope(storages).around(item.node, body))
    }

    /// Sends the updates of each total that is promoted around the loop `item` to a partial result,
    /// until that leaves scope. Each comes with whether any order gives the same bits.
    pub(super) fn partials(&mut self, item: &Item) -> Result<Vec<(Partial, bool)>> {
        let updated = accesses(item).filter_map(|(_, access, store)| {
            matches!(store, Store::Promotion(_)).then_some((store, access.array, access.commutes?))
        });
        let mut partials = Vec::new();
        for (store, array, operator) in updated.unique_by(|(store, ..)| *store) {
            // A promotion inside the loop is private already.
            let found = self.memory.find(store).filter(|(_, storage)| storage.extents.is_empty());
            let Some((total, _)) = found else { continue };
            let array = self.indexer.scop.array(array);
            let hint = format!("{}_part", array.name);
            let part =
                self.memory.enter(&Request::new(store, &hint, &array.element, &[]), false)?;
            partials
                .push((Partial { operator, total, part }, array.element.as_integer().is_some()));
        }
        Ok(partials)
    }
}

/// The accesses of the statements in `item`, with where each goes.
fn accesses<'i>(item: &'i Item) -> impl Iterator<Item = (&'i Execution<'i>, &'i Access, Store)> {
    item.executions().flat_map(|run| {
        let own = run.statement.accesses.iter();
        own.filter_map(move |access| Some((run, access, run.location(access.node?)?.store)))
    })
}
