//! Right plans whose generated loops are given a fault.

use super::promotions::{PRODUCT, blocked};
use super::reductions::{promoted, unordered};
use super::storage::{ROW, fused_rows, scope};
use crate::ir::tree::BinaryOp;
use crate::loops::{Address, Atom, Code, Index, Kind, Loop, Loops, Op, Placement, Stmt, Value};
use crate::plan::{Node, Residence};
use crate::transform::storage::Expansion;
use crate::verify::sketch::{BLUR, Sketch, assert_rejected, nest};

/// A region with a plan that is right.
struct Case(Sketch, Node);

impl Case {
    fn new(sketch: Sketch, plan: impl FnOnce(&Sketch) -> Node) -> Case {
        let root = plan(&sketch);
        sketch.accepts(root.clone());
        Case(sketch, root)
    }

    /// One loop over `i` that the compiler is to vectorize.
    fn vectorized(statement: &str) -> Case {
        let sketch = Sketch::new(&format!("for (int i = 0; i < n; i++) {statement}"));
        Case::new(sketch, |sketch| nest("i", [sketch.leaf(0, "[i] -> [i]")]))
    }

    #[track_caller]
    fn rejects(&self, words: &str, fault: impl FnOnce(&mut Loops)) {
        assert_rejected(self.0.verdict(self.1.clone(), fault), words);
    }

    /// Seeds the fault in each statement that `fault` says it has changed, one at a time.
    #[track_caller]
    fn rejects_each(&self, words: &str, fault: impl Fn(&mut Stmt) -> bool) {
        for chosen in 0.. {
            let mut left = Some(chosen);
            let verdict =
                self.0.verdict(self.1.clone(), |loops| seed(&mut loops.body, &mut left, &fault));
            if left.is_some() {
                return assert!(chosen > 0, "no statement takes the fault");
            }
            assert_rejected(verdict, words);
        }
    }

    #[track_caller]
    fn rejects_loops(&self, words: &str, fault: impl Fn(&mut Loop)) {
        self.rejects_each(words, |stmt| {
            let Kind::For(header) = &mut stmt.kind else { return false };
            fault(header);
            true
        });
    }

    #[track_caller]
    fn rejects_code(&self, words: &str, fault: impl Fn(&mut Vec<Code>) -> bool) {
        self.rejects_each(words, |stmt| match &mut stmt.kind {
            Kind::Leaf(_, code) => fault(code),
            _ => false,
        });
    }

    /// In each leaf, the fault goes to the first value that takes it.
    #[track_caller]
    fn rejects_values(&self, words: &str, fault: impl Fn(&mut Value) -> bool) {
        self.rejects_code(words, |code| {
            let mut is_seeded = false;
            code.iter_mut()
                .for_each(|it| it.rewrite(&mut |value| is_seeded = is_seeded || fault(value)));
            is_seeded
        });
    }

    #[track_caller]
    fn rejects_addresses(&self, words: &str, fault: impl Fn(&mut Address) -> bool) {
        self.rejects_values(words, |value| match &mut value.op {
            Op::Element(address) | Op::Vector(address, _) => fault(address),
            _ => false,
        });
    }
}

/// Passes over as many statements that take the fault as are `left`, and seeds it in the next.
fn seed(body: &mut [Stmt], left: &mut Option<usize>, fault: &impl Fn(&mut Stmt) -> bool) {
    for stmt in body {
        let mut faulty = stmt.clone();
        if left.is_some() && fault(&mut faulty) {
            *left = left.and_then(|left| left.checked_sub(1));
            if left.is_none() {
                *stmt = faulty;
            }
        }
        seed(&mut stmt.body, left, fault);
    }
}

fn tiled() -> Case {
    let sketch = Sketch::new(
        "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) A[i][j] = B[j][i] + i;",
    );
    Case::new(sketch, |it| {
        nest("psss", [it.leaf(0, "[i, j] -> [floor(i / 8), floor(j / 8), i, j]")])
    })
}

fn ring() -> Case {
    let sketch = Sketch::new(BLUR).expanded(Expansion::Privatize);
    Case::new(sketch, |it| scope(it, "T", "[i, j]", &[("3", "i mod 3"), ROW], fused_rows(it)))
}

fn in_registers() -> Case {
    Case::new(Sketch::new(PRODUCT), |sketch| {
        blocked(sketch, "l", |it| (it.residence, it.padded) = (Residence::Registers, true))
    })
}

#[test]
fn a_bound_that_is_off_by_one() {
    let case = tiled();
    case.rejects_loops("skip instances of S1", |it| it.first.constant += 1);
    case.rejects_loops("skip instances of S1", |it| it.last.constant -= 1);
    // A tile too many is empty, but an iteration too many is not.
    let sketch =
        Sketch::new("for (int i = 1; i < n; i++) for (int j = i; j < n; j++) A[i][j] += x[i];");
    let case = Case::new(sketch, |it| nest("ss", [it.leaf(0, "[i, j] -> [j, -i]")]));
    let is_inner = |stmt: &Stmt| !stmt.body.iter().any(|it| matches!(it.kind, Kind::For(_)));
    case.rejects_each("at times that the plan lacks", |stmt| {
        let is_inner = is_inner(stmt);
        let Kind::For(header) = &mut stmt.kind else { return false };
        header.last.constant += if header.counts_down { -1 } else { 1 };
        is_inner
    });
}

#[test]
fn a_test_that_is_lost() {
    ring().rejects_each("at times that the plan lacks", |stmt| {
        let is_test = matches!(std::mem::replace(&mut stmt.kind, Kind::Block), Kind::If(_));
        is_test && matches!(stmt.body[0].kind, Kind::Subscripts(_))
    });
}

#[test]
fn a_wrong_stride() {
    let case = tiled();
    case.rejects_loops("skip instances of S1", |it| it.step = Index::number(2));
    case.rejects_addresses("is not the plan's", |it| {
        it.coordinates[1] = it.coordinates[1].scaled(2);
        true
    });
    case.rejects_addresses("is not the plan's", |it| {
        it.coordinates.reverse();
        true
    });
    ring().rejects("does not have the shape", |loops| loops.storages[0].extents[1].constant -= 1);
    let sketch = Sketch::new("for (int i = 1; i < n; i += 3) x[i] = y[i];");
    let strided = Case::new(sketch, Sketch::as_written);
    strided.rejects_loops("skip instances of S1", |it| it.step = Index::number(6));
    strided.rejects_loops("at times that the plan lacks", |it| it.step = Index::number(1));
}

#[test]
fn a_wrong_iterator() {
    tiled().rejects_values("an iterator of S1 has the wrong value", |value| {
        let Op::Index(index) = &mut value.op else { return false };
        index.constant += 1;
        true
    });
}

#[test]
fn a_wrong_ring_modulus() {
    for modulus in [2, 4] {
        ring().rejects_each("an address of `T`", |stmt| {
            let Kind::Subscripts(all) = &mut stmt.kind else { return false };
            let Atom::Remainder(_, own) = &mut all[0].1.terms[0].0 else { return false };
            *own = modulus;
            true
        });
    }
}

#[test]
fn leaves_that_are_swapped_lost_or_repeated() {
    let case = ring();
    let of_rows = |change: fn(&mut Vec<Stmt>)| {
        move |stmt: &mut Stmt| {
            let has_both = matches!(stmt.kind, Kind::For(_)) && stmt.body.len() == 2;
            has_both.then(|| change(&mut stmt.body)).is_some()
        }
    };
    case.rejects_each("not in the order of the plan", of_rows(|rows| rows.reverse()));
    case.rejects_each("the loops lack S2", of_rows(|rows| rows.truncate(1)));
    case.rejects_each("not in the order of the plan", of_rows(|rows| rows.push(rows[1].clone())));
}

#[test]
fn an_unrolled_copy_that_is_lost() {
    let sketch =
        Sketch::new("for (int i = 0; i < n; i++) for (int k = 0; k < 3; k++) x[i] += A[k][i];");
    let case = Case::new(sketch, |it| nest("su", [it.leaf(0, "[i, k] -> [i, k]")]));
    for lost in 0..3 {
        case.rejects_each("an unrolled loop skips instances", |stmt| {
            matches!(stmt.kind, Kind::Unrolled).then(|| stmt.body.remove(lost)).is_some()
        });
    }
}

#[test]
fn concurrency_that_the_plan_lacks() {
    let sketch = Sketch::new("for (int i = 1; i < n; i++) x[i] += x[i - 1];");
    let case = Case::new(sketch, Sketch::as_written);
    case.rejects_loops("must not have threads", |it| it.shared_levels = 1);
    let total = unordered("for (int i = 1; i < n; i++) index[0] += index[i];");
    let total = Case::new(total, |it| promoted(it, nest("p", [it.leaf(0, "[i] -> [i]")])));
    total.rejects_loops("update one total", |it| it.partials.clear());
}

#[test]
fn a_buffer_that_threads_share() {
    let sketch = Sketch::new(
        "for (int i = 0; i < n; i++) { for (int j = 0; j < n; j++) t[j] = A[i][j];
           for (int j = 0; j < n; j++) B[i][j] = t[n - 1 - j]; }",
    );
    let case = Case::new(sketch.expanded(Expansion::Privatize), |it| {
        let rows = [0, 1].map(|statement| nest("s", [it.leaf(statement, "[i, j] -> [i, j]")]));
        it.assign(nest("p", rows), crate::options::Goal::Speed)
    });
    case.rejects("threads share the buffer", |loops| {
        let Placement::Heap { per_thread, .. } = &mut loops.storages[0].placement else { return };
        *per_thread = false;
    });
}

#[test]
fn a_store_that_is_added() {
    let case = Case::vectorized("x[i] = y[i] * 2;");
    case.rejects_code("a store that the original lacks", |code| {
        code.push(code[0].clone());
        true
    });
    case.rejects_code("a store that the original lacks", |code| {
        let read = code[0].values()[0].operands[1].operands[0].clone();
        code.push(Code::Evaluate(read.clone().assigned(None, read)));
        true
    });
    case.rejects_code("lacks one of its stores", |code| code.pop().is_some());
}

#[test]
fn a_conditional_store_that_becomes_certain() {
    Case::vectorized("if (y[i] > 0) x[i] = 1;").rejects_code(
        "where the original does not",
        |code| {
            let [Code::If(test, yes, _)] = &code[..] else { return false };
            let [target, value] = [0, 1].map(|at| yes[0].values()[0].operands[at].clone());
            let choice = Op::Conditional.of([test.clone(), value, target.clone()], &target.ty);
            *code = vec![Code::Evaluate(target.assigned(None, choice))];
            true
        },
    );
}

#[test]
fn a_guarded_load_that_is_speculated() {
    let case = Case::vectorized("x[i] = x[i] > 0 ? y[i] : 0;");
    case.rejects_values("speculates an operation that may fail", |value| {
        (value.op == Op::Conditional).then(|| value.op = Op::Select(None)).is_some()
    });
    let case = Case::vectorized("x[i] = x[i] > 0 && y[i] > 0;");
    case.rejects_values("the element may not exist", |value| {
        (value.op == Op::Binary(BinaryOp::And))
            .then(|| value.op = Op::Binary(BinaryOp::BitAnd))
            .is_some()
    });
}

#[test]
fn a_wrong_mask() {
    let case = Case::vectorized("x[i] = y[i] > 0 ? (x[i] > y[i] ? x[i] / y[i] : 1) : x[i];");
    let of_masked = |change: fn(&mut Value)| {
        move |value: &mut Value| matches!(value.op, Op::Masked(..)).then(|| change(value)).is_some()
    };
    case.rejects_values(
        "has the wrong mask",
        of_masked(|value| {
            let Op::Masked(mask, _) = &mut value.op else { return };
            mask[0].1 ^= true;
        }),
    );
    case.rejects_values("has the wrong mask", |value| {
        let Op::Masked(mask, _) = &mut value.op else { return false };
        mask.len() > 1 && mask.pop().is_some()
    });
    case.rejects_values(
        "operands that may raise a flag",
        of_masked(|value| *value = value.operands.remove(0)),
    );
    case.rejects_values("operands that may raise a flag", |value| {
        let Op::Masked(_, spare @ 1) = &mut value.op else { return false };
        *spare = 0;
        true
    });
}

#[test]
fn a_promotion_that_is_copied_wrongly() {
    let case = in_registers();
    case.rejects_addresses("`C`", |it| {
        it.storage.is_none().then(|| it.coordinates[0].constant += 1).is_some()
            && it.array == case.0.array("C")
    });
    case.rejects_each("other slots of `C` than the plan", |stmt| {
        let is_copy = matches!(stmt.kind, Kind::Copy { .. });
        *stmt = Kind::Block.alone(None);
        is_copy
    });
    case.rejects_each("a copy at times that the plan lacks", |stmt| {
        let is_copy =
            stmt.node.is_none() && matches!(&stmt.body[..], [Stmt { kind: Kind::Leaf(..), .. }]);
        let Kind::For(header) = &mut stmt.kind else { return false };
        header.last.constant += 1;
        is_copy
    });
}
