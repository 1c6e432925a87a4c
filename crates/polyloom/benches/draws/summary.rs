//! Prints the distribution of speed-ups, the worst draws, and the errors of the predictions.

use crate::fit::CALL_SECONDS;
use crate::measure::{Draw, SLOWER};
use itertools::Itertools;
use std::collections::BTreeMap;

const MUCH_SLOWER: f64 = 0.75;

type Grouping = fn(&Draw) -> String;
const GROUPINGS: [Grouping; 6] = [
    |_| "all".into(),
    |draw| format!("{:?}", draw.class).to_lowercase(),
    |draw| draw.level.split(' ').next().unwrap_or_default().into(),
    |draw| draw.compiler.into(),
    |draw| if draw.openmp { format!("OpenMP on {}", draw.threads) } else { "no OpenMP".into() },
    |draw| draw.family.into(),
];

pub fn print(draws: &[Draw], worst: usize) {
    let outcomes = draws.iter().map(|draw| draw.outcome).sorted().dedup_with_count();
    let mut outcomes = outcomes.map(|(count, it)| format!("{count} {it:?}").to_lowercase());
    let programs = |least_files| {
        draws.iter().filter(|it| it.files.len() >= least_files).unique_by(|it| it.seed).count()
    };
    let (all, rewritten) = (programs(1), programs(2));
    println!("{rewritten} of {all} programs were rewritten. Draws: {}.", outcomes.join(", "));
    let timed = draws.iter().filter_map(|draw| Some((draw.speedup()?, draw)));
    let timed = timed.sorted_by(|x, y| x.0.total_cmp(&y.0)).collect_vec();
    if timed.is_empty() {
        return;
    }
    println!(
        "\n{:12} draws  <{SLOWER}x <{MUCH_SLOWER}x  least     1%    10% median    90%   most   mean  error: median, 90%",
        ""
    );
    for grouping in GROUPINGS {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        timed.iter().for_each(|&it| groups.entry(grouping(it.1)).or_default().push(it));
        groups.iter().for_each(|(name, group)| println!("{name:12} {}", row(group)));
        println!();
    }
    println!("The mean is geometric. The error is the factor between a predicted and a measured");
    println!("speed-up, where a plan runs and every region is priced.\n\nThe worst draws:");
    for (speedup, draw) in timed.iter().take(worst) {
        let Draw { compiler, level, threads, class, summary, files, .. } = draw;
        let predicted = predicted(draw).map_or("-".into(), |it| format!("{it:.2}x"));
        let openmp = if draw.openmp { " -fopenmp" } else { "" };
        let micros = 1e6 * draw.seconds.unwrap_or_default()[0];
        println!(
            "{speedup:.2}x (predicted {predicted}) of {micros:.3} us, {class:?}, {compiler} {level}{openmp}: {summary}"
        );
        let (output, arguments) = (files[1].with_extension(""), draw.arguments.iter().join(""));
        println!("    OMP_NUM_THREADS={threads} {} {arguments}", output.display());
    }
}

fn predicted(draw: &Draw) -> Option<f64> {
    let it = draw.prediction.as_ref()?;
    Some((it.original_seconds + CALL_SECONDS) / (it.plan_seconds + CALL_SECONDS))
}

/// The draws come in the order of their speed-ups.
fn row(group: &[(f64, &Draw)]) -> String {
    let (speedups, count) = (group.iter().map(|it| it.0).collect_vec(), group.len());
    let share = |limit| 100.0 * speedups.partition_point(|&it| it < limit) as f64 / count as f64;
    let mean = (speedups.iter().map(|it| it.ln()).sum::<f64>() / count as f64).exp();
    let figures = [0.0, 0.01, 0.1, 0.5, 0.9, 1.0].map(|share| quantile(&speedups, share));
    let figures = figures.iter().chain([&mean]).map(|it| format!("{it:6.2}")).join(" ");
    let is_priced =
        |draw: &Draw| draw.is_wholly_priced && draw.prediction.as_ref().is_some_and(|it| it.runs);
    let priced = group.iter().filter(|it| is_priced(it.1));
    let errors = errors(priced.filter_map(|(speedup, draw)| Some(predicted(draw)? / speedup)));
    format!("{count:5} {:5.1}% {:5.1}% {figures}  {errors}", share(SLOWER), share(MUCH_SLOWER))
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// The median and the 90th percentile of the factors by which ratios miss 1.
pub fn errors(ratios: impl Iterator<Item = f64>) -> String {
    let factors = ratios.map(|it| it.max(1.0 / it)).sorted_by(f64::total_cmp).collect_vec();
    if factors.is_empty() {
        return "-".into();
    }
    format!("{:.2}, {:.2} of {}", quantile(&factors, 0.5), quantile(&factors, 0.9), factors.len())
}
