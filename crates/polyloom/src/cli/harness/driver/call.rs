//! The C that gives a function its arguments and global variables, calls it, and shows its results.

use super::dead::Dead;
use crate::front::interface::{Function, Interface, Shape, Variable};
use crate::ir::types::Float;
use itertools::Itertools;

/// As in `runtime.c`.
const MOST_BLOCKS: usize = 1024;
const IS_DEAD: &str = "nothing reads what is left in it";
const IS_OPAQUE: &str = "the driver cannot read its type";

pub const PROTOTYPES: &str = "
double polyloom_driver_real(long long);
long long polyloom_driver_integer(const char *);
void *polyloom_driver_block(int, const char *, char, int);
void *polyloom_driver_rows(int, const char *, char, int, long long);
void polyloom_driver_fill(int, void *, long long, char, int);
void polyloom_driver_show(const char *, const void *, long long, char, int);
void polyloom_driver_ignore(const void *);
void polyloom_driver_start(void);
void polyloom_driver_stop(void);
";

#[derive(Default)]
pub struct Call {
    pub function: String,
    /// The names of the integers that a run must be given.
    pub integers: Vec<String>,
    /// What is not compared, each with the reason.
    pub left_out: Vec<(String, &'static str)>,
    before: String,
    after: String,
    /// Numbers the blocks, the locals and the seeds.
    count: usize,
}

/// The name of a variable for which no value can be made up.
type Result<T> = std::result::Result<T, String>;

impl Call {
    pub fn new(function: &Function, interface: &Interface, dead: &Dead) -> Result<Call> {
        let mut call = Call { function: function.name.clone(), ..Call::default() };
        let argument = |it: &Variable| call.argument(it, dead.parameters.contains(&*it.name));
        let arguments =
            function.parameters.iter().map(argument).collect::<Result<Vec<_>>>()?.join(", ");
        for global in &interface.globals {
            let is_dead = dead.globals.contains(&*global.variable.name);
            call.global(&global.variable, global.is_initialized, is_dead);
        }
        let mut statement = format!("{}({arguments})", function.name);
        if data_kind(&function.result).is_some() {
            statement = format!("__typeof__({statement}) polyloom_result = {statement}");
            call.show("result", "polyloom_result", &function.result, false);
        } else if !matches!(function.result, Shape::Void) {
            call.left_out.push(("result".into(), IS_OPAQUE));
        }
        call.before +=
            &format!("polyloom_driver_start();\n{statement};\npolyloom_driver_stop();\n");
        Ok(call)
    }

    pub fn statements(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    fn next(&mut self, name: &str) -> Result<usize> {
        self.count += 1;
        if self.count < MOST_BLOCKS { Ok(self.count) } else { Err(name.into()) }
    }

    /// Arguments are made before the clock starts.
    fn argument(&mut self, Variable { name, shape }: &Variable, is_dead: bool) -> Result<String> {
        let value = self.value(name, shape)?;
        let local = format!("polyloom_{}", self.next(name)?);
        self.before += &format!("__typeof__({value}) {local} = {value};\n");
        if is_dead {
            self.ignore(name, &local);
        }
        Ok(local)
    }

    /// Leaves out the data that `pointer` leads to.
    fn ignore(&mut self, name: &str, pointer: &str) {
        self.before += &format!("polyloom_driver_ignore({pointer});\n");
        self.left_out.push((name.into(), IS_DEAD));
    }

    /// A global that cannot be given a value keeps the one that it has.
    fn global(&mut self, Variable { name, shape }: &Variable, is_initialized: bool, is_dead: bool) {
        let mut has_data = false;
        match (shape, data_kind(shape)) {
            _ if is_initialized => {}
            (Shape::Array(_), Some(kind)) => {
                if let Ok(index) = self.next(name) {
                    self.before +=
                        &format!("polyloom_driver_fill({index}, {name}, sizeof {name}, {kind});\n");
                }
            }
            (Shape::Array(_), None) => {}
            _ => {
                if let Ok(value) = self.value(name, shape) {
                    self.before += &format!("{name} = {value};\n");
                    has_data = true;
                }
            }
        }
        if is_dead { self.ignore(name, name) } else { self.show(name, name, shape, has_data) }
    }

    /// With `has_data`, pointers lead to the driver's blocks, which it shows by itself.
    fn show(&mut self, name: &str, place: &str, shape: &Shape, has_data: bool) {
        if let Shape::Record { members, .. } = shape {
            for Variable { name: member, shape } in members {
                let [name, place] = [name, place].map(|whole| format!("{whole}.{member}"));
                self.show(&name, &place, shape, has_data);
            }
        } else if let Some(kind) = data_kind(shape) {
            let arguments = format!("\"{name}\", &{place}, sizeof {place}, {kind}");
            self.after += &format!("polyloom_driver_show({arguments});\n");
        } else if !(has_data && matches!(shape, Shape::Pointer(_))) {
            self.left_out.push((name.into(), IS_OPAQUE));
        }
    }

    fn value(&mut self, name: &str, shape: &Shape) -> Result<String> {
        let index = self.next(name)?;
        Ok(match shape {
            Shape::Integer { .. } => {
                if !self.integers.iter().any(|known| known == name) {
                    self.integers.push(name.into());
                }
                format!("polyloom_driver_integer(\"{name}\")")
            }
            Shape::Float(_) => format!("polyloom_driver_real({index})"),
            Shape::Record { name: Some(record), members } => {
                let mut initializers = Vec::new();
                for Variable { name, shape } in members {
                    if !matches!(shape, Shape::Array(_) | Shape::Flexible(_)) {
                        initializers.push(format!(".{name} = {}", self.value(name, shape)?));
                    }
                }
                initializers.extend(initializers.is_empty().then(|| "0".into()));
                format!("({record}){{{}}}", initializers.join(", "))
            }
            Shape::Pointer(target) => self.pointer(index, name, target)?,
            _ => return Err(name.into()),
        })
    }

    fn pointer(&mut self, index: usize, name: &str, target: &Shape) -> Result<String> {
        if let Some(kind) = data_kind(target) {
            return Ok(format!("polyloom_driver_block({index}, \"{name}\", {kind})"));
        }
        match target {
            Shape::Pointer(element) => {
                let kind = data_kind(element).ok_or(name)?;
                let size = match &**element {
                    Shape::Record { name: Some(record), .. } => format!("sizeof({record})"),
                    Shape::Integer { bits } => bits.div_ceil(8).to_string(),
                    // Rows of complex numbers take twice the room.
                    Shape::Float(Float::Extended) => "2 * sizeof(long double)".into(),
                    Shape::Float(_) => "2 * sizeof(double)".into(),
                    _ => return Err(name.into()),
                };
                Ok(format!("polyloom_driver_rows({index}, \"{name}\", {kind}, {size})"))
            }
            // Its sizes are those of the call, and only its array has made-up data.
            Shape::Record { name: Some(record), members } if flexible(members).is_some() => {
                let (head, element) = flexible(members).ok_or(name)?;
                let (local, kind) = (format!("polyloom_{index}"), data_kind(element).ok_or(name)?);
                self.before += &format!(
                    "{record} *{local} = ({record} *)polyloom_driver_block({index}, \"{name}\", {kind});\n"
                );
                for Variable { name, shape } in
                    head.iter().filter(|it| !matches!(it.shape, Shape::Array(_)))
                {
                    let value = self.value(name, shape)?;
                    self.before += &format!("{local}->{name} = {value};\n");
                }
                Ok(local)
            }
            // A struct with pointers in it describes other data, and comes alone.
            Shape::Record { name: Some(record), .. } => {
                let (local, value) = (format!("polyloom_{index}"), self.value(name, target)?);
                self.before += &format!("{record} {local} = {value};\n");
                self.show(name, &local, target, true);
                Ok(format!("&{local}"))
            }
            _ => Err(name.into()),
        }
    }
}

/// The members before a flexible array, and its element.
fn flexible(members: &[Variable]) -> Option<(&[Variable], &Shape)> {
    let [head @ .., Variable { shape: Shape::Flexible(element), .. }] = members else {
        return None;
    };
    Some((head, element))
}

/// For data without pointers, the runtime's two arguments that describe its elements.
fn data_kind(shape: &Shape) -> Option<String> {
    Some(match shape {
        Shape::Integer { bits: 1 } => "'b', 1".into(),
        Shape::Integer { bits } => format!("'i', {}", bits / 8),
        Shape::Float(Float::Single) => "'f', sizeof(float)".into(),
        Shape::Float(Float::Double) => "'d', sizeof(double)".into(),
        Shape::Float(Float::Extended) => "'l', sizeof(long double)".into(),
        Shape::Array(element) => data_kind(element)?,
        Shape::Record { members, .. } => {
            let kinds: Option<Vec<_>> = members.iter().map(|m| data_kind(&m.shape)).collect();
            kinds?.into_iter().all_equal_value().unwrap_or_else(|_| "'m', 4".into())
        }
        Shape::Pointer(_) | Shape::Flexible(_) | Shape::Void | Shape::Other => return None,
    })
}
