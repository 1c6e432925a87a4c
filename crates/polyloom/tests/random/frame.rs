//! The program around a random region: types, arrays, helpers, and a `main` that prints a hash.

use crate::choices::Choices;
use crate::region::Region;

pub const SIZES: &str = "0 1 2 5 13 37";
pub const MATRICES: [&str; 3] = ["a", "b", "c"];

/// How a matrix reaches the kernel.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Array,
    Restricted,
    Flat,
    Rows,
    Image,
    Pairs,
    Global,
}

/// What the statements of a region can rely on. Each dimension of an array has `w` elements, which
/// is `2 * n + 8`, and `m` and every element of `lookup` lie between 0 and `n`.
pub struct Frame {
    /// The type of sizes and iterators.
    index: &'static str,
    element: &'static str,
    layouts: [Layout; 3],
    pub is_marked: bool,
    /// Whether the iterators are declared before the region and read after it.
    iterators_escape: bool,
    /// The chance, in percent, of each construct that is not affine.
    pub irregularity: usize,
}

pub fn program(choices: &Choices) -> String {
    use Layout::*;
    let body = choices.part();
    let layouts = [Array, Array, Restricted, Restricted, Flat, Flat, Rows, Image, Pairs, Global];
    let frame = Frame {
        index: choices.pick::<&str>(&["int", "int", "int", "long", "size_t", "unsigned"]),
        element: choices.pick::<&str>(&["unsigned", "double", "float"]),
        layouts: [(); 3].map(|()| *choices.pick(&layouts)),
        is_marked: !choices.chance(25),
        iterators_escape: choices.chance(15),
        irregularity: if choices.chance(35) { 12 } else { 0 },
    };
    let may_overlap =
        !frame.layouts[..2].iter().any(|layout| matches!(layout, Restricted | Global));
    let overlap = choices.rarely(40, 3).checked_sub(1).filter(|_| may_overlap);
    frame.around(&Region::random(&frame, &body), overlap)
}

impl Frame {
    pub fn is_signed(&self) -> bool {
        matches!(self.index, "int" | "long")
    }

    /// An iterator, as the first clause of a `for` names it.
    pub fn declared(&self, iterator: &str) -> String {
        if self.iterators_escape { iterator.into() } else { format!("I {iterator}") }
    }

    /// Integers are mixed so that order shows, and floating-point values are kept from growing.
    pub fn weight(&self, which: usize) -> &'static str {
        let weights = match self.element {
            "unsigned" => ["3u", "5u", "7u"],
            _ => ["0.25f", "0.3f", "0.125f"],
        };
        weights[which % weights.len()]
    }

    pub fn element_of(&self, matrix: usize, row: &str, column: &str) -> String {
        let name = MATRICES[matrix];
        match self.layouts[matrix] {
            Layout::Flat => format!("{name}[({row}) * w + ({column})]"),
            Layout::Image => format!("{name}->data[({row}) * {name}->stride + ({column})]"),
            Layout::Pairs => format!("{name}[{row}][{column}].y"),
            _ => format!("{name}[{row}][{column}]"),
        }
    }

    /// A parameter of the kernel, and the argument that gives it the memory at `store`.
    fn passing(&self, matrix: usize, store: &str) -> Option<(String, String)> {
        let (name, untyped) = (MATRICES[matrix], format!("(void *)({store})"));
        Some(match self.layouts[matrix] {
            Layout::Array => (format!("T {name}[w][w]"), untyped),
            Layout::Restricted => (format!("T {name}[restrict w][w]"), untyped),
            Layout::Flat => (format!("T *{name}"), untyped),
            Layout::Pairs => (format!("struct pair {name}[w][w]"), untyped),
            Layout::Rows => (format!("T **{name}"), format!("rows({matrix}, {store}, w)")),
            Layout::Image => {
                (format!("struct image *{name}"), format!("&(struct image){{{store}, w}}"))
            }
            Layout::Global => return None,
        })
    }

    /// With an `overlap`, a second call passes `b` that many pairs of elements into `a`.
    fn around(&self, region: &Region, overlap: Option<usize>) -> String {
        let passed = |b_store: &str| -> (String, String) {
            let stores = ["store[0]", b_store, "store[2]"].into_iter().enumerate();
            let passed = stores.filter_map(|(matrix, store)| self.passing(matrix, store));
            passed.map(|(name, value)| (format!(", {name}"), format!(", {value}"))).unzip()
        };
        let call = |b_store: &str| {
            format!("  kernel(n, n - n / 3, w, store[3], lookup{});\n", passed(b_store).1)
        };
        let second_call = overlap.map(|pairs| call(&format!("store[0] + {}", 2 * pairs)));
        let globals = (0..3).filter(|&matrix| self.layouts[matrix] == Layout::Global);
        let each_global = |text: &str| -> String {
            globals.clone().map(|matrix| text.replace('@', MATRICES[matrix])).collect()
        };
        let each_temporary = |text: &str| -> String {
            (0..region.temporaries).map(|number| text.replace('@', &format!("t{number}"))).collect()
        };
        let only_if = |wanted: bool, text: &str| if wanted { text.into() } else { String::new() };
        let declarations = only_if(self.iterators_escape, "  I i = 0, j = 0, k = 0;\n")
            + &each_temporary("  T (*@)[w] = malloc(sizeof(T[w][w]));\n");
        let afterwards = only_if(self.iterators_escape, "  observe((T)(i + 3 * j + 5 * k));\n")
            + &each_temporary("  free(@);\n");
        let holes = [
            ("$ELEMENT", self.element.into()),
            ("$INDEX", self.index.into()),
            ("$GLOBALS\n", each_global("static T @[MOST][MOST];\n")),
            ("$PARAMETERS", passed("").0),
            ("$DECLARATIONS\n", declarations + &only_if(self.is_marked, "#pragma scop\n")),
            ("$REGION\n", region.text.clone()),
            ("$AFTERWARDS\n", only_if(self.is_marked, "#pragma endscop\n") + &afterwards),
            ("$FILL\n", each_global("  EACH(MOST * MOST) @[e / MOST][e % MOST] = noise();\n")),
            ("$CALLS\n", call("store[1]") + &second_call.unwrap_or_default()),
            ("$OBSERVE\n", each_global("  EACH(MOST * MOST) observe(@[e / MOST][e % MOST]);\n")),
        ];
        let fill = |text: String, (hole, filling): &(&str, String)| text.replace(hole, filling);
        holes.iter().fold(include_str!("frame.c.in").into(), fill)
    }
}
