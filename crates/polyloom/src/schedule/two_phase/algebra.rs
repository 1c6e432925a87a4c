//! Linear algebra on small integer vectors.
//!
//! Arithmetic saturates. Callers keep their coefficients within [`LARGEST_COEFFICIENT`], which
//! leaves it exact for any nest of ordinary depth.

use itertools::Itertools;
use num_integer::Integer;

pub type Vector = Vec<i64>;

pub const LARGEST_COEFFICIENT: i64 = 1 << 10;

pub fn is_zero(vector: &[i64]) -> bool {
    vector.iter().all(|&entry| entry == 0)
}

pub fn is_modest(vector: &[i64]) -> bool {
    vector.iter().all(|entry| entry.saturating_abs() <= LARGEST_COEFFICIENT)
}

pub fn unit(length: usize, at: usize, value: i64) -> Vector {
    (0..length).map(|position| if position == at { value } else { 0 }).collect()
}

pub fn dot(a: &[i64], b: &[i64]) -> i64 {
    a.iter().zip(b).fold(0, |sum, (a, b)| sum.saturating_add(a.saturating_mul(*b)))
}

/// `p·a + q·b`.
pub fn combine(p: i64, a: &[i64], q: i64, b: &[i64]) -> Vector {
    a.iter().zip(b).map(|(&a, &b)| dot(&[p, q], &[a, b]).max(-i64::MAX)).collect()
}

pub fn scaled(factor: i64, vector: &[i64]) -> Vector {
    combine(factor, vector, 0, vector)
}

/// The greatest common divisor of the entries, and 1 for the zero vector.
pub fn content<'a>(entries: impl IntoIterator<Item = &'a i64>) -> i64 {
    entries.into_iter().fold(0, |divisor, entry| entry.gcd(&divisor)).max(1)
}

fn pivot(vector: &[i64]) -> Option<usize> {
    vector.iter().position(|&entry| entry != 0)
}

fn divide(vector: &mut [i64], divisor: i64) {
    vector.iter_mut().for_each(|entry| *entry /= divisor);
}

/// A rational vector space, as its basis in reduced echelon form. Equal spaces compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subspace {
    basis: Vec<(usize, Vector)>,
}

impl Subspace {
    pub fn dimension(&self) -> usize {
        self.basis.len()
    }

    /// The basis vectors, each after the position of its first entry that is not zero.
    pub fn pivoted(&self) -> &[(usize, Vector)] {
        &self.basis
    }

    pub fn basis(&self) -> impl Iterator<Item = &Vector> {
        self.basis.iter().map(|(_, vector)| vector)
    }

    /// What is left of `vector` once every pivot is eliminated, and its positive denominator.
    pub fn residue(&self, vector: &[i64]) -> (Vector, i64) {
        let (mut rest, mut denominator) = (vector.to_vec(), 1i64);
        for (at, row) in &self.basis {
            if rest[*at] != 0 {
                rest = combine(row[*at], &rest, -rest[*at], row);
                denominator = denominator.saturating_mul(row[*at]);
                let common = content(rest.iter().chain([&denominator]));
                divide(&mut rest, common);
                denominator /= common;
            }
        }
        (rest, denominator)
    }

    /// Whether the space grew.
    pub fn insert(&mut self, vector: &[i64]) -> bool {
        let (mut new, _) = self.residue(vector);
        let Some(at) = pivot(&new) else { return false };
        let common = content(&new) * new[at].signum();
        divide(&mut new, common);
        for (_, row) in self.basis.iter_mut().filter(|(_, row)| row[at] != 0) {
            *row = combine(new[at], row, -row[at], &new);
            let common = content(row.iter());
            divide(row, common);
        }
        let place = self.basis.partition_point(|(other, _)| *other < at);
        self.basis.insert(place, (at, new));
        true
    }

    /// The coordinates below `length` that hold no pivot.
    pub fn free(&self, length: usize) -> impl Iterator<Item = usize> {
        (0..length).filter(|column| self.basis.iter().all(|(at, _)| at != column))
    }

    /// A basis of the vectors of this length that the first `length` columns send to zero.
    pub fn kernel(&self, length: usize) -> Vec<Vector> {
        let rows = self.basis.iter().filter(|(at, _)| *at < length).collect_vec();
        let scale = common_multiple(rows.iter().map(|(at, row)| row[*at]));
        let solution = |free: usize| {
            let mut vector = unit(length, free, scale);
            for (at, row) in &rows {
                vector[*at] = row[free].saturating_mul(-scale / row[*at]).max(-i64::MAX);
            }
            vector
        };
        self.free(length).map(solution).collect()
    }
}

impl<V: AsRef<[i64]>> FromIterator<V> for Subspace {
    fn from_iter<I: IntoIterator<Item = V>>(vectors: I) -> Subspace {
        let mut space = Subspace::default();
        for vector in vectors {
            space.insert(vector.as_ref());
        }
        space
    }
}

pub fn rank<V: AsRef<[i64]>>(vectors: impl IntoIterator<Item = V>) -> usize {
    Subspace::from_iter(vectors).dimension()
}

/// The least common multiple of positive numbers.
pub fn common_multiple(numbers: impl IntoIterator<Item = i64>) -> i64 {
    numbers.into_iter().fold(1, |all, next| all.saturating_mul(next / next.gcd(&all)))
}

/// The linear part of a placement: one row per dimension of the common space, one column per loop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Matrix {
    pub rows: Vec<Vector>,
    /// Divides every entry.
    pub denominator: i64,
}

impl Matrix {
    pub fn from_columns(height: usize, columns: &[Vector], denominator: i64) -> Matrix {
        let row = |at: usize| columns.iter().map(|column| column[at]).collect();
        Matrix { rows: (0..height).map(row).collect(), denominator }
    }

    /// The image of `vector`, times the denominator.
    pub fn apply(&self, vector: &[i64]) -> Vector {
        self.rows.iter().map(|row| dot(row, vector)).collect()
    }

    /// The matrix whose row k is `signs[order[k]]` times row `order[k]` of this one.
    pub fn reordered(&self, order: &[usize], signs: &[i64]) -> Matrix {
        let rows = order.iter().map(|&at| scaled(signs[at], &self.rows[at])).collect();
        Matrix { rows, denominator: self.denominator }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_spaces_have_one_basis() {
        let first = Subspace::from_iter([[2, 4, 0], [0, -3, 3]]);
        let second = Subspace::from_iter([[1, 1, 1], [1, 2, 0], [2, 3, 1]]);
        assert_eq!(first, second);
        assert_eq!(first.kernel(3), [[-2, 1, 1]]);
    }

    #[test]
    fn a_residue_keeps_its_denominator() {
        assert_eq!(Subspace::from_iter([[2, 0, 1]]).residue(&[1, 1, 0]), (vec![0, 2, -1], 2));
    }
}
