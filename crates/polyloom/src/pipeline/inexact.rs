//! What a region's model only approximates: the loops and branches that lie whole inside one
//! statement, and the accesses whose elements are not known exactly.

use crate::diag::Span;
use crate::front::Unit;
use crate::ir::obstacles::{self, Obstacle};
use crate::ir::syntax;
use crate::ir::tree::{Stmt, StmtKind};
use crate::model::scop::{Scop, Statement, Work};
use crate::report::document::{InexactKind, InexactReport, RegionReport, RemarkReport};
use crate::select::OptimizedRegion;
use crate::select::candidate::Verdict;
use itertools::Itertools;
use polyloom_isl::{Map, Result};

const MOST_PIECES: usize = 8;

/// A part of the model, by its place.
pub struct Inexact {
    pub span: Span,
    pub kind: InexactKind,
    pub is_data: bool,
    pub text: String,
}

/// The entry with the list. Where no plan gains, what was left out of the model is the reason.
pub fn listed(unit: &Unit, entry: RegionReport, region: &OptimizedRegion) -> Result<RegionReport> {
    let describe = |Inexact { span, kind, is_data, text }| InexactReport {
        line: unit.line_of(span.start),
        kind,
        depends_on_data: is_data,
        text,
    };
    let all = of(&region.analysed.scop)?.into_iter().map(describe);
    let inexact = all.unique_by(|it| (it.line, it.text.clone())).collect_vec();
    let is_unprofitable = matches!(region.candidate.verdict, Verdict::Unprofitable(_));
    // The text of included files is joined to the source's, with `#line` between them.
    let named = |line: usize| match [line, entry.line].map(|it| unit.stream.presumed_place(it)) {
        [(line, Some(file)), (_, own)] if own.as_ref() != Some(&file) => {
            format!("line {line} of {file}")
        }
        [(line, _), _] => format!("line {line}"),
    };
    let reason = match (inexact.iter().min_by_key(|it| it.kind), entry.enclosing.last()) {
        (Some(InexactReport { line, text, .. }), _) if is_unprofitable => {
            format!(
                "it is modelled only in part, and gains nothing so: at {}, {text}",
                named(*line)
            )
        }
        (_, Some(RemarkReport { line, text, .. })) if is_unprofitable => {
            format!("these loops gain nothing on their own: at {}, {text}", named(*line))
        }
        _ => entry.reason,
    };
    Ok(RegionReport { inexact, reason, ..entry })
}

fn of(scop: &Scop) -> Result<Vec<Inexact>> {
    let mut found = Vec::new();
    for statement in &scop.statements {
        found.extend(whole_parts(scop, statement));
        let Work::Source(body) = &statement.work else { continue };
        // The counter of a loop that is kept whole makes every subscript in it inexact.
        for access in statement.accesses.iter().filter(|_| !body.code.has_loop()) {
            if access.affine_subscripts().is_some() || is_one_element(&access.relation)? {
                continue;
            }
            let (mut place, name) = (None, &scop.array(access.array).name);
            body.code.walk(&mut |node| {
                place = place.or((Some(node.id) == access.node).then_some(node.span));
            });
            let obstacle = place.map(|at| obstacles::in_access(&scop.region, at));
            let text = match &obstacle {
                Some(why) => format!("the subscript of `{name}` is not exact, since {why}"),
                None => format!("a call or another pointer may touch many elements of `{name}`"),
            };
            found.push(Inexact {
                span: place.unwrap_or(statement.span),
                kind: InexactKind::Access,
                is_data: obstacle.is_some_and(|it| it.is_data()),
                text,
            });
        }
    }
    Ok(found)
}

/// A helper that clamps gives a relation of many pieces, and comparing them all costs more than a remark is worth.
fn is_one_element(relation: &Map) -> Result<bool> {
    match &relation.basic_maps()?[..] {
        [first, rest @ ..] if rest.len() >= MOST_PIECES => first.to_map().is_single_valued(),
        _ => relation.is_single_valued(),
    }
}

/// The outermost loops and branches in a statement, but for plain choices on data.
pub fn whole_parts(scop: &Scop, statement: &Statement) -> Vec<Inexact> {
    let Work::Source(body) = &statement.work else { return Vec::new() };
    let is_code = |part: &&Stmt| !matches!(part.kind, StmtKind::Declare(..));
    let alone = syntax::as_list(&body.code).iter().filter(is_code).exactly_one().ok();
    let (mut pending, mut found) = (vec![&body.code], Vec::new());
    while let Some(code) = pending.pop() {
        if !code.is_loop() && !matches!(code.kind, StmtKind::If(..)) {
            pending.extend(code.children().into_iter().rev());
            continue;
        }
        let why = obstacles::in_control(&scop.region, code);
        let is_alone = alone.is_some_and(|it| std::ptr::eq(it, code));
        let text = match (code.is_loop(), code.has_loop()) {
            (true, _) if why == Obstacle::Unknown && !is_alone => {
                "this loop stays whole, since the body around it is one statement: it has a \
                 `continue` on data, a local that cannot be followed, or too many stores"
                    .into()
            }
            (true, _) => format!(
                "this loop stays whole: its iterations cannot be counted beforehand, since {why}"
            ),
            (false, true) => format!("this `if` stays whole with the loops in it, since {why}"),
            (false, false) if why.is_data() || !is_alone => continue,
            (false, false) => format!("this `if` stays whole, since {why}"),
        };
        let kind = if code.is_loop() { InexactKind::Loop } else { InexactKind::Branch };
        found.push(Inexact { span: code.span, kind, is_data: why.is_data(), text });
    }
    found
}
