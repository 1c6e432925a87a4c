//! The last step from normalized statements to a `Region`, or to the reason why they cannot be one.
//!
//! One walk refuses every kind of node that is "only in a program". It moves what it accepts to the
//! region's own tables of variables and helpers, records the user's spelling of each node, and
//! tells `BuildAssumptions` what it has read. Then `facts` adds what the code around does with each
//! variable.

mod calls;
mod definitions;
mod expressions;
mod facts;
mod indirect_calls;

use super::chunking::Steps;
use super::{Added, BodyKind, Context, elision, limits, opaque};
use crate::diag::{Refusal, Span};
use crate::front::site::{Site, extent_of};
use crate::ir::program::Layout;
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::tree::{Expr, Extent, Stmt, StmtKind};
use crate::ir::types::{Record, Type, TypeKind};
use std::collections::HashMap;
use std::rc::Rc;

/// Whether the site's statements can be in a region.
pub fn check(site: Site) -> Result<(), Refusal> {
    Admission::new(site, false, BodyKind::Helper).body(None).map(drop)
}

/// The region that replaces `span`. The functions with nests that it calls are normalized as
/// `callees`.
pub fn region(
    site: Site,
    span: Span,
    steps: Option<&Steps>,
    callees: BodyKind,
) -> Result<Region, Refusal> {
    let mut admission = Admission::new(site, true, callees);
    let body = admission.body(steps)?;
    admission.add_facts();
    admission.context.assumptions.rely_on_facts(&mut admission.region.symbols);
    // A `pure` function may read thread-local variables.
    let mut dialect = site.unit.dialect();
    dialect.forbids_threads |= admission.pure_call.is_some();
    let record = |layout: &Layout| {
        let whole = layout.members.iter().filter(|member| !member.is_bit_field);
        let members = whole.map(|member| member.name.clone()).collect();
        Record { name: layout.name.clone(), is_union: layout.is_union, members }
    };
    site.fitted_to_team(Region {
        is_in_loop: !site.loops.is_empty(),
        function: site.entity(site.function.entity).name.to_string(),
        span,
        body,
        preamble: admission.preamble(),
        build_checks: admission.context.assumptions.checks(span)?,
        spelled_macros: admission.context.assumptions.spelled_macros(),
        records: site.program.layouts.iter().map(record).collect(),
        shared_loops: site
            .kept()
            .iter()
            .flat_map(|list| site.unit.shared_loops(extent_of(list)))
            .collect(),
        dialect,
        ..admission.region
    })
}

struct Admission<'a> {
    site: Site<'a>,
    context: Context<'a>,
    /// Its tables so far.
    region: Region,
    /// Whether the trees are kept, so that spellings are worth making.
    spells: bool,
    callees: BodyKind,
    /// For the program's ids, the region's.
    symbols: HashMap<SymbolId, SymbolId>,
    /// Array lengths, by where they are written.
    lengths: HashMap<Extent, Option<Rc<Expr>>>,
    /// The functions that are being admitted as helpers, outermost first.
    callers: Vec<usize>,
    /// Their parameters that are given functions, with the names of those.
    bindings: Vec<(SymbolId, Expr)>,
    /// For each helper, the functions that it is given. Other ones make another helper.
    given: Vec<Vec<(SymbolId, Option<SymbolId>)>>,
    /// The calls of stages whose allocations have risen.
    split_calls: Vec<Extent>,
    /// The first call of a `pure` function from elsewhere, with its name.
    pure_call: Option<(Span, Rc<str>)>,
    expression_depth: usize,
    statement_count: usize,
}

impl<'a> Admission<'a> {
    fn new(site: Site<'a>, spells: bool, callees: BodyKind) -> Admission<'a> {
        let (region, symbols, lengths, callers, expression_depth, statement_count) =
            Default::default();
        let context = Context::new(site);
        Admission {
            site,
            context,
            region,
            spells,
            callees,
            symbols,
            lengths,
            callers,
            bindings: Vec::new(),
            given: Vec::new(),
            pure_call: None,
            split_calls: Vec::new(),
            expression_depth,
            statement_count,
        }
    }

    fn body(&mut self, steps: Option<&Steps>) -> Result<Vec<Stmt>, Refusal> {
        // Longer code may not be inlined, and may not name the static functions of the prelude.
        if self.site.function.is_only_inline {
            let reason = "the function is `inline`, and its external definition is elsewhere";
            return Err(self.site.stream.refusal(
                self.site.entry(),
                reason,
                "make it `static inline`",
            ));
        }
        let kept = self.site.kept();
        kept.iter().try_for_each(|list| self.context.assumptions.rely_on(extent_of(list)))?;
        match (&kept[..], steps) {
            ([whole], None) if self.site.moves.elides_allocations => {
                let mut list = whole.to_vec();
                elision::handlers::run(self.site, &mut list);
                self.statements(&list, BodyKind::Region)
            }
            ([whole], None) => self.statements(whole, BodyKind::Region),
            (_, None) => self.statements(&kept.concat(), BodyKind::Region),
            (_, Some(steps)) => {
                let chunk = steps.repeat(&mut self.context, &kept.concat());
                self.statements(&[chunk], BodyKind::Region)
            }
        }
    }

    fn statements(&mut self, list: &[Stmt], kind: BodyKind) -> Result<Vec<Stmt>, Refusal> {
        let mut body = self.context.normalized(list, kind)?;
        body.iter_mut().for_each(|stmt| self.pass_block(stmt));
        self.devirtualize(&mut body);
        limits::check(&body, &mut self.statement_count)?;
        body.iter_mut().try_for_each(|stmt| self.statement(stmt, false))?;
        if kind == BodyKind::Region {
            self.check_pure_calls(&body)?;
        }
        Ok(body)
    }

    fn statement(&mut self, stmt: &mut Stmt, in_loop: bool) -> Result<(), Refusal> {
        if let Some((reason, help)) = objection(&stmt.kind, in_loop, !self.callers.is_empty()) {
            return Err(Refusal::new(stmt.span, reason, help));
        }
        match &mut stmt.kind {
            StmtKind::Declare(id, _) => *id = self.declared(*id, stmt.span)?,
            StmtKind::For { init, condition, step, body } => {
                init.iter_mut().try_for_each(|start| self.statement(start, in_loop))?;
                condition.iter_mut().chain(step).try_for_each(|expr| self.expr(expr))?;
                return self.statement(body, true);
            }
            StmtKind::DoWhile(body, test) => {
                return self.statement(body, true).and_then(|()| self.expr(test));
            }
            _ => {}
        }
        stmt.expressions_mut().into_iter().try_for_each(|expr| self.expr(expr))?;
        stmt.children_mut().into_iter().try_for_each(|child| self.statement(child, in_loop))
    }

    /// A pass may repeat a declaration, and each copy declares a new variable.
    fn declared(&mut self, id: SymbolId, span: Span) -> Result<SymbolId, Refusal> {
        let Some(entity) = self.site.program.entities.get(id.0) else {
            return self.symbol(id, span);
        };
        for length in entity.ty.lengths() {
            self.lengths.remove(&length.extent);
            self.expr(&mut length.clone())?;
        }
        self.new_symbol(id, self.site.stream.span(entity.declarator), true)
    }

    /// The region's id for a variable of the program, or for one that a pass has added.
    fn symbol(&mut self, id: SymbolId, used_at: Span) -> Result<SymbolId, Refusal> {
        match self.symbols.get(&id) {
            Some(&known) => Ok(known),
            None => self.new_symbol(id, used_at, false),
        }
    }

    fn new_symbol(
        &mut self,
        id: SymbolId,
        used_at: Span,
        is_declared: bool,
    ) -> Result<SymbolId, Refusal> {
        let (site, next) = (self.site, SymbolId(self.region.symbols.len()));
        let Some(entity) = site.program.entities.get(id.0) else {
            let Added { name, ty, storage, span } =
                self.context.added[id.0 - site.program.entities.len()].clone();
            let name = name.unwrap_or_else(|| site.unit.fresh_name(&format!("at{}", next.0)));
            let ty = self.ty(&ty);
            self.symbols.insert(id, next);
            return Ok(self.region.add_symbol(name, ty, storage, span));
        };
        let (name, at) = (&entity.name, entity.scope.start);
        if opaque::is_lasting(site, id) {
            return self.lasting_symbol(id);
        }
        let storage = match site.storage(id) {
            _ if site.is_in_callee(at) => Storage::Helper,
            _ if is_declared || site.holds(at) => {
                site.check_name(name, used_at).map(|()| Storage::Region)?
            }
            Some(storage) if site.is_nameable(id) => storage,
            _ => {
                let reason = format!("`{name}` means something else where the loops begin");
                return Err(Refusal::new(used_at, reason, "rename it, or declare it earlier"));
            }
        };
        let mut known = self.region.symbols.iter().filter_map(|it| Some(site.entity(it.origin?)));
        if let Some(other) = known.find(|it| it.symbol.is_some() && it.symbol == entity.symbol) {
            let reason = format!("`{name}` and `{}` are names of one object", other.name);
            return Err(Refusal::new(used_at, reason, "use one of them in the loops"));
        }
        self.context.assumptions.rely_on_declaration(id)?;
        // Its type comes last, since the lengths in that may name further symbols.
        self.region.add_symbol(
            name.to_string(),
            TypeKind::Other.into(),
            storage,
            site.stream.tokens[at].span,
        );
        self.region.symbols[next.0].origin = Some(id);
        self.symbols.insert(id, next);
        let mut ty = self.ty(&entity.ty);
        // The promise holds only in the pointer's own block, which the rewritten loops do not keep.
        ty.is_restrict &= !matches!(storage, Storage::Region | Storage::Helper);
        self.region.symbols[next.0].ty = ty;
        Ok(next)
    }

    /// A static variable of a helper. It has no origin, since the code around knows nothing of it.
    fn lasting_symbol(&mut self, id: SymbolId) -> Result<SymbolId, Refusal> {
        let (site, entity) = (self.site, self.site.entity(id));
        let at = entity.scope.start;
        let owner = site.unit.function_at(at).map(|it| site.program.functions[it].entity);
        let owner = owner.map_or("", |it| &site.entity(it).name);
        self.context.assumptions.rely_on_declaration(id)?;
        self.region.trusts_exports |= site.unit.uses.is_entrusted(id, false);
        let (name, ty) = (format!("{owner}::{}", entity.name), self.ty(&entity.ty));
        let own = self.region.add_symbol(name, ty, Storage::Enclosed, site.stream.tokens[at].span);
        self.region.symbols[own.0].live_after = true;
        self.symbols.insert(id, own);
        Ok(own)
    }

    fn ty(&mut self, ty: &Type) -> Type {
        let kind = match &ty.kind {
            TypeKind::Pointer(target) => TypeKind::Pointer(self.ty(target).into()),
            TypeKind::Array(element, length) => TypeKind::Array(
                self.ty(element).into(),
                length.as_ref().and_then(|it| self.length(it)),
            ),
            TypeKind::Function(_) => TypeKind::Function(Rc::new(TypeKind::Other.into())),
            other => other.clone(),
        };
        self.context.assumptions.note_type(ty);
        let spelling =
            ty.written.filter(|_| self.spells).and_then(|at| self.site.type_spelling(at));
        Type { spelling, ..Type::plain(kind).with(ty.qualifiers()) }
    }

    /// Absent where no expression gives the length any longer, as after `n` of `a[n]` has changed.
    fn length(&mut self, length: &Expr) -> Option<Rc<Expr>> {
        if let Some(known) = self.lengths.get(&length.extent) {
            return known.clone();
        }
        self.lengths.insert(length.extent, None);
        let expr = match self.site.is_inner(length.extent.start) {
            true => self.admitted(length.clone()),
            // An array may be declared without its length, and defined further down.
            false if length.extent.start >= self.site.extent().end => None,
            false => self.repeated(length),
        };
        let expr = expr.map(Rc::new);
        self.lengths.insert(length.extent, expr.clone());
        expr
    }

    fn admitted(&mut self, mut expr: Expr) -> Option<Expr> {
        self.expr(&mut expr).ok().map(|()| expr)
    }

    /// An expression of an earlier declaration, if it has the same value throughout the region.
    fn repeated(&mut self, expr: &Expr) -> Option<Expr> {
        self.context.repeated(expr).and_then(|copy| self.admitted(copy))
    }
}

/// Why a statement that the passes have left cannot be in a region, and what to do about it.
fn objection(
    kind: &StmtKind,
    in_loop: bool,
    in_helper: bool,
) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        StmtKind::Declaration(..) => {
            ("a type is declared among the loops", "declare it before the loops")
        }
        StmtKind::Switch(..) => (
            "this `switch` holds a loop, falls through, or has an unusual value or case",
            "write it with `if` and `else`",
        ),
        StmtKind::Case(..) => ("a `switch` leads to this label", "write it with `if` and `else`"),
        StmtKind::Labeled(..) => {
            ("a `goto` leads to this label", "write the jump as a loop or an `if`")
        }
        StmtKind::Goto(_) => (
            "this `goto` is more than an `else`, `break` or `continue`",
            "write it as a loop or an `if`",
        ),
        StmtKind::Return(_) if !in_helper => {
            ("`return` leaves the loops early", "set a flag, and return after the loops")
        }
        StmtKind::Break | StmtKind::Continue if !in_loop => (
            "`break` or `continue` leaves the region",
            "mark the whole loop that it belongs to, or write it as an `if`",
        ),
        _ => return None,
    })
}
