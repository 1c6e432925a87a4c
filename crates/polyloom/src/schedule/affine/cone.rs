//! Integer null spaces, and the generators of a polyhedral cone by double description.

use num_integer::Integer;

pub type Vector = Vec<i64>;

/// A cut that would leave more rays than this is not made.
const MOST_RAYS: usize = 1000;

pub fn dot(a: &[i64], b: &[i64]) -> i128 {
    a.iter().zip(b).fold(0, |sum, (&a, &b)| sum.saturating_add(i128::from(a) * i128::from(b)))
}

/// The shortest integer vector along `a * x + b * y`, unless it overflows.
fn combine(a: i128, x: &[i64], b: i128, y: &[i64]) -> Option<Vector> {
    let (a, b) = (i128::from(i64::try_from(a).ok()?), i128::from(i64::try_from(b).ok()?));
    let sums = x.iter().zip(y).map(|(&x, &y)| (a * i128::from(x)).checked_add(b * i128::from(y)));
    let sums: Vec<i128> = sums.collect::<Option<_>>()?;
    let divisor = sums.iter().fold(0, |divisor, sum| divisor.gcd(sum)).max(1);
    sums.iter().map(|sum| i64::try_from(sum / divisor).ok()?.checked_neg().map(|n| -n)).collect()
}

/// `vector`, moved along `line` until `form` is zero on it. `form` is positive on `line`.
fn slide(vector: &[i64], line: &[i64], form: &[i64]) -> Option<Vector> {
    match dot(form, vector) {
        0 => Some(vector.to_vec()),
        value => combine(dot(form, line), vector, value.checked_neg()?, line),
    }
}

pub fn negated(vector: &[i64]) -> Vector {
    vector.iter().map(|entry| entry.saturating_neg()).collect()
}

/// A linear space, as a basis of integer vectors.
#[derive(Clone, Debug)]
pub struct Subspace(Vec<Vector>);

impl Subspace {
    pub fn whole(dimension: usize) -> Subspace {
        let unit = |one| (0..dimension).map(|at| i64::from(at == one)).collect();
        Subspace((0..dimension).map(unit).collect())
    }

    pub fn basis(&self) -> &[Vector] {
        &self.0
    }

    /// The part on which `form` is zero, unless a number overflows.
    pub fn kernel(&self, form: &[i64]) -> Option<Subspace> {
        let Some((at, line)) = self.rising(form) else { return Some(self.clone()) };
        let others = self.0.iter().enumerate().filter(|(other, _)| *other != at);
        others.map(|(_, vector)| slide(vector, &line, form)).collect::<Option<_>>().map(Subspace)
    }

    /// The part on which all of `forms` are zero, or a larger one where a number overflows.
    pub fn kernel_of_all<F: AsRef<[i64]>>(self, forms: impl IntoIterator<Item = F>) -> Subspace {
        forms.into_iter().fold(self, |space, form| space.kernel(form.as_ref()).unwrap_or(space))
    }

    /// A basis vector on which `form` is not zero, turned so that `form` is positive on it.
    fn rising(&self, form: &[i64]) -> Option<(usize, Vector)> {
        let at = self.0.iter().position(|vector| dot(form, vector) != 0)?;
        let vector = &self.0[at];
        Some((at, if dot(form, vector) > 0 { vector.clone() } else { negated(vector) }))
    }
}

#[derive(Clone, Debug)]
struct Ray {
    vector: Vector,
    /// One bit per cut: whether the ray lies on its boundary.
    tight: u128,
}

/// The sums of any vector of `lines` and non-negative multiples of `rays`.
#[derive(Clone, Debug)]
pub struct Cone {
    lines: Subspace,
    rays: Vec<Ray>,
    cuts: u32,
}

impl Cone {
    pub fn new(lines: Subspace) -> Cone {
        Cone { lines, rays: Vec::new(), cuts: 0 }
    }

    /// The part on which `form` is not negative. Where that is too complex to describe, the
    /// cone stays as it is: every caller is right with a larger one.
    pub fn cut(self, form: &[i64]) -> Cone {
        let Some(bit) = 1_u128.checked_shl(self.cuts) else { return self };
        let cut = match self.lines.rising(form) {
            Some((_, line)) => self.halve_line(line, form, bit),
            None => self.cut_rays(form, bit),
        };
        cut.unwrap_or(self)
    }

    /// Vectors whose non-negative combinations are the cone.
    pub fn generators(&self) -> Vec<Vector> {
        let lines = self.lines.0.iter().flat_map(|line| [line.clone(), negated(line)]);
        self.rays.iter().map(|ray| ray.vector.clone()).chain(lines).collect()
    }

    fn halve_line(&self, line: Vector, form: &[i64], bit: u128) -> Option<Cone> {
        let moved = self.rays.iter().map(|ray| {
            Some(Ray { vector: slide(&ray.vector, &line, form)?, tight: ray.tight | bit })
        });
        let mut rays: Vec<Ray> = moved.collect::<Option<_>>()?;
        rays.push(Ray { vector: line, tight: bit - 1 });
        Some(Cone { lines: self.lines.kernel(form)?, rays, cuts: self.cuts + 1 })
    }

    /// Keeps the rays on the right side, and adds one where a face of dimension two crosses the
    /// boundary. Two rays span such a face if no third is tight wherever both are.
    fn cut_rays(&self, form: &[i64], bit: u128) -> Option<Cone> {
        let valued: Vec<_> = self.rays.iter().map(|ray| (ray, dot(form, &ray.vector))).collect();
        let mut rays = Vec::new();
        for &(inside, value) in valued.iter().filter(|(_, value)| *value >= 0) {
            let tight = if value == 0 { inside.tight | bit } else { inside.tight };
            rays.push(Ray { vector: inside.vector.clone(), tight });
            for &(outside, _) in valued.iter().filter(|(_, other)| value > 0 && *other < 0) {
                let shared = inside.tight & outside.tight;
                if self.rays.iter().filter(|ray| ray.tight & shared == shared).nth(2).is_none() {
                    let vector = slide(&outside.vector, &inside.vector, form)?;
                    rays.push(Ray { vector, tight: shared | bit });
                }
            }
            if rays.len() > MOST_RAYS {
                return None;
            }
        }
        Some(Cone { lines: self.lines.clone(), rays, cuts: self.cuts + 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn a_kernel_loses_one_dimension_per_independent_form() {
        let kernel = Subspace::whole(3).kernel_of_all([[1, 1, 1], [2, 2, 2], [1, 0, -2]]);
        let [vector] = kernel.basis() else { panic!("{kernel:?}") };
        assert!(*vector == [2, -3, 1] || *vector == [-2, 3, -1]);
    }

    #[test]
    fn a_square_has_four_vertices_whatever_else_is_implied() {
        let forms = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [3, -1, 0], [6, -1, -1], [3, 0, -1]];
        let cone = forms.iter().fold(Cone::new(Subspace::whole(3)), |cone, form| cone.cut(form));
        let vertices = cone.generators().into_iter().sorted().collect_vec();
        assert_eq!(vertices, [[1, 0, 0], [1, 0, 3], [1, 3, 0], [1, 3, 3]]);
    }

    #[test]
    fn a_cut_that_overflows_leaves_the_cone_larger() {
        let cone = Cone::new(Subspace::whole(2)).cut(&[i64::MAX, 2]).cut(&[3, i64::MAX]);
        assert_eq!(cone.generators().len(), 3);
    }
}
