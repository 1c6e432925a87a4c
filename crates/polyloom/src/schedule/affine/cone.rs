//! The generators of a polyhedral cone, by the double description method.
//!
//! The cone starts as a linear space and is cut by one inequality at a time. A cut through one of
//! its lines turns that line into a ray. Any other cut drops the rays on its wrong side, and adds a
//! ray on its boundary between each of those and each adjacent ray that stays.

use crate::schedule::algebra::{Kernel, Vector, dot, scaled, slide};

/// A cut that would leave more rays than this is not made.
const MOST_RAYS: usize = 1000;

#[derive(Clone, Debug)]
struct Ray {
    vector: Vector,
    /// One bit per cut: whether the ray lies on its boundary.
    tight: u128,
}

/// The sums of any vector of `lines` and non-negative multiples of `rays`.
#[derive(Clone, Debug)]
pub struct Cone {
    lines: Kernel,
    rays: Vec<Ray>,
    cuts: u32,
}

impl Cone {
    pub fn new(lines: Kernel) -> Cone {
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
        let lines = self.lines.basis().iter().flat_map(|line| [line.clone(), scaled(-1, line)]);
        self.rays.iter().map(|ray| ray.vector.clone()).chain(lines).collect()
    }

    fn halve_line(&self, line: Vector, form: &[i64], bit: u128) -> Option<Cone> {
        let moved = self.rays.iter().map(|ray| {
            Some(Ray { vector: slide(&ray.vector, &line, form)?, tight: ray.tight | bit })
        });
        let mut rays: Vec<Ray> = moved.collect::<Option<_>>()?;
        rays.push(Ray { vector: line, tight: bit - 1 });
        Some(Cone { lines: self.lines.narrowed(form)?, rays, cuts: self.cuts + 1 })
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
    fn a_square_has_four_vertices_whatever_else_is_implied() {
        let forms = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [3, -1, 0], [6, -1, -1], [3, 0, -1]];
        let cone = forms.iter().fold(Cone::new(Kernel::whole(3)), |cone, form| cone.cut(form));
        let vertices = cone.generators().into_iter().sorted().collect_vec();
        assert_eq!(vertices, [[1, 0, 0], [1, 0, 3], [1, 3, 0], [1, 3, 3]]);
    }

    #[test]
    fn a_cut_that_overflows_leaves_the_cone_larger() {
        let cone = Cone::new(Kernel::whole(2)).cut(&[i64::MAX, 2]).cut(&[3, i64::MAX]);
        assert_eq!(cone.generators().len(), 3);
    }
}
