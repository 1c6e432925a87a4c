//! Plans written out by hand, for tests.

use super::{Rejection, check_loops, verify};
use crate::codegen;
use crate::deps::{self, Dependences};
use crate::loops::Loops;
use crate::model::scop::{ArrayId, Parameter, Scop, StatementId};
use crate::options::Goal;
use crate::plan::{Leaf, LoopKind, Node, Plan, Threads};
use crate::schedule::original;
use crate::testing;
use crate::transform::storage::{self, Expansion};
use polyloom_isl::{Dim, Map};
use std::fmt::Debug;
use std::str::FromStr;

/// A region, and the model that a plan for it uses.
pub struct Sketch {
    pub original: Scop,
    pub dependences: Dependences,
    pub scop: Scop,
    pub reassociate: bool,
}

impl Sketch {
    /// `body` may use the size `n`, the matrices `A`, `B` and `C`, the vectors `x`, `y` and
    /// `index` and the scalar `last`, which are live, and the dead `s`, `r`, `t[n]` and `T[n][n]`.
    pub fn new(body: &str) -> Sketch {
        Sketch::of(testing::scop(&format!(
            "double f(int n, double A[restrict n][n], double B[restrict n][n], double C[restrict n][n],
                 double x[restrict n], double y[restrict n], int index[restrict n], double last) {{
               double s, r, t[n], T[n][n];
             #pragma scop
               {body}
             #pragma endscop
               return last;
             }}"
        )))
    }

    pub fn of(original: Scop) -> Sketch {
        Sketch {
            dependences: deps::analyse(&original).unwrap(),
            scop: original.clone(),
            original,
            reassociate: false,
        }
    }

    pub fn expanded(mut self, how: Expansion) -> Sketch {
        self.scop = storage::expand(&self.original, &self.dependences, how).unwrap().unwrap();
        self
    }

    /// Adds the parameter `H`, for [`Sketch::strips`].
    pub fn with_height(mut self) -> Sketch {
        let scop = &mut self.scop;
        let at = scop.parameters.len();
        scop.space = scop.space.add_dims(Dim::Param, 1).named(Dim::Param, at, "H").unwrap();
        scop.parameters.push(Parameter {
            name: "H".into(),
            value: "1".into(),
            ..Parameter::default()
        });
        scop.context = scop.context.align_params(&scop.space);
        self
    }

    /// The last array of this name, which is the newest.
    pub fn array(&self, name: &str) -> ArrayId {
        ArrayId(self.scop.arrays.iter().rposition(|array| array.name == name).unwrap())
    }

    /// An isl object, given what stands between its braces.
    pub fn parse<T: FromStr<Err: Debug>>(&self, text: &str) -> T {
        let names: Vec<&str> = self.scop.parameters.iter().map(|one| &*one.name).collect();
        format!("[{}] -> {{ {text} }}", names.join(", ")).parse().unwrap()
    }

    /// `times` relates instances to the times at which they run.
    pub fn leaf(&self, statement: usize, times: &str) -> Node {
        let statement = StatementId(statement);
        let times =
            self.parse::<Map>(times).intersect_domain(&self.scop.statement(statement).domain);
        Node::Leaf(Leaf { statement, runs: times.reverse(), promoted: Vec::new() })
    }

    pub fn strips(&self, body: Node) -> Node {
        let height = self.scop.parameters.len() - 1;
        body.in_loop(LoopKind::Strips { height, halo: 0, threads: Threads::default() })
    }

    pub fn as_written(&self) -> Node {
        Node::from_schedule(&self.scop, &original::schedule(&self.scop))
    }

    pub fn assign(&self, root: Node, goal: Goal) -> Node {
        storage::assign(&self.scop, &deps::analyse(&self.scop).unwrap(), root, goal).unwrap()
    }

    /// What the verifier says of the plan, and then of its loops once `change` has had its way.
    pub fn verdict(&self, root: Node, change: impl FnOnce(&mut Loops)) -> Result<(), Rejection> {
        self.judge(root, 0, change)
    }

    /// The same where loops may have gangs.
    pub fn verdict_in_lanes(
        &self,
        root: Node,
        change: impl FnOnce(&mut Loops),
    ) -> Result<(), Rejection> {
        self.judge(root, 32, change)
    }

    fn judge(
        &self,
        root: Node,
        vector_bytes: u64,
        change: impl FnOnce(&mut Loops),
    ) -> Result<(), Rejection> {
        let plan = Plan { scop: self.scop.clone(), root };
        let verified = verify(&self.original, &self.dependences, plan, self.reassociate)?;
        let draft =
            codegen::draft_with_gangs(&self.original, verified.plan(), &|_| false, vector_bytes)?;
        let mut loops = codegen::generate(&self.original, &verified, Some(draft), &|_| false)?;
        change(&mut loops);
        check_loops(loops).map(drop)
    }

    #[track_caller]
    pub fn accepts(&self, root: Node) {
        self.verdict(root, |_| {}).unwrap();
    }

    #[track_caller]
    pub fn rejects(&self, root: Node, words: &str) {
        assert_rejected(self.verdict(root, |_| {}), words);
    }
}

#[track_caller]
pub fn assert_rejected(verdict: Result<(), Rejection>, words: &str) {
    match verdict {
        Err(Rejection::Wrong(reason)) => assert!(reason.contains(words), "{reason}"),
        other => panic!("expected a rejection with \"{words}\", got {other:?}"),
    }
}

/// Loops around a sequence, outermost first: `s` is sequential, `p` parallel, `i` independent,
/// `u` unrolled and `l` four lanes.
pub fn nest<const N: usize>(kinds: &str, body: [Node; N]) -> Node {
    kinds.chars().rev().fold(Node::Sequence(body.into()), |body, kind| {
        body.in_loop(match kind {
            'p' => LoopKind::Parallel(Threads::default()),
            'i' => LoopKind::Independent,
            'u' => LoopKind::Unrolled,
            'l' => LoopKind::Lanes(4),
            _ => LoopKind::Sequential,
        })
    })
}

/// Stages that each read three rows of the one before.
pub const BLUR: &str = "
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) T[i][j] = A[i][j] * 2;
    for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++)
      B[i][j] = T[i - 1][j] + T[i][j] + T[i + 1][j];";

/// A matrix product with a scalar accumulator.
pub const ACCUMULATE: &str = "
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
      s = 0;
      for (int k = 0; k < n; k++) s += A[i][k] * B[k][j];
      C[i][j] = s;
    }";
