//! Farkas' lemma with its multipliers eliminated.
//!
//! The lemma says that an affine form f is non-negative on a non-empty polyhedron
//! `P = { z : Az + b ≥ 0 }` exactly if
//!
//! ```text
//! f(z) = λ₀ + λ·(Az + b)    for some λ₀ ≥ 0 and λ ≥ 0.
//! ```
//!
//! We use its dual form, which has no multipliers λ to solve for. Every point of P is a convex
//! combination of its vertices v plus a non-negative combination of its rays r. So with
//! `f(z) = f₀ + a·z`,
//!
//! ```text
//! f ≥ 0 on P    ⇔    f₀ + a·v ≥ 0 for every v,  and  a·r ≥ 0 for every r.
//! ```
//!
//! A vertex with denominator q is stored as the *generator* `g = (q, qv)`, and a ray as `g = (0, r)`.
//! Both conditions then read `(f₀, a)·g ≥ 0`, which is one linear constraint on f's coefficients.
//!
//! For example, `0 ≤ i < n` has the vertex (n, i) = (1, 0) and the rays (1, 0) and (1, 1). So
//! `e + dn + ci` is never negative there exactly if `e + d ≥ 0`, `d ≥ 0` and `d + c ≥ 0`.
//!
//! Where the polyhedron is too complex, the generators are those of a larger one. That can rule out
//! a legal row, and never admits an illegal one.

use super::cone::Cone;
use super::sizes::Sizes;
use crate::schedule::algebra::{Kernel, Vector};
use polyloom_isl::{BasicSet, Dim, Result, checkpoint};

/// A bound this far away comes from the range of a C type. Leaving it out keeps the numbers
/// small, and keeps a distance that grows with a parameter from passing for a constant.
const REMOTE: i64 = 1 << 24;

/// Each generator is a denominator, the parameters, the sizes, then the coordinates. The denominator is
/// positive in a vertex and zero in a ray.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Generators {
    /// Of a polyhedron that contains the set. Legality rests on these.
    pub all: Vec<Vector>,
    /// Of its part where no parameter is negative. Only objectives may use these.
    pub typical: Vec<Vector>,
}

impl Generators {
    pub fn of(set: &BasicSet, sizes: &Sizes) -> Result<Generators> {
        checkpoint()?;
        let parameters = set.dim(Dim::Param)?;
        let whole = Kernel::whole(1 + parameters + sizes.count() + set.dim(Dim::Set)?);
        let (positive, signs) = (&whole.basis()[0], &whole.basis()[1..=parameters]);
        let large = &whole.basis()[1 + parameters..][..sizes.count()];
        let relaxation = set.relaxation()?;
        let symbolic = |form: &Vector| sizes.symbolic(form, parameters);
        let hull = Kernel::of(whole.basis().len(), relaxation.equalities.iter().map(symbolic));
        let near = relaxation.inequalities.iter().map(symbolic).filter(|form| form[0] < REMOTE);
        let cuts = large.iter().cloned().chain(near);
        let cone = cuts.fold(Cone::new(hull).cut(positive), |cone, form| cone.cut(&form));
        let all = of_polyhedron(&cone);
        let typical = of_polyhedron(&signs.iter().fold(cone, |cone, form| cone.cut(form)));
        Ok(Generators { all, typical })
    }
}

/// A polyhedron with no vertex is empty, whatever rays its cone has.
fn of_polyhedron(cone: &Cone) -> Vec<Vector> {
    let mut generators = cone.generators();
    if generators.iter().all(|generator| generator[0] == 0) {
        generators.clear();
    }
    generators.sort();
    generators
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generators(set: &str) -> Generators {
        Generators::of(&set.parse().unwrap(), &Sizes::default()).unwrap()
    }

    #[test]
    fn a_loop_has_one_vertex_and_two_rays() {
        let found = generators("[n] -> { [i] : 0 <= i < n and n <= 2147483647 }");
        assert_eq!(found.all, [[0, 1, 0], [0, 1, 1], [1, 1, 0]]);
    }

    #[test]
    fn only_objectives_take_parameters_to_be_sizes() {
        let found = generators("[n] -> { [i] : n <= i <= -1 }");
        assert_eq!(found.all, [[0, -1, -1], [0, -1, 0], [1, -1, -1]]);
        assert!(found.typical.is_empty());
    }
}
