//! A run of parsed statements to a `Region`, or the reason why it cannot be one.

mod accessors;
mod assertions;
mod block_calls;
mod calls;
mod checks;
mod exchanges;
mod expressions;
mod initializers;
mod inlining;
mod jumps;
mod reliance;
mod spelling;
mod statement_expressions;
mod statements;
mod surroundings;
mod switches;
mod temporaries;
mod types;

use super::analysis::Site;
use super::constant::Evaluator;
use super::preprocess::{Extent, Stream};
use super::stages::Opened;
use super::syntax::{Binding, EntityId, Program, Term, TermKind, Ty};
use crate::diag::{Refusal, Span};
use crate::ir::region::{FunctionId, Helper, Region, SharedLoop, Storage, Symbol, SymbolId};
use crate::ir::tree::{Expr, ExprId, ExprKind, Stmt};
use crate::ir::types::{Record, RecordId, Type, TypeKind};
use exchanges::Exchanges;
use inlining::Inlining;
use reliance::Reliance;
use std::collections::{BTreeSet, HashMap};
use std::mem::take;
use std::rc::Rc;

pub const MAX_STATEMENT_DEPTH: usize = 200;
/// Of every kind, those of helpers included.
const MAX_STATEMENTS: usize = 4000;
const MAX_DEFINITION_DEPTH: usize = 32;

/// Whether the site's statements can be in a region.
pub fn check(site: Site) -> Result<(), Refusal> {
    Converter::new(site, false).body().map(drop)
}

pub fn region(site: Site, span: Span, line: usize, marked: bool) -> Result<Region, Refusal> {
    Converter::new(site, true).region(span, line, marked)
}

/// The site of `plain` opened up, unless that fails or nothing could come of it.
pub fn opened(site: Site, plain: &Region) -> Option<Opened> {
    let mut converter = Converter::new(site, true);
    converter.opens = true;
    let region = converter.region(plain.span, plain.line, plain.marked).ok()?;
    let is_repeated = converter.inlining.is_repeated || !converter.exchanges.statements.is_empty();
    let Inlining { passed: mut temporaries, has_inner_loops, has_accessors, has_stages, .. } =
        converter.inlining;
    temporaries.retain(|&id| region.symbol(id).temporary.as_ref().is_some_and(|it| it.is_confined));
    let has_only_accessors = has_accessors && !(has_stages || has_inner_loops || is_repeated);
    (is_repeated || has_inner_loops || has_only_accessors || !temporaries.is_empty())
        .then_some(Opened { region, temporaries, is_repeated, has_inner_loops, has_only_accessors })
}

struct Converter<'a> {
    site: Site<'a>,
    stream: &'a Stream,
    program: &'a Program,
    /// Whether the trees are kept, so that spellings are worth making.
    spells: bool,
    symbols: Vec<Symbol>,
    /// One per symbol. Absent for a counter that the text does not have.
    entities: Vec<Option<EntityId>>,
    symbol_ids: HashMap<EntityId, SymbolId>,
    records: Vec<Record>,
    record_ids: HashMap<usize, RecordId>,
    helpers: Vec<Helper>,
    helper_ids: HashMap<usize, FunctionId>,
    /// Array lengths, by where they are written.
    lengths: HashMap<Extent, Option<Rc<Expr>>>,
    /// The helpers that are being converted, outermost first.
    callers: Vec<usize>,
    /// Tokens whose text would mean something else in another place.
    unspellable: BTreeSet<usize>,
    /// The variables of statement expressions, which stand for their initializers.
    aliases: BTreeSet<EntityId>,
    alias_uses: usize,
    reliance: Reliance,
    /// Whether stages are inlined and exchanges dropped.
    opens: bool,
    inlining: Inlining,
    exchanges: Exchanges,
    shared_loops: Vec<SharedLoop>,
    unnamed: Vec<String>,
    trusts_exports: bool,
    next_id: u32,
    expression_depth: usize,
    statement_depth: usize,
    statement_count: usize,
    loop_depth: usize,
}

impl<'a> Converter<'a> {
    fn new(site: Site<'a>, spells: bool) -> Converter<'a> {
        Converter {
            site,
            stream: &site.unit.stream,
            program: &site.unit.program,
            spells,
            symbols: Vec::new(),
            entities: Vec::new(),
            symbol_ids: HashMap::new(),
            records: Vec::new(),
            record_ids: HashMap::new(),
            helpers: Vec::new(),
            helper_ids: HashMap::new(),
            lengths: HashMap::new(),
            callers: Vec::new(),
            unspellable: BTreeSet::new(),
            aliases: BTreeSet::new(),
            alias_uses: 0,
            reliance: Reliance::default(),
            opens: false,
            inlining: Inlining::default(),
            exchanges: Exchanges::default(),
            shared_loops: site.unit.shared_loops(site.extent()).collect(),
            unnamed: Vec::new(),
            trusts_exports: false,
            next_id: 0,
            expression_depth: 0,
            statement_depth: 0,
            statement_count: 0,
            loop_depth: 0,
        }
    }

    fn body(&mut self) -> Result<Vec<Stmt>, Refusal> {
        // Longer code may not be inlined, and may not name the static functions of the prelude.
        if self.site.function.is_only_inline {
            let reason = "the function is `inline`, and its external definition is elsewhere";
            return Err(self.refusal(self.site.entry(), reason, "make it `static inline`"));
        }
        self.rely_on(self.site.extent())?;
        self.statements(self.site.statements)
    }

    fn region(&mut self, span: Span, line: usize, marked: bool) -> Result<Region, Refusal> {
        let body = self.body()?;
        self.add_facts();
        self.rely_on_surroundings();
        let passed = self.inlining.passed.iter().map(|id| &self.symbols[id.0]);
        let outer = passed.filter(|symbol| symbol.storage != Storage::Region);
        self.unnamed.extend(outer.map(|symbol| symbol.name.clone()));
        Ok(Region {
            function: self.program.entity(self.site.function.entity).name.to_string(),
            line,
            span,
            marked,
            body,
            preamble: self.preamble(),
            build_checks: self.build_checks(span)?,
            spelled_macros: self.spelled_macros(),
            symbols: take(&mut self.symbols),
            helpers: take(&mut self.helpers),
            records: take(&mut self.records),
            shared_loops: take(&mut self.shared_loops),
            unnamed: take(&mut self.unnamed),
            trusts_exports: self.trusts_exports,
            dialect: self.site.unit.dialect(),
        })
    }

    fn evaluator(&self) -> Evaluator<'a> {
        Evaluator { program: self.program, target: &self.site.unit.target }
    }

    fn refusal(&self, extent: Extent, reason: impl Into<String>, help: &str) -> Refusal {
        Refusal::new(self.stream.span(extent), reason, help)
    }

    /// A node with no spelling.
    fn node(&mut self, kind: ExprKind, ty: &Ty, extent: Extent) -> Expr {
        let ty = self.ty(ty);
        Expr { id: self.new_id(), kind, ty, span: self.stream.span(extent), spelling: None }
    }

    fn new_id(&mut self) -> ExprId {
        self.next_id += 1;
        ExprId(self.next_id - 1)
    }

    /// Whether a token is in the region or in a helper that is being converted.
    fn is_inner(&self, token: usize) -> bool {
        let mut helpers = self.callers.iter().map(|&index| self.program.functions[index].extent);
        self.site.extent().holds(token) || helpers.any(|helper| helper.holds(token))
    }

    fn symbol(&mut self, id: EntityId, used_at: Extent) -> Result<SymbolId, Refusal> {
        if let Some(&known) = self.symbol_ids.get(&id) {
            return Ok(known);
        }
        let entity = self.program.entity(id);
        let (name, at) = (&entity.name, entity.scope.start);
        let mut stages = self
            .callers
            .iter()
            .take(self.inlining.depth)
            .map(|&index| &self.program.functions[index]);
        let stage = stages.find(|function| function.extent.holds(at));
        let storage = match self.site.storage(id) {
            _ if stage.is_some() && !self.can_declare(&entity.ty) => {
                let reason = format!("the type of `{name}` has no name where the loops begin");
                return Err(self.refusal(used_at, reason, "define it earlier"));
            }
            _ if stage.is_some() => Storage::Region,
            _ if self.site.extent().holds(at) => {
                self.check_name(name, used_at)?;
                Storage::Region
            }
            _ if self.is_inner(at) => Storage::Helper,
            Some(storage) if self.is_nameable(id) => storage,
            _ => {
                let reason = format!("`{name}` means something else where the loops begin");
                return Err(self.refusal(used_at, reason, "rename it, or declare it earlier"));
            }
        };
        let mut known = self.entities.iter().flatten().map(|&other| self.program.entity(other));
        if let Some(other) = known.find(|it| it.symbol.is_some() && it.symbol == entity.symbol) {
            let reason = format!("`{name}` and `{}` are names of one object", other.name);
            return Err(self.refusal(used_at, reason, "use one of them in the loops"));
        }
        self.rely_on_declaration(id)?;
        // A stage's variable must hide nothing, those of the stage's other copies included.
        let name = match stage {
            Some(_) => self.site.unit.fresh_name(&format!("{name}_{}", self.symbols.len())),
            None => name.to_string(),
        };
        let symbol = self.add_symbol(Some(id), name, storage, self.stream.tokens[at].span);
        self.symbol_ids.insert(id, symbol);
        self.symbols[symbol.0].ty = self.ty(&entity.ty);
        // The promise holds only in the pointer's own block, which the rewritten loops do not keep.
        self.symbols[symbol.0].ty.is_restrict &=
            !matches!(storage, Storage::Region | Storage::Helper);
        Ok(symbol)
    }

    /// The caller sets its type, whose lengths may name further symbols.
    fn add_symbol(
        &mut self,
        entity: Option<EntityId>,
        name: String,
        storage: Storage,
        span: Span,
    ) -> SymbolId {
        self.entities.push(entity);
        self.symbols.push(Symbol {
            name,
            ty: Type::plain(TypeKind::Other),
            storage,
            span,
            address_escapes: false,
            live_after: false,
            definition: None,
            owns_block: false,
            temporary: None,
        });
        SymbolId(self.symbols.len() - 1)
    }

    /// Whether writing the entity's name at the start of the region gives that entity.
    fn is_nameable(&self, id: EntityId) -> bool {
        !self.is_replaced(&self.program.entity(id).name)
            && self.program.is_visible(id, self.site.entry())
    }

    /// Whether a macro turns the name, written on its own in the region, into something else.
    fn is_replaced(&self, name: &str) -> bool {
        self.stream.macros.at(name, self.site.piece()).is_some_and(|other| {
            other.parameters.is_none() && !matches!(&other.body[..], [same] if same.is(name))
        })
    }

    /// Refuses a name that could not be printed again.
    fn check_name(&self, name: &str, used_at: Extent) -> Result<(), Refusal> {
        match self.is_replaced(name) {
            true => Err(self.refusal(used_at, format!("`{name}` is also a macro"), "rename one")),
            false => Ok(()),
        }
    }

    /// Fills in what the code around the region does with each symbol, also with those that
    /// definitions bring in.
    fn add_facts(&mut self) {
        let (mut done, mut depth) = (0, 0);
        while done < self.symbols.len() {
            for index in std::mem::replace(&mut done, self.symbols.len())..done {
                let Some(id) = self.entities[index] else { continue };
                if matches!(self.symbols[index].storage, Storage::Region | Storage::Helper) {
                    continue;
                }
                let definition = (depth < MAX_DEFINITION_DEPTH).then(|| self.definition(id));
                let temporary = self.temporary(id);
                let symbol = &mut self.symbols[index];
                symbol.address_escapes = self.site.address_escapes(id);
                symbol.live_after = self.site.is_live_after(id);
                symbol.owns_block = self.site.owns_block(id);
                symbol.ty.is_restrict =
                    symbol.ty.is_restrict && !self.site.may_share_with_parameter(id);
                symbol.definition = definition.flatten();
                symbol.temporary = temporary;
                let is_entrusted = |through| self.site.unit.uses.is_entrusted(id, through);
                self.trusts_exports |= (is_entrusted(false) && !symbol.address_escapes)
                    || (is_entrusted(true) && (symbol.owns_block || symbol.temporary.is_some()));
            }
            depth += 1;
        }
    }

    fn definition(&mut self, id: EntityId) -> Option<Expr> {
        let entity = self.program.entity(id);
        let (value, integer) = (entity.initializer.as_deref()?, entity.ty.as_integer()?);
        let at = entity.scope.start;
        let is_circular = value.any(&mut |part| self.program.variable_of(part) == Some(id));
        let holds = value.ty.as_integer().is_some() && self.site.is_unchanged(id, at, at);
        (holds && !is_circular && entity.binding == Binding::Fixed).then_some(())?;
        let expr = self.outer_term(value)?;
        if value.ty.as_integer() == Some(integer) {
            return Some(expr);
        }
        let name = self.ty(&entity.ty).specifier()?;
        Some(self.node(
            ExprKind::Cast(name.into(), Box::new(expr)),
            &entity.ty.decayed(),
            value.extent,
        ))
    }

    /// A term of an earlier declaration, if it has the same value throughout the region.
    fn outer_term(&mut self, term: &Term) -> Option<Expr> {
        self.is_repeatable(term).then_some(())?;
        self.rely_on(self.stream.layers(term.extent).last()?).ok()?;
        let callers = take(&mut self.callers);
        let expr = self.expr(term).ok();
        self.callers = callers;
        expr
    }

    fn is_repeatable(&self, term: &Term) -> bool {
        let from = term.extent.start;
        !term.any(&mut |part| match part.kind {
            TermKind::Name(id) if self.program.entity(id).storage().is_some() => {
                !self.site.is_unchanged(id, from, from)
            }
            TermKind::Name(_) => false,
            _ => !part.is_computation(),
        })
    }
}
