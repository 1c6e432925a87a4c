//! Linear algebra on small integer vectors.
//!
//! What returns an `Option` is exact, and so is [`Kernel`]. The rest saturates: its callers keep
//! their coefficients within [`LARGEST_COEFFICIENT`], which leaves it exact at any ordinary depth.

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

/// The value in 64 bits, if its negation fits too.
pub fn narrow(value: i128) -> Option<i64> {
    i64::try_from(value).ok().filter(|&value| value != i64::MIN)
}

fn wide_dot(a: &[i64], b: &[i64]) -> i128 {
    a.iter().zip(b).fold(0, |sum, (&a, &b)| sum.saturating_add(i128::from(a) * i128::from(b)))
}

pub fn dot(a: &[i64], b: &[i64]) -> i64 {
    wide_dot(a, b).clamp((-i64::MAX).into(), i64::MAX.into()) as i64
}

/// `p·a + q·b`.
pub fn combine(p: i64, a: &[i64], q: i64, b: &[i64]) -> Vector {
    a.iter().zip(b).map(|(&a, &b)| dot(&[p, q], &[a, b])).collect()
}

pub fn scaled(factor: i64, vector: &[i64]) -> Vector {
    combine(factor, vector, 0, vector)
}

/// The greatest common divisor of the entries, and 1 for the zero vector.
pub fn content<'a>(entries: impl IntoIterator<Item = &'a i64>) -> i64 {
    entries.into_iter().fold(0, |divisor, entry| entry.gcd(&divisor)).max(1)
}

/// The shortest vector along `vector` plus a multiple of `line` on which `form` is zero, unless a
/// number overflows. `form` is positive on `line`.
pub fn slide(vector: &[i64], line: &[i64], form: &[i64]) -> Option<Vector> {
    let excess = narrow(wide_dot(form, vector))?;
    if excess == 0 {
        return Some(vector.to_vec());
    }
    let factors = [narrow(wide_dot(form, line))?, -excess];
    let sums = vector.iter().zip(line).map(|(&x, &y)| wide_dot(&factors, &[x, y]));
    let divisor = sums.clone().fold(0, |divisor, sum| divisor.gcd(&sum)).max(1);
    sums.map(|sum| narrow(sum / divisor)).collect()
}

pub fn divide(vector: &mut [i64], divisor: i64) {
    vector.iter_mut().for_each(|entry| *entry /= divisor);
}

/// The span of some vectors, as its basis in reduced echelon form. Equal spans compare equal.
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
        let Some(at) = new.iter().position(|&entry| entry != 0) else { return false };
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

/// The vectors on which some forms are zero, as a basis.
#[derive(Clone, Debug)]
pub struct Kernel(Vec<Vector>);

impl Kernel {
    /// Of no form at all.
    pub fn whole(length: usize) -> Kernel {
        Kernel((0..length).map(|at| unit(length, at, 1)).collect())
    }

    /// Of the first `length` entries of the `forms`, or a larger one where a number overflows.
    pub fn of<F: AsRef<[i64]>>(length: usize, forms: impl IntoIterator<Item = F>) -> Kernel {
        let narrowed = |kernel: Kernel, form: F| kernel.narrowed(form.as_ref()).unwrap_or(kernel);
        forms.into_iter().fold(Kernel::whole(length), narrowed)
    }

    pub fn basis(&self) -> &[Vector] {
        &self.0
    }

    /// The part on which `form` is zero too, unless a number overflows.
    pub fn narrowed(&self, form: &[i64]) -> Option<Kernel> {
        let Some((at, line)) = self.rising(form) else { return Some(self.clone()) };
        let others = self.0.iter().enumerate().filter(|(other, _)| *other != at);
        others.map(|(_, vector)| slide(vector, &line, form)).collect::<Option<_>>().map(Kernel)
    }

    /// A basis vector on which `form` is not zero, turned so that `form` is positive on it.
    pub fn rising(&self, form: &[i64]) -> Option<(usize, Vector)> {
        let at = self.0.iter().position(|vector| dot(form, vector) != 0)?;
        Some((at, scaled(dot(form, &self.0[at]).signum(), &self.0[at])))
    }
}

pub fn rank<V: AsRef<[i64]>>(vectors: impl IntoIterator<Item = V>) -> usize {
    Subspace::from_iter(vectors).dimension()
}

/// The least common multiple of positive numbers.
pub fn common_multiple(numbers: impl IntoIterator<Item = i64>) -> i64 {
    numbers.into_iter().fold(1, |all, next| all.saturating_mul(next / next.gcd(&all)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_spaces_have_one_basis() {
        let first = Subspace::from_iter([[2, 4, 0], [0, -3, 3]]);
        let second = Subspace::from_iter([[1, 1, 1], [1, 2, 0], [2, 3, 1]]);
        assert_eq!(first, second);
    }

    #[test]
    fn a_kernel_loses_one_dimension_per_independent_form() {
        assert_eq!(Kernel::of(3, [[1, 1, 1], [2, 2, 2], [1, 0, -2]]).basis(), [[2, -3, 1]]);
    }

    #[test]
    fn a_residue_keeps_its_denominator() {
        assert_eq!(Subspace::from_iter([[2, 0, 1]]).residue(&[1, 1, 0]), (vec![0, 2, -1], 2));
    }
}
