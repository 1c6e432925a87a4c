//! Constraints as plain numbers, for linear algebra outside isl.

use crate::{BasicSet, Dim, Result, Val};

object!(Mat: isl_mat_copy, isl_mat_free);

operations!(Mat {
    keep row_count() -> Result<usize> = isl_mat_rows;
    keep column_count() -> Result<usize> = isl_mat_cols;
    keep element(row: usize, column: usize) -> Val = isl_mat_get_element_val;
});

operations!(BasicSet {
    keep equalities_matrix(first: i32, second: Dim, third: Dim, fourth: Dim) -> Mat = isl_basic_set_equalities_matrix;
    keep inequalities_matrix(first: i32, second: Dim, third: Dim, fourth: Dim) -> Mat = isl_basic_set_inequalities_matrix;
});

/// isl's kind of dimension for the column of constants.
const CONSTANT: i32 = 0;

/// Affine forms, each a constant followed by the coefficients of the parameters and of the
/// coordinates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Relaxation {
    /// The forms that are zero.
    pub equalities: Vec<Vec<i64>>,
    /// The forms that are not negative.
    pub inequalities: Vec<Vec<i64>>,
}

impl BasicSet {
    /// A polyhedron that contains this set. It leaves out the integer divisions, and any
    /// constraint with a number that does not fit in 64 bits.
    pub fn relaxation(&self) -> Result<Relaxation> {
        let plain = self.remove_divs();
        let equalities = plain.equalities_matrix(CONSTANT, Dim::Param, Dim::Set, Dim::Div);
        let inequalities = plain.inequalities_matrix(CONSTANT, Dim::Param, Dim::Set, Dim::Div);
        Ok(Relaxation {
            equalities: equalities.rows_that_fit()?,
            inequalities: inequalities.rows_that_fit()?,
        })
    }
}

impl Mat {
    fn rows_that_fit(&self) -> Result<Vec<Vec<i64>>> {
        let columns = self.column_count()?;
        (0..self.row_count()?)
            .map(|row| (0..columns).map(|column| self.element(row, column).to_i64()).collect())
            .filter(|row| !matches!(row, Err(crate::Error::Overflow)))
            .collect()
    }
}
