//! Why work on a region ended early.

use crate::diag::{Fault, Refusal, Span};
use crate::{model, schedule};
use polyloom_isl::Error;

#[derive(Clone, Debug)]
pub enum Stop {
    /// The region holds something that cannot be modelled.
    Refused(Refusal),
    /// A budget or the range of numbers ran out.
    Exhausted(Error),
    NoSchedule(String),
    /// What the user asks for is malformed or illegal.
    Request(Box<Fault>),
    /// A fault in polyloom.
    Internal(String),
}

impl Stop {
    pub fn is_internal(&self) -> bool {
        matches!(self, Stop::Internal(_))
    }

    /// `region` is the place to blame where there is no narrower one.
    pub fn refusal(&self, region: Span) -> Refusal {
        let start = Span { start: region.start, end: region.start };
        let (reason, help) = match self {
            Stop::Refused(refusal) => return refusal.clone(),
            Stop::Exhausted(error @ Error::OutOfWork) => {
                (error.to_string(), "split the region, or raise --work-budget")
            }
            Stop::Exhausted(error @ Error::OutOfTime) => {
                (error.to_string(), "split the region, or raise --time-budget")
            }
            Stop::Exhausted(error) => {
                (error.to_string(), "use smaller constants in bounds and subscripts")
            }
            Stop::NoSchedule(reason) => (reason.clone(), "try another --scheduler"),
            Stop::Request(fault) => (fault.message.clone(), "change the schedule"),
            Stop::Internal(reason) => (reason.clone(), "another --scheduler may avoid the fault"),
        };
        Refusal::new(start, reason, help)
    }

    /// The error, where leaving the region as written would not be what the user asked for.
    pub fn fault(self, region: Span) -> Fault {
        let Refusal { span, reason, help } = self.refusal(region);
        let placed = Fault { span: Some(span), ..Fault::new(reason) };
        match self {
            Stop::Request(fault) => *fault,
            Stop::Refused(_) | Stop::Exhausted(_) => Fault { help: Some(help), ..placed },
            Stop::NoSchedule(_) => placed,
            Stop::Internal(_) => Fault {
                note: Some("this is a fault in polyloom, please report it".into()),
                ..placed
            },
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        match error {
            Error::Failed(_) => Stop::Internal(error.to_string()),
            _ => Stop::Exhausted(error),
        }
    }
}

impl From<model::Failure> for Stop {
    fn from(failure: model::Failure) -> Stop {
        match failure {
            model::Failure::Refused(refusal) => Stop::Refused(refusal),
            model::Failure::Isl(error) => error.into(),
        }
    }
}

impl From<schedule::Failure> for Stop {
    fn from(failure: schedule::Failure) -> Stop {
        match failure {
            schedule::Failure::Isl(error) => error.into(),
            schedule::Failure::NoSchedule(reason) => Stop::NoSchedule(reason),
            schedule::Failure::Request(fault) => Stop::Request(fault),
        }
    }
}
