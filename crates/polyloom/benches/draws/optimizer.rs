//! Runs polyloom on a program, and reads what it predicts.

use crate::program::Program;
use crate::{Result, store};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A count or a price for each term of the cost model.
pub type Terms = BTreeMap<String, f64>;

pub struct Optimizer {
    binary: PathBuf,
    options: Vec<String>,
    /// It changes when the binary does.
    stamp: String,
    predicts: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Optimized {
    /// The output, if some region was rewritten.
    pub code: Option<String>,
    report: Report,
    at_any_size: bool,
}

#[derive(Serialize, Deserialize)]
struct Report {
    regions: Vec<Region>,
    prices: Option<Terms>,
}

#[derive(Serialize, Deserialize)]
struct Region {
    status: String,
    reason: Option<String>,
    enclosing: Option<Vec<serde_json::Value>>,
    predictions: Option<Vec<Prediction>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Prediction {
    pub original: Terms,
    pub plan: Terms,
    pub original_seconds: f64,
    pub plan_seconds: f64,
    pub runs: bool,
}

impl Optimizer {
    pub fn new(binary: PathBuf, options: Vec<String>) -> Result<Optimizer> {
        let binary = binary.canonicalize().map_err(|it| format!("{}: {it}", binary.display()))?;
        let metadata = binary.metadata()?;
        let stamp = store::key((metadata.len(), metadata.modified()?));
        let trial = ["opt", "--predict", "threads=1", "--help"];
        let predicts = Command::new(&binary).args(trial).output()?.status.success();
        Ok(Optimizer { binary, options, stamp, predicts })
    }

    /// Optimizes the `kernel.c` of a folder.
    pub fn optimize(&self, program: &Program, folder: &Path) -> Result<Optimized> {
        let mut options = self.options.clone();
        for (point, threads) in program.draws().filter(|_| self.predicts) {
            let sizes = point.parameters.iter().map(|it| format!("{it},")).join("");
            options.extend(["--predict".into(), format!("{sizes}threads={threads}")]);
        }
        let name = format!("optimized-{}.json", store::key((&self.stamp, &options)));
        store::value(folder.join(name), || {
            let mut command = Command::new(&self.binary);
            command.current_dir(folder).env("POLYLOOM_CC", program.compiler);
            command.args(["opt", "kernel.c", "--report", "report.json", "--no-alternatives"]);
            let code = store::output(command.args(&options).arg("--").args(program.flags()))?;
            let report: Report =
                serde_json::from_slice(&std::fs::read(folder.join("report.json"))?)?;
            let code = report.regions.iter().any(Region::is_rewritten).then_some(code);
            let at_any_size = options.iter().any(|option| option == "--at-any-size");
            Ok(Optimized { code, report, at_any_size })
        })
    }
}

impl Region {
    fn is_rewritten(&self) -> bool {
        self.status == "optimized"
    }
}

impl Optimized {
    pub fn prices(&self) -> Option<&Terms> {
        self.report.prices.as_ref()
    }

    /// What was done to each region, or why nothing was.
    pub fn summary(&self) -> String {
        self.report.regions.iter().filter_map(|region| region.reason.as_deref()).join("; ")
    }

    /// Whether the predictions leave out no region, and no loop around one.
    pub fn is_wholly_priced(&self) -> bool {
        self.report.regions.iter().all(|region| {
            region.predictions.iter().flatten().count() > 0
                && region.enclosing.iter().flatten().count() == 0
        })
    }

    /// The sum over the regions for one draw. Where a plan does not run, its original counts.
    pub fn prediction(&self, draw: usize) -> Option<Prediction> {
        let mut total = None;
        for region in &self.report.regions {
            let Some(it) = region.predictions.iter().flatten().nth(draw) else { continue };
            let sum: &mut Prediction = total.get_or_insert_default();
            let runs = region.is_rewritten() && (it.runs || self.at_any_size);
            let plan = if runs { &it.plan } else { &it.original };
            for (sum, terms) in [(&mut sum.original, &it.original), (&mut sum.plan, plan)] {
                for (term, count) in terms {
                    *sum.entry(term.clone()).or_default() += count;
                }
            }
            sum.original_seconds += it.original_seconds;
            sum.plan_seconds += if runs { it.plan_seconds } else { it.original_seconds };
            sum.runs |= runs;
        }
        total
    }
}
