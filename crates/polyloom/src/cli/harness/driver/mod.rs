//! A `main` for a file that has none: it calls a function on made-up data, and prints a hash of
//! everything that the call left in its result, behind its pointers and in global variables that
//! are not dead.

mod call;
mod dead;

use super::program::{Builder, Invocation};
use crate::cli::compiler::flags::{self, Role};
use crate::cli::error::{Error, Result, note};
use crate::cli::input::Input;
use crate::cli::values::binding;
use crate::front::interface::Interface;
use crate::pipeline::budget::supervised;
use crate::report::document::RegionReport;
use call::Call;
use itertools::{Itertools, Position};

/// Sizes that are the same for all integers of a call.
const EDGE_SIZES: [i64; 3] = [0, 1, 2];
/// Sizes that grow by one from each integer to the next, so that no two can be confused.
const LARGER_SIZES: [i64; 2] = [17, 70];

#[derive(clap::Args)]
#[group(id = "driver")]
pub struct Arguments {
    /// Call this function on made-up data; without a main, the default is all that were optimized
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Also call with these values; other integers take the first of them
    #[arg(long = "param", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = binding)]
    parameters: Vec<(String, i64)>,
}

impl Arguments {
    /// If the program needs a driver or the user asks for one, adds it to the `builder` and returns
    /// its runs, the largest of each function last. By default it calls the functions of `regions`.
    pub fn install(
        &self,
        builder: &mut Builder,
        input: &Input,
        interface: &Interface,
        regions: &[&RegionReport],
    ) -> Result<Option<Vec<Invocation>>> {
        let is_asked_for = !self.functions.is_empty() || !self.parameters.is_empty();
        if !is_asked_for && !lacks_main(input, interface) {
            return Ok(None);
        }
        let calls = self.names(regions).into_iter().map(|name| call_of(name, interface, regions));
        let calls = calls.collect::<Result<Vec<_>>>()?;
        if calls.is_empty() {
            let title = "the file has no `main`, and no function of it was optimized";
            return Err(Error::with_help(title, "name a function with --function"));
        }
        let is_known = |name| calls.iter().any(|call| call.integers.contains(name));
        if let Some((name, _)) = self.parameters.iter().find(|(name, _)| !is_known(name)) {
            let known = calls.iter().flat_map(|call| &call.integers).unique().join(", ");
            let title = format!("--param names `{name}`, which is no integer of the call");
            return Err(Error::with_help(&title, &format!("the integers are: {known}")));
        }
        for Call { function, left_out, .. } in &calls {
            for (name, reason) in left_out {
                note(&format!("`{name}` is not compared after `{function}`, since {reason}"));
            }
        }
        let shows_values = u8::from(may_round_differently(input, interface));
        let machine = match builder.platform.is_bare_metal {
            true => include_str!("bare_metal.c"),
            false => include_str!("hosted.c"),
        };
        let runtime =
            format!("#define SHOWS_VALUES {shows_values}\n{}{machine}", include_str!("runtime.c"));
        builder.add_driver(&dispatcher(&calls), &runtime)?;
        let runs = calls.iter().enumerate().flat_map(|(index, call)| {
            let sizes = self.values(call, interface.least_fixed_length).into_iter();
            sizes.with_position().map(move |(position, values)| {
                let bindings = call.integers.iter().zip(values);
                let bindings =
                    bindings.map(|(name, value)| format!("{name}={value}")).collect_vec();
                let text = format!("{}({})", call.function, bindings.join(", "));
                let words = [index.to_string()].into_iter().chain(bindings).map(Into::into);
                let is_preliminary = matches!(position, Position::First | Position::Middle);
                Invocation { text, words: words.collect(), is_preliminary }
            })
        });
        Ok(Some(runs.collect()))
    }

    fn names<'a>(&'a self, regions: &[&'a RegionReport]) -> Vec<&'a String> {
        if !self.functions.is_empty() {
            return self.functions.iter().collect();
        }
        let functions = regions.iter().map(|region| &region.function);
        functions.filter(|name| *name != "main").unique().collect()
    }

    /// The integers of each run. Made-up ones stay within the arrays of fixed length.
    fn values(&self, call: &Call, limit: Option<i64>) -> Vec<Vec<i64>> {
        let count = call.integers.len() as i64;
        let rising = |size: i64| {
            let first = size.min(limit.map_or(size, |limit| (limit + 1 - count).max(1)));
            (first..first + count).collect()
        };
        let given = self.parameters.first().map(|(_, default)| {
            let value = |name| self.parameters.iter().rfind(|(given, _)| given == name);
            call.integers.iter().map(|name| value(name).map_or(*default, |(_, n)| *n)).collect()
        });
        let edges = EDGE_SIZES.map(|size| vec![size; call.integers.len()]);
        edges.into_iter().chain(LARGER_SIZES.map(rising)).chain(given).dedup().collect()
    }
}

/// Whether the file has no `main`, and no other file is given that could have one.
pub fn lacks_main(input: &Input, interface: &Interface) -> bool {
    !has_other_sources(input) && !interface.has_main
}

/// A compiler that may reorder sums does so differently in different loops, even if polyloom does not.
pub fn may_round_differently(input: &Input, interface: &Interface) -> bool {
    input.options.reassociate || interface.reorders_sums
}

fn has_other_sources(input: &Input) -> bool {
    let flags = flags::classify(&input.build_flags);
    flags.iter().any(|flag| matches!(flag.role, Role::Source | Role::OtherInput))
}

pub fn interface(input: &Input) -> Result<Interface> {
    supervised(&input.path, &input.source, &input.options, Interface::read)
        .map_err(|fault| input.error(&fault))
}

fn call_of(name: &str, interface: &Interface, regions: &[&RegionReport]) -> Result<Call> {
    let function = interface.functions.iter().find(|function| function.name == name);
    let function = function.ok_or_else(|| Error::new(&format!("the file defines no `{name}`")))?;
    Call::new(function, interface, &dead::after(function, interface, regions)).map_err(|variable| {
        let title = format!("cannot make up a value for `{variable}` to call `{name}` with");
        Error::with_help(&title, "write a `main` that calls it, and give its file after `--`")
    })
}

/// The text that follows the user's, where it sees the static functions and variables.
fn dispatcher(calls: &[Call]) -> String {
    let case = |(index, call): (usize, &Call)| {
        format!("if (polyloom_which == {index}) {{\n{}}}\n", call.statements())
    };
    let cases: String = calls.iter().enumerate().map(case).collect();
    let header = "void polyloom_driver_call(int polyloom_which)";
    format!("\n#line 1 \"driver\"{}{header};\n{header} {{\n{cases}}}\n", call::PROTOTYPES)
}
