//! The memory references of one statement of the model, whatever control flow it holds.
//!
//! Every read and write that the statement may make is found, those in the helpers that it calls
//! included, each with the points at which it may happen. A loop inside the statement adds a
//! coordinate to those points where it is counted, and everything under it is conditional.

use crate::ir::ranges::Range;
use crate::ir::region::{FunctionId, Storage, SymbolId};
use crate::ir::syntax::{self, Symbols, is_lvalue};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprId, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use crate::model::evaluate::{Evaluator, Fork, Value};
use crate::model::loops::{Inductions, Loop, with_steps_apart};
use crate::model::symbolic::{Enclosure, MemoryRef, Part, Polynomial, Scoped, sets};
use crate::model::writes::Writes;
use crate::model::{Failure, Result, refuse};
use polyloom_isl::PwAff;
use std::mem::replace;

#[derive(Default)]
pub struct References {
    /// In the order of evaluation.
    pub all: Vec<MemoryRef>,
    /// Uses of variables whose value is a function of the instance.
    pub values: Vec<(ExprId, PwAff)>,
    /// Variables that the text names other than in an access: as a pointer, or by address.
    pub named: Vec<(SymbolId, Option<Part>)>,
    pub written: Symbols,
}

struct Collector<'e, 'a> {
    ev: &'e mut Evaluator<'a>,
    found: References,
    declared: Symbols,
    /// The variables that the statement has written on every path to here.
    surely_written: Symbols,
    /// How many loops are open, and how many jumps have been passed, where the statement starts.
    depth: usize,
    jumps: usize,
    /// The part of an address that is being visited.
    inside: Option<Part>,
    in_helper: bool,
    enclosures: Vec<Enclosure>,
    /// How many have been opened so far.
    opened: usize,
    /// The read that ends the ragged loop around this place, if data decides no more than that.
    in_ragged_loop: Option<ExprId>,
    /// Present while the range of a helper's result is sought: its type, and each `return`'s range.
    returned: Option<(&'a Type, Vec<Range<Polynomial>>)>,
}

impl References {
    /// Those of `code` as one statement. Afterwards the variables have the values that it leaves.
    pub fn of(ev: &mut Evaluator, code: &Stmt) -> Result<References> {
        let (writes, flow) = (Writes::of([code]), ev.cx.nest().flow());
        ev.set_statement_writes(writes.symbols());
        let mut collector = Collector::new(ev);
        (collector.found.written, collector.declared) = (writes.symbols(), writes.declared);
        collector.statement(code)?;
        let Collector { found, declared, .. } = collector;
        ev.set_statement_writes(Symbols::new());
        ev.cx.nest_mut().resume(flow);
        declared.iter().for_each(|&symbol| ev.unbind(symbol));
        // Both sides of a condition on data may load one pointer.
        for reference in found.all.iter().filter(|it| it.conditional && !it.doubtful) {
            let mut holder = reference.path.clone();
            holder.links.truncate(holder.pointer_links().saturating_sub(1));
            ev.within(&reference.domain, |ev| ev.note_access(&holder));
        }
        Ok(found)
    }
}

/// The range of what each `return` of a self-contained helper gives, for these values of its parameters.
pub fn returned_ranges(
    ev: &mut Evaluator,
    id: FunctionId,
    values: Vec<Value>,
) -> Option<Vec<Range<Polynomial>>> {
    let returned = Some((&ev.cx.region().helpers[id.0].result, Vec::new()));
    let mut collector = Collector { returned, ..Collector::new(ev) };
    collector.helper(id, values)?.ok()?;
    Some(collector.returned?.1)
}

/// Starts the scope of a variable. The lengths of an array are evaluated there, and are never rewritten.
pub fn declare(ev: &mut Evaluator, id: SymbolId) -> Result<()> {
    let symbol = ev.cx.region().symbol(id);
    let is_written = |id| ev.variables().is_written(id);
    let mut changes = |node: &Expr| node.stores() || node.variable().is_some_and(is_written);
    let is_changing =
        |ty: &Type| matches!(&ty.kind, TypeKind::Array(_, Some(it)) if it.any(&mut changes));
    if symbol.ty.levels().any(is_changing) {
        let reason = format!("the length of `{}` changes within the region", symbol.name);
        return refuse(symbol.span, reason, "declare it with the greatest length that it needs");
    }
    ev.bind(id, Value::Unknown, true);
    Ok(())
}

impl<'e, 'a> Collector<'e, 'a> {
    fn new(ev: &'e mut Evaluator<'a>) -> Self {
        let (depth, jumps) = (ev.cx.depth(), ev.cx.nest().jumps());
        let (found, declared, surely_written, inside, in_helper, returned) = Default::default();
        Collector {
            ev,
            found,
            declared,
            surely_written,
            depth,
            jumps,
            inside,
            in_helper,
            enclosures: Vec::new(),
            opened: 0,
            in_ragged_loop: None,
            returned,
        }
    }

    /// Goes into a part of the statement, after leaving all but the first `outer` of those around.
    fn open(&mut self, outer: usize, part: impl Fn(usize) -> Option<Enclosure>) {
        self.opened += 1;
        self.enclosures.truncate(outer);
        self.enclosures.extend(part(self.opened));
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        // The region's own text is rewritten even where it never runs.
        if self.in_helper && self.ev.cx.domain().is_empty()? {
            return Ok(());
        }
        match &stmt.kind {
            StmtKind::Expr(expr) => match &expr.kind {
                ExprKind::Call(Callee::Helper(id), arguments)
                    if !self.ev.variables().is_self_contained(*id) =>
                {
                    self.call(expr, *id, arguments, admits_writing_call(self.ev))
                }
                // A helper's text is never rewritten, so its parts may be looked at one by one.
                _ if self.in_helper => {
                    syntax::chain(expr, BinaryOp::Comma).into_iter().try_for_each(|part| {
                        with_steps_apart(self.ev, part).iter().try_for_each(|it| self.visit(it))
                    })
                }
                _ => self.visit(expr),
            },
            StmtKind::Require(test) => self.ev.require(test, stmt.span),
            StmtKind::Declare(symbol, assignments) => {
                declare(self.ev, *symbol)?;
                assignments.iter().try_for_each(|expr| self.visit(expr))
            }
            StmtKind::Block(body) => body.iter().try_for_each(|stmt| self.statement(stmt)),
            StmtKind::If(test, yes, no) => {
                let written = Writes::of([stmt]).symbols();
                self.branch(test, [Some(&**yes), no.as_deref()], Self::statement, Some(written))
            }
            StmtKind::For { .. } | StmtKind::DoWhile(..) => {
                if let StmtKind::For { init, .. } = &stmt.kind {
                    init.iter().try_for_each(|stmt| self.statement(stmt))?;
                }
                Loop::of(stmt).map_or(Ok(()), |parts| self.repeat(&parts))
            }
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => {
                if let StmtKind::Return(Some(value)) = &stmt.kind {
                    if let Some((ty, ranges)) = &mut self.returned {
                        let is_in_loop = self.ev.cx.depth() > self.depth;
                        let range = (!is_in_loop).then(|| self.ev.range_of(value, ty));
                        ranges.push(range.unwrap_or_default());
                    }
                    self.visit(value)?;
                }
                self.ev.cx.nest_mut().jump();
                Ok(())
            }
            _ => unreachable!("a region holds only normalized statements"),
        }
    }

    /// Visits a test and its two sides. For an `if`, which may change the variables that are
    /// `written`, each side also learns the ranges that the test shows.
    fn branch<T>(
        &mut self,
        test: &Expr,
        [yes, no]: [Option<&T>; 2],
        visit: fn(&mut Self, &T) -> Result<()>,
        written: Option<Symbols>,
    ) -> Result<()> {
        let outcomes = self.ev.outcomes(test, false);
        self.visit(test)?;
        let (is_exact, mut fork) = (outcomes.exact, Fork::new(self.ev, outcomes));
        written.into_iter().for_each(|written| fork.narrow(self.ev, test, written));
        let (first, before) = (self.found.all.len(), self.surely_written.clone());
        let ragged = self.in_ragged_loop;
        self.in_ragged_loop = ragged.filter(|_| is_exact);
        let (around, side) =
            (self.enclosures.len(), |id| (!is_exact).then_some(Enclosure::Steered(id)));
        self.open(around, side);
        fork.enter(self.ev, true)?;
        yes.map_or(Ok(()), |side| visit(self, side))?;
        let (middle, on_yes_side) =
            (self.found.all.len(), replace(&mut self.surely_written, before));
        self.open(around, side);
        fork.enter(self.ev, false)?;
        no.map_or(Ok(()), |side| visit(self, side))?;
        self.surely_written.retain(|symbol| on_yes_side.contains(symbol));
        self.in_ragged_loop = ragged;
        self.enclosures.truncate(around);
        if !is_exact {
            doubt_unmatched(&mut self.found.all[first..], middle - first);
        }
        Ok(fork.join(self.ev)?)
    }

    /// Visits a loop whose `init` has been visited.
    fn repeat(&mut self, parts: &Loop) -> Result<()> {
        let nest = self.ev.cx.nest();
        let (domain, conditional, jumps) =
            (nest.domain().clone(), nest.is_conditional(), nest.jumps());
        let (counted, first) = (parts.counted(self.ev, true), self.found.all.len());
        let staggered = counted.is_none().then(|| parts.staggered(self.ev)).flatten();
        let (skips, counted) = (staggered.is_some(), counted.or(staggered));
        let mut stored = parts.writes.symbols();
        stored.retain(|&symbol| self.ev.is_stored(symbol));
        let before = self.ev.environment();
        let is_read = !self.in_helper && counted.is_none();
        let ragged = is_read.then(|| parts.ragged_counter(self.ev)).flatten();
        let (outer, is_whole) = (self.in_ragged_loop, parts.runs_to_its_bound() && !skips);
        self.in_ragged_loop = match &ragged {
            Some((_, Value::Loaded(value))) if is_whole => value.index().map(|it| it.node),
            _ => outer.filter(|_| is_whole && counted.is_some()),
        };
        let segment =
            ragged.or_else(|| (!self.in_helper).then(|| parts.segment_counter(self.ev))?);
        let inductions = match &counted {
            Some(it) if self.in_helper && !skips => {
                parts.inductions(self.ev, it.iterator, &it.domain)
            }
            _ => Inductions::default(),
        };
        self.forget(&parts.writes, &stored);
        let (unknown, written) = (self.ev.environment(), self.surely_written.clone());
        // Every test of a segment's counter reads what the first does.
        self.ev.cx.nest_mut().set_conditional(conditional || segment.is_none());
        if let Some(counted) = &counted
            && !parts.condition.is_some_and(syntax::has_side_effects)
        {
            counted.enter(self.ev, counted.tested(), true);
        }
        let (around, steered) = (self.enclosures.len(), |id| Some(Enclosure::Steered(id)));
        self.open(around, steered);
        parts.condition.map_or(Ok(()), |test| self.visit(test))?;
        let inner = counted.as_ref().map_or(&domain, |counted| &counted.domain).clone();
        self.ev.cx.nest_mut().set_domain(inner.clone());
        self.ev.cx.nest_mut().set_conditional(true);
        if let Some((counter, value)) = segment {
            self.ev.bind(counter, value, true);
        }
        if let Some(counted) = &counted {
            counted.enter(self.ev, inner.clone(), true);
            inductions.bind(self.ev, &counted.count.clone().into());
        }
        self.open(around, |id| Some(Enclosure::Counted(id, counted.as_ref()?.step < 0)));
        self.open(self.enclosures.len(), |id| {
            steered(id).filter(|_| counted.is_none() || !is_whole)
        });
        self.statement(parts.body)?;

        // A `continue` reaches the step from anywhere in the body.
        self.ev.cx.nest_mut().set_domain(inner);
        self.ev.restore(unknown);
        self.surely_written.clone_from(&written);
        self.open(around, steered);
        parts.step.map_or(Ok(()), |step| self.visit(step))?;
        self.enclosures.truncate(around);
        let nest = self.ev.cx.nest_mut();
        nest.set_domain(domain);
        nest.set_conditional(conditional || (self.in_helper && nest.jumps() != jumps));
        self.ev.restore(before);
        (self.surely_written, self.in_ragged_loop) = (written, outer);
        self.forget(&parts.writes, &stored);
        let written = parts.writes.symbols();
        for (test, holds) in
            counted.is_none().then(|| parts.only_exit()).flatten().unwrap_or_default()
        {
            let narrowed = self.ev.narrowed(test, holds, &written).into_iter();
            for (symbol, value) in narrowed.filter(|(symbol, _)| written.contains(symbol)) {
                self.ev.rebind(symbol, value);
            }
        }
        self.found.all[first..].iter_mut().for_each(|reference| reference.doubtful = true);
        Ok(())
    }

    /// Forgets what a loop writes. Loops in a statement do store their iterators, so what was
    /// `stored` stays so.
    fn forget(&mut self, writes: &Writes, stored: &Symbols) {
        self.ev.forget(writes);
        for &symbol in stored {
            self.ev.bind(symbol, self.ev.value(symbol).cloned().unwrap_or_default(), true);
        }
    }

    fn visit(&mut self, expr: &Expr) -> Result<()> {
        match &expr.kind {
            ExprKind::Member { base, arrow: false, .. } if !is_lvalue(base) => self.visit(base),
            _ if is_lvalue(expr) && expr.ty.is_array() => self.name(expr),
            ExprKind::Unary(UnaryOp::Address, operand) => self.name(operand),
            _ if is_lvalue(expr) => self.lvalue(expr, true, false),
            ExprKind::Assign(operator, target, source) => {
                self.assignment(expr, target, Some(source), operator.is_some())
            }
            ExprKind::Step { target, .. } => self.assignment(expr, target, None, true),
            ExprKind::Call(Callee::Storing(_), arguments) => {
                arguments.iter().try_for_each(|argument| match &argument.kind {
                    ExprKind::Unary(UnaryOp::Address, target) => {
                        self.assignment(expr, target, None, false)
                    }
                    _ => self.visit(argument),
                })
            }
            ExprKind::Conditional(test, yes, no) => self.choice(test, [Some(yes), Some(no)]),
            ExprKind::Binary(BinaryOp::And, test, yes) => self.choice(test, [Some(yes), None]),
            ExprKind::Binary(BinaryOp::Or, test, no) => self.choice(test, [None, Some(no)]),
            // All other code takes the calls in an expression to have no effect.
            ExprKind::Call(Callee::Helper(id), arguments)
                if !self.ev.variables().is_self_contained(*id) =>
            {
                self.call(expr, *id, arguments, false)
            }
            _ => expr.operands().into_iter().try_for_each(|operand| self.visit(operand)),
        }
    }

    fn choice(&mut self, test: &Expr, sides: [Option<&Expr>; 2]) -> Result<()> {
        let matters = |side: &Expr| syntax::reaches_memory(side) || syntax::has_side_effects(side);
        let present = sides.into_iter().flatten();
        if !present.clone().any(matters) {
            return [test].into_iter().chain(present).try_for_each(|part| self.visit(part));
        }
        self.branch(test, sides, Self::visit, None)
    }

    fn assignment(
        &mut self,
        expr: &Expr,
        target: &Expr,
        source: Option<&Expr>,
        reads: bool,
    ) -> Result<()> {
        let variable = target.variable();
        let value = variable
            .filter(|&it| self.ev.variables().is_control(it))
            .map(|_| self.ev.assigned(expr));
        source.map_or(Ok(()), |source| self.visit(source))?;
        self.lvalue(target, reads, true)?;
        if let Some(symbol) = variable {
            self.ev.bind(symbol, value.unwrap_or_default(), true);
            self.surely_written.insert(symbol);
        }
        Ok(())
    }

    fn call(
        &mut self,
        call: &Expr,
        id: FunctionId,
        arguments: &[Expr],
        may_write: bool,
    ) -> Result<()> {
        let helper = &self.ev.cx.region().helpers[id.0];
        let pure = !arguments.iter().any(syntax::has_side_effects);
        let value =
            |(&id, argument)| if pure { self.ev.argument(id, argument) } else { Value::Unknown };
        let values = helper.parameters.iter().zip(arguments).map(value).collect();
        arguments.iter().try_for_each(|argument| self.visit(argument))?;
        let (name, first) = (&helper.name, self.found.all.len());
        self.inside = self.part_of(call);
        let fault = match self.helper(id, values) {
            None => format!("`{name}` is recursive, or calls too many other functions"),
            Some(Err(Failure::Refused(refusal))) if self.in_helper => refusal.reason,
            Some(Err(Failure::Refused(refusal))) => format!("in `{name}`, {}", refusal.reason),
            Some(outcome) => {
                outcome?;
                let references = &mut self.found.all[first..];
                references.iter_mut().for_each(|reference| reference.span = call.span);
                let write = references.iter().find(|reference| reference.writes && !may_write);
                let Some(write) = write else { return Ok(()) };
                let changed = &self.ev.cx.region().symbol(write.path.root).name;
                format!("`{name}` has a side effect on `{changed}`")
            }
        };
        refuse(call.span, fault, "move the call out of the loops, or write its body in its place")
    }

    /// Visits a helper's body with its parameters bound to the values, unless that is too much work.
    fn helper(&mut self, id: FunctionId, values: Vec<Value>) -> Option<Result<()>> {
        let (saved, outer) =
            (self.ev.enter_helper(id, values)?, replace(&mut self.in_helper, true));
        let walked =
            self.ev.cx.region().helpers[id.0].body.iter().try_for_each(|it| self.statement(it));
        self.ev.resume(saved);
        self.in_helper = outer;
        Some(walked)
    }

    /// An array or address that is used as a pointer, and so is printed as written.
    fn name(&mut self, lvalue: &Expr) -> Result<()> {
        self.found.named.push((self.ev.path(lvalue)?.root, self.part_of(lvalue)));
        self.address(lvalue, None)
    }

    fn lvalue(&mut self, expr: &Expr, reads: bool, writes: bool) -> Result<()> {
        if let Some(value) = self.value_in_instance(expr) {
            self.found.values.push((expr.id, value));
            return Ok(());
        }
        let (mut path, region) =
            (self.ev.path(expr)?.at_depth(self.ev.cx.depth()), self.ev.cx.region());
        let (id, root) = (path.root, region.symbol(path.root));
        path.local |=
            path.indirect && self.declared.iter().any(|&it| region.symbol(it).name == root.name);
        if root.ty.is_volatile || path.links.iter().any(|link| link.ty.is_volatile) {
            let reason = format!("{} is volatile", syntax::quoted(expr, "this access"));
            return refuse(expr.span, reason, "copy it to a plain variable outside the loops");
        } else if root.storage == Storage::ThreadLocal {
            let reason =
                format!("`{}` is thread-local, so other threads would not see it", root.name);
            return refuse(expr.span, reason, "copy it, or its address, to a local variable first");
        }
        if root.storage == Storage::Enclosed && path.pointer_links() > 0 {
            let reason = format!("it is not known where the static `{}` points", root.name);
            return refuse(expr.span, reason, "declare it at file scope");
        }
        self.address(expr, Some(expr.id))?;
        if root.storage == Storage::Helper || self.declared.contains(&id) {
            if path.pointer_links() > 0 {
                let reason = format!("it is not known where the pointers in `{}` point", root.name);
                return refuse(expr.span, reason, "subscript the arrays themselves");
            }
            return Ok(());
        } else if root.storage != Storage::Region {
            self.ev.note_access(&path);
        }
        let conditional = self.ev.cx.nest().is_conditional();
        self.found.all.push(MemoryRef {
            node: (!self.in_helper).then_some(expr.id),
            reads,
            writes,
            conditional,
            doubtful: conditional && self.ev.cx.nest().jumps() != self.jumps,
            in_ragged_loop: self.in_ragged_loop.filter(|_| self.ev.cx.nest().jumps() == self.jumps),
            enclosures: self.enclosures.clone(),
            inside: self.part_of(expr),
            exposed: reads && !self.surely_written.contains(&id),
            maybe_iterator: !self.ev.is_stored(id),
            ..MemoryRef::new(path, expr.span, self.ev.cx.domain().clone())
        });
        Ok(())
    }

    fn part_of(&self, node: &Expr) -> Option<Part> {
        self.inside
            .map(|part| Part { node: if self.in_helper { part.node } else { node.id }, ..part })
    }

    /// The value of a variable that the region has assigned, if it is a function of the instance.
    fn value_in_instance(&mut self, expr: &Expr) -> Option<PwAff> {
        let symbol = expr.variable()?;
        (!self.in_helper && !self.found.written.contains(&symbol))
            .then(|| self.ev.value(symbol))??;
        let value =
            self.ev.integer_variable(symbol).filter(|value| !value.has_varying_product())?;
        Some(sets::at_depth(&self.ev.cx.affine(&value)?, self.depth))
    }

    /// Visits what is evaluated to find an lvalue, as parts of the reference `of`.
    fn address(&mut self, lvalue: &Expr, of: Option<ExprId>) -> Result<()> {
        match &lvalue.kind {
            ExprKind::Index(base, index) => {
                self.pointer(base, of)?;
                self.part(index, of, Some(index.id))
            }
            ExprKind::Member { base, arrow: false, .. } => self.address(base, of),
            ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
                self.pointer(base, of)
            }
            _ => Ok(()),
        }
    }

    fn pointer(&mut self, expr: &Expr, of: Option<ExprId>) -> Result<()> {
        let is_array = expr.ty.is_array();
        match &expr.kind {
            ExprKind::Variable(_) if !is_array => self.part(expr, of, None),
            _ if is_lvalue(expr) && (of.is_some() || is_array) => self.address(expr, of),
            ExprKind::Unary(UnaryOp::Address, operand) => self.address(operand, of),
            ExprKind::Cast(_, operand) => self.pointer(operand, of),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, left, right) => {
                let (base, by) =
                    if left.ty.as_integer().is_none() { (left, right) } else { (right, left) };
                self.pointer(base, of)?;
                self.part(by, of, Some(by.id))
            }
            _ => self.part(expr, of, None),
        }
    }

    fn part(&mut self, expr: &Expr, of: Option<ExprId>, subscript: Option<ExprId>) -> Result<()> {
        let outer = self.inside;
        self.inside = of
            .filter(|_| !self.in_helper)
            .map(|lvalue| Part { lvalue, subscript, node: expr.id })
            .or(outer);
        let visited = self.visit(expr);
        self.inside = outer;
        visited
    }
}

/// Whether a call that is a statement may write. What a helper touches cannot be kept elsewhere.
/// Loops beside the call are then better off in regions of their own, unless the user has said otherwise.
fn admits_writing_call(ev: &Evaluator) -> bool {
    ev.cx.region().marked || ev.cx.region().count_loops() == ev.cx.nest().count_loops()
}

/// Of the references under a condition on data, the first `on_one_side` on one side of it, doubts
/// those whose pointers the other side does not follow too.
fn doubt_unmatched(references: &mut [MemoryRef], on_one_side: usize) {
    let (yes, no) = references.split_at(on_one_side);
    let matched = |own: &MemoryRef, others: &[MemoryRef]| {
        let is_twin = |other: &MemoryRef| {
            !other.doubtful
                && own.path.follows_same_pointers(&other.path)
                && own.domain.is_subset(&other.domain) == Ok(true)
        };
        own.path.pointer_links() > 1 && others.iter().any(is_twin)
    };
    let sides = [(yes, no), (no, yes)].into_iter();
    let sure: Vec<bool> =
        sides.flat_map(|(own, other)| own.iter().map(move |it| matched(it, other))).collect();
    references.iter_mut().zip(sure).for_each(|(reference, sure)| reference.doubtful |= !sure);
}
