//! A target's memory hierarchy, which costs are estimated for unless the user gives another.

use super::machine::Machine;
use crate::options::{Hierarchy, MemoryLevel, Target};

const USUAL_CORES: u32 = 4;

/// Name, whether shared, bandwidth and picojoules per access: round figures for a desktop processor.
const USUAL_LEVELS: [(&str, bool, f64, f64); 4] = [
    ("L1", false, 200.0, 10.0),
    ("L2", false, 60.0, 100.0),
    ("L3", true, 30.0, 500.0),
    ("memory", true, 12.0, 10_000.0),
];

/// The same for the static memory of a microcontroller, and its clock.
const MCU_LEVEL: (f64, f64) = (0.4, 20.0);
const MCU_GIGAHERTZ: f64 = 0.1;

pub fn of(target: Target) -> Hierarchy {
    if target == Target::Mcu {
        let (gigabytes_per_second, energy) = MCU_LEVEL;
        let level = MemoryLevel {
            name: "memory".into(),
            bytes: None,
            shared: true,
            gigabytes_per_second,
            read_picojoules: energy,
            write_picojoules: energy,
            section: None,
        };
        let (gigahertz, levels) = (MCU_GIGAHERTZ, vec![level]);
        return Hierarchy {
            cores: 1,
            gigahertz,
            line_bytes: 4,
            first_touch_nanoseconds: 0.0,
            levels,
        };
    }
    let caches = Machine::of(target).cache_bytes;
    let cores = match target {
        Target::Native => {
            std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
        }
        Target::Scalar => 1,
        _ => USUAL_CORES,
    };
    let levels =
        USUAL_LEVELS.iter().enumerate().map(|(at, &(name, shared, rate, energy))| MemoryLevel {
            name: name.into(),
            bytes: caches.get(at).copied(),
            shared,
            gigabytes_per_second: rate,
            read_picojoules: energy,
            write_picojoules: energy,
            section: None,
        });
    Hierarchy {
        cores,
        gigahertz: super::prices::GIGAHERTZ,
        line_bytes: 64,
        first_touch_nanoseconds: 0.3,
        levels: levels.collect(),
    }
}
