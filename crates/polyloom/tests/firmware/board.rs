//! Building a pipeline for a Cortex-M, and measuring it.

use crate::support::project::Project;
use std::collections::{BTreeSet, HashMap};

pub struct Pipeline {
    /// The source, with any flags that it needs.
    pub source: &'static str,
    /// For `start.c`, whose frames are `in` and `out`.
    pub call: &'static str,
    pub frame_bytes: [usize; 2],
}

pub struct Object<'a> {
    project: &'a Project,
    name: &'static str,
    flags: String,
}

/// The object of the compiler alone, and that of `polyloom cc` with these options.
pub fn objects<'a>(
    project: &'a Project,
    source: &str,
    options: &str,
    flags: &str,
) -> [Object<'a>; 2] {
    let launcher = format!("POLYLOOM_FLAGS='{options}' polyloom cc");
    [("original", ""), ("optimized", &*launcher)].map(|(name, launcher)| {
        let compiler = format!("{launcher} arm-none-eabi-gcc {flags} -Wall -Wextra");
        let ran = project.succeeds(&format!("{compiler} -c {source} -o {name}.o"));
        assert_eq!(ran.stderr, "", "{source} {flags}");
        Object { project, name, flags: flags.into() }
    })
}

impl Object<'_> {
    pub fn described_by(&self, tool: &str) -> String {
        self.project.succeeds(&format!("arm-none-eabi-{tool} {}.o", self.name)).stdout
    }

    /// With its constants.
    pub fn code_bytes(&self) -> u64 {
        let table = self.described_by("size");
        table.lines().nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }

    /// Of its private variables, which are the temporaries or their rings.
    pub fn static_bytes(&self) -> u64 {
        let symbols = self.described_by("nm --print-size --radix=d");
        let bytes = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [_, size, "b" | "d", _] => size.parse::<u64>().ok(),
            _ => None,
        };
        symbols.lines().filter_map(bytes).sum()
    }

    /// The undefined symbols, but for `memcpy` and `memset`.
    pub fn needs(&self) -> BTreeSet<String> {
        let symbols = self.described_by("nm --undefined-only --format=just-symbols");
        symbols.lines().filter(|it| !["memcpy", "memset"].contains(it)).map(Into::into).collect()
    }

    /// Links it with newlib-nano and no heap, and gives the hashes of the frames.
    fn run(&self, pipeline: &Pipeline, frames: usize, emulation: &str) -> String {
        let (Object { name, flags, .. }, [input, output]) = (self, pipeline.frame_bytes);
        let call = pipeline.call;
        let line = format!(
            "arm-none-eabi-gcc {flags} -w --specs=nano.specs -nostartfiles '-DCALL={call}' \
             -DFRAMES={frames} -DIN_BYTES={input} -DOUT_BYTES={output} start.c {name}.o -o {name} \
             && qemu-arm -cpu max {emulation} {name} > hashes && od -An -tx4 hashes"
        );
        let hashes = self.project.succeeds(&line).stdout;
        assert_eq!(hashes.split_whitespace().count(), frames);
        hashes
    }

    /// The second frame shows whether a static ring keeps anything of the first.
    pub fn results(&self, pipeline: &Pipeline) -> String {
        self.run(pipeline, 2, "")
    }

    /// Those of one call. qemu lists each block when it translates it, and logs each time it runs.
    pub fn instructions(&self, pipeline: &Pipeline) -> u64 {
        self.run(pipeline, 1, "-d in_asm,exec,nochain -D trace");
        let (mut lengths, mut block, mut count) = (HashMap::new(), None, 0);
        let address = |digits| u64::from_str_radix(digits, 16).unwrap();
        let trace = self.project.read("trace");
        for line in trace.lines() {
            if line.starts_with("Trace") {
                let is_own = line.ends_with(" _start") || line.ends_with(" start_linux");
                count +=
                    if is_own { 0 } else { lengths[&address(line.split('/').nth(1).unwrap())] };
            } else if line.starts_with("IN:") {
                block = None;
            } else if let Some((digits, _)) =
                line.strip_prefix("0x").and_then(|it| it.split_once(':'))
            {
                let (start, length) = block.get_or_insert((address(digits), 0));
                *length += 1;
                lengths.insert(*start, *length);
            }
        }
        assert!(count > 0, "the log has another form");
        count
    }
}
