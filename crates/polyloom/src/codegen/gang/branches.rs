//! A branch whose test varies.
//!
//! | The test | The arms | The code |
//! |---|---|---|
//! | Any | a little arithmetic | both arms under masks |
//! | Of the counters, as at a border | touch memory | each arm plainly where all lanes take it, and otherwise lane by lane |
//! | Of data | mostly gathers, scatters and calls | the same |
//! | Of data | mostly arithmetic | each under its mask, if any lane takes it |

use super::builder::{Builder, binary, bytes, likely};
use super::conditions::Condition;
use crate::ir::library::MathCalls;
use crate::ir::tree::{BinaryOp, UnaryOp};
use crate::loops::{Code, Op, Value};
use crate::target::tuning::gang::{OPERATIONS_A_GATHER, WORTH_A_BRANCH};

/// What an arm does.
#[derive(Clone, Copy, Default)]
pub struct Load {
    operations: usize,
    /// Of floating-point operations, stores and calls.
    effort: usize,
    accesses: usize,
    /// The accesses and calls that take the lanes one by one under a mask.
    scattered: usize,
}

impl Load {
    /// Whether it is more than arithmetic on integers, which a ramp can follow through a mask.
    pub fn is_work(self) -> bool {
        self.accesses + self.effort > 0
    }

    fn size(self) -> usize {
        self.operations + self.accesses + self.effort
    }
}

pub fn values(body: &[Code]) -> impl Iterator<Item = &Value> {
    body.iter().flat_map(Code::values)
}

impl Builder<'_> {
    pub fn load_of(&self, arm: &[Code]) -> Load {
        let effort = if arm.iter().any(Code::has_loop) { WORTH_A_BRANCH } else { 0 };
        let mut load = Load { effort, ..Load::default() };
        for value in values(arm) {
            value.visit(&mut |it| match &it.op {
                Op::Element(address) if it.is_in_array() => {
                    load.accesses += 1;
                    let Some((last, outer)) = address.coordinates.split_last() else { return };
                    let is_vector = bytes(&it.ty) >= 4
                        && address.suffix.is_empty()
                        && matches!(self.exact_slope(last), Some(0 | 1))
                        && !outer.iter().any(|it| self.moves(it))
                        && it.operands.iter().all(|it| self.is_uniform(it));
                    load.scattered += usize::from(!is_vector);
                }
                Op::Subscript | Op::Unary(UnaryOp::Deref) | Op::Member { arrow: true, .. } => {
                    load.accesses += 1;
                    load.scattered += usize::from(!self.is_uniform(it));
                }
                Op::Library { name, .. } => {
                    load.effort += WORTH_A_BRANCH;
                    load.scattered += 4 * usize::from(MathCalls::of([&**name]).is_inexact);
                }
                Op::Helper(_) => {
                    load.effort += WORTH_A_BRANCH;
                    load.operations += WORTH_A_BRANCH;
                }
                Op::Assign(_) if it.target().is_some_and(Value::is_in_array) => {
                    load.effort += WORTH_A_BRANCH
                }
                Op::Binary(_) => {
                    load.operations += 1;
                    load.effort += usize::from(it.is_float());
                }
                _ => {}
            });
        }
        load
    }

    /// The code of an arm that may not run at all. What it assigns is in its home afterwards.
    pub fn side(
        &mut self,
        arm: &[Code],
        build: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<Vec<Code>> {
        let (assigned, loaded) = (self.variables.targets(values(arm)), self.loaded.clone());
        let code = self.capture_code(|this| {
            this.loaded = loaded;
            build(this)
        });
        self.forget(&assigned);
        code
    }

    /// The test is frozen.
    pub fn fork(&mut self, test: &Condition, yes: &[Code], no: &[Code]) -> Option<()> {
        let mut arms = [(test.clone(), yes), (test.negated(), no)];
        let loads = [yes, no].map(|it| self.load_of(it));
        if !test.is_coherent() || !loads.iter().any(|it| it.is_work()) {
            return arms
                .iter()
                .zip(loads)
                .try_for_each(|((test, arm), load)| self.arm(test, arm, load));
        }
        // The interior is where most is done.
        if loads[0].size() < loads[1].size() {
            arms.reverse();
        }
        let [usual, other] =
            [&arms[0], &arms[1]].map(|(_, arm)| self.side(arm, |it| it.block(arm)));
        let mixed = self.side(&[yes, no].concat(), |this| {
            arms.iter().try_for_each(|(test, arm)| this.under(test, |it| it.in_some_lanes(arm)))
        });
        let rest = Code::If(arms[1].0.always.clone()?, other?, mixed?);
        self.emit(Code::If(likely(arms[0].0.always.clone()?), usual?, vec![rest]));
        Some(())
    }

    fn arm(&mut self, test: &Condition, arm: &[Code], load: Load) -> Option<()> {
        if load.scattered > 0
            && load.scattered * OPERATIONS_A_GATHER >= load.operations
            && self.may_run_alone(arm)
        {
            let (all, plain) = (self.all(&test.parts)?, self.side(arm, |it| it.block(arm))?);
            let mixed = self.side(arm, |this| this.under(test, |it| it.in_some_lanes(arm)))?;
            // Where the lanes disagree, the scalar loop's branch is as dear as the loop over them.
            let any = self.any(&test.parts)?;
            let [all, any] = [("all", all), ("any", any)].map(|(hint, it)| self.copy(hint, it));
            let agree = likely(binary(BinaryOp::Eq, &all, &any));
            self.emit(Code::If(agree, vec![Code::If(all, plain, Vec::new())], mixed));
            return Some(());
        }
        self.under(test, |this| {
            if load.effort < WORTH_A_BRANCH {
                return this.block(arm);
            }
            let any = this.any_runs()?;
            this.masks.last_mut()?.is_occupied = true;
            let code = this.side(arm, |it| it.block(arm))?;
            this.emit(Code::If(likely(any), code, Vec::new()));
            Some(())
        })
    }

    fn in_some_lanes(&mut self, arm: &[Code]) -> Option<()> {
        if self.load_of(arm).is_work() && self.may_run_alone(arm) {
            self.alone(arm)
        } else {
            self.block(arm)
        }
    }
}
