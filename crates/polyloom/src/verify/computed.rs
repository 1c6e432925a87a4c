//! That a promotion which holds something other than its elements gives each reader the right value.

use super::{Proof, require};
use crate::plan::Holds;
use crate::timeline::Site;

pub fn check(sites: &[Site]) -> Proof {
    for site in sites {
        for promoted in &site.leaf.promoted {
            let Some((_, promotion)) = site.promotion_of(promoted.access) else { continue };
            let statement = site.statement();
            let follows = match &promotion.holds {
                Holds::Elements => continue,
                Holds::Widened(wide) => wide.widens(&site.scop.array(promotion.array).element),
                Holds::Computed(node) => {
                    statement.scaled_read(promoted.access).is_some_and(|scaled| scaled.id == *node)
                }
            };
            require!(
                follows && !promotion.store,
                "a promotion of {} holds a value that does not follow from its element alone",
                statement.name
            );
        }
    }
    Ok(())
}
