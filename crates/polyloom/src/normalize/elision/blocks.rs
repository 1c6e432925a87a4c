//! One walk over a region's outermost statements, which makes an array of each allocation.
//!
//! Each block gets a pointer of its own that is set before the new loops. A block *outlives* the
//! region if a pointer that later code may use leads to it, and is otherwise a temporary. The
//! pointers that the region hands on, and its calls of `free` for older blocks, follow the loops.
//! The walk fails where an allocation lies in a loop or a branch, or where an address could get
//! anywhere else.

use super::pointers::Pointers;
use super::sizes::{self, Sizes};
use crate::diag::Span;
use crate::front::site::Site;
use crate::ir::effects::{Effects, Object, has_effect};
use crate::ir::library::manages_memory;
use crate::ir::print;
use crate::ir::region::{self, Heap, Region, Source, Storage, SymbolId, Temporary};
use crate::ir::syntax::{self, Symbols, is_pointer};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Rank, Type, TypeKind};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::rc::Rc;

/// `holders` name the variables that take on the values of some which the region declares. Gives
/// their declarations.
pub fn run(site: Site, region: &mut Region, holders: &[(SymbolId, String)]) -> Option<Vec<String>> {
    let body = std::mem::take(&mut region.body);
    let (pointers, sizes, blocks, kept, stores, afterwards, unchanging, addressed) =
        Default::default();
    let mut walk = Walk {
        site,
        region,
        pointers,
        sizes,
        blocks,
        kept,
        stores,
        afterwards,
        unchanging,
        addressed,
        is_closed: false,
        most_live: 0,
    };
    walk.find_records();
    body.into_iter().try_for_each(|stmt| walk.statement(stmt))?;
    let declarations = walk.hand_on(holders)?;
    walk.clear_temporaries();
    walk.drop_unread_variables();
    walk.check()?;
    walk.finish().map(|()| declarations)
}

struct Block {
    /// `malloc` or `calloc`.
    allocator: Rc<str>,
    sizes: Vec<Expr>,
    /// How many of the kept statements come before its allocation.
    at: usize,
    /// The block whose header it follows in one allocation.
    header: Option<SymbolId>,
    /// Whether a variable of the region's own function has led to it. A callee that keeps a block
    /// to itself is optimized on its own.
    is_callers: bool,
    is_freed: bool,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Temporary,
    /// Later code frees it, and never looks at its elements.
    Released,
    Read,
}

struct Walk<'a> {
    site: Site<'a>,
    region: &'a mut Region,
    pointers: Pointers,
    sizes: Sizes,
    blocks: BTreeMap<SymbolId, Block>,
    /// The statements that stay.
    kept: Vec<Stmt>,
    /// Those that end the region, and put the values of variables in the fields that they stand for.
    stores: Vec<Stmt>,
    /// What follows the new loops.
    afterwards: Vec<Expr>,
    /// Outer variables that stand for their values on entry.
    unchanging: Symbols,
    addressed: Symbols,
    /// Whether a block has been stored where a later statement might find it.
    is_closed: bool,
    most_live: usize,
}

impl Walk<'_> {
    fn find_records(&mut self) {
        let is_header = |&id: &SymbolId| {
            let ty = &self.region.symbol(id).ty;
            matches!(ty.kind, TypeKind::Record(_)) && self.holds_pointer(ty) && self.is_private(id)
        };
        let records = (0..self.region.symbols.len()).map(SymbolId).filter(is_header).collect();
        self.pointers.records = records;
    }

    fn statement(&mut self, stmt: Stmt) -> Option<()> {
        let span = stmt.span;
        match stmt.kind {
            StmtKind::Block(list) => list.into_iter().try_for_each(|it| self.statement(it)),
            StmtKind::Declare(id, values)
                if is_pointer(&self.region.symbol(id).ty)
                    || self.pointers.records.contains(&id) =>
            {
                self.kept.push(Stmt::made(StmtKind::Declare(id, Vec::new()), span));
                values.into_iter().try_for_each(|value| self.expression(value, span))
            }
            StmtKind::Expr(expr) => self.expression(expr, span),
            StmtKind::If(ref test, ..) | StmtKind::Require(ref test) => {
                let mut test = test.clone();
                self.pointers.value(&mut test);
                match (self.pointers.truth(&test), stmt.kind) {
                    (Some(true), StmtKind::If(_, yes, _)) => self.statement(*yes),
                    (Some(false), StmtKind::If(_, _, no)) => {
                        no.map_or(Some(()), |no| self.statement(*no))
                    }
                    (Some(holds), _) => holds.then_some(()),
                    (None, kind) => self.keep(Stmt { kind, ..stmt }),
                }
            }
            _ => self.keep(stmt),
        }
    }

    fn expression(&mut self, mut expr: Expr, span: Span) -> Option<()> {
        let argument = match &expr.without_casts().kind {
            ExprKind::Call(Callee::Pure(name), arguments) if &**name == "free" => arguments.first(),
            _ => None,
        };
        if let Some(pointer) = argument {
            return self.free(pointer.clone(), expr.without_casts().clone());
        }
        if let ExprKind::Assign(None, target, value) = &mut expr.kind
            && !has_effect(&*self.region, target)
        {
            if let ExprKind::Assign(None, inner, _) = &value.kind
                && !has_effect(&*self.region, inner)
                && self.is_variable_or_field(inner)
                && self.is_variable_or_field(target)
            {
                let inner = Expr::clone(inner);
                self.expression(std::mem::replace(value, inner), span)?;
                expr.spelling = None;
                return self.expression(expr, span);
            }
            let mut place = Expr::clone(target);
            self.pointers.place(&mut place);
            if matches!(place.ty.kind, TypeKind::Record(_))
                && let Some(copies) = self.memberwise(&place, value)
            {
                return copies.into_iter().try_for_each(|copy| self.expression(copy, span));
            }
            self.replace_field(&mut place);
            if is_pointer(&place.ty) && self.assign_pointer(&place, value)? {
                return Some(());
            }
        }
        self.keep(Stmt::made(StmtKind::Expr(expr), span))
    }

    fn is_variable_or_field(&self, lvalue: &Expr) -> bool {
        let mut place = lvalue.clone();
        self.pointers.place(&mut place);
        place.variable().is_some() || self.pointers.field(&place).is_some()
    }

    /// An assignment to or from a record as one for each member that has a value, the pointers last.
    fn memberwise(&self, place: &Expr, value: &Expr) -> Option<Vec<Expr>> {
        let mut value = value.clone();
        self.pointers.value(&mut value);
        let source = self.pointers.record(&value);
        (source.or(self.pointers.record(place)).is_some()
            && syntax::is_lvalue(&value)
            && !has_effect(&*self.region, &value))
        .then_some(())?;
        let layout =
            self.site.program.layout(&place.ty).filter(|it| !it.is_union && !it.has_anonymous)?;
        let is_whole = source.is_none_or(|id| self.has_other_values(id));
        let mut copies = Vec::new();
        for member in layout.members.iter().sorted_by_key(|it| is_pointer(&it.ty)) {
            let is_plain = member.ty.innermost().is_arithmetic()
                && member.ty.levels().all(|it| !it.is_array() && !it.is_volatile)
                && !member.is_bit_field;
            is_plain.then_some(())?;
            let known = source.and_then(|id| self.pointers.fields.get(&(id, member.name.clone())));
            if known.is_some() || is_whole {
                let ty =
                    known.map_or(self.spelled(&member.ty), |&id| self.region.symbol(id).ty.clone());
                let [to, from] =
                    [place, &value].map(|it| member_of(it.clone(), &member.name, false, &ty));
                copies.push(to.assigned(from));
            }
        }
        Some(copies)
    }

    /// A program's type of numbers and pointers as the region names it.
    fn spelled(&self, ty: &Type) -> Type {
        let kind = match &ty.kind {
            TypeKind::Pointer(target) => TypeKind::Pointer(self.spelled(target).into()),
            other => other.clone(),
        };
        let spelling = ty.written.and_then(|at| self.site.type_spelling(at));
        Type { spelling, is_const: ty.is_const, ..Type::plain(kind) }
    }

    /// Whether a record may hold values in the members that have not become variables.
    fn has_other_values(&self, record: SymbolId) -> bool {
        let mut is_named = self.region.symbol(record).storage != Storage::Region;
        self.kept
            .iter()
            .for_each(|it| it.walk(&mut |node| is_named |= node.variable() == Some(record)));
        is_named
    }

    /// Makes a variable of a field, unless it shares its bytes.
    fn replace_field(&mut self, place: &mut Expr) {
        let Some((block, name)) = self.pointers.field(place) else { return };
        let ty = &self.region.symbol(block).ty;
        let TypeKind::Record(id) = ty.target().unwrap_or(ty).kind else { return };
        let record = &self.region.records[id.0];
        let is_plain = !record.is_union
            && record.members.contains(&name)
            && !self.site.program.layouts[id.0].has_anonymous;
        if is_plain && (place.ty.is_arithmetic() || is_pointer(&place.ty)) {
            let variable = self.add(&name, place.ty.decayed(), Storage::Region, place.span);
            self.kept.push(Stmt::made(StmtKind::Declare(variable, Vec::new()), place.span));
            self.pointers.fields.insert((block, name), variable);
            place.kind = ExprKind::Variable(variable);
        }
    }

    /// Says whether the assignment can go, since the value is known.
    fn assign_pointer(&mut self, place: &Expr, value: &Expr) -> Option<bool> {
        let Some(value) = self.known_value(value, &place.ty)? else { return Some(false) };
        let block = self.pointers.block(&value);
        match place.variable() {
            Some(id) if self.is_private(id) => {
                block.into_iter().for_each(|block| self.name_after(block, id));
                self.pointers.known.insert(id, value);
            }
            _ if block.is_some() && sizes::is_outer(self.region, place) => {
                self.mention(place);
                self.outlive(&value, Fate::Read)?;
                self.afterwards.push(place.clone().assigned(value));
                self.is_closed = true;
            }
            // An allocation cannot be taken back.
            _ => return block.is_none().then_some(false),
        }
        Some(true)
    }

    /// What a value is as a pointer of this type, if it is known. An allocation gives a new block.
    fn known_value(&mut self, value: &Expr, ty: &Type) -> Option<Option<Expr>> {
        let mut inner = value;
        while let ExprKind::Cast(_, operand) = &inner.kind
            && is_pointer(&operand.ty)
        {
            inner = operand;
        }
        let mut inner = inner.clone();
        self.pointers.value(&mut inner);
        if let Some(null) = inner.variable().and_then(|id| self.pointers.known.get(&id)) {
            inner = null.clone();
        }
        if let ExprKind::Call(Callee::Pure(name), arguments) = &inner.kind
            && manages_memory(name)
        {
            inner = self.allocate(name.clone(), arguments, inner.span)?;
        }
        if let Some(header) = self.header_before(&inner) {
            inner = self.add_tail(header, inner.span)?;
        }
        if let Some(block) = self.pointers.block(&inner) {
            self.convert(block, ty)?;
            return Some(Some(inner));
        }
        let is_known = match &inner.kind {
            _ if inner.is_zero() => return Some(Some(inner)),
            ExprKind::Variable(_) => is_pointer(&inner.ty) && sizes::is_outer(self.region, &inner),
            ExprKind::Unary(UnaryOp::Address, place) => place.variable().is_some(),
            _ => false,
        };
        if !is_known || !ty.stands_for(&inner.ty) {
            return Some(None);
        }
        self.unchanging.extend(inner.variable());
        Some(Some(Expr { spelling: None, ..inner }))
    }

    fn allocate(&mut self, allocator: Rc<str>, arguments: &[Expr], span: Span) -> Option<Expr> {
        let sizes = arguments.iter().map(|it| self.sizes.formula(self.region, it));
        let sizes: Vec<Expr> = sizes.collect::<Option<_>>()?;
        for premise in sizes.iter().flat_map(sizes::premises) {
            let is_same =
                |it: &Stmt| matches!(&it.kind, StmtKind::Require(it) if syntax::same(it, &premise));
            if !self.kept.iter().any(is_same) {
                self.mention(&premise);
                self.kept.push(Stmt::made(StmtKind::Require(Expr { span, ..premise }), span));
            }
        }
        Some(self.add_block(allocator, sizes, None, span))
    }

    fn add_block(
        &mut self,
        allocator: Rc<str>,
        sizes: Vec<Expr>,
        header: Option<SymbolId>,
        span: Span,
    ) -> Expr {
        let ty = Type::from(TypeKind::Pointer(Rc::new(TypeKind::Void.into())));
        let id = self.add("block", ty, Storage::Local, span);
        self.region.symbols[id.0].owns_block = true;
        let (at, fate) = (self.kept.len(), Fate::Temporary);
        let is_freed = header.is_some();
        self.blocks
            .insert(id, Block { allocator, sizes, at, header, is_callers: false, is_freed, fate });
        self.pointers.blocks.insert(id);
        self.most_live = self.most_live.max(self.blocks.values().filter(|it| !it.is_freed).count());
        self.variable(id)
    }

    /// The `p` of `p + 1`, where that is a new struct with pointers and no array.
    fn header_before(&self, pointer: &Expr) -> Option<SymbolId> {
        let ExprKind::Binary(BinaryOp::Add, start, by) = &pointer.kind else { return None };
        let header =
            self.pointers.block(start).filter(|_| matches!(by.kind, ExprKind::Integer(1, _)))?;
        let ty = self
            .target_of(header)
            .filter(|it| it.is_same_as(start.ty.target().unwrap_or(&start.ty)))?;
        let is_flat = self.site.program.layout(ty)?.members.iter().all(|it| !it.ty.is_array());
        (is_flat && self.holds_pointer(ty)).then_some(header)
    }

    /// The rest of an allocation is a block of its own. `check` allows no other way past the header.
    fn add_tail(&mut self, header: SymbolId, span: Span) -> Option<Expr> {
        self.tail_of(header).is_none().then_some(())?;
        let Block { allocator, sizes, .. } = &self.blocks[&header];
        Some(self.add_block(allocator.clone(), sizes.clone(), Some(header), span))
    }

    fn tail_of(&self, header: SymbolId) -> Option<SymbolId> {
        self.blocks.iter().find(|(_, it)| it.header == Some(header)).map(|(&id, _)| id)
    }

    /// The first pointer with a type tells that of the block's elements, and no other may differ.
    fn convert(&mut self, block: SymbolId, ty: &Type) -> Option<()> {
        let (own, wanted) = (self.target_of(block)?, ty.target()?);
        match (&own.kind, &wanted.kind) {
            (_, TypeKind::Void) => {}
            (TypeKind::Void, _) => {
                (wanted.is_arithmetic() || matches!(wanted.kind, TypeKind::Record(_)))
                    .then_some(())?;
                self.region.symbols[block.0].ty = TypeKind::Pointer(wanted.decayed().into()).into();
            }
            _ => own.is_same_as(wanted).then_some(())?,
        }
        Some(())
    }

    /// Reports call a block what the region's own function does.
    fn name_after(&mut self, block: SymbolId, variable: SymbolId) {
        let field = self.pointers.fields.iter().find(|it| *it.1 == variable).map(|it| it.0.clone());
        let symbol = self.region.symbol(field.as_ref().map_or(variable, |it| it.0));
        let Some(entity) = symbol.origin.map(|id| self.site.entity(id)) else { return };
        let name = [&entity.name].into_iter().chain(field.as_ref().map(|it| &it.1)).join("_");
        self.rename(block, &name, symbol.span, !self.site.is_in_callee(entity.scope.start));
    }

    fn rename(&mut self, block: SymbolId, name: &str, span: Span, is_callers: bool) {
        let Some(own) = self.blocks.get_mut(&block).filter(|it| is_callers || !it.is_callers)
        else {
            return;
        };
        own.is_callers = is_callers;
        let symbol = &mut self.region.symbols[block.0];
        (symbol.name, symbol.span) =
            (self.site.unit.fresh_name(&format!("{name}_{}", block.0)), span);
        for (field, inner) in self.inner_blocks(block) {
            // Blocks may lead to each other, but their numbers cannot rise for ever.
            if inner > block {
                self.rename(inner, &format!("{name}_{field}"), span, is_callers);
            }
        }
    }

    fn inner_blocks(&self, block: SymbolId) -> Vec<(Rc<str>, SymbolId)> {
        let inner = |(name, id)| Some((name, self.pointers.block(self.pointers.known.get(&id)?)?));
        self.fields_of(block).into_iter().filter_map(inner).collect()
    }

    fn fields_of(&self, block: SymbolId) -> Vec<(Rc<str>, SymbolId)> {
        let own = self.pointers.fields.iter().filter(|((holder, _), _)| *holder == block);
        own.map(|((_, name), &id)| (name.clone(), id)).collect()
    }

    fn free(&mut self, pointer: Expr, mut call: Expr) -> Option<()> {
        let mut pointer = pointer.without_casts().clone();
        self.pointers.value(&mut pointer);
        if let Some(block) = self.pointers.block(&pointer) {
            let block = self.blocks.get_mut(&block)?;
            let is_own = block.fate == Fate::Temporary;
            return (is_own && !std::mem::replace(&mut block.is_freed, true)).then_some(());
        } else if self.pointers.truth(&pointer) == Some(false) {
            return Some(());
        }
        (sizes::is_outer(self.region, &pointer) && !self.is_closed).then_some(())?;
        self.mention(&pointer);
        let ty = call.ty.clone();
        call.kind = ExprKind::Call(Callee::Pure("(free)".into()), vec![pointer.cast("void *", ty)]);
        self.afterwards.push(call);
        Some(())
    }

    /// Keeps a statement. The known pointers that it still names get their values first.
    fn keep(&mut self, original: Stmt) -> Option<()> {
        (!self.is_closed).then_some(())?;
        let stmt = loop {
            let (mut stmt, mut named) = (original.clone(), None);
            stmt.each_expression_mut(&mut |expr| {
                self.pointers.value(expr);
            });
            stmt.walk(&mut |node| {
                named = named.or(node.variable().filter(|id| self.pointers.known.contains_key(id)))
            });
            let Some(id) = named else { break stmt };
            let value = self.pointers.known.remove(&id)?;
            let assignment = self.variable(id).assigned(value);
            self.kept.push(Stmt::made(StmtKind::Expr(assignment), original.span));
        };
        let effects = Effects::of_statements(&*self.region, [&stmt]);
        self.addressed.extend(&effects.addressed);
        let assigned = match (&stmt.kind, &stmt.expressions()[..]) {
            (StmtKind::Expr(_) | StmtKind::Declare(..), [only]) => match &only.kind {
                ExprKind::Assign(None, target, value) => target.variable().zip(Some(value)),
                _ => None,
            },
            _ => None,
        };
        let assigned = assigned.filter(|(id, _)| !self.addressed.contains(id));
        if let Some((id, value)) = assigned {
            self.sizes.assign(self.region, id, value);
        }
        let changed = variables_written(&effects).into_iter().chain(effects.addressed);
        changed
            .filter(|&id| assigned.is_none_or(|it| it.0 != id))
            .for_each(|id| self.sizes.forget(id));
        self.kept.push(stmt);
        Some(())
    }

    /// Gives the variables that later code needs their values, and so decides each block's fate.
    fn hand_on(&mut self, holders: &[(SymbolId, String)]) -> Option<Vec<String>> {
        let (mut declarations, mut handed, mut records) = (Vec::new(), Vec::new(), Vec::new());
        for (origin, name) in holders {
            let id =
                SymbolId(self.region.symbols.iter().position(|it| it.origin == Some(*origin))?);
            let (ty, span) = (self.region.symbol(id).ty.decayed(), self.region.symbol(id).span);
            let zero = if matches!(ty.kind, TypeKind::Record(_)) { "{0}" } else { "0" };
            declarations.push(format!("{} = {zero};", self.declaration(&ty, name)?));
            let holder = self.region.add_symbol(name.clone(), ty, Storage::Local, span);
            self.region.symbols[holder.0].live_after = true;
            match self.pointers.known.get(&id) {
                Some(value) => handed.push((*origin, holder, value.clone())),
                None if !self.fields_of(id).is_empty() => {
                    (!self.has_other_values(id)).then_some(())?;
                    records.push((id, holder));
                }
                None => {
                    let copy = self.variable(holder).assigned(self.variable(id));
                    self.kept.push(Stmt::made(StmtKind::Expr(copy), span));
                }
            }
        }
        for (&id, value) in &self.pointers.known {
            let symbol = self.region.symbol(id).clone();
            if let Some(origin) = symbol.origin.filter(|_| symbol.storage != Storage::Region) {
                self.region.unnamed.push(symbol.name);
                handed.extend(symbol.live_after.then(|| (origin, id, value.clone())));
            }
        }
        for (origin, target, value) in handed {
            // Another of these assignments may come first.
            let is_moved = value.variable().is_some_and(|id| self.pointers.known.contains_key(&id));
            (!is_moved).then_some(())?;
            let fate = if self.site.is_only_released(origin) { Fate::Released } else { Fate::Read };
            self.outlive(&value, fate)?;
            self.afterwards.push(self.variable(target).assigned(value));
        }
        for id in self
            .pointers
            .records
            .iter()
            .copied()
            .filter(|&id| !self.fields_of(id).is_empty())
            .collect_vec()
        {
            let symbol = self.region.symbol(id).clone();
            if symbol.storage != Storage::Region {
                self.region.unnamed.push(symbol.name);
                records.extend(symbol.live_after.then_some((id, id)));
            }
        }
        for (record, target) in records {
            for (_, inner) in self.inner_blocks(record) {
                self.outlive(&self.variable(inner), Fate::Read)?;
            }
            self.store_fields(record, target)?;
        }
        let outliving = self.blocks.iter().filter(|(_, it)| it.fate != Fate::Temporary);
        let outliving = outliving.map(|(&id, _)| id).collect_vec();
        outliving
            .into_iter()
            .try_for_each(|block| self.store_fields(block, block))
            .map(|()| declarations)
    }

    fn outlive(&mut self, value: &Expr, fate: Fate) -> Option<()> {
        let Some(id) = self.pointers.block(value) else {
            return (value.is_zero() || value.variable().is_some()).then_some(());
        };
        let header = self.blocks[&id].header;
        let block = self.blocks.get_mut(&id).filter(|it| !it.is_freed || header.is_some())?;
        if block.fate < fate {
            block.fate = fate;
            let inner = self.inner_blocks(id).into_iter().map(|it| it.1);
            for other in inner.chain(header).chain(self.tail_of(id)).collect_vec() {
                self.outlive(&self.variable(other), fate)?;
            }
        }
        Some(())
    }

    /// A size is stored after the loops. Any other number takes a statement of the region, and then
    /// the block is no temporary.
    fn store_fields(&mut self, owner: SymbolId, target: SymbolId) -> Option<()> {
        for (field, id) in self.fields_of(owner) {
            let (variable, is_block) = (self.variable(id), self.blocks.contains_key(&target));
            let place = member_of(self.variable(target), &field, is_block, &variable.ty);
            let formula = self.sizes.formula(self.region, &variable).filter(|it| {
                let is_required = |premise: &Expr| {
                    self.kept.iter().any(
                        |it| matches!(&it.kind, StmtKind::Require(it) if syntax::same(it, premise)),
                    )
                };
                sizes::premises(it).iter().all(is_required)
            });
            if let Some(value) = self.pointers.known.get(&id).cloned().or(formula) {
                (!matches!(value.kind, ExprKind::Unary(UnaryOp::Address, _))).then_some(())?;
                self.afterwards.insert(0, place.assigned(value));
            } else {
                variable.ty.is_arithmetic().then_some(())?;
                self.blocks.entry(owner).and_modify(|it| it.fate = Fate::Read);
                let span = place.span;
                self.stores.push(Stmt::made(StmtKind::Expr(place.assigned(variable)), span));
            }
        }
        Some(())
    }

    /// A temporary that relied on the zeros of `calloc` could not leave its block.
    fn clear_temporaries(&mut self) {
        let cleared = self.blocks.iter().rev();
        let cleared = cleared.filter(|(_, it)| &*it.allocator == "calloc" && it.fate != Fate::Read);
        for (id, at) in cleared.map(|(&id, it)| (id, it.at)).collect_vec() {
            if let Some(loops) = self.clearing(id) {
                self.kept.insert(at, loops);
            }
        }
    }

    fn clearing(&mut self, block: SymbolId) -> Option<Stmt> {
        let mut array = self.variable(block);
        let has_header = matches!(self.target_of(block)?.kind, TypeKind::Record(_));
        if has_header {
            let mut members = Vec::new();
            for stmt in &self.kept {
                stmt.walk(&mut |node| {
                    members
                        .extend(self.pointers.field(node).filter(|it| it.0 == block).map(|_| node))
                });
            }
            let last = self.site.program.layout(self.target_of(block)?)?.members.last()?;
            matches!(last.ty.kind, TypeKind::Array(_, None)).then_some(())?;
            let is_last = |it: &&Expr| self.pointers.field(it).is_some_and(|it| it.1 == last.name);
            array = Expr { spelling: None, ..members.into_iter().find(is_last)?.clone() };
        }
        let (element, span) = (array.ty.target()?.decayed(), array.span);
        let (wide, int) =
            (self.site.unit.target.ty(Rank::LongLong, true), self.site.unit.target.int());
        let number =
            |it: i128| Expr::at(ExprKind::Integer(it, it.to_string().into()), int.clone(), span);
        let Block { sizes, header, .. } = &self.blocks[&block];
        let factors = sizes::count(sizes, &element, has_header || header.is_some())?.into_iter();
        let factors = factors.map(|it| it.clone().cast("long long", wide.clone()));
        let count = factors.reduce(|all, next| all.joined(BinaryOp::Mul, next, wide.clone()))?;
        let id = self.add("at", wide.clone(), Storage::Region, span);
        let counter = self.variable(id);
        let place = Expr::at(ExprKind::Index(array.into(), counter.clone().into()), element, span);
        let step = ExprKind::Step { target: counter.clone().into(), up: true, prefix: false };
        let start = StmtKind::Declare(id, vec![counter.clone().assigned(number(0))]);
        let kind = StmtKind::For {
            init: vec![Stmt::made(start, span)],
            condition: Some(counter.joined(BinaryOp::Lt, count, int.clone())),
            step: Some(Expr::at(step, wide, span)),
            body: Stmt::made(StmtKind::Expr(place.assigned(number(0))), span).into(),
        };
        Some(Stmt::made(kind, span))
    }

    /// Those that only sized a block would each be a statement of the model.
    fn drop_unread_variables(&mut self) {
        let region = &*self.region;
        let defined = |stmt: &Stmt| {
            let id = match (&stmt.kind, &stmt.expressions()[..]) {
                (StmtKind::Declare(id, _), []) => *id,
                (StmtKind::Declare(..) | StmtKind::Expr(_), [only]) => {
                    let ExprKind::Assign(None, target, value) = &only.kind else { return None };
                    let is_exact =
                        !value.any(&mut |it| it.ty.is_arithmetic() && it.ty.as_integer().is_none());
                    let is_copy = syntax::is_lvalue(value) || value.operands().is_empty();
                    target
                        .variable()
                        .filter(|_| !has_effect(region, value) && (is_exact || is_copy))?
                }
                _ => return None,
            };
            (region.symbol(id).storage == Storage::Region).then_some(id)
        };
        loop {
            let mut read = Symbols::new();
            let lengths = region.symbols.iter().flat_map(|it| it.ty.lengths());
            lengths.for_each(|it| it.walk(&mut |node| read.extend(node.variable())));
            for stmt in self.kept.iter().chain(&self.stores) {
                let own = defined(stmt);
                stmt.walk(&mut |node| read.extend(node.variable().filter(|&id| Some(id) != own)));
            }
            let before = self.kept.len();
            self.kept.retain(|it| defined(it).is_none_or(|id| read.contains(&id)));
            if self.kept.len() == before {
                return;
            }
        }
    }

    /// That the kept statements neither allocate, nor let an address get away, nor go round the
    /// variables that stand for fields.
    fn check(&self) -> Option<()> {
        let effects = Effects::of_statements(&*self.region, &self.kept);
        let changed = &variables_written(&effects) | &effects.addressed;
        let has_fields =
            |id| self.pointers.fields.keys().any(|it| it.0 == id) || self.tail_of(id).is_some();
        let is_hidden = |id: SymbolId| {
            let symbol = self.region.symbol(id);
            symbol.storage == Storage::Helper || self.is_private(id) && !symbol.live_after
        };
        let holds_address = |ty: &Type| match ty.element().kind {
            TypeKind::Record(_) => self.holds_pointer(ty.element()),
            _ => is_pointer(ty),
        };
        let is_block = |it: &&Expr| self.pointers.block(it).is_some();
        let is_unfit = |node: &Expr| match &node.kind {
            ExprKind::Assign(_, target, _) if holds_address(&target.ty) => {
                !target.variable().is_some_and(is_hidden)
            }
            ExprKind::Cast(_, operand) if node.ty.is_arithmetic() => operand.ty.target().is_some(),
            ExprKind::Variable(id) if self.blocks.contains_key(id) => {
                !node.ty.stands_for(&self.region.symbol(*id).ty) || !is_typed(&node.ty)
            }
            ExprKind::Member { .. } => {
                self.pointers.field(node).is_some_and(|it| self.pointers.fields.contains_key(&it))
            }
            // The tests before the loops cannot look at a block.
            ExprKind::Conditional(test, ..) if is_block(&&**test) => true,
            _ if syntax::is_logical(node) => node.operands().iter().any(is_block),
            _ => false,
        };
        let is_whole = |node: &Expr| {
            let mut operands = node.operands().into_iter().filter_map(Expr::variable);
            !matches!(node.kind, ExprKind::Member { .. }) && operands.any(has_fields)
        };
        let called = self.region.helpers.iter().filter(|it| effects.calls.contains(&it.name));
        let mut is_fit = true;
        for stmt in self.kept.iter().chain(called.flat_map(|it| &it.body)) {
            stmt.walk(&mut |node| is_fit &= !is_unfit(node) && !is_whole(node));
            is_fit &= !stmt.any(&mut |it| it.expressions().iter().any(is_block));
        }
        (is_fit
            && !effects.library_calls.iter().any(|it| manages_memory(it))
            && changed.is_disjoint(&self.unchanging))
        .then_some(())
    }

    fn holds_pointer(&self, ty: &Type) -> bool {
        self.site.program.layout(ty.element()).map_or(!ty.element().is_arithmetic(), |layout| {
            layout.has_anonymous || layout.members.iter().any(|it| self.holds_pointer(&it.ty))
        })
    }

    fn finish(mut self) -> Option<()> {
        self.kept.append(&mut self.stores);
        let mut named = Symbols::new();
        self.kept.iter().for_each(|it| it.walk(&mut |node| named.extend(node.variable())));
        let mut heap = Heap {
            most_live: self.most_live,
            has_structs: !self.pointers.fields.is_empty(),
            ..Heap::default()
        };
        for (&id, block) in &self.blocks {
            let (outlives, symbol) =
                (block.fate != Fate::Temporary, self.region.symbol(id).clone());
            if outlives || named.contains(&id) {
                let header = block.header.filter(|_| outlives).map(|it| self.region.symbol(it));
                let sizes = block.sizes.iter().map(|it| print::text(&*self.region, it)).join(", ");
                heap.blocks.push(region::Block {
                    declaration: self.declaration(&symbol.ty, &symbol.name)?,
                    name: symbol.name,
                    source: header.map_or(Source::Call(block.allocator.to_string(), sizes), |it| {
                        Source::After(it.name.clone())
                    }),
                    outlives,
                });
            }
            let temporary = Temporary {
                persists: false,
                is_confined: true,
                is_unset: &*block.allocator == "malloc",
                shrinking: None,
                placement: Vec::new(),
                clearing: None,
            };
            self.region.symbols[id.0].temporary =
                (block.fate != Fate::Read && named.contains(&id)).then_some(temporary);
        }
        let is_temporary = |(id, it): (&SymbolId, &Block)| {
            it.is_callers && self.region.symbol(*id).temporary.is_some()
        };
        self.blocks.iter().any(is_temporary).then_some(())?;
        let frees = |it: &Expr| matches!(it.kind, ExprKind::Call(..));
        let free = self.site.program.find("free", self.site.extent().start);
        let is_library =
            free.is_some_and(|id| self.site.entity(id).is_system && self.site.is_nameable(id));
        (is_library || !self.afterwards.iter().any(frees)).then_some(())?;
        heap.afterwards =
            self.afterwards.iter().map(|it| print::text(&*self.region, it) + ";").collect();
        for stmt in &mut self.kept {
            stmt.each_expression_mut(&mut |expr| expr.renumber(&mut || self.region.new_id()));
        }
        (self.region.body, self.region.heap) = (self.kept, heap);
        Some(())
    }

    /// Whether only the region's own mentions of a variable can read or change it meanwhile.
    fn is_private(&self, id: SymbolId) -> bool {
        let symbol = self.region.symbol(id);
        symbol.storage.is_automatic() && !symbol.address_escapes && !self.addressed.contains(&id)
    }

    fn mention(&mut self, expr: &Expr) {
        expr.walk(&mut |node| self.unchanging.extend(node.variable()));
    }

    fn target_of(&self, pointer: SymbolId) -> Option<&Type> {
        self.region.symbol(pointer).ty.target()
    }

    fn declaration(&self, ty: &Type, name: &str) -> Option<String> {
        self.site.can_declare(ty).then_some(())?;
        print::declaration(&*self.region, ty, name, &|_, _| Err(())).ok()?
    }

    fn add(&mut self, name: &str, ty: Type, storage: Storage, span: Span) -> SymbolId {
        let name = self.site.unit.fresh_name(&format!("{name}_{}", self.region.symbols.len()));
        self.region.add_symbol(name, ty, storage, span)
    }

    fn variable(&self, id: SymbolId) -> Expr {
        let symbol = self.region.symbol(id);
        Expr::at(ExprKind::Variable(id), symbol.ty.clone(), symbol.span)
    }
}

fn member_of(base: Expr, field: &Rc<str>, arrow: bool, ty: &Type) -> Expr {
    let span = base.span;
    Expr::at(ExprKind::Member { base: base.into(), field: field.clone(), arrow }, ty.clone(), span)
}

fn is_typed(pointer: &Type) -> bool {
    pointer.target().is_some_and(|it| !matches!(it.kind, TypeKind::Void))
}

fn variables_written(effects: &Effects) -> Symbols {
    let objects = effects.writes.iter().map(|it| it.object);
    objects.filter_map(|it| if let Object::Variable(id) = it { Some(id) } else { None }).collect()
}
