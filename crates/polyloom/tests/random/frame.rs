//! The program around a kernel: its sizes, and a `main` that prints a hash for each choice of them.

use crate::choices::Choices;
use crate::surroundings::Surroundings;
use itertools::Itertools;

pub const SIZES: [&str; 3] = ["n", "m", "p"];
const MATH: [&str; 9] = ["fabs", "fmin", "fmax", "sqrt", "log", "exp", "tanh", "cos", "floor"];

/// How the kernel knows `n`, `m` and `p`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Sizes {
    #[default]
    Parameters,
    Macros,
    /// Macros that `-D` could change.
    Defaults,
    Enumerators,
}

#[derive(Default)]
pub struct Frame {
    pub surroundings: Surroundings,
    /// The type of sizes and iterators.
    pub index: String,
    /// The greatest value of each size.
    pub limits: Vec<String>,
    sizes: Sizes,
    pub is_marked: bool,
    /// The kernel is called from another file, at sizes too large for the stack, and nothing but
    /// its results is observed.
    pub is_timed: bool,
    /// Whether temporaries are declared where the sketch has them, which may be between nests.
    pub allocates_late: bool,
    /// What most of the arrays have in common.
    pub usual_layout: usize,
    pub restricts: bool,
    /// Whether arrays share memory where C allows it.
    pub overlaps: bool,
    /// The kernel is called only for sizes at which these hold.
    pub needs: Vec<String>,
    pub parameters: Vec<String>,
    pub arguments: Vec<String>,
    /// Lines at file scope, in the kernel around its region, and in its caller.
    pub globals: String,
    pub declarations: String,
    pub afterwards: String,
    pub stores: String,
    pub setup: String,
    pub results: String,
    pub releases: String,
    /// The statements that free what the kernel has allocated so far.
    pub frees: String,
}

impl Frame {
    pub fn new(surroundings: &Surroundings, choices: &Choices) -> Frame {
        use Sizes::*;
        Frame {
            surroundings: surroundings.clone(),
            index: "int".into(),
            sizes: [Parameters, Macros, Enumerators, Defaults][choices.rarely(21, 3)],
            is_marked: !choices.chance(40),
            usual_layout: choices.below(55),
            restricts: !choices.chance(55),
            overlaps: choices.chance(8),
            ..Frame::default()
        }
    }

    pub fn is_signed(&self) -> bool {
        !matches!(self.index.as_str(), "size_t" | "unsigned")
    }

    pub fn has_constant_sizes(&self) -> bool {
        self.sizes != Sizes::Parameters
    }

    /// Whether an array can be declared at a constant size that serves every call.
    pub fn knows_largest(&self) -> bool {
        !self.is_timed || self.has_constant_sizes()
    }

    pub fn pass(&mut self, parameter: &str, argument: &str) {
        self.parameters.push(parameter.into());
        self.arguments.push(argument.into());
    }

    /// A constant that `extent` never exceeds.
    pub fn largest(&self, extent: &str) -> String {
        let limits = SIZES.iter().zip(&self.limits).filter(|_| self.sizes == Sizes::Parameters);
        limits.fold(extent.into(), |extent, (size, limit)| extent.replace(size, limit))
    }

    /// Fills the holes of `template`.
    pub fn around(&self, region: &str, template: &str) -> String {
        let constant = |(size, limit)| match self.sizes {
            Sizes::Parameters => String::new(),
            Sizes::Macros => format!("#define {size} {limit}\n"),
            Sizes::Defaults => format!(
                "#ifndef GREATEST_{size}\n#define GREATEST_{size} {limit}\n#endif\n\
                 #define {size} GREATEST_{size}\n"
            ),
            Sizes::Enumerators => format!("enum {{ {size} = {limit} }};\n"),
        };
        let constants: String = SIZES.iter().zip(&self.limits).map(constant).collect();
        let (mut sizes, mut largest, mut runs) = ("void", String::new(), "run();".to_owned());
        let (mut parameters, mut arguments) = (self.parameters.clone(), self.arguments.clone());
        if self.sizes == Sizes::Parameters {
            sizes = "I n, I m, I p";
            largest = self.limits.join(", ");
            runs = format!("AT_EACH_SIZE({largest});");
            parameters.insert(0, sizes.into());
            arguments.insert(0, SIZES.join(", "));
        }
        let marker =
            |name: &str| if self.is_marked { format!("#pragma {name}\n") } else { "".into() };
        let region = [marker("scop"), region.into(), marker("endscop")].concat();
        let needs = self.needs.iter().unique().map(|need| format!("  if (!({need})) return;\n"));
        let parameters = parameters.join(", ");
        // Reading a header can take longer than compiling a small kernel.
        let uses = |names: &[&str]| names.iter().any(|name| region.contains(name));
        let math = uses(&MATH).then_some("math");
        let headers = math.into_iter().chain(uses(&["assert"]).then_some("assert"));
        let holes = [
            ("$HEADERS\n", headers.map(|name| format!("#include <{name}.h>\n")).collect()),
            ("$INDEX", self.index.clone()),
            ("$GLOBALS\n", constants + &self.globals),
            ("$PARAMETERS", if parameters.is_empty() { "void".into() } else { parameters }),
            ("$KERNEL\n", self.declarations.clone() + &region + &self.afterwards),
            ("$SIZES", sizes.into()),
            ("$SETUP\n", needs.collect::<String>() + &self.stores + &self.setup),
            ("$ARGUMENTS", arguments.join(", ")),
            ("$RESULTS\n", self.results.clone() + &self.releases),
            ("$CONDITIONS", self.surroundings.conditions()),
            ("$LARGEST", largest),
            ("$MAIN", self.surroundings.main(&runs)),
        ];
        let fill = |text: String, (hole, filling): &(&str, String)| text.replace(hole, filling);
        holes.iter().fold(template.into(), fill)
    }
}
