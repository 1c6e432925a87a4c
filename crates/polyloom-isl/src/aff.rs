//! Quasi-affine functions: affine, with integer divisions by constants.

use crate::{BasicSet, Dim, Map, PwAff, PwMultiAff, Result, Set, Space, Val};

object!(Aff: isl_aff_copy, isl_aff_free, isl_aff_to_str, isl_aff_read_from_str);
object!(MultiAff: isl_multi_aff_copy, isl_multi_aff_free, isl_multi_aff_to_str, isl_multi_aff_read_from_str);

operations!(Aff {
    keep dim(kind: Dim) -> Result<usize> = isl_aff_dim;
    keep domain_space() -> Space = isl_aff_get_domain_space;
    keep is_constant() -> Result<bool> = isl_aff_is_cst;
    keep plain_is_equal(other: &Aff) -> Result<bool> = isl_aff_plain_is_equal;
    keep involves_dims(kind: Dim, first: usize, count: usize) -> Result<bool> = isl_aff_involves_dims;
    keep constant() -> Val = isl_aff_get_constant_val;
    keep coefficient(kind: Dim, position: usize) -> Val = isl_aff_get_coefficient_val;
    keep denominator() -> Val = isl_aff_get_denominator_val;
    /// What stands inside the floor of one integer division.
    keep division(position: usize) -> Aff = isl_aff_get_div;
    take set_coefficient(kind: Dim, position: usize, value: i64) -> Aff = isl_aff_set_coefficient_val;

    take add_constant_val(value: &Val) -> Aff = isl_aff_add_constant_val;
    take add(other: &Aff) -> Aff = isl_aff_add;
    take sub(other: &Aff) -> Aff = isl_aff_sub;
    take neg() -> Aff = isl_aff_neg;
    take scale(factor: i64) -> Aff = isl_aff_scale_val;
    /// Rational division.
    take scale_down(divisor: i64) -> Aff = isl_aff_scale_down_val;
    take floor() -> Aff = isl_aff_floor;
    take ceil() -> Aff = isl_aff_ceil;
    take modulo(modulus: i64) -> Aff = isl_aff_mod_val;
    take pullback(inner: &MultiAff) -> Aff = isl_aff_pullback_multi_aff;
    take add_dims(kind: Dim, count: usize) -> Aff = isl_aff_add_dims;
    take drop_dims(kind: Dim, first: usize, count: usize) -> Aff = isl_aff_drop_dims;
    take align_params(model: &Space) -> Aff = isl_aff_align_params;
    take eq_set(other: &Aff) -> Set = isl_aff_eq_set;
    take le_set(other: &Aff) -> Set = isl_aff_le_set;
    take lt_set(other: &Aff) -> Set = isl_aff_lt_set;
    take ge_set(other: &Aff) -> Set = isl_aff_ge_set;
    take ge_basic_set(other: &Aff) -> BasicSet = isl_aff_ge_basic_set;
    take eq_basic_set(other: &Aff) -> BasicSet = isl_aff_eq_basic_set;
    take to_piecewise() -> PwAff = isl_pw_aff_from_aff;
    take to_map() -> Map = isl_map_from_aff;
});

operations!(MultiAff {
    keep dim(kind: Dim) -> Result<usize> = isl_multi_aff_dim;
    keep domain_space() -> Space = isl_multi_aff_get_domain_space;
    keep at(position: usize) -> Aff = isl_multi_aff_get_aff;
    take set_at(position: usize, aff: &Aff) -> MultiAff = isl_multi_aff_set_aff;
    take pullback(inner: &MultiAff) -> MultiAff = isl_multi_aff_pullback_multi_aff;
    take flat_range_product(other: &MultiAff) -> MultiAff = isl_multi_aff_flat_range_product;
    take drop_dims(kind: Dim, first: usize, count: usize) -> MultiAff = isl_multi_aff_drop_dims;
    take to_piecewise() -> PwMultiAff = isl_pw_multi_aff_from_multi_aff;
    take to_map() -> Map = isl_map_from_multi_aff;
});

/// A quasi-affine function as plain numbers: the sum of its terms, over the denominator.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coefficients {
    pub inputs: Vec<i64>,
    pub parameters: Vec<i64>,
    /// Of the floors of [`Aff::division`].
    pub divisions: Vec<i64>,
    pub constant: i64,
    pub denominator: i64,
}

impl Coefficients {
    /// Whether some integer division enters the sum.
    pub fn divides(&self) -> bool {
        self.divisions.iter().any(|&factor| factor != 0)
    }
}

impl Aff {
    pub fn add_constant(&self, value: i64) -> Aff {
        self.add_constant_val(&Val::from(value))
    }

    /// The affine function on the set space `domain` with these coefficients; missing ones are 0.
    pub fn new(domain: &Space, inputs: &[i64], parameters: &[i64], constant: i64) -> Aff {
        let of = |kind, values: &[i64], aff: Aff| {
            let terms = values.iter().enumerate().filter(|(_, value)| **value != 0);
            terms.fold(aff, |aff, (at, &value)| aff.set_coefficient(kind, at, value))
        };
        of(Dim::In, inputs, of(Dim::Param, parameters, domain.constant(constant)))
    }

    pub fn coefficients(&self) -> Result<Coefficients> {
        let denominator = self.denominator().to_i64()?;
        let whole =
            |value: Val| if denominator == 1 { value } else { value.mul(denominator) }.to_i64();
        let of = |kind| -> Result<Vec<i64>> {
            (0..self.dim(kind)?).map(|at| whole(self.coefficient(kind, at))).collect()
        };
        Ok(Coefficients {
            inputs: of(Dim::In)?,
            parameters: of(Dim::Param)?,
            divisions: of(Dim::Div)?,
            constant: whole(self.constant())?,
            denominator,
        })
    }
}

impl MultiAff {
    pub fn outputs(&self) -> Result<Vec<Aff>> {
        Ok((0..self.dim(Dim::Out)?).map(|position| self.at(position)).collect())
    }

    pub fn coefficients(&self) -> Result<Vec<Coefficients>> {
        self.outputs()?.iter().map(Aff::coefficients).collect()
    }
}
