//! Allocation elision makes one region of stages that each allocate, fill and return an image.
//!
//! ```c
//! image *a = blur(in);          image *out_at2 = 0;
//! image *out = edges(a);   →    /* new loops, which allocate only what `out` will hold, */
//! image_free(a);                /* or else the three statements; then `out_at2 = out` */
//!                               image *out = out_at2;
//! ```
//!
//! The stages are inlined along with their constructors and destructors. `handlers` first takes the
//! tests for failed allocations out of their way. `blocks` then follows the pointers, and leaves
//! trees with one array for each allocation and no call of the allocator. The new code allocates
//! only the blocks that it touches or hands on, and if it cannot, the statements run as written.

mod blocks;
pub mod handlers;
mod pointers;
mod sizes;

use super::unswap::Swaps;
use super::{Arrangement, inline};
use crate::front::Unit;
use crate::front::site::{Moves, Site, extent_of};
use crate::ir::effects::Effects;
use crate::ir::region::{Frame, Part, Pass, Region, SymbolId};
use crate::ir::tree::{Stmt, StmtKind};
use itertools::Itertools;

/// The longest runs of a list that begin with an allocation, and pass blocks from nest to nest.
/// `make` gives the region for a run, if there is one.
pub(super) fn regions<'a>(
    unit: &'a Unit,
    function: usize,
    mut list: &'a [Stmt],
    make: impl Fn(&Arrangement<'a>) -> Option<Region>,
) -> Vec<Region> {
    let mut found = Vec::new();
    while let Some(first) = list.iter().position(|it| allocates(unit, it)) {
        list = &list[first..];
        if unit.dialect().keeps_allocations || !list.iter().any(|it| runs_loops(unit, it)) {
            break;
        }
        let run = &list[..admitted(unit, function, list)];
        let last_nest = run.iter().rposition(|it| runs_loops(unit, it));
        let last_free = run.iter().rposition(|it| calls(unit, it).iter().any(|it| it == "free"));
        let ends = last_nest.into_iter().flat_map(|nest| [last_free.unwrap_or(0).max(nest), nest]);
        let region =
            ends.dedup().find_map(|end| Some((end, make(&arrangement(unit, &run[..=end])?)?)));
        list = &list[region.as_ref().map_or(run.len().max(1), |(end, _)| end + 1)..];
        found.extend(region.map(|(_, region)| region));
    }
    found
}

/// The admitted trees of an arrangement with its callees inlined, and without its allocations.
pub(super) fn finish(site: Site, region: Region) -> Option<Region> {
    let mut region = inline::run(site, region, &Swaps::default())?.region;
    let kept = kept_variables(site.unit, site.statements);
    let holders = kept.iter().map(|&id| (id, holder(site.unit, id))).collect_vec();
    let declarations = blocks::run(site, &mut region, &holders)?;
    region.frame.as_mut()?.before = declarations.into_iter().map(Part::Text).collect();
    inline::prune(&mut region, &mut []);
    // New loops that ran ahead of the region's own declarations would miss the holders.
    region.preamble.clear();
    region.call_to_inline(&region.body).is_none().then_some(region)
}

/// The functions of the library that a statement calls, at any depth.
fn calls(unit: &Unit, statement: &Stmt) -> Vec<String> {
    Effects::of_statements(&unit.program, [statement]).library_calls.into_iter().collect()
}

pub(super) fn allocates(unit: &Unit, statement: &Stmt) -> bool {
    !statement.has_loop()
        && calls(unit, statement).iter().any(|it| it == "malloc" || it == "calloc")
}

pub(super) fn runs_loops(unit: &Unit, statement: &Stmt) -> bool {
    let program = &unit.program;
    let called = || Effects::of_statements(program, [statement]).calls;
    let has_loop = |name: &String| {
        let mut functions = program.functions.iter();
        functions.any(|it| *program.entity(it.entity).name == **name && it.body.has_loop())
    };
    statement.has_loop() || called().iter().any(has_loop)
}

/// How many of the first statements can be in a region that may allocate.
fn admitted(unit: &Unit, function: usize, list: &[Stmt]) -> usize {
    let (stream, moves) = (&unit.stream, moves());
    let fits = |&(at, statement): &(usize, &Stmt)| {
        let gap = stream.gap_before(statement.extent.start);
        stream.is_boundary(statement.extent.start)
            && stream.is_boundary(statement.extent.end)
            && (at == 0 || !unit.has_barrier_before(statement))
            && (at == 0 || stream.file.directives_in(gap).iter().all(|it| it.name() == "pragma"))
            && unit.check_moved(function, statement, &moves).is_ok()
    };
    list.iter().enumerate().take_while(fits).count()
}

fn moves() -> Moves {
    Moves { elides_allocations: true, ..Moves::default() }
}

/// The variables that the statements declare, and later code needs.
fn kept_variables(unit: &Unit, run: &[Stmt]) -> Vec<SymbolId> {
    let declared = run.iter().flat_map(Stmt::declared).copied();
    declared.filter(|&id| unit.is_variable_needed_from(id, extent_of(run).end)).collect()
}

/// The name of the variable that carries another's value out of the region's block.
fn holder(unit: &Unit, id: SymbolId) -> String {
    let entity = unit.program.entity(id);
    let line = unit.line_of(unit.stream.span(entity.declarator).start);
    unit.fresh_name(&format!("{}_at{line}", entity.name))
}

/// The statements keep their text, in a block. What later code needs of them is declared again
/// after that.
fn arrangement<'a>(unit: &'a Unit, run: &'a [Stmt]) -> Option<Arrangement<'a>> {
    let span = unit.cover(extent_of(run)).ok()?;
    let site = unit.site(unit.function_at(run[0].extent.start)?, &run[0]);
    let mut after = Vec::new();
    let mut statements =
        vec![Part::Numbering(span.start), Part::Text(String::new()), Part::Copy(span)];
    let jumps = run.iter().any(|it| it.any(&mut |it| matches!(it.kind, StmtKind::Goto(_))));
    for id in kept_variables(unit, run) {
        let (entity, holder) = (site.entity(id), holder(unit, id));
        let is_record = site.program.layout(&entity.ty).is_some();
        let spreads = unit.uses.of(id).iter().any(|it| !it.through && it.kind.spreads());
        (entity.is_automatic()
            && !(entity.is_exposed || entity.ty.is_volatile || spreads)
            && (entity.initializer.is_some() || is_record)
            && !entity.is_redeclared
            && entity.ty.levels().all(|it| !it.is_array())
            && (entity.ty.is_arithmetic() || entity.ty.target().is_some() || is_record)
            && site.can_declare(&entity.ty)
            && !jumps
            && !unit.target.is_c90)
            .then_some(())?;
        let again = [site.text(entity.specifiers)?, site.text(entity.declarator)?].join(" ");
        statements.push(Part::Text(format!("{holder} = {};", entity.name)));
        after.push(Part::Text(format!("{again} = {holder};")));
    }
    let frame =
        Frame { pass: Pass::Elision, replaced: span, before: Vec::new(), statements, after };
    Some(Arrangement { statements: run, span, moves: moves(), steps: None, frame })
}
