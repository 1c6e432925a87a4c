//! The plans that are weighed against the usual one, as changes to the user's options.

use crate::options::{Fuse, Goal, Options, Scheduler, Tiling};

/// The schedulers that solve integer programs take too long beyond this many statements.
const MOST_FOR_INTEGER_PROGRAMS: usize = 24;

/// Beyond this many, each plan takes seconds, and only the one with the least storage is added.
const MOST_FOR_ALL_SHAPES: usize = 48;

type Change = fn(&mut Options);

/// Each has the flags that it stands for.
const VARIANTS: [(Scheduler, &str, Change); 11] = [
    (Scheduler::Auto, "", |_| {}),
    (Scheduler::TwoPhase, "--scheduler two-phase", |_| {}),
    (Scheduler::TwoPhase, "--scheduler two-phase --strip-width 512", |it| {
        it.strip_width = Some(512)
    }),
    (Scheduler::TwoPhase, "--scheduler two-phase --strip-width 64", |it| it.strip_width = Some(64)),
    (Scheduler::TwoPhase, "--scheduler two-phase --goal memory", |it| it.goal = Goal::Memory),
    (Scheduler::Original, "--scheduler original --goal memory", |it| it.goal = Goal::Memory),
    (Scheduler::Pluto, "--scheduler pluto", |_| {}),
    (Scheduler::Pluto, "--scheduler pluto --fuse max --no-tile", |it| {
        (it.fuse, it.tiling) = (Fuse::Max, Tiling::Off)
    }),
    (Scheduler::Pluto, "--scheduler pluto --fuse none", |it| it.fuse = Fuse::None),
    (Scheduler::Partition, "--scheduler partition", |_| {}),
    (Scheduler::Feautrier, "--scheduler feautrier", |_| {}),
];

/// Options with their flags. They keep the user's but for the scheduler and the goal, so that
/// `--serial` and tile sizes hold throughout. Each gets a share of the budgets.
pub fn alternatives(user: &Options, statements: usize) -> Vec<(String, Options)> {
    let variants = VARIANTS.iter().filter(|(scheduler, flags, _)| match scheduler {
        Scheduler::Auto => user.scheduler != Scheduler::Auto || user.goal != Goal::Speed,
        Scheduler::TwoPhase if flags.ends_with("memory") => true,
        Scheduler::Original | Scheduler::TwoPhase => statements <= MOST_FOR_ALL_SHAPES,
        _ => statements <= MOST_FOR_INTEGER_PROGRAMS,
    });
    let each = variants.map(|&(scheduler, flags, change)| {
        let mut options = Options { scheduler, goal: Goal::Speed, ..share(user) };
        change(&mut options);
        (if flags.is_empty() { "--scheduler auto".into() } else { flags.into() }, options)
    });
    each.collect()
}

/// The options with the budgets of one alternative.
pub fn share(user: &Options) -> Options {
    Options {
        work_budget: user.work_budget / 32,
        time_budget: user.time_budget / 4,
        ..user.clone()
    }
}
