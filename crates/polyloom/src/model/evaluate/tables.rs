//! Small constant tables of offsets, as functions of their subscripts.
//!
//! ```c
//! const int step[4] = {-1, 1, -w, w};
//! sum += in[at + step[k]];    /* k == 0 ? -1 : k == 1 ? 1 : k == 2 ? -w : w */
//! ```

use super::{Evaluator, Value};
use crate::ir::syntax;
use crate::ir::tree::{Expr, ExprKind};
use crate::ir::types::Integer;
use crate::model::symbolic::{AccessPath, Hop, Polynomial, Scoped, sets};
use polyloom_isl::PwAff;

type Entries = Vec<(Vec<i64>, Polynomial)>;

impl Evaluator<'_> {
    /// The table that the assignments of an initializer fill.
    pub fn table(&mut self, assignments: &[Expr]) -> Option<Value> {
        let entry = |this: &mut Self, assignment: &Expr| {
            let path = this.path(syntax::target(assignment)?).ok()?;
            let place =
                path.offsets().map(|it| it.exact()?.as_constant()).collect::<Option<_>>()?;
            (!assignment.operands().into_iter().any(syntax::has_side_effects)).then_some(())?;
            Some((place, this.assigned_integer(assignment)?))
        };
        self.attempt(|this| assignments.iter().map(|it| entry(this, it)).collect())
            .map(Value::Table)
    }

    pub(super) fn table_entry(&mut self, path: &AccessPath) -> Option<Polynomial> {
        let list = self.region.symbol(path.root).definition.as_ref();
        let own = match self.value(path.root) {
            Some(Value::Table(entries)) => Some(entries.to_vec()),
            _ => None,
        };
        let ty = path.ty(self.region).as_integer().filter(|_| own.is_some() || list.is_some())?;
        // A pointer may run on from one row into the next.
        let is_plain = path.links.iter().all(|link| link.hop == Hop::Element);
        (is_plain && (!path.indirect || path.links.len() == 1)).then_some(())?;
        self.attempt(|this| {
            let subscripts = path.offsets().map(|it| this.cx.affine(it.exact()?));
            let subscripts: Vec<PwAff> = subscripts.collect::<Option<_>>()?;
            // An entry that a parameter picks is a parameter too.
            let is_picked = |it: &PwAff| !sets::varies(it) && sets::as_constant(it).is_none();
            (own.is_some() || !subscripts.iter().any(is_picked)).then_some(())?;
            let entries = own.or_else(|| this.entries(list?, ty))?;
            this.chosen(&entries, &subscripts)
        })
    }

    fn entries(&mut self, list: &Expr, ty: Integer) -> Option<Entries> {
        let ExprKind::List(items) = &list.kind else {
            return Some(vec![(Vec::new(), self.definition(list, ty)?)]);
        };
        let mut all = Vec::new();
        for (at, item) in (0..).zip(items) {
            let inner = self.entries(item, ty)?.into_iter();
            all.extend(inner.map(|(place, value)| ([vec![at], place].concat(), value)));
        }
        Some(all)
    }

    /// Subscripts outside the table get some entry, since the original cannot evaluate them.
    fn chosen(&self, entries: &Entries, subscripts: &[PwAff]) -> Option<Polynomial> {
        let (cx, mut value) = (&self.cx, None);
        for (place, own) in entries {
            let tests =
                subscripts.iter().zip(place).map(|(it, at)| it.eq_set(&cx.constant(*at).affine));
            let (here, own) =
                (tests.reduce(|all, next| all.intersect(&next))?, own.at_depth(cx.depth()));
            if !cx.domain().is_disjoint(&here).ok()? {
                value = Some(
                    value.map_or(Some(own.clone()), |others| cx.choice(&here, &own, &others))?,
                );
            }
        }
        value
    }
}
