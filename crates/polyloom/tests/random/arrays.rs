//! The ways in which a sketch's array can be stored, passed and subscripted.

use crate::choices::Choices;
use crate::frame::Frame;
use crate::grammar::bracketed;
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Array,
    Flat,
    Padded,
    Rows,
    Image,
    /// An image behind a function that gives the address of an element.
    Hidden,
    Pairs,
    Global,
}

/// What a kernel may do with an array that it is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Any,
    /// The same, and the sketch depends on the layout that it names.
    Plain,
    Read,
    /// It is written only where `is_open` holds.
    Spared,
    /// It is read and written only where `is_open` holds.
    Hidden,
}

pub struct Array {
    pub name: String,
    pub element: String,
    /// In the order in which they are stored.
    pub extents: Vec<String>,
    layout: Layout,
    /// Whether the first two subscripts change places.
    is_transposed: bool,
    /// The stored dimension that runs backwards.
    mirrored: Option<usize>,
}

impl Array {
    /// From `float a[n][m]`, stored as it says.
    pub fn parse(declaration: &str) -> Array {
        let (head, _) = declaration.split_once('[').expect("an array has extents");
        let (element, name) = head.rsplit_once(' ').expect("an array has a type");
        let (extents, _) = subscripts(&declaration[head.len()..]);
        Array {
            name: name.into(),
            element: element.into(),
            extents: extents.into_iter().map(String::from).collect(),
            layout: Layout::Array,
            is_transposed: false,
            mirrored: None,
        }
    }

    pub fn turned(mut self, choices: &Choices) -> Array {
        self.is_transposed = choices.chance(12) && self.extents.len() > 1;
        if self.is_transposed {
            self.extents.swap(0, 1);
        }
        self.mirrored = choices.rarely(5, self.extents.len()).checked_sub(1);
        self
    }

    /// An array that the caller fills and observes.
    pub fn passed(line: &str, access: Access, frame: &mut Frame, choices: &Choices) -> Array {
        use Layout::*;
        let (declaration, filling) = line.split_once(" = ").unwrap_or((line, ""));
        let mut array = Self::parse(declaration);
        if matches!(access, Access::Spared | Access::Hidden) {
            array.layout = *choices.pick(&[Array, Flat]);
        } else if access != Access::Plain {
            array = array.turned(choices);
            let layouts: &[Layout] = match array.extents.len() {
                2 => &[
                    Array, Array, Flat, Flat, Flat, Global, Global, Padded, Rows, Image, Pairs,
                    Hidden,
                ],
                _ => &[Array, Array, Flat, Flat, Global],
            };
            let own = *choices.pick(layouts);
            let usual = layouts[frame.usual_layout % layouts.len()];
            array.layout = if choices.chance(20) { own } else { usual };
            if array.layout == Global && !frame.knows_largest() {
                array.layout = Array;
            }
        }
        array.pass(filling, access, frame, choices);
        array
    }

    fn pass(&self, filling: &str, access: Access, frame: &mut Frame, choices: &Choices) {
        let Array { name, element, extents, .. } = self;
        let restrict = if frame.restricts != choices.chance(10) { "restrict " } else { "" };
        let (store, width) = (format!("{name}_store"), &extents[extents.len() - 1]);
        let mut count = extents.iter().map(|extent| format!("COUNT({extent})")).join(" * ");
        let mut memory = None;
        let is_const = access == Access::Read && choices.part_named("const").chance(50);
        let constant = if is_const { "const " } else { "" };
        match self.layout {
            Layout::Flat => frame.pass(&format!("{constant}{element} *{restrict}{name}"), &store),
            Layout::Array | Layout::Pairs => {
                let mut cell = element.clone();
                if self.layout == Layout::Pairs {
                    frame.globals += &format!("struct {name}_pair {{ {element} x, y; }};\n");
                    (cell, count) = (format!("struct {name}_pair"), format!("2 * {count}"));
                }
                self.needs_extents("> 0", frame);
                let declaration =
                    format!("{constant}{cell} {name}[{restrict}{}]", extents.join("]["));
                frame.pass(&declaration, &format!("(void *){store}"));
            }
            Layout::Padded => {
                count = format!("COUNT({}) * COUNT({width} + 3)", extents[0]);
                frame.pass(&format!("{constant}{element} *{restrict}{name}"), &store);
                frame.pass(&format!("I {name}_pitch"), &format!("{width} + 3"));
            }
            Layout::Rows => {
                let height = &extents[0];
                frame.setup +=
                    &format!("  ROWS({element}, {name}_rows, {store}, {height}, {width});\n");
                frame.pass(&format!("{element} **{name}"), &format!("{name}_rows"));
            }
            Layout::Image | Layout::Hidden => {
                let image = format!("struct {name}_image");
                frame.globals += &format!("{image} {{ {element} *data; I stride; }};\n");
                frame.globals += &format!(
                    "static inline {element} *{name}_at(const {image} *it, I y, I x) {{ \
                     return &it->data[y * it->stride + x]; }}\n"
                )
                .repeat(usize::from(self.layout == Layout::Hidden));
                frame.pass(&format!("{image} *{name}"), &format!("&({image}){{{store}, {width}}}"));
            }
            Layout::Global => {
                let linkage = if frame.is_timed { "" } else { "static " };
                frame.globals += &format!("{linkage}{};\n", self.at_its_largest(frame));
                count = format!("sizeof {name} / sizeof *{store}");
                memory = Some(format!("(void *){name}"));
            }
        }
        // Signed sums could overflow once results feed back.
        let can_overlap = restrict.is_empty()
            && filling.is_empty()
            && matches!(element.as_str(), "float" | "double" | "unsigned")
            && matches!(self.layout, Layout::Array | Layout::Flat | Layout::Rows | Layout::Image);
        if can_overlap && frame.overlaps {
            let start = choices.pick(&["0", "1", "2", "m + 4", "n * m + 3"]);
            frame.globals += &format!("static {element} {element}_pool[POOL];\n");
            frame.needs.push(format!("COUNT({start}) + {count} <= POOL"));
            memory = Some(format!("{element}_pool + COUNT({start})"));
        }
        let filling = match (filling, element.as_str()) {
            ("", "float" | "double" | "long double") => "real()",
            ("", "unsigned" | "unsigned long long") => "bits()",
            ("", _) => "small()",
            _ => filling,
        };
        frame.results += &format!("  EACH({count}) observe({store}[e]);\n");
        let seal = match access {
            Access::Any | Access::Plain => None,
            Access::Read => frame.surroundings.fence.map(|_| "READ_ONLY"),
            Access::Spared => Some("PARTLY_READ_ONLY"),
            Access::Hidden => Some("PARTLY_UNREADABLE"),
        };
        let seal = seal.filter(|_| memory.is_none());
        let bytes = format!("{count} * sizeof *{store}");
        let memory = match (memory, frame.surroundings.fence.or(seal.map(|_| false))) {
            (Some(memory), _) => memory,
            (None, Some(at_start)) => format!("fenced({bytes}, {})", u8::from(at_start)),
            (None, None) => {
                frame.releases += &format!("  free({store});\n");
                format!("malloc({bytes})")
            }
        };
        frame.stores += &format!("  {element} *{store} = {memory};\n");
        frame.stores += &format!("  FILL({store}, {count}, {filling});\n");
        frame.stores.extend(seal.map(|how| format!("  seal({store}, {how});\n")));
    }

    pub fn flatten(&mut self) {
        self.layout = Layout::Flat;
    }

    pub fn needs_extents(&self, test: &str, frame: &mut Frame) {
        frame.needs.extend(self.extents.iter().map(|extent| format!("{extent} {test}")));
    }

    pub fn at_its_largest(&self, frame: &Frame) -> String {
        let extents = self.extents.iter().map(|extent| frame.largest(extent)).join("][");
        format!("{} {}[{extents}]", self.element, self.name)
    }

    fn element_at(&self, mut subscripts: Vec<String>) -> String {
        let name = &self.name;
        if subscripts.len() != self.extents.len() {
            return format!("{name}[{}]", subscripts.join("]["));
        }
        if self.is_transposed {
            subscripts.swap(0, 1);
        }
        if let Some(at) = self.mirrored {
            subscripts[at] = format!("{} - 1 - {}", self.extents[at], grouped(&subscripts[at]));
        }
        let flat = |strides: &[String]| {
            let inner = strides.iter().zip(&subscripts[1..]);
            inner.fold(subscripts[0].clone(), |outer, (stride, subscript)| {
                format!("{} * {} + {}", grouped(&outer), grouped(stride), grouped(subscript))
            })
        };
        match self.layout {
            Layout::Flat => format!("{name}[{}]", flat(&self.extents[1..])),
            Layout::Padded => format!("{name}[{}]", flat(&[format!("{name}_pitch")])),
            Layout::Image => format!("{name}->data[{}]", flat(&[format!("{name}->stride")])),
            Layout::Hidden => format!("(*{name}_at({name}, {}))", subscripts.join(", ")),
            Layout::Pairs => format!("{name}[{}].y", subscripts.join("][")),
            _ => format!("{name}[{}]", subscripts.join("][")),
        }
    }
}

/// `text` with each access to one of the arrays spelled for its layout.
pub fn respell(text: &str, arrays: &[Array]) -> String {
    let Some((head, _)) = text.split_once('[') else { return text.into() };
    let before = head.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
    let (found, rest) = subscripts(&text[head.len()..]);
    let found: Vec<_> = found.into_iter().map(|subscript| respell(subscript, arrays)).collect();
    let name = &head[before.len()..];
    let access = match arrays.iter().find(|array| array.name == name) {
        Some(array) => array.element_at(found),
        None => format!("{name}[{}]", found.join("][")),
    };
    format!("{before}{access}{}", respell(rest, arrays))
}

/// The contents of the square brackets that `text` starts with, and what follows them.
fn subscripts(mut text: &str) -> (Vec<&str>, &str) {
    let mut found = Vec::new();
    while text.starts_with('[') {
        let subscript;
        (subscript, text) = bracketed(text);
        found.push(subscript);
    }
    (found, text)
}

pub fn grouped(expression: &str) -> String {
    if expression.contains(' ') { format!("({expression})") } else { expression.into() }
}
