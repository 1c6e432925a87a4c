//! The misses of the last cache that polyloom predicts, against those that cachegrind counts.

use crate::kernels::Kernel;
use crate::{Arguments, Result};
use polyloom::cli::process;
use polyloom::{PlanReport, Report, SizeSource};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare/probe.c");
const DECLARATIONS: &str =
    "void probe_size(const char *, long), probe_start(long), probe_stop(void);\n";
const NEAREST_CACHE_BYTES: u64 = 4096;
/// A prediction within this factor is good, and this share of them must be.
const TOLERANCE: f64 = 2.0;
const LEAST_SHARE: f64 = 0.8;

pub fn run(kernels: &[Kernel], cache_bytes: u64, arguments: &Arguments) -> Result<()> {
    let hierarchy = arguments.keep.join("hierarchy.toml");
    let level = |name: &str, size: String| {
        format!(
            "[[level]]\nname = '{name}'\n{size}\ngigabytes_per_second = 1\nread_picojoules = 1\n"
        )
    };
    let caches = [("D1", NEAREST_CACHE_BYTES), ("LL", cache_bytes)];
    let caches = caches.map(|(name, bytes)| level(name, format!("size = {bytes}"))).concat();
    fs::write(&hierarchy, format!("version = 1\n{caches}{}", level("memory", String::new())))?;
    println!("{:16}{:>30}{:>30}", "", "original", "optimized");
    println!(
        "{:16}{}",
        "kernel",
        format!("{:>12}{:>11}{:>7}", "predicted", "counted", "ratio").repeat(2)
    );
    let mut errors = [Vec::new(), Vec::new()];
    for kernel in kernels {
        let directory = arguments.keep.join(&kernel.name).join("misses");
        fs::create_dir_all(&directory)?;
        let trial = Trial { kernel, arguments, directory, hierarchy: &hierarchy, cache_bytes };
        let both = trial.compare().map_err(|cause| format!("{}: {cause}", kernel.name))?;
        print!("{:16}", kernel.name);
        for ((predicted, counted), errors) in both.into_iter().zip(&mut errors) {
            let ratio = predicted as f64 / counted as f64;
            print!("{predicted:>12}{counted:>11}{ratio:>7.2}");
            errors.push(ratio.max(ratio.recip()));
        }
        println!();
    }
    let mut is_met = true;
    for (name, mut errors) in ["original", "optimized"].into_iter().zip(errors) {
        errors.sort_by(f64::total_cmp);
        let (good, all) =
            (errors.iter().filter(|&&error| error <= TOLERANCE).count(), errors.len());
        let (median, worst) = (errors[all / 2], errors[all - 1]);
        println!(
            "{name}: {good} of {all} within {TOLERANCE}x; median {median:.2}x, worst {worst:.2}x"
        );
        is_met &= good as f64 >= LEAST_SHARE * all as f64;
    }
    if is_met { Ok(()) } else { Err("too few predictions are close".into()) }
}

struct Trial<'a> {
    kernel: &'a Kernel,
    arguments: &'a Arguments,
    directory: PathBuf,
    hierarchy: &'a Path,
    cache_bytes: u64,
}

impl Trial<'_> {
    /// Predicted and counted misses, of the original and of the optimized program.
    fn compare(&self) -> Result<[(u64, u64); 2]> {
        let typical =
            self.optimize(&self.kernel.source, &[], &["--scheduler", "original", "--no-tile"])?;
        let sizes = typical.regions.iter().flat_map(|region| &region.sizes);
        let unknown = sizes.filter(|size| size.source == SizeSource::Typical);
        let telling: String =
            unknown.map(|size| format!("probe_size(\"{0}\", {0});\n", size.name)).collect();
        let probed = fs::read_to_string(&self.kernel.source)?
            .replace(
                "#pragma scop",
                &format!("{telling}probe_start({});\n#pragma scop", self.cache_bytes),
            )
            .replace("#pragma endscop", "#pragma endscop\nprobe_stop();");
        fs::write(self.directory.join("original.c"), format!("{DECLARATIONS}{probed}"))?;
        let (original, messages) = self.count("original")?;
        let sizes: Vec<&str> =
            messages.lines().filter_map(|line| line.strip_prefix("size ")).collect();
        // Without a threshold of work, the optimized loops run at these small sizes too.
        let report = self.optimize("original.c".as_ref(), &sizes, &["--thread-work", "0"])?;
        let predicted = |is_wanted: fn(&&PlanReport) -> bool| {
            let plan = report.regions.iter().flat_map(|region| &region.plans).find(is_wanted);
            plan.and_then(|plan| plan.estimate.levels.last())
                .map(|memory| memory.reads)
                .ok_or("there is no estimate")
        };
        Ok([
            (predicted(|plan| plan.name == PlanReport::AS_WRITTEN)?, original),
            (predicted(|plan| plan.chosen)?, self.count("optimized")?.0),
        ])
    }

    fn optimize(&self, source: &Path, sizes: &[&str], options: &[&str]) -> Result<Report> {
        let mut command = Command::new(&self.arguments.polyloom);
        command
            .arg("opt")
            .arg(source)
            .args(["-o", "optimized.c", "--report", "report.json"])
            .args(options);
        command.args(["--no-alternatives", "--target", "avx2", "--hierarchy"]).arg(self.hierarchy);
        command.args(sizes.iter().map(|size| format!("--param={size}")));
        self.succeed(command.arg("--").args(&self.kernel.flags))?;
        Ok(serde_json::from_slice(&fs::read(self.directory.join("report.json"))?)?)
    }

    /// The data misses of the last cache in the kernel of `name`.c, and the program's messages.
    fn count(&self, name: &str) -> Result<(u64, String)> {
        let mut build = Command::new(&self.arguments.cc);
        build.args(["-O2", "-ffp-contract=off", &format!("{name}.c"), PROBE, "-o", name]);
        // The misses must be those of the kernel's own function, not of its caller or of memset.
        build.args(["-fno-inline", "-fno-tree-loop-distribute-patterns"]);
        self.succeed(build.args(&self.kernel.flags).args(&self.kernel.build_flags).arg("-lm"))?;
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=counts"]);
        valgrind.args([
            format!("--D1={NEAREST_CACHE_BYTES},8,64"),
            format!("--LL={},16,64", self.cache_bytes),
        ]);
        let messages =
            self.succeed(valgrind.arg(format!("./{name}")).args(&self.kernel.arguments))?;
        Ok((kernel_misses(&fs::read_to_string(self.directory.join("counts"))?), messages))
    }

    /// Gives the command's standard error.
    fn succeed(&self, command: &mut Command) -> Result<String> {
        let patience = Duration::from_secs(self.arguments.timeout);
        let run = process::run(command.current_dir(&self.directory), Some(patience))?;
        let messages = String::from_utf8_lossy(&run.stderr).into_owned();
        if run.succeeded() {
            Ok(messages)
        } else {
            Err(format!("{command:?} {}:\n{messages}", run.usage.ending).into())
        }
    }
}

/// From cachegrind's file, where a line of counts starts with a line number.
fn kernel_misses(counts: &str) -> u64 {
    let (mut events, mut is_kernel, mut misses) = ("", false, 0);
    for line in counts.lines() {
        if let Some(names) = line.strip_prefix("events:") {
            events = names;
        } else if let Some(function) = line.strip_prefix("fn=") {
            is_kernel = function.starts_with("kernel") || function.starts_with("pl_");
        } else if is_kernel && line.starts_with(|c: char| c.is_ascii_digit()) {
            let counted = events.split_whitespace().zip(line.split_whitespace().skip(1));
            let counted = counted.filter(|(event, _)| matches!(*event, "DLmr" | "DLmw"));
            misses += counted.filter_map(|(_, count)| count.parse::<u64>().ok()).sum::<u64>();
        }
    }
    misses
}
