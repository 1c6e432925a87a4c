//! From the drafts to the model: which of them are needed, and their accesses.
//!
//! A draft that only defines a variable whose value the walk follows is dropped, since that value
//! has replaced each use. It is kept if some text that stays still reads the variable:
//!
//! ```c
//! int p = y * w + x;    /* dropped, unless `p` is also used as below */
//! a[p] = 0;             /* becomes the access [y, x] */
//! b[y] += p;            /* y * w + x is not affine, so this reads the variable */
//! ```

mod alignment;
mod merging;
mod scratch;

pub use merging::merge;

use super::arrays::{self, Layout, Reach};
use super::evaluate::{Evaluator, Variables};
use super::overlap::{self, Modelled};
use super::scop::{
    Access, Afterwards, Array, ArrayId, Body, FinalValue, Scop, Statement, StatementId, Subscript,
    Work,
};
use super::symbolic::{AccessPath, Constraint, Context, MemoryRef, Part, Site, sets};
use super::walk::{Draft, Walk};
use super::{Result, refuse};
use crate::ir::region::{Region, Symbol, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{ExprId, Stmt, StmtKind};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub fn assemble(ev: &mut Evaluator, region: &Rc<Region>, walk: &Walk) -> Result<Scop> {
    // The lengths of arrays may be loaded too.
    let layout = arrays::lay_out(ev, walk);
    let (variables, cx) = (ev.variables(), &mut ev.cx);
    let guards = cx.settle_loads()?;
    overlap::check_loads(cx, walk)?;
    let layout = &layout?;
    let nodes =
        walk.references().filter_map(|(id, it)| Some(((id.0, it.node?), layout.reaches.get(&id)?)));
    let (by_node, needed) = (nodes.collect(), Symbols::new());
    let mut assembly = Assembly { region, variables, walk, layout, by_node, needed };
    let final_values = assembly.settle_variables(cx)?;

    let (mut arrays, mut ids, mut statements) = (Vec::new(), BTreeMap::new(), Vec::new());
    for at in assembly.kept() {
        let mut statement = assembly.statement(at, StatementId(statements.len()))?;
        for access in &mut statement.accesses {
            access.array = *ids.entry(access.array.0).or_insert_with(|| {
                arrays.push(layout.arrays[access.array.0].clone());
                ArrayId(arrays.len() - 1)
            });
        }
        statements.push(statement);
    }
    let fixed = assembly.fixed_in_place();
    for (old, &new) in &ids {
        let accesses = statements.iter().flat_map(|it| &it.accesses).filter(|it| it.array == new);
        let is_fixed = fixed.contains(old) || may_leave_table(&arrays[new.0], accesses)?;
        check_storage(cx, walk, &mut arrays[new.0], is_fixed)?;
    }

    let (is_exact, assumptions) = (cx.is_exact_without_needs(), cx.take_assumptions()?);
    let (region, space) = (region.clone(), sets::tuple(0)?.params());
    let (context, parameters) = (space.universe(), Vec::new());
    let mut scop = Scop {
        region,
        space,
        parameters,
        context,
        arrays,
        statements,
        assumptions,
        final_values,
        memo: Rc::default(),
    };
    let watched = cx.watched().to_vec();
    let may_overwrite_size = overlap::settle(cx, &mut scop, &assembly.modelled(&ids, &watched))?;
    if !is_exact || may_overwrite_size {
        // The original loops might then read what an earlier run has left.
        let kept =
            scop.arrays.iter_mut().filter(|it| it.afterwards == Afterwards::DeadUnlessLiveIn);
        kept.for_each(|array| array.afterwards = Afterwards::Live);
    }
    for (&old, &new) in &ids {
        if scratch::is_candidate(&scop, new) && assembly.is_written_first(old)? {
            scratch::localize(&mut scop, new)?;
        }
    }
    alignment::aligned(scop, cx.parameters(), &guards)
}

/// The drafts, and what is known so far about their part in the model.
struct Assembly<'a> {
    region: &'a Region,
    variables: &'a Variables<'a>,
    walk: &'a Walk,
    layout: &'a Layout,
    /// By draft and node, since some code has two drafts.
    by_node: BTreeMap<(usize, ExprId), &'a Reach>,
    /// The variables that must really hold their values.
    needed: Symbols,
}

impl<'a> Assembly<'a> {
    /// Whether a part of an address is still in the text when the access has been rewritten.
    fn survives(&self, draft: usize, part: Option<Part>) -> bool {
        let Some(Part { lvalue, subscript, node }) = part else { return true };
        let is_it =
            |other: &Subscript| matches!(other, Subscript::Dynamic(own) if Some(*own) == subscript);
        self.by_node.get(&(draft, lvalue)).is_none_or(|reach| {
            reach.as_written || reach.subscripts.iter().any(is_it) || reach.picks.contains(&node)
        })
    }

    fn is_kept(&self, draft: &Draft) -> bool {
        draft.defines.is_none_or(|symbol| self.needed.contains(&symbol))
            && !draft.site.domain.is_empty().unwrap_or(false)
    }

    fn kept(&self) -> Vec<usize> {
        self.walk.drafts().iter().positions(|draft| self.is_kept(draft)).collect()
    }

    /// The references of a draft that stay in its text, each with its reach if it has one.
    fn references(&self, at: usize) -> impl Iterator<Item = (&'a MemoryRef, Option<&'a Reach>)> {
        let all = self.walk.drafts()[at].references.all.iter().enumerate();
        let surviving = all.filter(move |(_, reference)| self.survives(at, reference.inside));
        surviving.map(move |(index, reference)| (reference, self.layout.reaches.get(&(at, index))))
    }

    /// Every reference of the drafts, and those `watched`. `ids` gives the layout's arrays in the model.
    fn modelled(
        &self,
        ids: &BTreeMap<usize, ArrayId>,
        watched: &'a [MemoryRef],
    ) -> Vec<Modelled<'a>> {
        let kept = self.kept();
        let drafted = self.walk.references().map(|(id, reference)| {
            let (statement, reach) = (kept.binary_search(&id.0).ok(), self.layout.reaches.get(&id));
            let array = reach.and_then(|reach| ids.get(&reach.array).copied());
            let access = statement
                .map(StatementId)
                .zip(array)
                .filter(|_| self.survives(id.0, reference.inside));
            Modelled {
                reference,
                recovered: reach.and_then(|it| it.behind_pointer.as_ref()),
                access,
            }
        });
        let plain = |reference| Modelled { reference, recovered: None, access: None };
        drafted.chain(watched.iter().map(plain)).collect()
    }

    /// Adds the variables that kept drafts read, until that keeps no more drafts.
    fn close(&mut self) {
        let (mut seen, mut again) = (vec![false; self.walk.drafts().len()], true);
        while std::mem::take(&mut again) {
            for (at, draft) in self.walk.drafts().iter().enumerate().rev() {
                if !seen[at] && self.is_kept(draft) {
                    let exposed = self.references(at).filter(|(it, _)| it.exposed);
                    let is_followed =
                        |it: &&AccessPath| it.links.is_empty() || self.variables.is_table(it.root);
                    let exposed = exposed
                        .map(|(it, _)| &it.path)
                        .filter(is_followed)
                        .map(|it| it.root)
                        .collect_vec();
                    self.needed.extend(exposed);
                    (seen[at], again) = (true, true);
                }
            }
        }
    }

    /// Decides which variables must hold their values, and gives the final values of the others.
    fn settle_variables(&mut self, cx: &mut Context) -> Result<Vec<FinalValue>> {
        let (walk, definitions) = (self.walk, self.walk.definitions());
        let stored = |it: &MemoryRef| it.path.as_variable().filter(|_| it.writes);
        let assigned = walk.references().filter_map(|((at, _), reference)| {
            stored(reference).filter(|&root| walk.drafts()[at].defines != Some(root))
        });
        let (assigned, mut final_values): (Symbols, _) = (assigned.collect(), Vec::new());
        let mut outcomes = Vec::new();
        for variable in self.variables.live_out() {
            let is_followed = !assigned.contains(&variable);
            if is_followed && let Some(value) = definitions.final_value(variable)? {
                final_values.push(FinalValue { variable, value });
            } else if is_followed && let Some(value) = self.outcome(cx, variable) {
                outcomes.push(FinalValue { variable, value });
            } else {
                self.needed.insert(variable);
                cx.constrain(definitions.loops_over(variable));
            }
        }
        self.close();
        for last in outcomes {
            match self.needed.contains(&last.variable) {
                true => cx.constrain(definitions.loops_over(last.variable)),
                false => final_values.push(last),
            }
        }

        let references = self.kept().into_iter().flat_map(|at| self.references(at));
        let references = references.map(|(reference, _)| reference).collect_vec();
        let changed: Symbols = references.iter().copied().filter_map(stored).collect();
        for MemoryRef { path, exposed, maybe_iterator, .. } in references {
            if *exposed && *maybe_iterator && path.links.is_empty() {
                cx.constrain(definitions.loops_over(path.root));
            } else if path.pointer_links() > 0 && changed.contains(&path.root) {
                cx.constrain([Constraint::Moving(path.root)]);
            }
        }
        // The statements leave the right value in a needed variable, unless a loop has the last word.
        final_values.retain(|FinalValue { variable, value }| {
            value.piece_count() != Ok(0)
                && (!self.needed.contains(variable)
                    || definitions.loops_over(*variable).count() > 0)
        });
        Ok(final_values)
    }

    /// The final value of a variable whose definitions are not affine, from the end of the walk.
    fn outcome(&self, cx: &mut Context, id: SymbolId) -> Option<PwAff> {
        let value = cx.affine(&self.walk.outcome(id)?.at_depth(0))?;
        // A pointer that stays where it is may be null.
        let is_pointer = syntax::is_pointer(&self.region.symbol(id).ty);
        let changed = if is_pointer { value.non_zero_set() } else { value.domain() };
        Some(value.intersect_domain(&changed).coalesce().project_domain_on_params())
    }

    /// The statement of a draft. Its accesses name the arrays of the layout.
    fn statement(&self, at: usize, origin: StatementId) -> Result<Statement> {
        let (Draft { code, site, references, .. }, private) =
            (&self.walk.drafts()[at], self.private_variables(at));
        let shared = self.references(at).filter(|(it, _)| !private.contains(&it.path.root));
        let mut accesses: Vec<Access> =
            shared.filter_map(|(it, reach)| Some(access(it, reach?, site))).try_collect()?;

        let last_write = match &code.kind {
            StmtKind::Expr(expr) => syntax::target(expr).map(|target| target.id),
            _ => None,
        };
        let reads = accesses.iter().filter(|access| access.reads);
        let reads = reads.map(|read| (read.array, read.relation.clone())).collect_vec();
        for write in accesses.iter_mut().filter(|it| it.writes && it.node != last_write) {
            let mut same_array = reads.iter().filter(|(array, _)| *array == write.array);
            write.reads |=
                same_array.any(|(_, read)| read.is_disjoint(&write.relation) != Ok(true));
        }

        let name = code.label.as_deref().map_or_else(|| format!("S{}", origin.0 + 1), String::from);
        let (span, mut code) = (code.span, Stmt { label: None, ..code.clone() });
        if !private.is_empty() {
            let declare = |&symbol| Stmt::made(StmtKind::Declare(symbol, Vec::new()), span);
            code = Stmt::made(
                StmtKind::Block(private.iter().map(declare).chain([code]).collect()),
                span,
            );
        }
        let Site { loops, position, domain } = site.clone();
        let work = Work::Source(Rc::new(Body { code, values: references.values.clone() }));
        Ok(Statement { name, span, origin, loops, position, domain, accesses, work })
    }

    /// The variables that a statement can declare for itself, since no value enters or leaves it
    /// through them: the counter of an inner loop, say, that C89 declares at the top.
    fn private_variables(&self, at: usize) -> Symbols {
        let read =
            self.references(at).filter_map(|(it, _)| it.path.as_variable().filter(|_| it.reads));
        let private = read.filter(|&id| {
            !self.needed.contains(&id)
                && self.walk.drafts()[at].references.written.contains(&id)
                && self.variables.is_hidden(id)
                && self.region.symbol(id).ty.specifier().is_some()
        });
        private.collect()
    }

    /// Whether each statement reads of an array of the layout only what its own instance has written.
    fn is_written_first(&self, array: usize) -> Result<bool> {
        for at in self.kept() {
            let own = self.references(at).filter_map(|(it, reach)| Some((it, reach?)));
            let own = own.filter(|(_, reach)| reach.array == array).collect_vec();
            if !scratch::is_written_first(&own, self.walk.drafts()[at].site.loops.len())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The arrays of the layout that some text reaches without being rewritten.
    fn fixed_in_place(&self) -> BTreeSet<usize> {
        let (mut fixed, mut named) = (BTreeSet::new(), Symbols::new());
        for at in self.kept() {
            let names = self.walk.drafts()[at].references.named.iter();
            named.extend(
                names.filter(|(_, part)| self.survives(at, *part)).map(|(symbol, _)| symbol),
            );
            for (reference, reach) in self.references(at) {
                let stays = |it: &&Reach| it.as_written || it.partial || reference.node.is_none();
                fixed.extend(reach.filter(stays).map(|reach| reach.array));
            }
        }
        let is_named = |array: &Array| array.symbol.is_some_and(|symbol| named.contains(&symbol));
        fixed.extend(self.layout.arrays.iter().positions(is_named));
        fixed
    }
}

/// A variable of the region that the plan could not give storage to has to stay in the text,
/// and so the loop body that declares it becomes one statement.
fn check_storage(cx: &mut Context, walk: &Walk, array: &mut Array, fixed: bool) -> Result<()> {
    if let Some(home) = &mut array.home {
        home.movable &= !fixed;
    } else if let Some((id, declaration)) =
        array.symbol.and_then(|id| Some((id, walk.declaration(id)?)))
    {
        let sized = array.extents[declaration.depth..].iter().all(Option::is_some);
        if fixed || !sized || array.element.specifier().is_none() {
            cx.constrain(declaration.within.map(Constraint::WholeBody));
            let Symbol { name, span, .. } = cx.region().symbol(id);
            let reason =
                format!("the uses of `{name}` cannot all be followed from where it is declared");
            return refuse(*span, reason, "declare and set it before the region");
        }
    }
    Ok(())
}

/// Where data picks the elements of a temporary, its new storage has just the declared length. So
/// the other subscripts must stay within that for all sizes and data, not only for the program's.
fn may_leave_table<'a>(
    array: &Array,
    accesses: impl Iterator<Item = &'a Access> + Clone,
) -> Result<bool> {
    let lengths = array.extents.iter().enumerate().filter(|_| array.afterwards != Afterwards::Live);
    for (at, length) in lengths.filter_map(|(at, length)| Some((at, length.as_ref()?))) {
        let is_dynamic =
            |it: &&Access| matches!(it.subscripts.get(at), Some(Subscript::Dynamic(_)));
        if !accesses.clone().any(|access| is_dynamic(&access)) {
            continue;
        }
        for elements in accesses.clone().filter(|it| !is_dynamic(it)).map(|it| it.relation.range())
        {
            if !elements.is_subset(&sets::below(&sets::coordinate(&elements, at), length))? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn access(reference: &MemoryRef, reach: &Reach, site: &Site) -> Result<Access> {
    let (depth, own_depth) = (site.loops.len(), reference.domain.dim(Dim::Set)?);
    let relation = sets::product(&reference.domain, reach.coordinates.iter().cloned());
    let mut relation = relation.project_out(Dim::In, depth, own_depth - depth).coalesce();
    if own_depth > depth {
        relation = relation.remove_divs().intersect_domain(&site.domain);
    }
    let affine = reach.subscripts.iter().all(|subscript| matches!(subscript, Subscript::Affine(_)));
    let certain = affine
        && reference.node.is_some()
        && !reference.conditional
        && !reach.partial
        && !reach.as_written;
    Ok(Access {
        // With no subscript to mark as opaque, an access prints as written by having no node.
        node: reference.node.filter(|_| !(reach.as_written && reach.subscripts.is_empty())),
        array: ArrayId(reach.array),
        reads: reference.reads || !certain,
        writes: reference.writes,
        conditional: reference.conditional,
        subscripts: reach.subscripts.clone(),
        suffix: reach.suffix.clone(),
        relation,
        changes_row: reference.path.changes_row(depth),
        commutes: None,
    })
}
