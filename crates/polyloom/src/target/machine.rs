//! The processor that the output is tuned for. Any description gives right results on any machine.

use crate::options::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// 0 without a vector unit.
    pub vector_bytes: u64,
    /// Vector registers, or floating-point ones without a vector unit.
    pub registers: u64,
    /// The data caches, nearest first. The first two belong to one core.
    pub cache_bytes: [u64; 3],
}

impl Machine {
    pub fn of(target: Target) -> Machine {
        let machine = |vector_bytes, registers, [l1, l2, l3]: [u64; 3]| Machine {
            vector_bytes,
            registers,
            cache_bytes: [l1 << 10, l2 << 10, l3 << 10],
        };
        match target {
            Target::Native => {
                let typical = Machine::of(host_target());
                Machine { cache_bytes: host_caches().unwrap_or(typical.cache_bytes), ..typical }
            }
            Target::Sse2 => machine(16, 16, [32, 256, 8192]),
            Target::Avx2 => machine(32, 16, [32, 512, 16384]),
            Target::Avx512 => machine(64, 32, [32, 1024, 32768]),
            Target::Neon => machine(16, 32, [64, 512, 8192]),
            // Its sizes only shape tiles, which the cost model then finds no use for.
            Target::Scalar | Target::Mcu => machine(0, 16, [16, 128, 1024]),
        }
    }

    /// How many elements of this size one vector holds.
    pub fn lanes(&self, element_bytes: u64) -> u64 {
        (self.vector_bytes / element_bytes.max(1)).max(1)
    }
}

fn host_target() -> Target {
    #[cfg(target_arch = "x86_64")]
    return if is_x86_feature_detected!("avx512f") {
        Target::Avx512
    } else if is_x86_feature_detected!("avx2") {
        Target::Avx2
    } else {
        Target::Sse2
    };
    #[cfg(not(target_arch = "x86_64"))]
    if cfg!(target_arch = "aarch64") { Target::Neon } else { Target::Scalar }
}

/// As Linux describes them.
fn host_caches() -> Option<[u64; 3]> {
    let read = |index: usize, name: &str| {
        let text = std::fs::read_to_string(format!(
            "/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"
        ));
        Some(text.ok()?.trim().to_string())
    };
    let mut bytes = [0; 3];
    for index in
        (0..8).filter(|&index| read(index, "type").is_some_and(|kind| kind != "Instruction"))
    {
        let level: usize = read(index, "level")?.parse().ok()?;
        let kibibytes: u64 = read(index, "size")?.strip_suffix('K')?.parse().ok()?;
        if let Some(size) = bytes.get_mut(level.checked_sub(1)?) {
            *size = kibibytes << 10;
        }
    }
    bytes[2] = bytes[2].max(bytes[1]);
    bytes.iter().all(|&size| size > 0).then_some(bytes)
}
