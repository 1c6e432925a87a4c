//! From the drafts to the model: which of them are needed, and their accesses.

use super::arrays::{Layout, Reach, TouchId};
use super::final_values::Source;
use super::owners::Use;
use super::scop::{
    Access, Afterwards, Array, ArrayId, Body, FinalValue, Scop, Statement, StatementId, Subscript,
    Work,
};
use super::sets;
use super::statements::Draft;
use super::syntax::{self, Symbols};
use super::touches::{Part, Touch};
use super::walker::Walker;
use super::{Result, refuse};
use crate::ir::region::{Region, Storage};
use crate::ir::tree::{ExprId, Stmt, StmtKind};
use itertools::Itertools;
use polyloom_isl::Dim;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// The drafts, and what is known so far about their part in the model.
struct Assembly<'a> {
    drafts: &'a [Draft],
    layout: &'a Layout,
    by_node: BTreeMap<ExprId, &'a Reach>,
    /// The variables that must really hold their values.
    needed: Symbols,
}

impl<'a> Assembly<'a> {
    /// Whether a part of an address is still in the text when the access has been rewritten.
    fn survives(&self, part: Option<Part>) -> bool {
        let Some(Part { lvalue, subscript }) = part else { return true };
        let is_it = |other: &Subscript| matches!(other, Subscript::Dynamic(node) if Some(*node) == subscript);
        self.by_node
            .get(&lvalue)
            .is_none_or(|reach| reach.as_written || reach.subscripts.iter().any(is_it))
    }

    fn is_kept(&self, draft: &Draft) -> bool {
        !draft.domain.is_empty().unwrap_or(false)
            && draft.defines.is_none_or(|symbol| self.needed.contains(&symbol))
    }

    fn touches(&self, at: usize) -> impl Iterator<Item = (TouchId, &'a Touch)> {
        let touches = self.drafts[at].effects.touches.iter().enumerate();
        touches
            .filter(|(_, touch)| self.survives(touch.inside))
            .map(move |(index, touch)| ((at, index), touch))
    }

    fn kept(&self) -> Vec<usize> {
        self.drafts.iter().positions(|draft| self.is_kept(draft)).collect()
    }

    /// Every touch of the drafts, and those `watched`. `ids` gives the layout's arrays in the model.
    fn uses(&self, ids: &BTreeMap<ArrayId, ArrayId>, watched: &'a [Touch]) -> Vec<Use<'a>> {
        let plain = |touch| Use { touch, link: None, recovered: None, modelled: None };
        let (kept, mut uses) = (self.kept(), Vec::new());
        for (at, draft) in self.drafts.iter().enumerate() {
            let statement = kept.binary_search(&at).ok().map(StatementId);
            for (index, touch) in draft.effects.touches.iter().enumerate() {
                let reach = self.layout.reaches.get(&(at, index));
                let array = reach.and_then(|reach| ids.get(&ArrayId(reach.array)).copied());
                uses.push(Use {
                    recovered: reach.and_then(|reach| reach.behind_pointer.as_ref()),
                    modelled: statement.zip(array).filter(|_| self.survives(touch.inside)),
                    ..plain(touch)
                });
            }
        }
        uses.extend(watched.iter().map(plain));
        uses
    }

    /// Adds the variables that kept drafts read, until that keeps no more drafts.
    fn close(&mut self) {
        let mut seen = vec![false; self.drafts.len()];
        let mut again = true;
        while std::mem::take(&mut again) {
            for (at, draft) in self.drafts.iter().enumerate().rev() {
                if !seen[at] && self.is_kept(draft) {
                    let exposed = self.touches(at).filter(|(_, touch)| reads_variable(touch));
                    let exposed = exposed.map(|(_, touch)| touch.place.root).collect_vec();
                    self.needed.extend(exposed);
                    (seen[at], again) = (true, true);
                }
            }
        }
    }
}

fn reads_variable(touch: &Touch) -> bool {
    touch.exposed && touch.place.links.is_empty()
}

impl Walker<'_> {
    pub fn assemble(&mut self, region: &Rc<Region>) -> Result<Scop> {
        self.bindings.clear();
        let drafts = std::mem::take(&mut self.drafts);
        // The lengths of arrays may be loaded too.
        let layout = self.lay_out(&drafts);
        self.settle_loads()?;
        self.check_loads(&drafts)?;
        let layout = layout?;
        let nodes = layout
            .reaches
            .iter()
            .map(|(&(at, index), reach)| (drafts[at].effects.touches[index].node, reach));
        let by_node = nodes.filter_map(|(node, reach)| Some((node?, reach))).collect();
        let mut assembly =
            Assembly { drafts: &drafts, layout: &layout, by_node, needed: Symbols::new() };
        let final_values = self.settle_variables(&mut assembly)?;

        let mut arrays = Vec::new();
        let mut ids = BTreeMap::new();
        let mut statements = Vec::new();
        for at in assembly.kept() {
            let mut statement = self.finished(&assembly, at, StatementId(statements.len()))?;
            for access in &mut statement.accesses {
                access.array = *ids.entry(access.array).or_insert_with(|| {
                    arrays.push(layout.arrays[access.array.0].clone());
                    ArrayId(arrays.len() - 1)
                });
            }
            statements.push(statement);
        }
        let fixed = self.fixed_in_place(&assembly);
        for (old, new) in &ids {
            let accesses = statements.iter().flat_map(|statement| &statement.accesses);
            let is_fixed = fixed.contains(&old.0)
                || may_leave_table(&arrays[new.0], accesses.filter(|it| it.array == *new))?;
            self.check_storage(&mut arrays[new.0], is_fixed)?;
        }

        let is_exact = self.is_exact_without_needs();
        let (region, assumptions) = (region.clone(), self.assumptions()?);
        let space = sets::tuple(0)?.params();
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
        };
        let watched = std::mem::take(&mut self.watched);
        let uses = assembly.uses(&ids, &watched);
        self.settle_overlap(&mut scop, &uses)?;
        if !is_exact || self.may_overwrite_a_size(&uses) {
            // The original loops might then read what an earlier run has left.
            let kept =
                scop.arrays.iter_mut().filter(|it| it.afterwards == Afterwards::DeadUnlessLiveIn);
            kept.for_each(|array| array.afterwards = Afterwards::Live);
        }
        self.aligned(scop)
    }

    /// Decides which variables must hold their values, and gives the final values of the others.
    fn settle_variables(&mut self, assembly: &mut Assembly) -> Result<Vec<FinalValue>> {
        let mut assigned = Symbols::new();
        for draft in assembly.drafts {
            let writes = draft
                .effects
                .touches
                .iter()
                .filter(|touch| touch.writes && touch.place.links.is_empty());
            assigned.extend(
                writes.map(|touch| touch.place.root).filter(|&root| draft.defines != Some(root)),
            );
        }
        let mut final_values = Vec::new();
        let live = self.writes.symbols().into_iter().filter(|&symbol| {
            let symbol = self.region.symbol(symbol);
            symbol.live_after && !matches!(symbol.storage, Storage::Region | Storage::Helper)
        });
        for variable in live.collect_vec() {
            let value =
                if assigned.contains(&variable) { None } else { self.final_value(variable)? };
            match value {
                Some(value) => final_values.push(FinalValue { variable, value }),
                None => {
                    assembly.needed.insert(variable);
                    self.keep_loops_over(variable);
                }
            }
        }
        assembly.close();

        let touches = assembly.kept().into_iter().flat_map(|at| assembly.touches(at)).collect_vec();
        let mut changed = Symbols::new();
        for (_, touch) in &touches {
            if reads_variable(touch) && touch.maybe_iterator {
                self.keep_loops_over(touch.place.root);
            }
            changed
                .extend((touch.writes && touch.place.links.is_empty()).then_some(touch.place.root));
        }
        let followed = touches.iter().filter(|(_, touch)| touch.place.pointer_links() > 0);
        self.lessons.moving.extend(
            followed.map(|(_, touch)| touch.place.root).filter(|root| changed.contains(root)),
        );
        // The statements leave the right value in a needed variable, unless a loop has the last word.
        final_values.retain(|last| {
            let mut definitions = self.definitions.get(&last.variable).into_iter().flatten();
            last.value.piece_count() != Ok(0)
                && (!assembly.needed.contains(&last.variable)
                    || definitions.any(|definition| matches!(definition.source, Source::Loop(..))))
        });
        Ok(final_values)
    }

    /// The statement of a draft. Its accesses name the arrays of the layout.
    fn finished(&self, assembly: &Assembly, at: usize, id: StatementId) -> Result<Statement> {
        let draft = &assembly.drafts[at];
        let private = self.private_variables(assembly, at);
        let touches =
            assembly.touches(at).filter(|(_, touch)| !private.contains(&touch.place.root));
        let reaches =
            touches.filter_map(|(id, touch)| Some((touch, assembly.layout.reaches.get(&id)?)));
        let mut accesses: Vec<Access> =
            reaches.map(|(touch, reach)| access(touch, reach, draft)).try_collect()?;

        let last_write = match &draft.code.kind {
            StmtKind::Expr(expr) => syntax::target(expr).map(|target| target.id),
            _ => None,
        };
        let reads = accesses.iter().filter(|access| access.reads);
        let reads = reads.map(|read| (read.array, read.relation.clone())).collect_vec();
        for write in accesses.iter_mut().filter(|access| access.writes && access.node != last_write)
        {
            let mut same_array = reads.iter().filter(|(array, _)| *array == write.array);
            write.reads |=
                same_array.any(|(_, read)| read.is_disjoint(&write.relation) != Ok(true));
        }

        let mut code = Stmt { label: None, ..draft.code.clone() };
        if !private.is_empty() {
            let (span, declare) = (code.span, |&symbol| StmtKind::Declare(symbol, Vec::new()));
            let declarations = private.iter().map(|symbol| Stmt::made(declare(symbol), span));
            code = Stmt::made(StmtKind::Block(declarations.chain([code]).collect()), span);
        }
        Ok(Statement {
            name: draft
                .code
                .label
                .as_ref()
                .map_or_else(|| format!("S{}", id.0 + 1), |label| label.to_string()),
            span: code.span,
            origin: id,
            loops: draft.loops.clone(),
            position: draft.position.clone(),
            domain: draft.domain.clone(),
            accesses,
            work: Work::Source(Rc::new(Body { code, values: draft.effects.values.clone() })),
        })
    }

    /// The variables that a statement can declare for itself, since no value enters or leaves it
    /// through them: the counter of an inner loop, say, that C89 declares at the top.
    fn private_variables(&self, assembly: &Assembly, at: usize) -> Symbols {
        let read =
            assembly.touches(at).filter(|(_, touch)| touch.reads && touch.place.links.is_empty());
        let private = read.map(|(_, touch)| touch.place.root).filter(|&id| {
            let symbol = self.region.symbol(id);
            !assembly.needed.contains(&id)
                && assembly.drafts[at].effects.written.contains(&id)
                && self.can_follow(id)
                && !symbol.address_escapes
                && symbol.storage != Storage::Static
                && symbol.ty.specifier().is_some()
        });
        private.collect()
    }

    /// The arrays of the layout that some text reaches without being rewritten.
    fn fixed_in_place(&self, assembly: &Assembly) -> BTreeSet<usize> {
        let (mut fixed, mut named) = (BTreeSet::new(), Symbols::new());
        for at in assembly.kept() {
            let names = assembly.drafts[at].effects.named.iter();
            named.extend(
                names.filter(|(_, part)| assembly.survives(*part)).map(|(symbol, _)| symbol),
            );
            for (id, touch) in assembly.touches(at) {
                let reach = assembly.layout.reaches.get(&id);
                let unwritten =
                    |reach: &&Reach| reach.as_written || reach.partial || touch.node.is_none();
                fixed.extend(reach.filter(unwritten).map(|reach| reach.array));
            }
        }
        let arrays = assembly.layout.arrays.iter();
        fixed.extend(
            arrays.positions(|array| array.symbol.is_some_and(|symbol| named.contains(&symbol))),
        );
        fixed
    }

    /// A variable of the region that the plan could not give storage to has to stay in the text,
    /// and so the loop body that declares it becomes one statement.
    fn check_storage(&mut self, array: &mut Array, fixed: bool) -> Result<()> {
        if let Some(home) = &mut array.home {
            home.movable &= !fixed;
            return Ok(());
        }
        let Some((symbol, declaration)) =
            array.symbol.and_then(|id| Some((id, self.declarations.get(&id)?)))
        else {
            return Ok(());
        };
        let sized = array.extents[declaration.depth..].iter().all(Option::is_some);
        if !fixed && sized && array.element.specifier().is_some() {
            return Ok(());
        }
        self.lessons.whole_bodies.extend(declaration.within);
        let symbol = self.region.symbol(symbol);
        refuse(
            symbol.span,
            format!(
                "the uses of `{}` cannot all be followed from where it is declared",
                symbol.name
            ),
            "declare and set it before the region",
        )
    }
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

fn access(touch: &Touch, reach: &Reach, draft: &Draft) -> Result<Access> {
    let (depth, own_depth) = (draft.loops.len(), touch.domain.dim(Dim::Set)?);
    let relation = sets::product(&touch.domain, reach.coordinates.iter().cloned());
    let mut relation = relation.project_out(Dim::In, depth, own_depth - depth).coalesce();
    if own_depth > depth {
        relation = relation.remove_divs().intersect_domain(&draft.domain);
    }
    let affine = reach.subscripts.iter().all(|subscript| matches!(subscript, Subscript::Affine(_)));
    let certain =
        affine && touch.node.is_some() && !touch.conditional && !reach.partial && !reach.as_written;
    Ok(Access {
        // With no subscript to mark as opaque, an access prints as written by having no node.
        node: touch.node.filter(|_| !(reach.as_written && reach.subscripts.is_empty())),
        array: ArrayId(reach.array),
        reads: touch.reads || !certain,
        writes: touch.writes,
        conditional: touch.conditional,
        subscripts: reach.subscripts.clone(),
        suffix: if reach.as_written { String::new() } else { reach.suffix.clone() },
        relation,
        changes_row: touch.place.changes_row(depth),
        commutes: None,
    })
}
