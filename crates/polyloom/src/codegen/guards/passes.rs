//! Passes over arrays of indices that find the least and the greatest.

use super::points::each_point;
use crate::codegen::c::Stmt;
use crate::codegen::printer::Printer;
use crate::codegen::sum::Sum;
use crate::codegen::threads;
use crate::model::assumptions::{Indices, Pass};
use crate::model::scop::ArrayId;
use crate::target::prelude;
use polyloom_isl::Result;

/// No array has an element this far from a pointer.
const FARTHEST: &str = "1LL << 48";

/// The passes of one test. Each is made once, however many pointers need it.
pub struct Passes<'a> {
    printer: &'a Printer<'a>,
    made: Vec<(Indices, [Sum; 2])>,
}

impl<'a> Passes<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Passes<'a> {
        Passes { printer, made: Vec::new() }
    }

    /// The least and the greatest index, after what is added to `code`.
    pub fn ends(&mut self, indices: &Indices, code: &mut Vec<Stmt>) -> Result<[Sum; 2]> {
        for (made, ends) in &self.made {
            let is_alike = (made.array, made.pass) == (indices.array, indices.pass);
            if is_alike && made.elements.is_equal(&indices.elements)? {
                return Ok(ends.clone());
            }
        }
        let printer = self.printer;
        let (least, greatest) = (printer.fresh("least"), printer.fresh("greatest"));
        let declaration = format!("{least} = {FARTHEST}, {greatest} = -({FARTHEST})");
        code.push(Stmt::Declare(format!("{} {declaration};", printer.int())));
        let names = [least, greatest].map(Sum::term);
        let loops = match indices.pass {
            Pass::Values | Pass::Runs => self.over_elements(indices, &names)?,
            Pass::Through(array, shift) => {
                let runs = self.ends(&Indices { pass: Pass::Runs, ..indices.clone() }, code)?;
                self.over_runs(array, shift, runs, &names)?
            }
        };
        code.extend(loops);
        let mut ends = names;
        if indices.pass == Pass::Values {
            // A wild index that is never used must not overflow a sum.
            ends[0] = printer.call(&prelude::MAX, &ends[0], &Sum::term(format!("-({FARTHEST})")));
            ends[1] = printer.call(&prelude::MIN, &ends[1], &Sum::term(FARTHEST));
        }
        self.made.push((indices.clone(), ends.clone()));
        Ok(ends)
    }

    /// Widens the variables that hold the `ends`, so that they reach from `first` to `last`.
    fn widen(&self, ends: &[Sum; 2], first: &Sum, last: &Sum) -> Vec<Stmt> {
        let updates = [(&ends[0], &prelude::MIN, first), (&ends[1], &prelude::MAX, last)];
        let line = |(end, pick, value)| format!("{end} = {};", self.printer.call(pick, end, value));
        updates.map(line).map(Stmt::Line).into()
    }

    fn over_elements(&self, indices: &Indices, ends: &[Sum; 2]) -> Result<Vec<Stmt>> {
        let printer = self.printer;
        let wide = |element: &str| Sum::term(format!("({}){element}", printer.int()));
        let (loops, _) = each_point(printer, &indices.elements, &|element| {
            let own = printer.home_element(indices.array, element)?;
            let ([at], Pass::Runs) = (element, indices.pass) else {
                return Ok(self.widen(ends, &wide(&own), &wide(&own)));
            };
            let next = printer.home_element(indices.array, &[at.clone().offset(1)])?;
            let widen = self.widen(ends, &wide(&own), &wide(&next).offset(-1));
            Ok(Stmt::guarded(&[format!("{own} < {next}")], widen))
        })?;
        Ok(loops)
    }

    /// The region reads the array at both ends of the runs, so all that lies between exists. One
    /// plain loop in the array's own type goes over that several times as fast as the runs would.
    fn over_runs(
        &self,
        array: ArrayId,
        shift: i64,
        [first, last]: [Sum; 2],
        ends: &[Sum; 2],
    ) -> Result<Vec<Stmt>> {
        let (printer, int) = (self.printer, self.printer.int());
        let [low, high, at] = ["low", "high", "at"].map(|hint| printer.fresh(hint));
        let element = |at: &Sum| printer.home_element(array, &[at.clone().offset(shift.into())]);
        let ty = printer.scop.array(array).element.specifier().unwrap_or(int.clone());
        let value = element(&Sum::term(&at))?;
        let update = |end: &str, beats| {
            Stmt::Line(format!("{end} = {value} {beats} {end} ? {value} : {end};"))
        };
        let mut pass = vec![
            Stmt::Declare(format!("{ty} {low} = {}, {high} = {low};", element(&first)?)),
            threads::directive(
                printer,
                &format!("simd reduction(min: {low}) reduction(max: {high})"),
            ),
            Stmt::Block(
                format!("for ({int} {at} = {first}; {at} <= {last}; {at}++)"),
                vec![update(&low, '<'), update(&high, '>')],
            ),
        ];
        let [low, high] = [low, high].map(|end| Sum::term(format!("({int}){end}")));
        pass.extend(self.widen(ends, &low, &high));
        Ok(Stmt::guarded(&[format!("{first} <= {last}")], pass))
    }
}
