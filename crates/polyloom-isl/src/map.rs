//! Relations between integer points.

use crate::{Dim, MultiAff, PwAff, PwMultiAff, Result, Set, Space, Val};

object!(Map: isl_map_copy, isl_map_free, isl_map_to_str, isl_map_read_from_str);
object!(BasicMap: isl_basic_map_copy, isl_basic_map_free, isl_basic_map_to_str);

coalescing!(Map = isl_map_coalesce);

operations!(Map {
    keep space() -> Space = isl_map_get_space;
    keep dim(kind: Dim) -> Result<usize> = isl_map_dim;
    keep basic_map_count() -> Result<usize> = isl_map_n_basic_map;
    keep is_empty() -> Result<bool> = isl_map_is_empty;
    keep plain_is_empty() -> Result<bool> = isl_map_plain_is_empty;
    keep plain_is_equal(other: &Map) -> Result<bool> = isl_map_plain_is_equal;
    keep is_equal(other: &Map) -> Result<bool> = isl_map_is_equal;
    keep is_subset(other: &Map) -> Result<bool> = isl_map_is_subset;
    take make_disjoint() -> Map = isl_map_make_disjoint;
    keep is_disjoint(other: &Map) -> Result<bool> = isl_map_is_disjoint;
    keep is_single_valued() -> Result<bool> = isl_map_is_single_valued;
    keep is_injective() -> Result<bool> = isl_map_is_injective;
    /// NaN unless the coordinate is plainly fixed.
    keep plain_fixed_value(kind: Dim, position: usize) -> Val = isl_map_plain_get_val_if_fixed;
    take domain() -> Set = isl_map_domain;
    take range() -> Set = isl_map_range;
    take params() -> Set = isl_map_params;
    take reverse() -> Map = isl_map_reverse;
    /// First this relation, then `next`.
    take apply_range(next: &Map) -> Map = isl_map_apply_range;
    take apply_domain(map: &Map) -> Map = isl_map_apply_domain;
    take preimage_domain(function: &MultiAff) -> Map = isl_map_preimage_domain_multi_aff;
    take preimage_range(function: &MultiAff) -> Map = isl_map_preimage_range_multi_aff;
    take intersect(other: &Map) -> Map = isl_map_intersect;
    take intersect_domain(set: &Set) -> Map = isl_map_intersect_domain;
    take intersect_range(set: &Set) -> Map = isl_map_intersect_range;
    take intersect_params(set: &Set) -> Map = isl_map_intersect_params;
    take union(other: &Map) -> Map = isl_map_union;
    take subtract(other: &Map) -> Map = isl_map_subtract;
    take subtract_domain(set: &Set) -> Map = isl_map_subtract_domain;
    take subtract_range(set: &Set) -> Map = isl_map_subtract_range;
    take detect_equalities() -> Map = isl_map_detect_equalities;
    take remove_redundancies() -> Map = isl_map_remove_redundancies;
    /// An over-approximation.
    take remove_divs() -> Map = isl_map_remove_divs;
    take align_params(model: &Space) -> Map = isl_map_align_params;
    take drop_unused_params() -> Map = isl_map_drop_unused_params;
    take project_out(kind: Dim, first: usize, count: usize) -> Map = isl_map_project_out;
    take add_dims(kind: Dim, count: usize) -> Map = isl_map_add_dims;
    take insert_dims(kind: Dim, position: usize, count: usize) -> Map = isl_map_insert_dims;
    take move_dims(to: Dim, to_position: usize, from: Dim, from_position: usize, count: usize) -> Map = isl_map_move_dims;
    take fix(kind: Dim, position: usize, value: i64) -> Map = isl_map_fix_val;
    take equate(kind: Dim, position: usize, other: Dim, other_position: usize) -> Map = isl_map_equate;
    take order_lt(kind: Dim, position: usize, other: Dim, other_position: usize) -> Map = isl_map_order_lt;
    take order_gt(kind: Dim, position: usize, other: Dim, other_position: usize) -> Map = isl_map_order_gt;
    take flat_range_product(other: &Map) -> Map = isl_map_flat_range_product;
    take wrap() -> Set = isl_map_wrap;
    take deltas() -> Set = isl_map_deltas;
    take lexmin() -> Map = isl_map_lexmin;
    take lexmax() -> Map = isl_map_lexmax;
    take dim_min(position: usize) -> PwAff = isl_map_dim_min;
    take dim_max(position: usize) -> PwAff = isl_map_dim_max;
    take affine_hull() -> BasicMap = isl_map_affine_hull;
    /// The relation must be single-valued.
    take to_function() -> PwMultiAff = isl_pw_multi_aff_from_map;
});

operations!(BasicMap {
    take to_map() -> Map = isl_map_from_basic_map;
});

listing!(Map { basic_maps -> BasicMap = isl_map_foreach_basic_map });

impl Map {
    /// The pairs as points: the input coordinates, then the output coordinates.
    pub fn pairs(&self) -> Set {
        self.wrap().flatten()
    }
}

impl Set {
    /// The relation from this set's first `inputs` coordinates to the rest.
    pub fn split_at(&self, inputs: usize) -> Map {
        self.as_range().move_dims(Dim::In, 0, Dim::Out, 0, inputs)
    }
}
