//! Parameters that take floating-point arithmetic which the original might not do.

use crate::model::scop::Parameter;
use crate::target::print::printer::Printer;

/// The C that gives a parameter its value.
pub fn value(printer: &Printer, parameter: &Parameter) -> String {
    match parameter.may_raise {
        true => format!("{}({})", printer.require("PL_QUIETLY"), parameter.value),
        false => parameter.value.to_string(),
    }
}
