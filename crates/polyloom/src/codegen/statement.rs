//! One action as scalar C.

use super::actions::{Coordinate, Job, Place, Run, Store};
use super::branchless::Branchless;
use super::c::Stmt;
use super::memory::Memory;
use super::printer::Printer;
use super::source::{Binding, Replacements, Source};
use super::sum::Sum;
use super::vectorized::Vectorized;
use super::{folding, pairs, updates};
use crate::ir::tree::{self, Expr, ExprId};
use crate::ir::types::Type;
use crate::model::reduction::Update;
use crate::model::scop::{Step, Stride};
use crate::model::syntax;
use itertools::Itertools;
use polyloom_isl::{Error, PwAff, Result, Set};

/// Prints at one point of the loop nest.
#[derive(Clone, Copy)]
pub struct Site<'s> {
    pub printer: &'s Printer<'s>,
    pub memory: &'s Memory<'s>,
    /// What is known of the counters.
    pub context: &'s Set,
    pub vectorized: Option<&'s Vectorized>,
    /// The name of the zero that hides arguments from the compiler.
    pub zero: &'s str,
    /// Whether each product gets a barrier.
    pub rounds_products: bool,
}

impl<'s> Site<'s> {
    pub fn job(self, job: &Job) -> Result<Vec<Stmt>> {
        match job {
            Job::Run(run) => {
                let inside = self.vectorized.filter(|_| !updates::has_own_form(self.printer, run));
                let Some(inside) = inside else {
                    return self.with_source(run, |source| source.statement(&run.body.code));
                };
                let mut branchless = Branchless::new(self.printer, run, inside, self.zero);
                let better = branchless.statement(&run.body.code);
                Ok(branchless
                    .with_masks(self.with_source(run, |source| source.statement(&better))?))
            }
            Job::Fill { run, node, to } => {
                let node =
                    find(run, *node).ok_or_else(|| Error::Failed("a value is lost".into()))?;
                let value =
                    self.with_source(run, |source| source.expression(node, Binding::Assignment))?;
                Ok(vec![Stmt::Line(format!("{} = {value};", self.lvalue(to, None)?))])
            }
            Job::Copy { from, to } => self.copy(from, to),
        }
    }

    fn copy(self, from: &Place, to: &Place) -> Result<Vec<Stmt>> {
        let loaded = |place: &Place| match place.store {
            Store::Promotion(id) => self.memory.cell(Store::Loaded(id), &[]).ok(),
            _ => None,
        };
        let (target, value) = (self.lvalue(to, None)?, self.lvalue(from, None)?);
        let changed = Vec::from_iter(loaded(from).map(|loaded| format!("{value} != {loaded}")));
        let targets = loaded(to).into_iter().chain([target]).join(" = ");
        Ok(Stmt::guarded(&changed, vec![Stmt::Line(format!("{targets} = {value};"))]))
    }

    pub fn with_source<T>(self, run: &Run, print: impl FnOnce(&Source) -> T) -> T {
        let replacements = Rewritten { site: self, run };
        print(&Source {
            region: &self.printer.scop.region,
            replacements: &replacements,
            spelled: true,
        })
    }

    /// `inside` is the statement that holds any subscript that depends on data.
    pub fn lvalue(self, place: &Place, inside: Option<(&Source, &Run)>) -> Result<String> {
        let merged = self.with_channels_merged(place)?;
        let mut coordinates = self.coordinates(merged.as_ref().unwrap_or(place), inside)?;
        let element = match place.store {
            Store::Home if merged.is_some() && !self.ends_flat(place) => {
                let index = coordinates.last_mut().map(std::mem::take).unwrap_or_default();
                format!("(&{})[{index}]", self.printer.home_element(place.array, &coordinates)?)
            }
            Store::Home => self.printer.home_element(place.array, &coordinates)?,
            store => self.memory.cell(store, &coordinates)?,
        };
        Ok(element + &place.suffix)
    }

    /// The place as an offset from the first channel of its row, if that saves dividing a counter
    /// into a pixel and a channel.
    fn with_channels_merged(self, place: &Place) -> Result<Option<Place>> {
        let [outer @ .., Coordinate::Affine(pixel), Coordinate::Affine(channel)] =
            place.coordinates.as_slice()
        else {
            return Ok(None);
        };
        let array = self.printer.scop.array(place.array);
        if self.vectorized.is_none() || !has_division(channel)? {
            return Ok(None);
        }
        let channels = match place.store {
            Store::Home if array.home.as_ref().is_some_and(|home| home.contiguous) => {
                array.stride(outer.len())
            }
            store => self.memory.row_length(store).and_then(|length| length.try_into().ok()),
        };
        let Some(channels) = channels else { return Ok(None) };
        let offset = pixel.scale(channels).add(channel).gist(self.context).coalesce();
        let last = [pixel.scale(0), offset.clone()].map(Coordinate::Affine);
        let coordinates = [outer, &last].concat();
        Ok((!has_division(&offset)?).then(|| Place { coordinates, ..place.clone() }))
    }

    pub fn coordinates(self, place: &Place, inside: Option<(&Source, &Run)>) -> Result<Vec<Sum>> {
        let is_plain = place.store == Store::Home && self.has_plain_brackets(place);
        let print = |coordinate: &Coordinate| match coordinate {
            Coordinate::Affine(function) => {
                self.value(function).map(|value| match self.vectorized {
                    Some(inside) => inside.hoisted(self.printer, value),
                    None => value,
                })
            }
            Coordinate::Dynamic(id) => {
                let node = inside.and_then(|(source, run)| Some((source, run, find(run, *id)?)));
                let (source, run, node) =
                    node.ok_or_else(|| Error::Failed("a subscript is lost".into()))?;
                self.dynamic(source, run, node, is_plain)
            }
        };
        place.coordinates.iter().map(print).try_collect()
    }

    /// A subscript that depends on data. A counter that is added to it keeps its 64 bits: behind a
    /// cast, compilers do not see that it steps, and gather the elements one by one.
    fn dynamic(self, source: &Source, run: &Run, node: &Expr, is_plain: bool) -> Result<Sum> {
        let is_exact = |expr: &Expr| {
            let is_wide = expr.ty.as_integer().is_some_and(|ty| ty.signed && ty.bits >= 32);
            is_wide && !source.region.dialect.signed_wraps
        };
        if let tree::ExprKind::Binary(tree::BinaryOp::Add, left, right) = &node.kind {
            for (counter, rest) in [(right, left), (left, right)] {
                let value = run.values.iter().find(|(id, _)| *id == counter.id);
                if let Some((_, value)) = value.filter(|_| is_exact(node) && is_exact(counter)) {
                    return Ok(self
                        .dynamic(source, run, rest, false)?
                        .plus(1, &self.value(value)?));
                }
            }
        }
        Ok(Sum::term(match is_plain {
            true => source.expression(node, Binding::Assignment)?,
            false => {
                format!("({}){}", self.printer.int(), source.expression(node, Binding::Prefix)?)
            }
        }))
    }

    /// Whether the last two subscripts share their brackets.
    fn ends_flat(self, place: &Place) -> bool {
        let last =
            self.printer.scop.array(place.array).home.as_ref().and_then(|it| it.steps.last());
        matches!(last, Some(Step::Brackets(strides)) if strides.len() > 1)
    }

    /// Whether each subscript stands alone in its brackets, where its own type will do.
    fn has_plain_brackets(self, place: &Place) -> bool {
        let home = self.printer.scop.array(place.array).home.iter();
        home.flat_map(|home| &home.steps).all(|step| match step {
            Step::Brackets(strides) => matches!(strides.as_slice(), [Stride { constant: 1, parameters }] if parameters.is_empty()),
            Step::Text(_) => true,
        })
    }

    pub fn value(self, function: &PwAff) -> Result<Sum> {
        if function.piece_count()? > 1 {
            return self.printer.value(&function.gist(self.context).coalesce());
        }
        self.printer.value(function)
    }
}

fn has_division(function: &PwAff) -> Result<bool> {
    let pieces = function.pieces()?.into_iter().map(|(_, piece)| piece.coefficients());
    pieces.process_results(|mut all| all.any(|it| it.divisions.iter().any(|&factor| factor != 0)))
}

fn find<'r>(run: &Run<'r>, id: ExprId) -> Option<&'r Expr> {
    let mut found = None;
    run.body.code.walk(&mut |expr| found = found.or((expr.id == id).then_some(expr)));
    found
}

/// A statement's accesses and iterators, in terms of the plan's storage and counters.
struct Rewritten<'r> {
    site: Site<'r>,
    run: &'r Run<'r>,
}

impl Rewritten<'_> {
    fn is_rounded(&self, node: &Expr) -> bool {
        let has_effects = |target: &Expr| syntax::has_side_effects(target);
        self.site.rounds_products
            && pairs::is_product(node)
            && !syntax::target(node).is_some_and(has_effects)
    }

    /// A product or a call, in the form that keeps the compiler from changing its bits.
    fn shielded(&self, source: &Source, node: &Expr) -> Result<(String, Binding)> {
        let Site { printer, zero, vectorized, .. } = self.site;
        let rounded = || printer.require(&pairs::ROUNDED);
        Ok(match &node.kind {
            tree::ExprKind::Call(callee, arguments) => {
                let hidden = |it: &Expr| folding::argument(printer, (source, self.run), it, zero);
                let mut call = source.call(callee, arguments, hidden)?;
                let is_movable = folding::is_movable(self.run.statement, self.run.body, node);
                if let Some(inside) = vectorized.filter(|_| is_movable) {
                    let ty = source.declaration(&Type::plain(node.ty.kind.clone()), "")?;
                    call = inside.hoisted_call(printer, ty, call);
                }
                (call, Binding::Postfix)
            }
            tree::ExprKind::Assign(_, target, factor) => {
                let target = source.expression(target, Binding::Prefix)?;
                let factor = source.expression(factor, Binding::Prefix)?;
                (format!("{target} = {}({target} * {factor})", rounded()), Binding::Assignment)
            }
            _ => (format!("{}({})", rounded(), source.node(node)?), Binding::Postfix),
        })
    }
}

impl Replacements for Rewritten<'_> {
    fn replaces(&self, node: &Expr) -> bool {
        self.run.replaces(node.id)
            || self.is_rounded(node)
            || folding::applies(&self.site.printer.scop.region, self.run, node)
    }

    fn line(&self, source: &Source, stmt: &tree::Stmt) -> Result<Option<String>> {
        let updates = self.run.statement.unordered_updates(self.site.printer.scop);
        let update = updates.iter().find(|update| std::ptr::eq(update.code, stmt));
        let may_store = |update: &&Update| {
            !matches!(update.code.kind, tree::StmtKind::If(..))
                || self.run.may_store_anyway(self.site.printer.scop, update.target.id)
        };
        update.filter(may_store).map_or(Ok(None), |update| updates::update(source, update))
    }

    fn text(&self, source: &Source, node: &Expr) -> Result<(String, Binding)> {
        if let Some((_, function)) = self.run.values.iter().find(|(id, _)| *id == node.id) {
            let value = self.site.value(function)?;
            return Ok((
                format!("({}){}", source.declaration(&node.ty, "")?, value.operand()),
                Binding::Prefix,
            ));
        }
        let Some(place) = self.run.place(node.id) else { return self.shielded(source, node) };
        let lvalue = self.site.lvalue(place, Some((source, self.run)))?;
        if self.site.memory.widened(place.store).is_some() {
            return Ok((
                format!("({}){lvalue}", source.declaration(&node.ty, "")?),
                Binding::Prefix,
            ));
        }
        let binding = if lvalue.starts_with('*') { Binding::Prefix } else { Binding::Postfix };
        Ok((lvalue, binding))
    }
}
