//! `polyloom completions` and `polyloom man`, both made from the definitions of the arguments.

use super::error::{Attempt, Result};
use super::{command, output};
use clap_mangen::Man;
use std::io::{self, Write};

pub fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "polyloom", &mut script);
    output::print(script)
}

pub fn print_page() -> Result<()> {
    output::print(page().or_cannot("make the manual page")?)
}

/// One page, with a section for each subcommand.
fn page() -> io::Result<Vec<u8>> {
    let mut command = command().disable_help_subcommand(true);
    command.build();
    let (mut page, whole) = (Vec::new(), Man::new(command.clone()));
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        let (mut sections, part) = (Vec::new(), Man::new(subcommand.clone()));
        part.render_synopsis_section(&mut sections)?;
        part.render_description_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        writeln!(page, ".SH \"POLYLOOM {}\"", subcommand.get_name().to_uppercase())?;
        page.extend(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").bytes());
    }
    whole.render_extra_section(&mut page)?;
    Ok(page)
}
