//! One action as scalar code: the user's statement with addresses for its accesses, or a copy.

use super::actions::{Coordinate, Execution, Job, Location};
use super::if_conversion::{self, Vectorized};
use super::memory::Memory;
use super::updates;
use super::workarounds::{folding, narrowing, pairs};
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, Stmt, StmtKind};
use crate::loops::{Address, Atom, Block, Code, Index, Indexer, Op, Store, Transfer, Value};
use crate::model::scop::{ArrayId, Home, Stride};
use crate::plan::staging;
use itertools::Itertools;
use polyloom_isl::{Error, PwAff, Result, Set};

/// One point of the loop nest.
#[derive(Clone, Copy)]
pub struct Site<'s> {
    pub indexer: &'s Indexer<'s>,
    pub memory: &'s Memory<'s>,
    /// What is known of the counters.
    pub context: &'s Set,
    /// Present in an innermost loop that the compiler is to vectorize.
    pub vectorized: Option<Vectorized>,
    /// Whether each product gets a barrier.
    pub rounds_products: bool,
}

impl Site<'_> {
    pub fn job(self, job: &Job) -> Result<Vec<Code>> {
        let mut code = match job {
            Job::Run(run) => match self.vectorized {
                Some(inside) if !updates::has_own_form(self.indexer.scop, run) => {
                    let code = self.statement(run, &run.body.code, false)?;
                    if_conversion::convert(self.indexer, run, inside, code)
                }
                _ => self.statement(run, &run.body.code, true)?,
            },
            Job::Fill { run, node, to } => {
                let value = self.value(run, find(run, *node)?)?;
                vec![Code::Evaluate(self.element(to, None)?.assigned(None, value))]
            }
            Job::Copy { from, to } => vec![self.copy(from, to)?],
            Job::Transfer(..) => Vec::new(),
        };
        code.iter_mut().for_each(|code| code.rewrite(&mut |value| self.shield(value)));
        Ok(code)
    }

    pub fn transfer(self, planned: &staging::Transfer, array: Option<ArrayId>) -> Result<Transfer> {
        let block = |own: &staging::Block| {
            let found = array.zip(self.memory.find(Store::Staged(own.staged)));
            let (array, (storage, _)) =
                found.ok_or_else(|| Error::Failed("a copy has no buffer".into()))?;
            let all = |functions: &[PwAff]| functions.iter().map(|it| self.index(it)).try_collect();
            let (first, last, cell) = (all(&own.first)?, all(&own.last)?, all(&own.cell)?);
            Ok::<_, Error>(Block { array, storage, first, last, cell })
        };
        Ok(Transfer {
            direction: planned.direction,
            block: planned.block.as_ref().map(block).transpose()?,
        })
    }

    /// Keeps the compiler from changing the bits of a product, a conversion or a call.
    pub fn shield(self, value: &mut Value) {
        folding::shield(&self.indexer.scop.region, value);
        narrowing::shield(self.indexer.scop, value);
        if self.rounds_products {
            pairs::shield(value);
        }
    }

    /// A total that the original might not store is stored only if it has changed.
    fn copy(self, from: &Location, to: &Location) -> Result<Code> {
        let loaded = |slot: &Location| {
            let Store::Promotion(id) = slot.store else { return None };
            self.element(&Location { store: Store::Loaded(id), ..slot.clone() }, None).ok()
        };
        let value = self.element(from, None)?;
        let copy = self.element(to, None)?.assigned(None, value.clone());
        Ok(match (loaded(to), loaded(from)) {
            (Some(before), _) => Code::Evaluate(before.assigned(None, copy)),
            (_, Some(before)) => {
                let has_changed = Op::Binary(BinaryOp::Ne).of([value, before], &Value::int());
                Code::If(has_changed, vec![Code::Evaluate(copy)], Vec::new())
            }
            _ => Code::Evaluate(copy),
        })
    }

    /// With `reforms`, updates that run in another order take the forms that allow it.
    fn statement(self, run: &Execution, stmt: &Stmt, reforms: bool) -> Result<Vec<Code>> {
        if reforms && let Some(update) = updates::reformed(self, run, stmt)? {
            return Ok(vec![Code::Evaluate(update)]);
        }
        let one = |stmt| self.statement(run, stmt, reforms);
        let all = |body| self.statements(run, body, reforms);
        let value = |expr| self.value(run, expr);
        Ok(match &stmt.kind {
            StmtKind::Expr(expr) => vec![Code::Evaluate(value(expr)?)],
            StmtKind::Declare(symbol, assignments) => {
                let assignments = assignments.iter().map(|it| value(it).map(Code::Evaluate));
                [Ok(Code::Declare(*symbol))].into_iter().chain(assignments).try_collect()?
            }
            StmtKind::Block(body) => Code::scoped(all(body)?),
            StmtKind::If(test, yes, no) => {
                vec![Code::If(value(test)?, one(yes)?, no.as_deref().map_or(Ok(Vec::new()), one)?)]
            }
            StmtKind::For { init, condition, step, body } => {
                let [test, step] = [condition, step].map(|it| it.as_ref().map(value).transpose());
                let repeated =
                    Code::While { test: test?, step: step?.map(Box::new), body: one(body)? };
                Code::scoped([all(init)?, vec![repeated]].concat())
            }
            StmtKind::DoWhile(body, test) => vec![Code::DoWhile(one(body)?, value(test)?)],
            // The model has proved it, or it is among the run-time tests.
            StmtKind::Require(_) => Vec::new(),
            StmtKind::Break => vec![Code::Break],
            StmtKind::Continue => vec![Code::Continue],
            _ => return Err(Error::Failed("a statement is not normalized".into())),
        })
    }

    fn statements(self, run: &Execution, body: &[Stmt], reforms: bool) -> Result<Vec<Code>> {
        body.iter().map(|stmt| self.statement(run, stmt, reforms)).flatten_ok().collect()
    }

    /// The expression in terms of the plan's storage and counters.
    pub fn value(self, run: &Execution, expr: &Expr) -> Result<Value> {
        Value::of(expr, &|node| {
            let origin = Some(node.id);
            if let Some(function) = run.value(node.id) {
                return Ok(Some(Value {
                    origin,
                    ..Op::Index(self.index(function)?).of([], &node.ty)
                }));
            }
            let Some(location) = run.location(node.id) else { return Ok(None) };
            let element = Value { origin, ..self.element(location, Some(run))? };
            Ok(Some(match self.is_widened(location) {
                true => Op::Convert.of([element], &node.ty),
                false => Value { ty: node.ty.clone(), ..element },
            }))
        })
    }

    /// Whether it is kept in a wider type than that of its array.
    pub fn is_widened(self, location: &Location) -> bool {
        let own = &self.indexer.scop.array(location.array).element;
        self.memory.find(location.store).is_some_and(|(_, storage)| storage.element.widens(own))
    }

    /// `run` is the statement that holds any subscript that depends on data.
    pub fn element(self, location: &Location, run: Option<&Execution>) -> Result<Value> {
        let storage = self.memory.find(location.store);
        if storage.is_none() && location.store != Store::Home {
            return Err(Error::Failed(format!("{:?} is not in scope", location.store)));
        }
        let merged = self.with_channels_merged(location)?;
        let is_alone = storage.is_none() && self.has_plain_brackets(location);
        let mut operands = Vec::new();
        let coordinates = merged.as_ref().unwrap_or(&location.coordinates).iter();
        let coordinates = coordinates.map(|coordinate| match (coordinate, run) {
            (Coordinate::Affine(function), _) => self.index(function),
            (Coordinate::Dynamic(id), Some(run)) => {
                self.dynamic(run, find(run, *id)?, is_alone, &mut operands)
            }
            (Coordinate::Dynamic(_), None) => Err(Error::Failed("a subscript is lost".into())),
        });
        let address = Address {
            array: location.array,
            storage: storage.map(|(id, _)| id),
            coordinates: coordinates.try_collect()?,
            spans_rows: merged.is_some(),
            suffix: location.suffix.clone(),
        };
        let array = self.indexer.scop.array(location.array);
        Ok(Op::Element(address).of(operands, storage.map_or(&array.element, |(_, it)| &it.element)))
    }

    /// The coordinates as an offset from the first channel of their row, if that saves dividing a
    /// counter into a pixel and a channel.
    fn with_channels_merged(self, location: &Location) -> Result<Option<Vec<Coordinate>>> {
        let [outer @ .., Coordinate::Affine(pixel), Coordinate::Affine(channel)] =
            location.coordinates.as_slice()
        else {
            return Ok(None);
        };
        if self.vectorized.is_none() || !has_division(channel)? {
            return Ok(None);
        }
        let array = self.indexer.scop.array(location.array);
        let is_contiguous = array.home.as_ref().is_some_and(|home| home.contiguous);
        let channels = match self.memory.find(location.store) {
            Some((_, storage)) => storage.row_length(),
            None => array.stride(outer.len()).filter(|_| is_contiguous),
        };
        let Some(channels) = channels else { return Ok(None) };
        let offset = pixel.scale(channels).add(channel).gist(self.context).coalesce();
        let last = [pixel.scale(0), offset.clone()].map(Coordinate::Affine);
        Ok((!has_division(&offset)?).then(|| [outer, &last].concat()))
    }

    /// A subscript that depends on data. A counter that is added to it keeps its 64 bits: behind a
    /// cast, compilers do not see that it steps, and gather the elements one by one.
    fn dynamic(
        self,
        run: &Execution,
        node: &Expr,
        is_alone: bool,
        operands: &mut Vec<Value>,
    ) -> Result<Index> {
        let is_exact = |expr: &Expr| {
            let is_wide = expr.ty.as_integer().is_some_and(|ty| ty.signed && ty.bits >= 32);
            is_wide && !self.indexer.scop.region.dialect.signed_wraps
        };
        if let ExprKind::Binary(BinaryOp::Add, left, right) = &node.kind {
            for (counter, rest) in [(right, left), (left, right)] {
                let value = run.value(counter.id).filter(|_| is_exact(node) && is_exact(counter));
                if let Some(value) = value {
                    return Ok(self
                        .dynamic(run, rest, false, operands)?
                        .plus(1, &self.index(value)?));
                }
            }
        }
        operands.push(self.value(run, node)?);
        Ok(Atom::Data { operand: operands.len() - 1, is_alone }.into())
    }

    /// Whether each subscript stands alone in its brackets, where its own type will do.
    fn has_plain_brackets(self, location: &Location) -> bool {
        let is_unit = |stride: &Stride| stride.constant == 1 && stride.parameters.is_empty();
        let home = self.indexer.scop.array(location.array).home.iter();
        home.flat_map(Home::brackets).all(|strides| matches!(strides, [only] if is_unit(only)))
    }

    pub fn index(self, function: &PwAff) -> Result<Index> {
        if function.piece_count()? > 1 {
            return self.indexer.value(&function.gist(self.context).coalesce());
        }
        self.indexer.value(function)
    }
}

fn has_division(function: &PwAff) -> Result<bool> {
    let pieces = function.pieces()?.into_iter().map(|(_, piece)| piece.coefficients());
    pieces.process_results(|mut all| all.any(|it| it.divides()))
}

fn find<'r>(run: &Execution<'r>, id: ExprId) -> Result<&'r Expr> {
    let mut found = None;
    run.body.code.walk(&mut |expr| found = found.or((expr.id == id).then_some(expr)));
    found.ok_or_else(|| Error::Failed("a node of a statement is lost".into()))
}
