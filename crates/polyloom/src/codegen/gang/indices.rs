//! Subscripts and tests of the counters, in each lane.

use super::builder::{Builder, Lanes, Varying, cast, integer, lane_type, lanewise};
use super::conditions::Condition;
use super::ramps::{Ramp, STEEPEST};
use crate::ir::tree::BinaryOp;
use crate::ir::types::Type;
use crate::loops::{Atom, Index, Op, Test, Value};

/// Beyond this a test has one outcome in all lanes, so its operand is cut off to fit 32 bits.
const FAR: i128 = 1 << 28;

/// What an index adds from one lane to the next, where some tests hold.
pub struct Slope {
    pub step: i128,
    /// What the index is there.
    pub form: Index,
    pub given: Vec<Test>,
}

/// Of two pieces of a subscript, the one that moves on is usually the interior, and the other a border.
pub fn is_steadier(step: i128, other: i128) -> bool {
    (step.abs(), step) >= (other.abs(), other)
}

/// 1 if all the tests hold, and otherwise 0.
pub fn truth(tests: Vec<Test>) -> Value {
    Op::Index(Atom::Select(tests, Index::number(1), Index::default()).into()).of([], &Value::int())
}

impl Builder<'_> {
    pub fn moves(&self, index: &Index) -> bool {
        self.slopes.iter().any(|(name, _)| index.mentions(name))
    }

    pub fn decides(&self, test: &Test) -> bool {
        self.slopes.iter().any(|(name, _)| test.mentions(name))
    }

    pub fn index_in(&self, index: &Index, lane: &Index) -> Index {
        index.substituted(&|name| {
            let (_, slope) = self.slopes.iter().find(|it| it.0 == *name)?;
            Some(Index::variable(name).plus(*slope, lane))
        })
    }

    /// That an index which steps evenly is not negative in any lane.
    fn throughout(&self, index: &Index, step: i128) -> Test {
        Test::NonNegative(index.clone().offset((step * (self.shape.width() - 1)).min(0)))
    }

    /// The slope of an index that has the same one everywhere.
    pub fn exact_slope(&self, index: &Index) -> Option<i128> {
        self.slope(index).filter(|it| it.given.is_empty()).map(|it| it.step)
    }

    pub fn slope(&self, index: &Index) -> Option<Slope> {
        let mut sum = Slope { step: 0, form: Index::number(index.constant), given: Vec::new() };
        for (atom, factor) in &index.terms {
            let Slope { step, form, given } = self.slope_of_atom(atom)?;
            (sum.step, sum.form) = (sum.step + factor * step, sum.form.plus(*factor, &form));
            sum.given.extend(given);
        }
        (sum.step.abs() <= STEEPEST).then_some(sum)
    }

    fn slope_of_atom(&self, atom: &Atom) -> Option<Slope> {
        let own = Index::from(atom.clone());
        let whole = |step, given| Some(Slope { step, form: own.clone(), given });
        match atom {
            _ if !self.moves(&own) => whole(0, Vec::new()),
            Atom::Variable(name) => {
                whole(self.slopes.iter().find(|it| it.0 == *name)?.1, Vec::new())
            }
            Atom::Min(a, b) | Atom::Max(a, b) => {
                let (first, second) = (self.slope(a)?, self.slope(b)?);
                let mut given = [&first.given[..], &second.given].concat();
                if first.step == second.step {
                    return whole(first.step, given);
                }
                let takes_first = is_steadier(first.step, second.step);
                let sign = if takes_first == matches!(atom, Atom::Max(..)) { 1 } else { -1 };
                let lead = first.form.clone().plus(-1, &second.form).scaled(sign);
                given.push(self.throughout(&lead, sign * (first.step - second.step)));
                Some(Slope { given, ..if takes_first { first } else { second } })
            }
            Atom::Select(tests, a, b) => {
                let (first, second) = (self.slope(a), self.slope(b));
                let (always, never) = self.outcomes(tests)?;
                let (mut slope, given) = match (first, second) {
                    (Some(a), Some(b))
                        if a.step == b.step && !tests.iter().any(|it| self.decides(it)) =>
                    {
                        return whole(a.step, [a.given, b.given].concat());
                    }
                    (Some(a), Some(b)) if a.step == b.step => {
                        let either =
                            vec![[always, a.given].concat(), [vec![never], b.given].concat()];
                        return whole(a.step, vec![Test::AnyOf(either)]);
                    }
                    (Some(a), Some(b)) if is_steadier(a.step, b.step) => (a, always),
                    (_, Some(b)) => (b, vec![never]),
                    (a, None) => (a?, always),
                };
                slope.given.extend(given);
                Some(slope)
            }
            Atom::Quotient(a, by) | Atom::Floor(a, by) => {
                // The generator rounds towards zero only where the division is exact.
                whole(self.exact_slope(a).filter(|it| it % by == 0)? / by, Vec::new())
            }
            Atom::Remainder(a, by) => {
                let step = self.exact_slope(a)?;
                if step % by == 0 {
                    return whole(0, Vec::new());
                }
                // A ring must be long for most gangs not to straddle its end.
                (4 * step.abs() * self.shape.width() <= *by).then_some(())?;
                let room = own.scaled(-1).offset(by - 1);
                whole(step, vec![self.throughout(&own, step), self.throughout(&room, -step)])
            }
            Atom::Product(..) | Atom::Data { .. } => None,
        }
    }

    /// Tests which show that all of `tests` hold in every lane, and one which shows that they do in none.
    fn outcomes(&self, tests: &[Test]) -> Option<(Vec<Test>, Test)> {
        let (mut always, mut never) = (Vec::new(), Vec::new());
        for test in tests {
            let bounds = match test {
                Test::NonNegative(it) => vec![it.clone()],
                Test::Zero(it) => vec![it.clone(), it.scaled(-1)],
                Test::Ordered(a, b) => vec![b.clone().plus(-1, a)],
                Test::AnyOf(lists) => {
                    let each = lists.iter().map(|it| self.outcomes(it));
                    let (holds, fails) = each.collect::<Option<(Vec<_>, Vec<_>)>>()?;
                    always.push(Test::AnyOf(holds));
                    never.push(fails);
                    continue;
                }
            };
            for bound in bounds {
                let step = self.exact_slope(&bound)?;
                always.push(self.throughout(&bound, step));
                never.push(vec![self.throughout(&bound.scaled(-1).offset(-1), -step)]);
            }
        }
        Some((always, Test::AnyOf(never)))
    }

    /// `first` in the first lane, and `step` more in each of the others. It wraps around.
    pub fn stepping(&mut self, first: &Value, step: i128, element: &Type) -> Vec<Value> {
        let unsigned = integer(element.bytes().unwrap_or(4), false);
        let first = self.keep("t", cast(first, &unsigned));
        let part = |part: usize| {
            let lanes = (0..self.shape.lanes).map(|it| (part * self.shape.lanes + it) as i128);
            let steps =
                self.gather(lanes.map(|it| Value::number(it * step.abs())).collect(), &unsigned);
            let op = if step < 0 { BinaryOp::Sub } else { BinaryOp::Add };
            self.bits(&lanewise(op, &first, &steps), element)
        };
        (0..self.shape.parts).map(part).collect()
    }

    /// Each lane's own scalar, as vectors.
    pub fn lane_by_lane(&self, element: &Type, scalar: impl Fn(&Index) -> Value) -> Vec<Value> {
        let lanes = self.shape.lanes;
        let one = |lane: usize| scalar(&Index::number(lane as i128));
        let part = |part: usize| {
            self.gather((part * lanes..(part + 1) * lanes).map(one).collect(), element)
        };
        (0..self.shape.parts).map(part).collect()
    }

    pub fn index(&mut self, index: &Index, ty: &Type) -> Option<Lanes> {
        let (element, slope) =
            (lane_type(ty)?, self.slope(index).filter(|_| ty.as_integer().is_some()));
        let first = Op::Index(index.clone()).of([], &integer(8, true));
        let parts = match &slope {
            Some(slope) if slope.given.is_empty() => self.stepping(&first, slope.step, &element),
            _ => self.lane_by_lane(&element, |lane| {
                Op::Index(self.index_in(index, lane)).of([], &element)
            }),
        };
        let ramp = slope.map(|Slope { step, given, .. }| Ramp {
            first: self.keep("first", first),
            step,
            given: (!given.is_empty()).then(|| self.keep("steps", truth(given))),
        });
        Some(Lanes::Varying(Varying { ramp, ..Varying::new(parts, ty) }))
    }

    pub fn tests(&mut self, tests: &[Test]) -> Condition {
        let parts = self.mask_of_tests(tests);
        let known = self.outcomes(tests).map(|(always, never)| [always, vec![never]].map(truth));
        let [always, never] =
            known.map_or([None, None], |it| it.map(|it| Some(self.keep("all", it))));
        Condition { parts, always, never }
    }

    fn mask_of_tests(&mut self, tests: &[Test]) -> Vec<Value> {
        let each: Vec<_> = tests.iter().map(|it| self.mask_of_test(it)).collect();
        self.folded(BinaryOp::BitAnd, each, -1)
    }

    fn mask_of_test(&mut self, test: &Test) -> Vec<Value> {
        let (index, op) = match test {
            Test::NonNegative(it) => (it.clone(), BinaryOp::Ge),
            Test::Zero(it) => (it.clone(), BinaryOp::Eq),
            Test::Ordered(a, b) => (b.clone().plus(-1, a), BinaryOp::Ge),
            Test::AnyOf(lists) => {
                let each: Vec<_> = lists.iter().map(|it| self.mask_of_tests(it)).collect();
                return self.folded(BinaryOp::BitOr, each, 0);
            }
        };
        let (int, zero) = (Value::int(), Value::number(0));
        let near = |it: Index| {
            let it = Atom::Max(Atom::Min(it, Index::number(FAR)).into(), Index::number(-FAR));
            Op::Index(it.into()).of([], &int)
        };
        let parts = match (self.exact_slope(&index), &index.terms[..]) {
            (Some(step), _) => self.stepping(&near(index), step, &int),
            // A parity, or another remainder by a power of two, survives wrapping around.
            (None, [(Atom::Remainder(dividend, by), factor @ (1 | -1))])
                if by.count_ones() == 1
                    && *by < FAR
                    && index.constant.abs() < FAR
                    && self.exact_slope(dividend).is_some() =>
            {
                let first = Op::Index(dividend.clone()).of([], &integer(8, true));
                let parts = self.stepping(&first, self.exact_slope(dividend).unwrap_or(0), &int);
                let op = if *factor < 0 { BinaryOp::Sub } else { BinaryOp::Add };
                let rest = |it| lanewise(BinaryOp::BitAnd, it, &Value::number(by - 1));
                parts
                    .iter()
                    .map(|it| lanewise(op, &Value::number(index.constant), &rest(it)))
                    .collect()
            }
            _ => self.lane_by_lane(&int, |lane| near(self.index_in(&index, lane))),
        };
        parts.iter().map(|it| self.compared(op, it, &zero)).collect()
    }

    fn folded(&self, op: BinaryOp, masks: Vec<Vec<Value>>, neutral: i128) -> Vec<Value> {
        let join = |a: Vec<Value>, b: Vec<Value>| {
            a.iter().zip(&b).map(|(a, b)| lanewise(op, a, b)).collect()
        };
        let none = || vec![self.constant(neutral, &Value::int()); self.shape.parts];
        masks.into_iter().reduce(join).unwrap_or_else(none)
    }
}
