//! Piecewise quasi-affine functions, which may be partial.

use crate::binding::{Raw, Returned};
use crate::{Aff, Dim, Map, MultiAff, Result, Set, Space, Val, context};
use std::ffi::c_int;

object!(PwAff: isl_pw_aff_copy, isl_pw_aff_free, isl_pw_aff_to_str, isl_pw_aff_read_from_str);
object!(PwMultiAff: isl_pw_multi_aff_copy, isl_pw_multi_aff_free, isl_pw_multi_aff_to_str, isl_pw_multi_aff_read_from_str);

coalescing!(PwAff = isl_pw_aff_coalesce);
coalescing!(PwMultiAff = isl_pw_multi_aff_coalesce);

operations!(PwAff {
    keep dim(kind: Dim) -> Result<usize> = isl_pw_aff_dim;
    keep domain_space() -> Space = isl_pw_aff_get_domain_space;
    keep piece_count() -> Result<usize> = isl_pw_aff_n_piece;
    /// Whether each piece is a constant.
    keep is_constant() -> Result<bool> = isl_pw_aff_is_cst;
    keep plain_is_equal(other: &PwAff) -> Result<bool> = isl_pw_aff_plain_is_equal;
    keep is_equal(other: &PwAff) -> Result<bool> = isl_pw_aff_is_equal;
    keep involves_nan() -> Result<bool> = isl_pw_aff_involves_nan;
    keep involves_dims(kind: Dim, first: usize, count: usize) -> Result<bool> = isl_pw_aff_involves_dims;
    take domain() -> Set = isl_pw_aff_domain;
    take add(other: &PwAff) -> PwAff = isl_pw_aff_add;
    take sub(other: &PwAff) -> PwAff = isl_pw_aff_sub;
    take neg() -> PwAff = isl_pw_aff_neg;
    /// One factor must be constant.
    take mul(other: &PwAff) -> PwAff = isl_pw_aff_mul;
    take add_constant(value: i64) -> PwAff = isl_pw_aff_add_constant_val;
    take scale(factor: i64) -> PwAff = isl_pw_aff_scale_val;
    take scale_down(divisor: i64) -> PwAff = isl_pw_aff_scale_down_val;
    take floor() -> PwAff = isl_pw_aff_floor;
    take modulo(modulus: i64) -> PwAff = isl_pw_aff_mod_val;
    /// C's `/`, by a constant.
    take truncated_quotient(divisor: &PwAff) -> PwAff = isl_pw_aff_tdiv_q;
    /// C's `%`, by a constant.
    take truncated_remainder(divisor: &PwAff) -> PwAff = isl_pw_aff_tdiv_r;
    take min(other: &PwAff) -> PwAff = isl_pw_aff_min;
    take max(other: &PwAff) -> PwAff = isl_pw_aff_max;
    take union_max(other: &PwAff) -> PwAff = isl_pw_aff_union_max;
    take union_add(other: &PwAff) -> PwAff = isl_pw_aff_union_add;
    take eq_set(other: &PwAff) -> Set = isl_pw_aff_eq_set;
    take ne_set(other: &PwAff) -> Set = isl_pw_aff_ne_set;
    take le_set(other: &PwAff) -> Set = isl_pw_aff_le_set;
    take lt_set(other: &PwAff) -> Set = isl_pw_aff_lt_set;
    take non_zero_set() -> Set = isl_pw_aff_non_zero_set;
    take non_negative_set() -> Set = isl_pw_aff_nonneg_set;
    take min_value() -> Val = isl_pw_aff_min_val;
    take max_value() -> Val = isl_pw_aff_max_val;
    take intersect_domain(set: &Set) -> PwAff = isl_pw_aff_intersect_domain;
    take intersect_params(set: &Set) -> PwAff = isl_pw_aff_intersect_params;
    take gist(context: &Set) -> PwAff = isl_pw_aff_gist;
    take gist_params(context: &Set) -> PwAff = isl_pw_aff_gist_params;
    take pullback(inner: &MultiAff) -> PwAff = isl_pw_aff_pullback_multi_aff;
    take pullback_piecewise(inner: &PwMultiAff) -> PwAff = isl_pw_aff_pullback_pw_multi_aff;
    take add_dims(kind: Dim, count: usize) -> PwAff = isl_pw_aff_add_dims;
    take drop_dims(kind: Dim, first: usize, count: usize) -> PwAff = isl_pw_aff_drop_dims;
    /// Makes a function of the parameters a function on the set space `domain`.
    take insert_domain(domain: &Space) -> PwAff = isl_pw_aff_insert_domain;
    take project_domain_on_params() -> PwAff = isl_pw_aff_project_domain_on_params;
    take align_params(model: &Space) -> PwAff = isl_pw_aff_align_params;
    take drop_unused_params() -> PwAff = isl_pw_aff_drop_unused_params;
    take to_map() -> Map = isl_map_from_pw_aff;
    take to_multi() -> PwMultiAff = isl_pw_multi_aff_from_pw_aff;
});

operations!(PwMultiAff {
    keep dim(kind: Dim) -> Result<usize> = isl_pw_multi_aff_dim;
    keep at(position: usize) -> PwAff = isl_pw_multi_aff_get_pw_aff;
    take gist(context: &Set) -> PwMultiAff = isl_pw_multi_aff_gist;
    take flat_range_product(other: &PwMultiAff) -> PwMultiAff = isl_pw_multi_aff_flat_range_product;
});

type Visit = unsafe extern "C" fn(Raw, Raw, Raw) -> c_int;

unsafe extern "C" {
    fn isl_pw_aff_foreach_piece(function: Raw, visit: Visit, user: Raw) -> c_int;
    fn isl_pw_multi_aff_foreach_piece(function: Raw, visit: Visit, user: Raw) -> c_int;
}

fn pieces<T: Returned<Raw = Raw>>(each: impl FnOnce(Visit, Raw) -> c_int) -> Result<Vec<(Set, T)>> {
    unsafe extern "C" fn push<T: Returned<Raw = Raw>>(set: Raw, value: Raw, all: Raw) -> c_int {
        // SAFETY: `all` is the vector below, and isl gives up both objects.
        unsafe { (*all.cast::<Vec<(Set, T)>>()).push((Set(set), T::wrap(value))) };
        0
    }
    let mut all: Vec<(Set, T)> = Vec::new();
    let status = each(push::<T>, (&raw mut all).cast());
    if status < 0 { Err(context::last_error()) } else { Ok(all) }
}

impl PwAff {
    /// Disjoint sets, each with the function's value on it.
    pub fn pieces(&self) -> Result<Vec<(Set, Aff)>> {
        // SAFETY: the function is borrowed, and `pieces` supplies a matching callback.
        pieces(|visit, user| unsafe { isl_pw_aff_foreach_piece(self.0, visit, user) })
    }
}

impl PwMultiAff {
    /// Disjoint sets, each with the function's value on it.
    pub fn pieces(&self) -> Result<Vec<(Set, MultiAff)>> {
        // SAFETY: the function is borrowed, and `pieces` supplies a matching callback.
        pieces(|visit, user| unsafe { isl_pw_multi_aff_foreach_piece(self.0, visit, user) })
    }
}
