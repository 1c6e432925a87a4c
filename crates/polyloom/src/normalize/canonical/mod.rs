//! The canonical form of a region: its loops as plainly as they can be written.
//!
//! | Pass | Takes | Gives |
//! |---|---|---|
//! | `byte_strides` | `(float *)((char *)p + pitch)` | `p + (pitch >> 2)` |
//! | `do_loops` | `do … while (--n)` | a `for` loop |
//! | `counters` | `for (…; i++, k = k + 2)` | one counter in each header |
//! | `tables` | `for (k = 0; hop[k]; k++)` | the iterations written out |
//! | `rings` | `now = 1 - now` | `now = t % 2` |
//! | `carried` | `before = in[i]` | `in[i - 1]` |
//! | `choices` | `offer[b < a]` | `b < a ? offer[1] : offer[0]` |
//! | `lookups` | `row = a + y * w; … row[k]` | `at = y * w; … a[at + k]` |
//! | `invariants` | `for (y …) { nu = exp(s); for (x …) … }` | `nu = exp(s); for (y …) …` |
//! | `short_loops` | `if (near) for (d = 0; d < 3; d++) …` | the iterations written out |
//! | `scalars` | `gap[0]`, `gap[1]` | a variable for each |
//! | `sinking` | `sum = 0; if (j != i) { … }` | `if (j != i) { sum = 0; … }` |
//! | `reroll` | unrolled and tiled loops | the plain nest |
//! | `pins` | `x[i * step]`, where a profile has seen `step == 1` | `x[i]` |
//! | `phases` | `phase += step` | `phase = start + i * step` |
//! | `products` | `e = a[k]; for (j …) c[j] += e * b[j]` | `c[j] += a[k] * b[j]` |
//! | `collapse` | `x[(s * m + p) * w + k]` in a product | `x[q * w + k]` |
//! | `channels` | `p[x * n + c]` in a row of pixels | `p[q]` |
//! | `guards` | `if (open[c]) for (r …)` | `for (r …) if (open[c])` |
//! | `chains` | a sum over dozens of arrays | a statement for each few of them |
//!
//! The form is a candidate beside the region as written, which stays the fallback. So a pass may
//! assume something of the sizes with a `Require`, which the model proves or tests at run time.
//! What it assumes of memory it leaves to the model as [`Obligations`].

mod aggregates;
mod byte_strides;
mod carried;
mod chains;
mod channels;
mod choices;
mod collapse;
mod copies;
mod counters;
mod do_loops;
mod edit;
mod guards;
mod header;
mod interpret;
mod invariants;
mod liveness;
mod lookups;
mod phases;
mod pins;
mod products;
mod reroll;
mod rings;
mod scalars;
mod short_loops;
mod sinking;
mod steering;
mod tables;
mod terms;

pub(super) use aggregates::replace_aggregates;

use crate::diag::Span;
use crate::front::Unit;
use crate::ir::effects::{Effects, Object};
use crate::ir::obligations::{MovedReads, Obligations};
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprId, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use edit::{mentioned, rewrite};
use liveness::{Place, Replacement};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use steering::Steering;

/// The side of a tile whose size is only known at run time, for estimates.
const TYPICAL_TILE: i128 = 64;
/// In nodes.
const LONGEST_DEFINITION: usize = 64;

/// What the passes over one region share.
struct Pass<'a> {
    unit: &'a Unit,
    /// As it was given.
    source: &'a Region,
    /// The new region, but for its body.
    region: Region,
    /// The variables whose addresses the region takes.
    addressed: Symbols,
    /// All that it writes or declares.
    changing: Symbols,
    /// Formulas that integers equal wherever they are read.
    definitions: BTreeMap<SymbolId, Expr>,
    /// The steps of rerolled loops that are no constants.
    tile_sizes: Vec<Expr>,
    /// The variables that the branches on data name, and the loops in those branches.
    steered: Symbols,
    steered_loops: BTreeSet<Span>,
    /// For the loops around updates by products, the depth of the deepest.
    product_depths: BTreeMap<Span, usize>,
    /// How many changes have been made that the model would not have seen through itself.
    changes: usize,
}

impl Unit {
    /// Absent if the region is canonical as it stands. Some of its variables may be taken for `constants`.
    pub fn canonical(&self, source: &Region, constants: &BTreeMap<String, i64>) -> Option<Region> {
        let overflows = source.dialect.signed_wraps || source.dialect.overflow_traps;
        (!overflows && source.count_loops() > 0).then_some(())?;
        let (mut pass, mut body) = (Pass::new(self, source), source.body.clone());
        body.iter_mut().for_each(edit::brace);
        pins::run(&mut pass, &mut body, constants);
        for rule in [
            byte_strides::run,
            do_loops::run,
            tables::run,
            counters::run,
            rings::run,
            carried::addresses,
            choices::run,
            lookups::run,
            guards::run,
            invariants::run,
        ] {
            pass.apply(&mut body, rule);
        }
        let steering = Steering::of(&pass, &body);
        (pass.steered, pass.steered_loops) = steering.contents(&body);
        if !pass.steered.is_empty() {
            pass.apply(&mut body, short_loops::run);
            scalars::run(&mut pass, &mut body);
            pass.apply(&mut body, sinking::run);
        }
        // So far the loops do what the user's do in the same order, and are priced in their place.
        let (baseline, respellings) = (body.clone(), pass.changes);
        for rule in [reroll::run, phases::run, carried::elements, chains::run] {
            pass.apply(&mut body, rule);
        }
        pass.product_depths = products::depths(&body);
        if pass.product_depths.values().any(|&depth| depth >= products::LOOPS) {
            pass.apply(&mut body, collapse::run);
            pass.apply(&mut body, products::factors);
        }
        pass.product_depths.retain(|_, depth| *depth >= products::LOOPS);
        pass.apply(&mut body, channels::run);
        (pass.changes > 0).then_some(())?;
        let baseline = (pass.changes > respellings).then(|| Rc::new(pass.baseline(baseline)));
        let mut region = pass.finished(body);
        region.obligations.baseline = baseline;
        Some(region)
    }
}

impl<'a> Pass<'a> {
    fn new(unit: &'a Unit, source: &'a Region) -> Pass<'a> {
        let mut pass = Pass {
            unit,
            source,
            region: Region { body: Vec::new(), ..source.clone() },
            addressed: Effects::of_statements(source, &source.body).addressed,
            changing: Symbols::new(),
            definitions: BTreeMap::new(),
            tile_sizes: Vec::new(),
            steered: Symbols::new(),
            steered_loops: BTreeSet::new(),
            product_depths: BTreeMap::new(),
            changes: 0,
        };
        pass.changing = pass.written(&source.body);
        for (id, symbol) in source.symbols.iter().enumerate().map(|(id, it)| (SymbolId(id), it)) {
            let value = symbol.definition.as_ref().filter(|_| !pass.changing.contains(&id));
            value.into_iter().for_each(|value| pass.define(id, value));
        }
        for stmt in &source.body {
            stmt.each_statement(&mut |stmt| {
                if let (&[id], Some((_, value))) = (stmt.declared(), edit::assignment(stmt))
                    && pass.is_hidden(id)
                    && edit::count_writes(&source.body, id) == 1
                {
                    pass.define(id, value);
                }
            });
        }
        pass
    }

    fn define(&mut self, id: SymbolId, value: &Expr) {
        let is_steady = |id| {
            let is_unchanged = !self.changing.contains(&id) && !self.addressed.contains(&id);
            is_unchanged || self.definitions.contains_key(&id)
        };
        let ty = &self.region.symbol(id).ty;
        if ty.as_integer().is_some()
            && value.is_formula()
            && !value.any(&mut |node| node.variable().is_some_and(|id| !is_steady(id)))
        {
            let value = edit::converted(edit::substituted(value, &self.definitions), ty);
            let value = value.filter(|it| edit::size(it) <= LONGEST_DEFINITION);
            self.definitions.extend(value.map(|value| (id, value)));
        }
    }

    fn apply(&mut self, body: &mut Vec<Stmt>, rule: liveness::Rule) {
        let all = (0..self.region.symbols.len()).map(SymbolId);
        let live = all.filter(|&id| self.region.symbol(id).live_after).collect();
        self.visit(body, &live, &Symbols::new(), rule);
    }

    fn finished(&mut self, mut body: Vec<Stmt>) -> Region {
        // The second round takes what only fed the first.
        (0..2).for_each(|_| self.apply(&mut body, drop_dead_assignment));
        edit::drop_unused_declarations(&mut body);
        self.number(&mut body);
        let mut region = Region { body, ..self.region.clone() };
        for &id in mentioned(&self.source.body).difference(&mentioned(&region.body)) {
            let symbol = self.region.symbol(id);
            region.unnamed.extend((symbol.storage != Storage::Region).then(|| symbol.name.clone()));
        }
        region
    }

    /// The user's loops, in terms of the sizes that the canonical form has too.
    fn baseline(&mut self, mut body: Vec<Stmt>) -> Region {
        let mut rounds = |node: &Expr| {
            use BinaryOp::{BitAnd, Div, Rem, Shr};
            matches!(node.kind, ExprKind::Binary(BitAnd | Div | Rem | Shr, ..))
        };
        let mut size = |node: &Expr| match node.variable() {
            _ if node.stores() && syntax::assigned_variable(node).is_some() => None,
            Some(id) if self.changing.contains(&id) => None,
            _ if self.tile_sizes.iter().any(|it| syntax::same(it, node)) => {
                Some(edit::literal(TYPICAL_TILE))
            }
            id => self.definitions.get(&id?).filter(|it| it.any(&mut rounds)).cloned(),
        };
        for stmt in &mut body {
            stmt.each_expression_mut(&mut |expr| _ = rewrite(expr, &mut size));
        }
        Region { obligations: Obligations::default(), ..self.finished(body) }
    }

    /// Gives ids to the nodes that are new or repeated.
    fn number(&mut self, body: &mut [Stmt]) {
        let mut seen = BTreeSet::new();
        for stmt in body {
            stmt.each_expression_mut(&mut |expr| {
                expr.walk_mut(&mut |node| {
                    if node.id.0 >= self.region.next_id || !seen.insert(node.id) {
                        node.id = self.region.new_id();
                    }
                    seen.insert(node.id);
                })
            });
        }
    }

    /// Makes it an obligation that the `code` does not write what some of its `nodes` read.
    fn note_moved(&mut self, nodes: BTreeSet<ExprId>, code: &mut [Stmt]) {
        self.number(code);
        let mut across = BTreeSet::new();
        code.iter().for_each(|stmt| stmt.walk(&mut |node| across.extend([node.id])));
        self.region.obligations.moved_reads.push(MovedReads { nodes, across });
    }

    /// The value of a constant expression of the program.
    fn constant(&self, term: &Expr) -> Option<i128> {
        let (search, run) = self.unit.search_at(self.region.span)?;
        search.site(run).evaluator().value(term)
    }

    /// Whether a new variable can have the type.
    fn can_declare(&self, ty: &Type) -> bool {
        let is_named = !matches!(ty.innermost().kind, TypeKind::Function(_) | TypeKind::Other);
        let is_visible = || {
            let found = self.unit.search_at(self.region.span);
            found.is_some_and(|(search, run)| search.site(run).can_declare(ty))
        };
        ty.is_arithmetic() || is_named && ty.lengths().next().is_none() && is_visible()
    }

    /// Makes it an obligation that the counter of a loop does not wrap around.
    fn rely_on_counting(&mut self, counter: &Expr, repeat: &Stmt) {
        let wraps = counter.ty.as_integer().is_some_and(|it| !it.signed);
        self.region.obligations.counted.extend(wraps.then_some(repeat.span));
    }

    /// Whether it is a number or a pointer that only its name leads to.
    fn is_hidden(&self, id: SymbolId) -> bool {
        let symbol = self.region.symbol(id);
        (symbol.ty.is_arithmetic() || syntax::is_pointer(&symbol.ty))
            && symbol.storage.is_automatic()
            && !(symbol.address_escapes || symbol.ty.is_volatile || self.addressed.contains(&id))
    }

    /// The variables that the statements declare, or may write by name.
    fn written(&self, list: &[Stmt]) -> Symbols {
        let writes = Effects::of_statements(&self.region, list).writes.into_iter();
        let named = writes.filter_map(|it| match it.object {
            Object::Variable(id) => Some(id),
            _ => None,
        });
        named.chain(edit::declared(list)).collect()
    }

    /// Whether the expression has no effect, and names nothing that may change while the `written`
    /// variables do. A declared array stands for its address.
    fn is_fixed(&self, expr: &Expr, written: &Symbols) -> bool {
        let changes = |id| match self.region.symbol(id) {
            array if array.ty.is_array() => {
                array.storage == Storage::Region && written.contains(&id)
            }
            _ => written.contains(&id) || self.addressed.contains(&id),
        };
        !expr.any(&mut |node| node.stores() || node.variable().is_some_and(changes))
    }

    /// A new variable of the region that is named after another.
    fn variable_like(&mut self, id: SymbolId, ty: Type) -> Expr {
        let (old, number) = (self.region.symbol(id), self.region.symbols.len());
        let (name, span) = (self.unit.fresh_name(&format!("{}_{number}", old.name)), old.span);
        let ty = Type { is_restrict: false, ..ty };
        let id = self.region.add_symbol(name, ty, Storage::Region, span);
        self.variable(id)
    }

    fn variable(&self, id: SymbolId) -> Expr {
        let symbol = self.region.symbol(id);
        Expr::at(ExprKind::Variable(id), symbol.ty.clone(), symbol.span)
    }

    /// Puts new variables in place of these, and returns their ids.
    fn rename(&mut self, list: &mut [Stmt], ids: impl IntoIterator<Item = SymbolId>) -> Symbols {
        let like = |id| (id, self.variable_like(id, self.region.symbol(id).ty.clone()));
        let new: BTreeMap<_, _> = ids.into_iter().map(like).collect();
        edit::substitute(list, &new);
        for stmt in list {
            stmt.each_statement_mut(&mut |stmt| {
                if let StmtKind::Declare(id, _) = &mut stmt.kind {
                    *id = new.get(id).and_then(Expr::variable).unwrap_or(*id);
                }
            });
        }
        new.values().filter_map(Expr::variable).collect()
    }

    /// Renames what the statements declare until no name in them, or in `around`, means two things.
    /// Then expressions may move in them, and braces may go.
    fn make_names_unique(&mut self, list: &mut [Stmt], around: &Stmt) {
        let declared = edit::declared(list);
        let all = &(&declared | &mentioned(list)) | &mentioned(std::slice::from_ref(around));
        let name = |id: SymbolId| &self.region.symbol(id).name;
        let clashes = |&id: &SymbolId| all.iter().any(|&it| it != id && name(it) == name(id));
        let clashing: Vec<_> = declared.into_iter().filter(clashes).collect();
        self.rename(list, clashing);
    }
}

/// Drops an assignment that nothing reads, unless it may raise a floating-point flag.
fn drop_dead_assignment(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let (id, value) = edit::assignment(place.stmt)?;
    let is_plain = edit::is_address(value) && value.ty.target().is_some()
        || edit::is_copy(value) && value.has_type(&pass.region.symbol(id).ty)
        || edit::is_address(value) && pass.region.symbol(id).ty.as_integer().is_some();
    (is_plain && pass.is_hidden(id) && !place.live[0].contains(&id)).then_some(())?;
    Some(Replacement::of(place.stmt.declared().iter().map(|&id| edit::declare(id)).collect()))
}
