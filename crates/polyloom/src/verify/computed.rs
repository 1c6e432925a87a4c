//! That a stage which holds computed values holds what its one reader would have computed.

use super::{Proof, require};
use crate::front::tree::StmtKind;
use crate::model::scop::Work;
use crate::plan::Node;
use crate::timeline::Site;

pub fn check(sites: &[Site]) -> Proof {
    for site in sites {
        for staged in &site.leaf.staged {
            let stage = site.path.iter().find_map(|ancestor| match ancestor.node {
                Node::Stage(stage, _) if stage.id == staged.stage => Some(stage),
                _ => None,
            });
            let Some((stage, node)) = stage.and_then(|stage| Some((stage, stage.computed?))) else {
                continue;
            };
            let statement = site.statement();
            // A lone expression declares no variable, so each one that it names is fixed or modelled.
            let is_expression = matches!(&statement.work, Work::Source(body) if matches!(body.code.kind, StmtKind::Expr(_)));
            require!(
                is_expression
                    && !stage.store
                    && statement.scaled_read(staged.access).is_some_and(|scaled| scaled.id == node),
                "a stage of {} holds a value that does not follow from its element alone",
                statement.name
            );
        }
    }
    Ok(())
}
