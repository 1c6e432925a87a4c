//! From a sketch of a kernel to a C program, with its arrays and loops spelled at random.
//!
//! A sketch is C over the sizes `n`, `m` and `p`, one statement or brace to a line, and these lines:
//!
//! | Line | Meaning |
//! |---|---|
//! | `limits 90 80 70` | The greatest sizes. |
//! | `spans p 3 31` | When it is timed, this size counts taps or steps, and lies between these numbers. |
//! | `index size_t` | The type `I` of sizes and iterators. |
//! | `needs n > 2` | Other sizes are skipped. |
//! | `array float a[n][m]`, and `= real()` if it needs other values | An argument, in any layout. |
//! | `plain float a[n][m]` | The same, in that layout. |
//! | `input float a[n][m]` | An argument that is only read. |
//! | `spared float a[n][m]`, `hidden float a[n][m]` | One that is not written, or not touched, unless `is_open`. |
//! | `temporary float t[n]`, `zeroed float t[n]` | An array that is dead afterwards. |
//! | `scalar float s = 1` | A variable that is live before and after. |
//! | `argument float alpha = 2` | A parameter and its value. |
//! | `global TEXT`, `before TEXT`, `after TEXT` | A line at file scope, or around the region. |
//! | `raises nothing`, `raises live` | No operation is invalid, divides by zero or overflows; or only live ones do. |
//! | `underflows` | Some results are subnormal, and no operand is. |
//! | `split` | Output, which ends a region that was found without pragmas. |
//! | `for i in 0..n, j in 1..m - 1 down {` | Loops. After `for any` they come in any order. |

use crate::arrays::{self, Access, Array};
use crate::choices::Choices;
use crate::frame::Frame;
use crate::grammar::split_outside_brackets;
use crate::surroundings::Surroundings;
use crate::temporaries;

/// Loops around the whole kernel, `@`, that data steers.
const STEERING: [&str; 4] = [
    "  for (int turn = 0; goes[turn]; turn++) {\n@  }\n",
    "  for (int turn = 0; turn < 2; turn++) {\n@  if (!goes[turn + 1]) break;\n  }\n",
    "  for (int turn = 0; turn < 3; turn++) if (goes[turn]) {\n@  }\n",
    "  for (int turn = 0; turn < 3; turn++) {\n  if (!goes[turn]) continue;\n@  }\n",
];

/// Where the iterators are declared.
#[derive(Clone, Copy, PartialEq)]
enum Iterators {
    InTheirLoops,
    Before,
    BeforeAndReadAfter,
}

struct Writer<'a> {
    frame: &'a mut Frame,
    arrays: Vec<Array>,
    iterators: Iterators,
    /// A `continue` would skip the step of a loop that is spelled with `while`.
    continues: bool,
    /// How many more loops open before the one that gets the probe of the surroundings.
    loops_before_probe: isize,
    region: String,
    /// For each open brace of the sketch, the lines that close what it stands for.
    closers: Vec<Vec<String>>,
    depth: usize,
}

pub fn program(sketch: &str, surroundings: &Surroundings, choices: &Choices) -> String {
    let mut frame = Frame::new(surroundings, &choices.part());
    let mut region = region(sketch, &mut frame, choices);
    let steering = choices.part_named("steering").rarely(12, STEERING.len());
    if steering > 0 && !frame.allocates_late {
        // Signed integers may overflow in a second round.
        let is_array =
            |line: &&str| ["array ", "input "].iter().any(|it| line.trim().starts_with(it));
        let lasts = |line: &str| line.contains(" float ") || line.contains(" double ");
        let again = u8::from(sketch.lines().filter(is_array).all(lasts));
        frame.globals += &format!("int goes[] = {{1, {again}, 0}};\n");
        region = STEERING[steering - 1].replace('@', &region);
    }
    frame.around(&region, include_str!("frame.c.in"))
}

/// The loops of a sketch. What they need around them is added to `frame`.
pub fn region(sketch: &str, frame: &mut Frame, choices: &Choices) -> String {
    use Iterators::*;
    frame.allocates_late = choices.chance(40) && !frame.is_marked;
    let mut writer = Writer {
        frame,
        arrays: Vec::new(),
        iterators: *choices.pick(&[
            InTheirLoops,
            InTheirLoops,
            InTheirLoops,
            Before,
            BeforeAndReadAfter,
        ]),
        continues: sketch.contains("continue"),
        loops_before_probe: choices.below(3) as isize,
        region: String::new(),
        closers: Vec::new(),
        depth: 1,
    };
    for line in sketch.lines().map(str::trim).filter(|line| !line.is_empty()) {
        // An array keeps its layout while shrinking changes its type or the lines before it.
        let name = line.split('[').next().filter(|_| line.contains('['));
        let name = name.and_then(|head| head.rsplit(' ').next()).unwrap_or(line);
        writer.read(line, &choices.part_named(name));
    }
    writer.region
}

impl Writer<'_> {
    fn read(&mut self, line: &str, choices: &Choices) {
        let frame = &mut *self.frame;
        let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
        match keyword {
            "limits" => frame.limits = rest.split_whitespace().map(String::from).collect(),
            "index" => frame.index = rest.into(),
            "needs" => frame.needs.push(rest.into()),
            "array" => self.pass(rest, Access::Any, choices),
            "plain" => self.pass(rest, Access::Plain, choices),
            "input" => self.pass(rest, Access::Read, choices),
            "spared" => self.pass(rest, Access::Spared, choices),
            "hidden" => self.pass(rest, Access::Hidden, choices),
            "raises" | "underflows" | "spans" => {}
            "temporary" | "zeroed" => {
                let (array, line) = temporaries::declare(rest, keyword == "zeroed", frame, choices);
                self.arrays.push(array);
                match frame.allocates_late && self.depth == 1 {
                    true => self.write(&line),
                    false => frame.declarations += &format!("  {line}\n"),
                }
            }
            "scalar" => self.declare(rest, true),
            "argument" => {
                let (parameter, value) = rest.split_once(" = ").expect("an argument has a value");
                frame.pass(parameter, value);
            }
            "global" => frame.globals += &format!("{rest}\n"),
            "before" => frame.declarations += &format!("  {rest}\n"),
            "after" => frame.afterwards += &format!("  {rest}\n"),
            "split" if frame.is_marked => {}
            "split" => self.write("putchar('.');"),
            "for" if !rest.starts_with('(') => {
                self.loops(rest.trim_end_matches([' ', '{']), choices)
            }
            _ if line == "}" => {
                let closers = self.closers.pop().expect("braces are paired");
                closers.iter().rev().for_each(|closer| self.statement(closer));
            }
            _ => {
                if line.ends_with('{') && !line.starts_with('}') {
                    self.closers.push(vec!["}".into()]);
                }
                self.statement(line);
            }
        }
    }

    fn pass(&mut self, line: &str, access: Access, choices: &Choices) {
        self.arrays.push(Array::passed(line, access, self.frame, choices));
    }

    /// Declares `type name = value` before the region, once.
    fn declare(&mut self, declaration: &str, is_live: bool) {
        let line = format!("  {declaration};\n");
        let name = declaration.split(" = ").next().and_then(|left| left.rsplit(' ').next());
        if !self.frame.declarations.contains(&line) {
            self.frame.declarations += &line;
            if let Some(name) = name.filter(|_| is_live) {
                self.frame.afterwards += &format!("  observe({name});\n");
            }
        }
    }

    fn loops(&mut self, ranges: &str, choices: &Choices) {
        let in_any_order = ranges.strip_prefix("any ");
        let mut ranges = split_outside_brackets(in_any_order.unwrap_or(ranges), ',');
        let mut closers = Vec::new();
        while !ranges.is_empty() {
            let next = if in_any_order.is_some() { choices.below(ranges.len()) } else { 0 };
            closers.extend(self.open_loop(ranges.remove(next).trim(), &choices.part()));
        }
        self.closers.push(closers);
    }

    /// Gives the lines that close the loop, last first.
    fn open_loop(&mut self, range: &str, choices: &Choices) -> Vec<String> {
        let (i, bounds) = range.split_once(" in ").expect("a loop is `i in first..end`");
        let downwards = bounds.strip_suffix(" down");
        let (first, end) = downwards.unwrap_or(bounds).split_once("..").expect("a range has `..`");
        let is_signed = self.frame.is_signed();
        if let Some(("n" | "m" | "p", _)) = end.split_once(" - ").filter(|_| !is_signed) {
            self.frame.needs.push("MIN(n, MIN(m, p)) >= 9".into());
        }
        let mut closers = vec!["}".to_owned()];
        let control = match (downwards, choices.rarely(12, 4)) {
            (Some(_), 0) if is_signed => format!("{end} - 1; {i} >= {first}; {i}--"),
            (Some(_), _) => format!("{end}; {i}-- > {first};"),
            (None, 1) if is_signed => format!("{first}; {i} <= {end} - 1; ++{i}"),
            (None, 2) if first == "0" && matches!(end, "n" | "m" | "p") => {
                self.frame.needs.push(format!("{end} + 1 > 0"));
                format!("0; {i} != {end}; {i}++")
            }
            (None, 3) => format!("{first}; {end} > {i}; {i} += 1"),
            (None, 4) if !self.continues => {
                self.statement("{");
                self.statement(&format!("I {i} = {first};"));
                self.statement(&format!("while ({i} < {end}) {{"));
                closers.extend(["}".into(), format!("{i}++;")]);
                return closers;
            }
            (None, _) => format!("{first}; {i} < {end}; {i}++"),
        };
        self.statement(&format!("for (I {i} = {control}) {{"));
        closers
    }

    fn statement(&mut self, line: &str) {
        let mut line = arrays::respell(line, &self.arrays);
        let iterator = line.strip_prefix("for (I ").and_then(|rest| rest.split_once(" = "));
        let iterator = iterator.map(|(name, _)| name.to_owned());
        if let Some(name) = iterator.as_ref().filter(|_| self.iterators != Iterators::InTheirLoops)
        {
            self.declare(&format!("I {name} = 0"), self.iterators == Iterators::BeforeAndReadAfter);
            line = line.replacen("(I ", "(", 1);
        }
        self.write(&line);
        if let Some(name) = iterator.filter(|_| line.ends_with('{')) {
            if self.loops_before_probe == 0 {
                let probe = self.frame.surroundings.probe.replace('@', &name);
                probe.lines().for_each(|line| self.write(line));
            }
            self.loops_before_probe -= 1;
        }
    }

    fn write(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.region += &format!("{}{line}\n", "  ".repeat(self.depth));
        self.depth += usize::from(line.ends_with('{'));
    }
}
