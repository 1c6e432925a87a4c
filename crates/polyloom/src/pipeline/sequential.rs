//! Why the loops of a region that stays as written must run in order.

use super::inexact;
use crate::deps::{Dependence, Dependences, Kind};
use crate::diag::Remark;
use crate::model::reduction::Update;
use crate::model::scop::Scop;
use crate::report::document::InexactKind;
use crate::timeline::together;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};
use std::collections::BTreeMap;

/// For each loop of the text that carries a dependence, one of them: a flow if there is any.
/// Also each loop that the model does not see into.
pub fn causes(scop: &Scop, dependences: &Dependences) -> Result<Vec<Remark>> {
    let mut found = BTreeMap::new();
    for dependence in dependences.ordering.iter().sorted_by_key(|it| it.kind) {
        let [source, target] =
            [dependence.source, dependence.target].map(|access| scop.statement(access.statement));
        for (level, own) in source.loops.iter().enumerate().take(source.shared_loops(target)) {
            let key = &source.position[..=level];
            let tied = together(&dependence.relation, level);
            if !found.contains_key(key)
                && !tied.is_subset(&tied.equate(Dim::In, level, Dim::Out, level))?
            {
                let text = format!(
                    "the loop over `{}` runs in order: {}",
                    own.iterator,
                    cause(scop, dependence)
                );
                found.insert(key, Remark { span: own.span, text });
            }
        }
    }
    let whole = scop.statements.iter().flat_map(|it| inexact::whole_parts(scop, it));
    let loops = whole.filter(|it| it.kind == InexactKind::Loop);
    let unseen = loops.map(|it| Remark { span: it.span, text: it.text });
    Ok(found.into_values().chain(unseen).sorted_by_key(|remark| remark.span.start).collect())
}

fn cause(scop: &Scop, dependence: &Dependence) -> String {
    let [source, target] =
        [dependence.source, dependence.target].map(|access| &scop.statement(access.statement).name);
    let (later, earlier) = match dependence.kind {
        Kind::Flow => ("reads", "wrote"),
        Kind::Anti => ("overwrites", "read"),
        Kind::Output | Kind::Commuting | Kind::Input => ("overwrites", "wrote"),
    };
    let array = &scop.array(dependence.array).name;
    let updates = scop.statement(dependence.target.statement).updates(scop);
    let rounds = |it: &Update| {
        !it.may_commute(scop, false) && it.accesses.contains(&dependence.target.index)
    };
    let remedy =
        if updates.iter().any(rounds) { "; `--reassociate` would allow another order" } else { "" };
    format!(
        "{target} {later} a value of `{array}` that {source} {earlier} in an earlier iteration{remedy}"
    )
}
