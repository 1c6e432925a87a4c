//! The ways in which a kernel can get a temporary array, and what may observe it besides the loops.

use crate::arrays::{Array, grouped};
use crate::choices::Choices;
use crate::frame::Frame;
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    /// On the heap, behind a pointer to rows.
    Rows,
    /// On the heap, behind a pointer to elements.
    Flat,
    Variable,
    Local,
    Static,
    Global,
}

/// The names after `malloc` are those of `behaviour/beside/surroundings.h`.
const ALLOCATORS: [&str; 6] = ["malloc", "checked", "checked", "counted", "logged", "COUNTED"];
const ALIGNMENTS: [&str; 3] = ["", "_Alignas(128) ", "__attribute__((aligned(256))) "];

struct Temporary {
    array: Array,
    storage: Storage,
    is_zeroed: bool,
}

/// An array of the kernel's own, and its declaration there.
pub fn declare(
    line: &str,
    is_zeroed: bool,
    frame: &mut Frame,
    choices: &Choices,
) -> (Array, String) {
    use Storage::*;
    let array = Array::parse(line).turned(choices);
    let ways = [Rows, Flat, Flat, Variable, Local, Static, Global, Global];
    let storage = match ways[choices.below(if is_zeroed { 2 } else { ways.len() })] {
        Variable | Local if frame.is_timed => Rows,
        Static | Global if !frame.knows_largest() => Flat,
        storage => storage,
    };
    array.needs_extents(if storage == Flat { "+ 1 > 0" } else { "> 0" }, frame);
    let temporary = Temporary { array, storage, is_zeroed };
    let mut declaration = match storage {
        Rows | Flat => temporary.allocation(frame, &choices.part()),
        _ => temporary.definition(frame, &choices.part()),
    };
    if !frame.is_timed {
        declaration += &temporary.observer(frame, &choices.part());
    }
    let Temporary { mut array, .. } = temporary;
    if matches!(storage, Rows | Flat) {
        frame.afterwards += &format!("  free({});\n", array.name);
        frame.frees += &format!("free({}); ", array.name);
    }
    if storage == Flat {
        array.flatten();
    }
    (array, declaration)
}

impl Temporary {
    fn count(&self) -> String {
        let Array { name, element, extents, .. } = &self.array;
        match self.storage {
            Storage::Rows | Storage::Flat => {
                format!("(size_t){}", extents.iter().map(|it| grouped(it)).join(" * "))
            }
            _ => format!("sizeof {name} / (sizeof({element}))"),
        }
    }

    fn allocation(&self, frame: &mut Frame, choices: &Choices) -> String {
        let Array { name, element, extents, .. } = &self.array;
        let wrappers = if frame.is_timed { 1 } else { ALLOCATORS.len() - 1 };
        let (count, allocator) = (self.count(), ALLOCATORS[choices.rarely(35, wrappers)]);
        let call = match self.storage {
            _ if self.is_zeroed => format!("calloc({count}, sizeof({element}))"),
            Storage::Rows => format!("{allocator}(sizeof({element}[{}]))", extents.join("][")),
            _ => format!("{allocator}({count} * sizeof({element}))"),
        };
        let rows: String = extents[1..].iter().map(|extent| format!("[{extent}]")).collect();
        let mut lines = match self.storage {
            Storage::Rows => format!("{element} (*{name}){rows} = {call};"),
            _ => format!("{element} *{name} = {call};"),
        };
        let lacks_memory = frame.surroundings.lacks_memory();
        let is_tested = choices.chance(if lacks_memory { 60 } else { 15 });
        if is_tested {
            lines +=
                &format!("\n  if (!{name}) {{ {}note(\"no {name}\", 0); return; }}", frame.frees);
        }
        let can_fail = is_tested && (self.is_zeroed || !matches!(allocator, "checked" | "counted"));
        if lacks_memory && !(choices.chance(50) && can_fail && !frame.surroundings.saves_memory) {
            frame.setup += &format!("  grant({count} * sizeof({element}));\n");
        }
        lines
    }

    fn definition(&self, frame: &mut Frame, choices: &Choices) -> String {
        let Array { name, element, extents, .. } = &self.array;
        let alignment = ALIGNMENTS[choices.rarely(25, ALIGNMENTS.len() - 1)];
        if !alignment.is_empty() && choices.chance(40) {
            frame.afterwards += &format!("  observe(__alignof__({name}));\n");
        }
        let largest = self.array.at_its_largest(frame);
        match self.storage {
            Storage::Variable => format!("{alignment}{element} {name}[{}];", extents.join("][")),
            Storage::Local => format!("{alignment}{largest};"),
            Storage::Static => format!("static {alignment}{largest};"),
            _ => {
                frame.globals += &format!("static {alignment}{largest};\n");
                String::new()
            }
        }
    }

    /// Perhaps adds a use that the loops do not show. Gives the part that follows the declaration.
    fn observer(&self, frame: &mut Frame, choices: &Choices) -> String {
        let Array { name, element, .. } = &self.array;
        let (count, is_global) = (self.count(), self.storage == Storage::Global);
        // The loops may leave some elements unwritten.
        let is_readable = self.is_zeroed || is_global || self.storage == Storage::Static;
        if is_readable && frame.surroundings.may_stop && choices.part().chance(60) {
            frame.afterwards += &format!("  DUMP({element}, {name}, {count});\n");
        }
        // gcc's address sanitizer puts no gap after an overaligned array, but poisons one after its alias.
        let declares = |it: &&str| frame.globals.contains(&format!("{it}{element} {name}["));
        let is_aligned = ALIGNMENTS[1..].iter().any(declares);
        match choices.rarely(if is_global { 70 } else { 20 }, 4) {
            1 if is_global => {
                frame.globals += &format!("char {name}_twin[sizeof {name}];\n");
                frame.results += &format!("  observe(sizeof {name}_twin);\n");
            }
            2 if is_global && !is_aligned => {
                let alias = self.array.at_its_largest(frame).replacen('[', "_alias[", 1);
                frame.globals += &format!("extern {alias} __attribute__((alias(\"{name}\")));\n");
                let count = format!("sizeof {name}_alias / (sizeof({element}))");
                frame.results +=
                    &format!("  EACH({count}) observe((({element} *){name}_alias)[e]);\n");
            }
            2 | 3 if is_readable => {
                frame.afterwards += &format!("  EACH({count}) observe({name}_view[e]);\n");
                return format!("\n  const {element} *{name}_view = (void *){name};");
            }
            1 | 2 => frame.afterwards += &format!("  observe(sizeof *{name});\n"),
            3 | 4 => frame.afterwards += &format!("  observe(sizeof {name});\n"),
            _ => {}
        }
        String::new()
    }
}
