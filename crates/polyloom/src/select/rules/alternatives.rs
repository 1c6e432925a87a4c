//! The plans that are weighed against the usual one, as changes to the user's options.

use crate::options::{Fuse, Goal, Options, Scheduler, Tiling};
use crate::target::thresholds::{MOST_FOR_ALL_SHAPES, MOST_FOR_INTEGER_PROGRAMS};
use itertools::Itertools;
use std::fmt;

/// Prints as the flags that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alternative {
    /// Absent for the user's own scheduler and goal.
    scheduler: Option<Scheduler>,
    shape: Shape,
    serial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Plain,
    Strips(u32),
    Frugal,
    FusedUntiled,
    Unfused,
    /// In so many bytes of the scratchpad.
    Within(u64),
}

const ALTERNATIVES: [(Scheduler, Shape); 11] = [
    (Scheduler::Auto, Shape::Plain),
    (Scheduler::TwoPhase, Shape::Frugal),
    (Scheduler::TwoPhase, Shape::Strips(64)),
    (Scheduler::TwoPhase, Shape::Strips(512)),
    (Scheduler::Original, Shape::Frugal),
    (Scheduler::TwoPhase, Shape::Plain),
    (Scheduler::Pluto, Shape::Plain),
    (Scheduler::Pluto, Shape::FusedUntiled),
    (Scheduler::Pluto, Shape::Unfused),
    (Scheduler::Partition, Shape::Plain),
    (Scheduler::Feautrier, Shape::Plain),
];

/// How often the share of a scratchpad is halved.
const SMALLER_SHARES: u32 = 3;

/// What decides which alternatives can differ from the usual plan, and finish.
#[derive(Clone, Copy)]
pub struct Traits {
    pub statements: usize,
    /// The scheduler that the usual plan came from.
    pub scheduler: Scheduler,
    pub has_temporaries: bool,
    /// Whether the usual plan needs any storage, and whether it has threads.
    pub has_buffers: bool,
    pub has_threads: bool,
    /// What it takes of a scratchpad.
    pub scratchpad_bytes: u64,
}

/// The most promising first, since the work for alternatives may run out.
pub fn alternatives(user: &Options, region: Traits) -> Vec<Alternative> {
    if region.scratchpad_bytes > 0 {
        let shares = (1..=SMALLER_SHARES)
            .map(|halvings| region.scratchpad_bytes.next_power_of_two() >> halvings);
        return shares
            .map(|it| Alternative { scheduler: None, shape: Shape::Within(it), serial: false })
            .collect();
    }
    let is_usual = |scheduler| {
        user.goal == Goal::Speed && [user.scheduler, region.scheduler].contains(&scheduler)
    };
    let is_promising = |&(scheduler, shape): &(Scheduler, Shape)| match (scheduler, shape) {
        (_, Shape::Plain) if is_usual(scheduler) => false,
        (Scheduler::Auto, _) => true,
        (Scheduler::TwoPhase, Shape::Frugal) => region.has_temporaries || region.has_buffers,
        (_, Shape::Frugal | Shape::Strips(_)) if !region.has_temporaries => false,
        (Scheduler::Original | Scheduler::TwoPhase, _) => region.statements <= MOST_FOR_ALL_SHAPES,
        _ => region.statements <= MOST_FOR_INTEGER_PROGRAMS,
    };
    let each = ALTERNATIVES.into_iter().filter(is_promising);
    let each = each.map(|(it, shape)| Alternative { scheduler: Some(it), shape, serial: false });
    // Each thread has its own buffers, so the plan without threads may need less storage.
    let serial = Alternative { scheduler: None, shape: Shape::Plain, serial: true };
    let serial = (region.has_buffers && region.has_threads).then_some(serial);
    each.chain(serial).sorted_by_key(|it| it.is_long_shot()).collect()
}

impl Alternative {
    /// Whether it is only another scheduler's try at speed, which `auto` has passed over.
    pub fn is_long_shot(self) -> bool {
        !matches!(self.scheduler, None | Some(Scheduler::Auto))
            && !matches!(self.shape, Shape::Frugal | Shape::Strips(_))
    }

    pub fn without_threads(self) -> Alternative {
        Alternative { serial: true, ..self }
    }

    /// The user's other options hold throughout, as `--serial` and tile sizes do. The budgets are
    /// a share of the user's.
    pub fn options(self, user: &Options) -> Options {
        let mut options = Options {
            serial: user.serial || self.serial,
            work_budget: user.work_budget / 32,
            time_budget: user.time_budget / 4,
            ..user.clone()
        };
        if let Some(scheduler) = self.scheduler {
            (options.scheduler, options.goal) = (scheduler, Goal::Speed);
        }
        match self.shape {
            Shape::Plain => {}
            Shape::Strips(width) => options.strip_width = Some(width),
            Shape::Frugal => options.goal = Goal::Memory,
            Shape::FusedUntiled => (options.fuse, options.tiling) = (Fuse::Max, Tiling::Off),
            Shape::Unfused => options.fuse = Fuse::None,
            Shape::Within(bytes) => {
                (options.scratchpad_share, options.work_budget) =
                    (Some(bytes), user.work_budget / 4);
            }
        }
        options
    }
}

impl fmt::Display for Alternative {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = match self.shape {
            Shape::Plain => None,
            Shape::Strips(width) => Some(format!("--strip-width {width}")),
            Shape::Frugal => Some("--goal memory".into()),
            Shape::FusedUntiled => Some("--fuse max --no-tile".into()),
            Shape::Unfused => Some("--fuse none".into()),
            Shape::Within(bytes) => Some(format!("--memory-budget {bytes}")),
        };
        let flags = [
            self.scheduler.map(|it| format!("--scheduler {it}")),
            shape,
            self.serial.then(|| "--serial".into()),
        ];
        out.write_str(&flags.into_iter().flatten().join(" "))
    }
}
