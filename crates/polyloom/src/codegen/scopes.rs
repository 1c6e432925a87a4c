//! The blocks that declare a nest's buffers and promotions.

use super::actions::{Item, Job, Store};
use super::c::Stmt;
use super::loops::{Dialect, Nest};
use super::memory::Request;
use super::source::Source;
use crate::model::scop::{ArrayId, Scop};
use crate::plan::Residence;
use crate::plan::{Buffer, Holds, Promotion};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};

impl Nest<'_> {
    pub(super) fn scope(
        &mut self,
        buffers: &[Buffer],
        body: &Item,
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let mut declarations = Vec::new();
        for buffer in buffers {
            let hint = &self.printer.scop.array(buffer.array).name;
            let request =
                self.request(Store::Buffer(buffer.array), hint, buffer.array, &buffer.extents)?;
            declarations.push(self.memory.enter(&request)?);
        }
        let mut statements = self.item(body, context)?;
        // A scope that ends where this one does needs no block of its own.
        let last = match body {
            Item::Sequence(children) => children.last(),
            _ => Some(body),
        };
        if let (Some(Item::Scope(..)), Some(Stmt::Block(head, _))) = (last, statements.last())
            && head.is_empty()
            && let Some(Stmt::Block(_, block)) = statements.pop()
        {
            statements.extend(block);
        }
        let mut uses = Vec::new();
        for buffer in buffers.iter().rev() {
            // Compilers warn of a variable that is only set, or that no emitted statement names.
            let name = self.memory.leave();
            if !is_read(buffer.array, body, context)?
                || !crate::codegen::c::mentions(&statements, &name)
            {
                uses.push(Stmt::Line(format!("(void){name};")));
            }
        }
        Ok(if statements.is_empty() {
            statements
        } else {
            Stmt::scoped([declarations, uses, statements].concat())
        })
    }

    pub(super) fn promotion(
        &mut self,
        promotion: &Promotion,
        lanes: Option<usize>,
        body: &Item,
        context: &Set,
    ) -> Result<Vec<Stmt>> {
        let array = self.printer.scop.array(promotion.array);
        let hint = format!(
            "{}_{}",
            array.name,
            if promotion.is_in_registers() { "block" } else { "packed" }
        );
        let mut request = self.request(
            Store::Promotion(promotion.id),
            &hint,
            promotion.array,
            &promotion.extents,
        )?;
        if let Holds::Widened(wide) = &promotion.holds {
            request.element =
                Source::as_written(&self.printer.scop.region).declaration(wide, "")?;
            (request.bytes, request.widened) = (wide.bytes(), Some(wide.clone()));
        }
        let lanes = lanes.filter(|_| self.dialect == Dialect::Gnu);
        request.vector =
            lanes.and_then(|lanes| self.vector_types.name(self.printer, &array.element, lanes));
        request.planar = promotion.residence == Residence::Planes;
        let mut declarations = vec![self.memory.enter(&request)?];
        if !may_store_anyway(self.printer.scop, promotion, body) {
            let hint = format!("{}_before", array.name);
            let loaded = Request { store: Store::Loaded(promotion.id), hint: &hint, ..request };
            declarations.push(self.memory.enter(&loaded)?);
        }
        let statements = self.item(body, context)?;
        for _ in &declarations {
            self.memory.leave();
        }
        Ok(if statements.is_empty() {
            statements
        } else {
            Stmt::scoped([declarations, statements].concat())
        })
    }

    fn request<'r>(
        &self,
        store: Store,
        hint: &'r str,
        array: ArrayId,
        extents: &'r [PwAff],
    ) -> Result<Request<'r>> {
        let element = &self.printer.scop.array(array).element;
        Ok(Request {
            store,
            hint,
            element: Source::as_written(&self.printer.scop.region).declaration(element, "")?,
            bytes: element.bytes(),
            extents,
            vector: None,
            widened: None,
            planar: false,
            threaded: self.threaded,
        })
    }
}

/// Whether a statement that can run in `context` uses the array's value other than to update it.
fn is_read(array: ArrayId, body: &Item, context: &Set) -> Result<bool> {
    let readers = body.actions().into_iter().filter(|action| match &action.job {
        Job::Run(run) => {
            run.statement.accesses.iter().any(|access| access.array == array && !access.writes)
        }
        Job::Copy { from, .. } => from.array == array,
        Job::Fill { to, .. } => to.array == array,
    });
    let depth = context.dim(Dim::Set)?;
    let absent = readers.map(|action| action.times[depth].is_disjoint(context));
    absent.process_results(|mut absent| !absent.all(|it| it))
}

/// Whether the promotion may be stored even if none of the writes in `body` has happened.
fn may_store_anyway(scop: &Scop, promotion: &Promotion, body: &Item) -> bool {
    body.actions().into_iter().filter_map(|action| action.job.as_run()).all(|run| {
        let is_promoted =
            |node| run.place(node).is_some_and(|it| it.store == Store::Promotion(promotion.id));
        let mut writes = run
            .statement
            .accesses
            .iter()
            .filter(|it| it.writes && it.node.is_some_and(is_promoted));
        writes.all(|write| scop.may_store_anyway(run.statement, write))
    })
}
