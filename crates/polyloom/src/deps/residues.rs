//! A quick proof that two accesses never meet, by the GCD test on each of their subscripts.
//!
//! ```c
//! for (i = 0; i < n; i += 10) { a[i + 1] = …; a[i + 10 * w + 2] = …; }    /* 1 and 2, modulo 10 */
//! ```

use super::AccessId;
use crate::model::scop::{Scop, Subscript};
use num_integer::gcd;
use polyloom_isl::{Dim, Map, PwAff, Set};

/// A value is the remainder plus a multiple of the modulus, which is 0 for a constant.
#[derive(Clone, Copy, Debug)]
struct Residue {
    remainder: i128,
    modulus: i128,
}

const ANY: Residue = Residue { remainder: 0, modulus: 1 };

/// One for each coordinate of the elements that an access touches.
#[derive(Debug)]
pub struct Residues(Vec<Residue>);

impl Residues {
    /// `relation` is a part of the access's own. `counters` are those of its statement's domain.
    pub fn of(scop: &Scop, id: AccessId, relation: &Map, counters: &Residues) -> Residues {
        let (subscripts, rank) = (&id.of(scop).subscripts, relation.dim(Dim::Out).unwrap_or(0));
        let residue = |at| match relation.plain_fixed_value(Dim::Out, at).integer() {
            Ok(Some(value)) => Residue { remainder: value.into(), modulus: 0 },
            _ => (subscripts.get(at).filter(|_| subscripts.len() == rank))
                .and_then(Subscript::as_affine)
                .and_then(|it| counters.under(it))
                .unwrap_or(ANY),
        };
        Residues((0..rank).map(residue).collect())
    }

    /// Those of the coordinates of a set.
    pub fn of_counters(domain: &Set) -> Residues {
        let has_strides = domain.involves_locals() == Ok(true);
        let residue = |at| {
            let info = has_strides.then(|| domain.stride(at))?;
            let modulus = info.stride().integer().ok()??.into();
            let offset = info.offset().coefficients().ok()?;
            let is_constant = offset.denominator == 1
                && [&offset.inputs, &offset.parameters, &offset.divisions]
                    .iter()
                    .all(|all| all.iter().all(|&by| by == 0));
            is_constant.then_some(Residue { remainder: offset.constant.into(), modulus })
        };
        Residues(
            (0..domain.dim(Dim::Set).unwrap_or(0)).map(|at| residue(at).unwrap_or(ANY)).collect(),
        )
    }

    /// That of a function of these coordinates.
    fn under(&self, function: &PwAff) -> Option<Residue> {
        let [(_, only)] = &function.pieces().ok()?[..] else { return None };
        let numbers = only.coefficients().ok().filter(|it| it.denominator == 1)?;
        (numbers.inputs.len() == self.0.len()).then_some(())?;
        let others = numbers.parameters.iter().chain(&numbers.divisions).map(|by| (by, &ANY));
        let constant = Residue { remainder: numbers.constant.into(), modulus: 0 };
        numbers.inputs.iter().zip(&self.0).chain(others).try_fold(constant, |sum, (&by, term)| {
            Some(Residue {
                remainder: sum.remainder.checked_add(term.remainder.checked_mul(by.into())?)?,
                modulus: gcd(sum.modulus, term.modulus.checked_mul(by.into())?),
            })
        })
    }

    pub fn may_meet(&self, other: &Residues) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| match gcd(a.modulus, b.modulus) {
            0 => a.remainder == b.remainder,
            modulus => a.remainder.rem_euclid(modulus) == b.remainder.rem_euclid(modulus),
        })
    }
}
