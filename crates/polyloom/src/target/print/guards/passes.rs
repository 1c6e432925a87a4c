//! Passes over arrays of indices that find the least and the greatest.

use super::extreme;
use super::points::each_point;
use crate::loops::{Atom, Index};
use crate::model::assumptions::{Indices, Pass, Term};
use crate::model::scop::ArrayId;
use crate::target::print::lines::Line;
use crate::target::print::printer::{Printer, term};
use crate::target::print::threads;
use polyloom_isl::Result;

/// No array has an element this far from a pointer.
const FARTHEST: &str = "1LL << 48";

/// The first and last index of a ragged loop with this bound.
pub fn up_to(bound: Index, excess: i64) -> [Index; 2] {
    [Index::default(), Index::from(Atom::Min(bound, term(FARTHEST))).offset(excess.into())]
}

/// The passes of one test. Each is made once, however many pointers need it.
pub struct Passes<'a> {
    printer: &'a Printer<'a>,
    made: Vec<(Indices, [Index; 2])>,
}

impl<'a> Passes<'a> {
    pub fn new(printer: &'a Printer<'a>) -> Passes<'a> {
        Passes { printer, made: Vec::new() }
    }

    /// The least and the greatest index, after what is added to `code`.
    pub fn ends(&mut self, indices: &Indices, code: &mut Vec<Line>) -> Result<[Index; 2]> {
        for (made, ends) in &self.made {
            let is_alike = (made.array, made.pass) == (indices.array, indices.pass);
            if is_alike && made.elements.is_equal(&indices.elements)? {
                return Ok(ends.clone());
            }
        }
        let printer = self.printer;
        let (least, greatest) = (printer.fresh("least"), printer.fresh("greatest"));
        let declaration = match indices.pass {
            Pass::Counts(_) => format!("{greatest} = -({FARTHEST})"),
            _ => format!("{least} = {FARTHEST}, {greatest} = -({FARTHEST})"),
        };
        code.push(Line::Declare(format!("{} {declaration};", printer.int())));
        let names = [least, greatest].map(term);
        let loops = match indices.pass {
            Pass::Values | Pass::Runs | Pass::Counts(_) => self.over_elements(indices, &names)?,
            Pass::Lists(array, excess, _) => self.over_lists(indices, array, excess, &names)?,
            Pass::Through(array, shift) => {
                let runs = self.ends(&Indices { pass: Pass::Runs, ..indices.clone() }, code)?;
                self.over_runs(array, &[Index::number(shift.into())], runs, &names)?
            }
        };
        code.extend(loops);
        let mut ends = names;
        if matches!(indices.pass, Pass::Values | Pass::Lists(..)) {
            // A wild index that is never used must not overflow a sum.
            ends[0] = Atom::Max(ends[0].clone(), term(format!("-({FARTHEST})"))).into();
            ends[1] = Atom::Min(ends[1].clone(), term(FARTHEST)).into();
        }
        if let Pass::Counts(excess) = indices.pass {
            ends = up_to(ends[1].clone(), excess);
        }
        self.made.push((indices.clone(), ends.clone()));
        Ok(ends)
    }

    /// Widens the variables that hold the `ends`, so that they reach from `first` to `last`.
    fn widen(&self, ends: &[Index; 2], first: &Index, last: &Index) -> Vec<Line> {
        let updates = [(&ends[0], "pl_min", first), (&ends[1], "pl_max", last)];
        let line = |(end, pick, value)| {
            format!("{} = {};", self.printer.index(end), self.printer.call(pick, end, value))
        };
        updates.map(line).map(Line::Plain).into()
    }

    fn over_elements(&self, indices: &Indices, ends: &[Index; 2]) -> Result<Vec<Line>> {
        let printer = self.printer;
        let wide = |element: &str| term(format!("({}){element}", printer.int()));
        let (loops, _) = each_point(printer, &indices.elements, &|element| {
            let own = printer.home_element(indices.array, element)?;
            if let Pass::Counts(_) = indices.pass {
                return Ok(self.widen(ends, &wide(&own), &wide(&own)).split_off(1));
            }
            let ([at], Pass::Runs) = (element, indices.pass) else {
                return Ok(self.widen(ends, &wide(&own), &wide(&own)));
            };
            let next = printer.home_element(indices.array, &[at.clone().offset(1)])?;
            let widen = self.widen(ends, &wide(&own), &wide(&next).offset(-1));
            Ok(Line::guarded(&[format!("{own} < {next}")], widen))
        })?;
        Ok(loops)
    }

    fn over_lists(
        &self,
        indices: &Indices,
        list: ArrayId,
        excess: i64,
        ends: &[Index; 2],
    ) -> Result<Vec<Line>> {
        let printer = self.printer;
        let sum = |terms: &Vec<Term>| {
            terms.iter().try_fold(Index::default(), |sum, term| -> Result<Index> {
                let number = extreme(printer, term, false, &printer.scop.context)?;
                Ok(sum.plus(1, &printer.indexer.strided(&number, &term.stride)))
            })
        };
        let (loops, _) = each_point(printer, &indices.elements, &|element| {
            let bound =
                format!("({}){}", printer.int(), printer.home_element(indices.array, element)?);
            let start = indices.starts.iter().map(sum).collect::<Result<Vec<_>>>()?;
            self.over_runs(list, &start, up_to(term(bound), excess), ends)
        })?;
        Ok(loops)
    }

    /// The region reads the array at both ends of the runs, so all that lies between exists. One
    /// plain loop in the array's own type goes over that several times as fast as the runs would.
    /// They are counted from the element at `start`, along its last subscript.
    fn over_runs(
        &self,
        array: ArrayId,
        start: &[Index],
        [first, last]: [Index; 2],
        ends: &[Index; 2],
    ) -> Result<Vec<Line>> {
        let (printer, int) = (self.printer, self.printer.int());
        let [low, high, at] = ["low", "high", "at"].map(|hint| printer.fresh(hint));
        let element = |at: &Index| {
            let mut subscripts = start.to_vec();
            subscripts.last_mut().into_iter().for_each(|last| *last = last.clone().plus(1, at));
            printer.home_element(array, &subscripts)
        };
        let ty = printer.scop.array(array).element.specifier().unwrap_or(int.clone());
        let value = element(&term(&at))?;
        let update = |end: &str, beats| {
            Line::Plain(format!("{end} = {value} {beats} {end} ? {value} : {end};"))
        };
        let initial = element(&first)?;
        let [first, last] = [first, last].map(|end| printer.index(&end));
        let quietly = printer.require("PL_IF_POSSIBLE");
        let mut pass = vec![
            Line::Declare(format!("{ty} {low} = {initial}, {high} = {low};")),
            threads::directive(
                printer,
                &format!("simd reduction(min: {low}) reduction(max: {high}) {quietly}"),
            ),
            Line::Block(
                format!("for ({int} {at} = {first}; {at} <= {last}; {at}++)"),
                vec![update(&low, '<'), update(&high, '>')],
            ),
        ];
        let [low, high] = [low, high].map(|end| term(format!("({int}){end}")));
        pass.extend(self.widen(ends, &low, &high));
        Ok(Line::guarded(&[format!("{first} <= {last}")], pass))
    }
}
