//! The dependences of a model whose statements are cut into parts, without a new analysis.

use super::{AccessId, Dependence, Dependences};
use crate::model::scop::Scop;
use itertools::Itertools;
use polyloom_isl::{Result, Set};

/// The dependences of `scop`, given those of the model that it was cut from. Each instance of that
/// model must lie in exactly one part, with its own accesses and place in the text. `wholes` has the
/// number there of each statement of `scop`.
pub fn of_parts(scop: &Scop, wholes: &[usize], whole: &Dependences) -> Result<Dependences> {
    let parts = scop.statement_ids().into_group_map_by(|id| wholes[id.0]);
    let parts = |id: AccessId| {
        let statements = parts.get(&id.statement.0).into_iter().flatten();
        statements.map(move |&statement| AccessId { statement, ..id })
    };
    let domain = |id: AccessId| scop.statement(id.statement).domain.intersect_params(&scop.context);
    let mut ordering = Vec::new();
    for one in &whole.ordering {
        for source in parts(one.source) {
            let from = one.relation.intersect_domain(&domain(source));
            for target in parts(one.target) {
                let relation = from.intersect_range(&domain(target));
                if !relation.is_empty()? {
                    let relation = relation.coalesce().checked()?;
                    ordering.push(Dependence { source, target, relation, ..*one });
                }
            }
        }
    }
    let cut = |all: &[(AccessId, Set)]| -> Result<Vec<(AccessId, Set)>> {
        let mut found = Vec::new();
        for (id, instances) in all {
            for part in parts(*id) {
                let own = instances.intersect(&domain(part));
                found.extend((!own.is_empty()?).then(|| (part, own.coalesce())));
            }
        }
        Ok(found)
    };
    Ok(Dependences { ordering, live_in: cut(&whole.live_in)?, live_out: cut(&whole.live_out)? })
}
