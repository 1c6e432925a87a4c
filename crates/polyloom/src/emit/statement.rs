//! One action as scalar C.

use super::actions::{Coordinate, Job, Place, Run, Store};
use super::c::Stmt;
use super::memory::Memory;
use super::printer::Printer;
use super::source::{Binding, Replacements, Source};
use super::sum::Sum;
use crate::front::tree::{Expr, ExprId};
use crate::model::scop::{Step, Stride};
use itertools::Itertools;
use polyloom_isl::{Error, PwAff, Result, Set};

/// Prints at one point of the loop nest.
#[derive(Clone, Copy)]
pub struct Site<'s> {
    pub printer: &'s Printer<'s>,
    pub memory: &'s Memory<'s>,
    /// What is known of the counters.
    pub context: &'s Set,
}

impl<'s> Site<'s> {
    pub fn job(self, job: &Job) -> Result<Vec<Stmt>> {
        match job {
            Job::Run(run) => self.with_source(run, |source| source.statement(&run.body.code)),
            Job::Fill { run, node, to } => {
                let node =
                    find(run, *node).ok_or_else(|| Error::Failed("a value is lost".into()))?;
                let value =
                    self.with_source(run, |source| source.expression(node, Binding::Assignment))?;
                Ok(vec![Stmt::Line(format!("{} = {value};", self.lvalue(to, None)?))])
            }
            Job::Copy { from, to } => Ok(vec![Stmt::Line(format!(
                "{} = {};",
                self.lvalue(to, None)?,
                self.lvalue(from, None)?
            ))]),
        }
    }

    pub fn with_source<T>(self, run: &Run, print: impl FnOnce(&Source) -> T) -> T {
        let replacements = Rewritten { site: self, run };
        print(&Source {
            region: &self.printer.scop.region,
            replacements: &replacements,
            spelled: true,
        })
    }

    /// `inside` is the statement that holds any subscript that depends on data.
    pub fn lvalue(self, place: &Place, inside: Option<(&Source, &Run)>) -> Result<String> {
        let coordinates = self.coordinates(place, inside)?;
        let element = match place.store {
            Store::Home => self.printer.home_element(place.array, &coordinates)?,
            store => self.memory.cell(store, &coordinates)?,
        };
        Ok(element + &place.suffix)
    }

    pub fn coordinates(self, place: &Place, inside: Option<(&Source, &Run)>) -> Result<Vec<Sum>> {
        let is_plain = place.store == Store::Home && self.has_plain_brackets(place);
        let print = |coordinate: &Coordinate| match coordinate {
            Coordinate::Affine(function) => self.value(function),
            Coordinate::Dynamic(id) => {
                let node = inside.and_then(|(source, run)| Some((source, find(run, *id)?)));
                let (source, node) =
                    node.ok_or_else(|| Error::Failed("a subscript is lost".into()))?;
                Ok(Sum::term(match is_plain {
                    true => source.expression(node, Binding::Assignment)?,
                    false => format!(
                        "({}){}",
                        self.printer.int(),
                        source.expression(node, Binding::Prefix)?
                    ),
                }))
            }
        };
        place.coordinates.iter().map(print).try_collect()
    }

    /// Whether each subscript stands alone in its brackets, where its own type will do.
    fn has_plain_brackets(self, place: &Place) -> bool {
        let home = self.printer.scop.array(place.array).home.iter();
        home.flat_map(|home| &home.steps).all(|step| match step {
            Step::Brackets(strides) => matches!(strides.as_slice(), [Stride { constant: 1, parameters }] if parameters.is_empty()),
            Step::Text(_) => true,
        })
    }

    fn value(self, function: &PwAff) -> Result<Sum> {
        if function.piece_count()? > 1 {
            return self.printer.value(&function.gist(self.context).coalesce());
        }
        self.printer.value(function)
    }
}

fn find<'r>(run: &Run<'r>, id: ExprId) -> Option<&'r Expr> {
    let mut found = None;
    run.body.code.walk(&mut |expr| found = found.or((expr.id == id).then_some(expr)));
    found
}

/// A statement's accesses and iterators, in terms of the plan's storage and counters.
struct Rewritten<'r> {
    site: Site<'r>,
    run: &'r Run<'r>,
}

impl Replacements for Rewritten<'_> {
    fn replaces(&self, node: ExprId) -> bool {
        self.run.place(node).is_some() || self.run.values.iter().any(|(id, _)| *id == node)
    }

    fn text(&self, source: &Source, node: &Expr) -> Result<(String, Binding)> {
        if let Some((_, function)) = self.run.values.iter().find(|(id, _)| *id == node.id) {
            let value = self.site.value(function)?;
            return Ok((
                format!("({}){}", source.declaration(&node.ty, "")?, value.operand()),
                Binding::Prefix,
            ));
        }
        let place =
            self.run.place(node.id).ok_or_else(|| Error::Failed("an access is lost".into()))?;
        let lvalue = self.site.lvalue(place, Some((source, self.run)))?;
        let binding = if lvalue.starts_with('*') { Binding::Prefix } else { Binding::Postfix };
        Ok((lvalue, binding))
    }
}
