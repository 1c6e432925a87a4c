//! One walk over a region's outermost statements, which makes an array of each allocation.
//!
//! Each block gets a pointer of its own that is set before the new loops. A block *outlives* the
//! region if a pointer that later code may use leads to it, and is otherwise a temporary. The
//! pointers that the region hands on, and its calls of `free` for older blocks, follow the loops.
//! The walk fails where an allocation lies in a loop or a branch, or where an address could get
//! anywhere else.

mod allocations;
mod clearing;
mod escapes;
mod handover;
mod records;

use super::pointers::Pointers;
use super::sizes::{self, Sizes};
use crate::diag::Span;
use crate::front::site::Site;
use crate::ir::effects::{Effects, Object, has_effect};
use crate::ir::library::manages_memory;
use crate::ir::print;
use crate::ir::region::{self, Heap, Region, Source, Storage, SymbolId, Temporary};
use crate::ir::syntax::{self, Symbols, is_pointer};
use crate::ir::tree::{Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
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

    fn inner_blocks(&self, block: SymbolId) -> Vec<(Rc<str>, SymbolId)> {
        let inner = |(name, id)| Some((name, self.pointers.block(self.pointers.known.get(&id)?)?));
        self.fields_of(block).into_iter().filter_map(inner).collect()
    }

    fn fields_of(&self, block: SymbolId) -> Vec<(Rc<str>, SymbolId)> {
        let own = self.pointers.fields.iter().filter(|((holder, _), _)| *holder == block);
        own.map(|((_, name), &id)| (name.clone(), id)).collect()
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

fn variables_written(effects: &Effects) -> Symbols {
    let objects = effects.writes.iter().map(|it| it.object);
    objects.filter_map(|it| if let Object::Variable(id) = it { Some(id) } else { None }).collect()
}
