//! A model as text for people, with its sets and relations in isl's notation.

use super::assumptions::Test;
use super::{Access, Afterwards, Array, Scop, Statement, Work};
use crate::ir::tree::StmtKind;
use crate::model::symbolic::sets;
use itertools::Itertools;
use polyloom_isl::{Map, PwAff};
use std::fmt::{Display, Formatter, Result};

impl Display for Scop {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for parameter in &self.parameters {
            writeln!(out, "parameter {} = {}", parameter.name, parameter.value)?;
        }
        writeln!(out, "context {}", bare(&self.context))?;
        for array in &self.arrays {
            write_array(out, array)?;
        }
        for statement in &self.statements {
            self.write_statement(out, statement)?;
        }
        for last in &self.final_values {
            let name = &self.region.symbol(last.variable).name;
            writeln!(out, "finally {name} = {}", bare(&last.value))?;
        }
        for assumption in &self.assumptions {
            match &assumption.test {
                Test::Parameters(set) => writeln!(out, "assume {}: {}", assumption.text, bare(set)),
                _ => writeln!(out, "assume {}", assumption.text),
            }?;
        }
        Ok(())
    }
}

impl Scop {
    fn write_statement(&self, out: &mut Formatter, statement: &Statement) -> Result {
        let code = match &statement.work {
            Work::Source(body) => match &body.code.kind {
                StmtKind::Expr(expr) => expr.spelling.as_deref().unwrap_or("…"),
                _ => "{ … }",
            },
            Work::WriteBack(_) => "(a write-back)",
        };
        let iterators = statement.loops.iter().map(|source| &source.iterator).join(", ");
        writeln!(out, "statement {}({iterators}): {code}", statement.name)?;
        writeln!(out, "  domain {}", bare(&statement.domain))?;
        writeln!(out, "  order  [{}]", original_order(statement))?;
        for access in &statement.accesses {
            let name = &self.array(access.array).name;
            let relation = bare(&elements(statement, access));
            writeln!(out, "  {} {name}{} {relation}", verb(access), access.suffix)?;
        }
        Ok(())
    }
}

fn write_array(out: &mut Formatter, array: &Array) -> Result {
    let element = array.element.specifier().unwrap_or_else(|| "?".into());
    let afterwards = match array.afterwards {
        Afterwards::Live => "live afterwards",
        Afterwards::Dead => "dead afterwards",
        Afterwards::DeadUnlessLiveIn => "dead afterwards unless it is live on entry",
    };
    writeln!(out, "array {element} {}{}, {afterwards}", array.name, "[]".repeat(array.rank))
}

/// The time of an instance in the original: its places in the text and its iterators, in turn.
fn original_order(statement: &Statement) -> String {
    let counters = statement
        .loops
        .iter()
        .map(|source| format!("{}{}", if source.counts_down { "-" } else { "" }, source.iterator));
    statement.position.iter().map(usize::to_string).interleave(counters).join(", ")
}

/// An access's relation, without the constraints of the domain if its subscripts are affine.
fn elements(statement: &Statement, access: &Access) -> Map {
    let everywhere = statement.domain.space().universe();
    match access.affine_subscripts() {
        Some(all) => sets::product(&everywhere, all.into_iter().map(PwAff::to_map)),
        None => access.relation.clone(),
    }
}

fn verb(access: &Access) -> &'static str {
    match (access.conditional, access.reads, access.writes) {
        (false, _, false) => "read  ",
        (false, false, true) => "write ",
        (false, true, true) => "update",
        (true, _, false) => "may read",
        (true, _, true) => "may write",
    }
}

/// An object of isl without the list of parameters, which is the same throughout a model.
fn bare(object: &impl Display) -> String {
    let text = object.to_string();
    text[text.find('{').unwrap_or(0)..].into()
}
