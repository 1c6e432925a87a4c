//! The `// key: value` lines at the top of a test file. docs/testing.md lists the keys.

use crate::pattern::Pattern;
use crate::support::{Outcome, Rewritten};
use polyloom::{RegionReport, Status};

#[derive(Clone, Default)]
pub struct Header {
    /// One run of the optimizer for each.
    pub options: Vec<String>,
    pub flags: Vec<String>,
    pub sizes: Option<String>,
    pub toolchain: Option<String>,
    pub expectations: Vec<Expectation>,
    /// The strategies that may leave the whole file as it is.
    pub kept_under: Vec<String>,
    /// Names of files in the folder `beside`.
    pub beside: Vec<String>,
    /// What all runs print together.
    pub prints: Vec<String>,
    pub optimize_flags: Vec<String>,
    pub build_flags: Vec<String>,
    /// The output may fail to compile at one of polyloom's checks.
    pub may_stop: bool,
    /// The output is built by `polyloom cc`.
    pub through_cc: bool,
}

#[derive(Clone)]
pub enum Expectation {
    /// Of each marked region, or of each region if none is marked. The last serves any further ones.
    Statuses(Vec<Status>),
    /// Some region of this function is optimized.
    OptimizedIn(String),
    Text {
        subject: Subject,
        text: String,
        times: std::ops::RangeInclusive<usize>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Subject {
    Output,
    Report,
}

fn is_comment(line: &&str) -> bool {
    line.trim_start_matches('\u{feff}').starts_with("//")
}

impl Header {
    pub fn parse(code: &[u8]) -> Outcome<Header> {
        let mut header = Header::default();
        for line in String::from_utf8_lossy(code).lines().take_while(is_comment) {
            let Some((key, value)) = line.split_once(':') else { continue };
            let key = key.trim_start_matches(['\u{feff}', '/', ' ']);
            if key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') {
                header.add(key, value.trim()).ok_or(format!("bad header line: {line}"))?;
            }
        }
        Ok(header)
    }

    /// Whether every region is to be kept or refused.
    pub fn expects_no_rewrite(&self) -> bool {
        self.expectations
            .iter()
            .any(|it| matches!(it, Expectation::Statuses(all) if !all.contains(&Status::Optimized)))
    }

    fn add(&mut self, key: &str, value: &str) -> Option<()> {
        match key {
            "options" => self.options.push(value.into()),
            "flags" => self.flags.extend(shlex::split(value)?),
            "sizes" => self.sizes = Some(value.into()),
            "toolchain" => self.toolchain = Some(value.into()),
            "kept-under" => self.kept_under.extend(shlex::split(value)?),
            "beside" => self.beside.extend(shlex::split(value)?),
            "prints" => self.prints.push(value.into()),
            "optimize-flags" => self.optimize_flags.extend(shlex::split(value)?),
            "build-flags" => self.build_flags.extend(shlex::split(value)?),
            "may-stop" if value == "yes" => self.may_stop = true,
            "through" if value == "cc" => self.through_cc = true,
            "expect" if value == "preserved" => {}
            _ => self.expectations.push(Expectation::parse(key, value)?),
        }
        Some(())
    }
}

impl Expectation {
    fn parse(key: &str, value: &str) -> Option<Expectation> {
        let (subject, test) = match key.split_once('-') {
            None if key == "expect" && !value.is_empty() => {
                let status = |word: &str| serde_json::from_value(word.into()).ok();
                let statuses = value.split_whitespace().map(status).collect::<Option<_>>()?;
                return Some(Expectation::Statuses(statuses));
            }
            Some(("optimized", "in")) => return Some(Expectation::OptimizedIn(value.into())),
            Some(("output", test)) => (Subject::Output, test),
            Some(("report", test)) => (Subject::Report, test),
            _ => return None,
        };
        let (times, text) = match test {
            "has" => (1..=usize::MAX, value),
            "lacks" => (0..=0, value),
            "count" => {
                let (count, text) = value.split_once(' ')?;
                (count.parse().map(|count| count..=count).ok()?, text)
            }
            _ => return None,
        };
        Some(Expectation::Text { subject, text: text.into(), times })
    }

    pub fn check(&self, rewritten: &Rewritten) -> Outcome {
        let regions = &rewritten.report.regions;
        let (met, expected) = match self {
            Expectation::Statuses(statuses) => {
                let mut expected = statuses.iter().chain(statuses.last().into_iter().cycle());
                let met = regions.len() >= statuses.len()
                    && regions.iter().all(|region| Some(&region.status) == expected.next());
                (met, format!("{statuses:?}"))
            }
            Expectation::OptimizedIn(function) => {
                let fits =
                    |r: &RegionReport| r.function == *function && r.status == Status::Optimized;
                (regions.iter().any(fits), format!("an optimized region in `{function}`"))
            }
            Expectation::Text { subject, text, times } => {
                let found = subject.count(&single_spaced(text), rewritten);
                (times.contains(&found), format!("not {found} of `{text}` in the {subject:?}"))
            }
        };
        let line = |r: &RegionReport| format!("\n  line {}: {:?}: {}", r.line, r.status, r.reason);
        let found: String = regions.iter().map(line).collect();
        met.then_some(()).ok_or(format!("expected {expected}{found}"))
    }
}

impl Subject {
    fn count(self, text: &str, rewritten: &Rewritten) -> usize {
        match self {
            Subject::Report => single_spaced(&rewritten.json).matches(text).count(),
            Subject::Output => {
                Pattern::new(text, &body(&rewritten.input)).count(&body(&rewritten.program.code))
            }
        }
    }
}

/// The code without its header, which holds every text that is looked for.
fn body(code: &[u8]) -> String {
    let code = String::from_utf8_lossy(code);
    single_spaced(&code.lines().filter(|line| !is_comment(line)).collect::<Vec<_>>().join("\n"))
}

pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
