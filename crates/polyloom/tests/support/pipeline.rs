//! Image pipelines of any length, as C programs that print a hash.
//!
//! Every stage filters the previous stage's image, and some also read an older one. Each stores its
//! image in one of the eight orientations and scans it in row order, so neighbouring nests fuse only
//! once they are permuted or reversed. A placement that makes every dependence uniform always
//! exists, and with it a few rows of each temporary are enough.

use fastrand::Rng;

#[derive(Clone, Copy, Default)]
struct Orientation {
    transposed: bool,
    /// Of the stored rows and columns.
    mirrored: [bool; 2],
}

struct Image {
    name: String,
    stored: Orientation,
}

impl Image {
    /// The element at `offset`, in the picture, from the place of a nest that scans `reader`.
    fn read(&self, reader: Orientation, offset: [i32; 2]) -> String {
        let subscript = |dimension: usize| {
            let axis = dimension ^ usize::from(self.stored.transposed);
            let scanned = axis ^ usize::from(reader.transposed);
            let mirrored = self.stored.mirrored[dimension];
            let reversal = if reader.mirrored[scanned] == mirrored { "" } else { "n - 1 - " };
            let shift = if mirrored { -offset[axis] } else { offset[axis] };
            let shift = [" - 1", "", " + 1"][(shift + 1) as usize];
            format!("[{reversal}{}{shift}]", ["i", "j"][scanned])
        };
        format!("{}{}{}", self.name, subscript(0), subscript(1))
    }
}

/// A program with `stages` loop nests. Its optional argument is the side of the image.
pub fn generate(stages: usize, seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let upright = |name: &str| Image { name: name.into(), stored: Orientation::default() };
    let mut images = vec![upright("in")];
    let (mut allocations, mut releases) = (String::new(), String::new());
    for stage in 1..stages {
        let mirrored = [random.bool(), random.bool()];
        let stored = Orientation { transposed: random.bool(), mirrored };
        images.push(Image { name: format!("t{stage}"), stored });
        allocations += &format!("  float (*t{stage})[n] = malloc(sizeof(float[n][n]));\n");
        releases += &format!("  free(t{stage});\n");
    }
    images.push(upright("out"));

    let (mut nests, mut margin) = (String::new(), 0);
    for (stage, Image { name, stored }) in images.iter().enumerate().skip(1) {
        let filters: [&[[i32; 2]]; 3] =
            [&[[0, 0]], &[[-1, 0], [0, 0], [1, 0]], &[[0, -1], [0, 0], [0, 1]]];
        let offsets = filters[random.u32(..3) as usize];
        margin += usize::from(offsets.len() > 1);
        let mut terms: Vec<_> =
            offsets.iter().map(|&offset| images[stage - 1].read(*stored, offset)).collect();
        if stage > 2 && random.u32(..10) < 3 {
            let older = random.usize(stage.saturating_sub(4).max(1)..stage - 1);
            terms.push(images[older].read(*stored, [0, 0]));
        }
        let (sum, weight, bias) = (terms.join(" + "), 0.99 / terms.len() as f64, stage % 7);
        nests += &format!(
            "  for (int i = {margin}; i < n - {margin}; i++)
    for (int j = {margin}; j < n - {margin}; j++)
      {name}[i][j] = ({sum}) * {weight:.4}f + {bias}.0f;\n"
        );
    }

    let side = 2 * margin + 75;
    format!(
        r#"#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void kernel(int n, float in[restrict n][n], float out[restrict n][n]) {{
{allocations}#pragma scop
{nests}#pragma endscop
{releases}}}

int main(int argc, char **argv) {{
  int n = argc > 1 ? atoi(argv[1]) : {side};
  size_t count = (size_t)n * n;
  float *in = malloc(count * sizeof *in), *out = calloc(count, sizeof *out);
  for (size_t p = 0; p < count; p++)
    in[p] = (float)(p * 2654435761u % 1021);
  kernel(n, (float (*)[n])in, (float (*)[n])out);
  uint64_t hash = 14695981039346656037u;
  for (size_t p = 0; p < count; p++) {{
    uint32_t bits;
    memcpy(&bits, out + p, sizeof bits);
    hash = (hash ^ bits) * 1099511628211u;
  }}
  printf("%016llx\n", (unsigned long long)hash);
  free(in);
  free(out);
  return 0;
}}
"#
    )
}
