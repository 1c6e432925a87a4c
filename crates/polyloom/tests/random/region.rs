//! Random regions: imperfect nests, and the shapes that have transformations of their own.

use crate::choices::Choices;
use crate::frame::{Frame, MATRICES};
use crate::scope::{Scope, plus};

/// A region with more is slow to optimize, and finds no more faults.
const MOST_STATEMENTS: usize = 7;

pub struct Region<'a> {
    pub text: String,
    /// The frame allocates `t0`, `t1` and so on. Each is written before it is read.
    pub temporaries: usize,
    frame: &'a Frame,
    statements: usize,
    indent: usize,
}

impl<'a> Region<'a> {
    pub fn random(frame: &'a Frame, choices: &Choices) -> Region<'a> {
        let mut region =
            Region { text: String::new(), temporaries: 0, frame, statements: 0, indent: 1 };
        let scope = Scope::outermost(frame);
        for part in choices.some_parts(&[100, 60, 30]) {
            match part.rarely(45, 7) {
                _ if region.statements >= MOST_STATEMENTS => {}
                1 | 2 => region.pipeline(&part),
                3 | 4 => region.contraction(&part),
                5 => region.stencil(&part),
                6 if !frame.is_marked => region.line("printf(\"%d\\n\", v[0] > v[1]);"),
                7 => region.assignment(&part, &scope),
                _ => region.nest(&part, &scope),
            }
        }
        region
    }

    fn line(&mut self, text: &str) {
        self.text += &format!("{}{text}\n", "  ".repeat(self.indent));
    }

    fn statement(&mut self, text: &str) {
        self.statements += 1;
        self.line(text);
    }

    fn block(&mut self, header: &str, body: impl FnOnce(&mut Self)) {
        self.line(&format!("{header} {{"));
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.line("}");
    }

    fn nest(&mut self, choices: &Choices, outer: &Scope) {
        let (header, scope) = outer.enter(&choices.part());
        self.block(&header, |region| region.body(choices, scope));
    }

    fn body(&mut self, choices: &Choices, mut scope: Scope) {
        let local = choices.part();
        if local.chance(12) && !scope.has_local {
            self.statement(&format!("T x = {};", self.value(&local, &scope)));
            scope.has_local = true;
        }
        for part in choices.some_parts(&[100, 40, 10]) {
            let (inner, guard) = (part.part(), part.part());
            let nests = part.chance([0, 75, 25, 0][scope.depth()]) && scope.can_nest();
            let item = |region: &mut Self| match nests {
                true => region.nest(&inner, &scope),
                false => region.assignment(&inner, &scope),
            };
            if self.statements >= MOST_STATEMENTS {
                break;
            } else if part.chance(15) {
                self.block(&format!("if ({})", self.condition(&guard, &scope)), item);
                if part.chance(40) {
                    self.block("else", |region| region.assignment(&part, &scope));
                }
            } else {
                item(self);
            }
        }
    }

    fn condition(&self, choices: &Choices, scope: &Scope) -> String {
        if choices.chance(4 * self.frame.irregularity) {
            return format!("{} > {}", self.place(choices, scope), self.place(choices, scope));
        }
        scope.affine_condition(choices)
    }

    fn assignment(&mut self, choices: &Choices, scope: &Scope) {
        let (target, value) = (self.place(choices, scope), self.value(choices, scope));
        self.statement(&format!("{target} {} {value};", choices.pick(&["=", "=", "+=", "-="])));
    }

    fn place(&self, choices: &Choices, scope: &Scope) -> String {
        let choices = choices.part();
        let subscript = |outwards| scope.subscript(&choices.part(), outwards);
        match choices.rarely(if scope.has_local { 50 } else { 25 }, 4) {
            0 => self.frame.element_of(choices.below(MATRICES.len()), &subscript(1), &subscript(0)),
            1 | 2 if scope.has_local => "x".into(),
            3 => "s".into(),
            _ => format!("v[{}]", subscript(0)),
        }
    }

    fn value(&self, choices: &Choices, scope: &Scope) -> String {
        let term = |part: Choices| {
            let [x, y] = [(); 2].map(|()| self.place(&part, scope));
            let factor = match part.rarely(20, 3) {
                1 => format!("{x} * {y}"),
                2 => format!("larger({x}, {y})"),
                3 => format!("({} ? {x} : {y})", self.condition(&part, scope)),
                _ => x,
            };
            format!("{} * {factor} + ", self.frame.weight(part.below(3)))
        };
        let terms: String = choices.some_parts(&[95, 60, 20]).into_iter().map(term).collect();
        terms + self.frame.weight(0)
    }

    /// Loops over the named iterators, outermost first, each `margin` short of both ends.
    fn square(&mut self, names: &[&str], margin: usize, body: impl FnOnce(&mut Self)) {
        let header = |name: &&str| {
            let test = match (margin, self.frame.is_signed()) {
                (0, _) => format!("{name} < n"),
                (_, true) => format!("{name} < n - {margin}"),
                (_, false) => format!("{name} + {margin} < n"),
            };
            format!("for ({} = {margin}; {test}; {name}++)", self.frame.declared(name))
        };
        self.block(&names.iter().map(header).collect::<Vec<_>>().join(" "), body);
    }

    /// A weighted sum of an element and some of its neighbours.
    fn filter(&self, choices: &Choices, element: impl Fn(&str, &str) -> String) -> String {
        let mut sum = element("i", "j");
        for part in choices.some_parts(&[80, 60, 30]) {
            let [row, column] = ["i", "j"].map(|name| plus(name, *part.pick(&[0, -1, 1])));
            sum += &format!(" + {} * {}", self.frame.weight(part.below(3)), element(&row, &column));
        }
        format!("{} * ({sum})", self.frame.weight(0))
    }

    /// Stages that pass an image through temporaries, some transposed or mirrored.
    fn pipeline(&mut self, choices: &Choices) {
        let frame = self.frame;
        let (source, target) = (choices.below(MATRICES.len()), choices.below(MATRICES.len()));
        let stages = [vec![choices.part()], choices.some_parts(&[100, 50, 25])];
        let (mut earlier, last) = (None, stages[1].len());
        for (stage, part) in stages.iter().flatten().enumerate() {
            let turn = part.rarely(35, 3);
            let value = self.filter(part, |i, j| {
                let (i, j) = if turn & 1 == 0 { (i, j) } else { (j, i) };
                let i = if turn & 2 == 0 { i.into() } else { format!("n - 1 - ({i})") };
                earlier
                    .map_or_else(|| frame.element_of(source, &i, j), |t| format!("t{t}[{i}][{j}]"))
            });
            let mut written = frame.element_of(target, "i", "j");
            if stage < last {
                written = format!("t{}[i][j]", self.temporaries);
                earlier = Some(self.temporaries);
                self.temporaries += 1;
            }
            self.square(&["i", "j"], stage + 1, |r| r.statement(&format!("{written} = {value};")));
        }
    }

    /// Time steps over one matrix in place, or between two.
    fn stencil(&mut self, choices: &Choices) {
        let (frame, other) = (self.frame, choices.below(2));
        let steps = choices.pick(&["3", "m"]);
        self.block(&format!("for ({} = 0; k < {steps}; k++)", frame.declared("k")), |region| {
            for (from, to) in [(0, other), (other, 0)].into_iter().take(1 + other) {
                let value = region.filter(&choices.part(), |i, j| frame.element_of(from, i, j));
                let update = format!("{} = {value};", frame.element_of(to, "i", "j"));
                region.square(&["i", "j"], 1, |region| region.statement(&update));
            }
        });
    }

    /// A matrix product in any order of loops, with any operand transposed or also the result.
    fn contraction(&mut self, choices: &Choices) {
        let operand = |usual: usize, row, column| {
            let matrix = (usual + choices.rarely(15, 2)) % MATRICES.len();
            let (row, column) = if choices.chance(25) { (column, row) } else { (row, column) };
            self.frame.element_of(matrix, row, column)
        };
        let (result, weight) = (operand(2, "i", "j"), self.frame.weight(0));
        let product = format!("{weight} * {} * {}", operand(0, "i", "k"), operand(1, "k", "j"));
        let update = format!("{result} += {product};");
        let end = choices.pick(&["n", "m", "i", "j + 1"]);
        let inner = format!("for ({} = 0; k < {end}; k++)", self.frame.declared("k"));
        match choices.below(3) {
            0 => {
                let order = choices.pick(&[["i", "j", "k"], ["i", "k", "j"], ["k", "j", "i"]]);
                self.square(order, 0, |region| region.statement(&update));
            }
            1 => self.square(&["i", "j"], 0, |region| {
                region.statement(&format!("{result} *= {weight};"));
                region.block(&inner, |region| region.statement(&update));
            }),
            _ => self.square(&["i", "j"], 0, |region| {
                region.statement("T sum = 0;");
                region.block(&inner, |region| region.statement(&format!("sum += {product};")));
                region.statement(&format!("{result} = sum;"));
            }),
        }
    }
}
