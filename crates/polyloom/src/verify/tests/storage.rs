//! Plans that move values to other arrays, and keep them in buffers.

use crate::model::scop::{Subscript, Work};
use crate::options::Goal;
use crate::plan::{Buffer, Node};
use crate::transform::storage::Expansion;
use crate::verify::sketch::{ACCUMULATE, BLUR, Sketch, nest};

/// A scope for `array`. Each axis is an extent and an index, a function of `point`.
pub fn scope(sketch: &Sketch, array: &str, point: &str, axes: &[(&str, &str)], body: Node) -> Node {
    let buffer = Buffer {
        array: sketch.array(array),
        extents: axes.iter().map(|axis| sketch.parse(&format!("[({})]", axis.0))).collect(),
        layout: axes
            .iter()
            .map(|axis| sketch.parse(&format!("{point} -> [({})]", axis.1)))
            .collect(),
    };
    Node::Scope(vec![buffer], Box::new(body))
}

pub const ROW: (&str, &str) = ("max(n, 1)", "j");

pub fn fused_rows(sketch: &Sketch) -> Node {
    let row = |statement, times| nest("i", [sketch.leaf(statement, times)]);
    nest("s", [row(0, "[i, j] -> [i, j]"), row(1, "[i, j] -> [i + 1, j]")])
}

#[test]
fn a_ring_must_hold_every_live_row() {
    let sketch = Sketch::new(BLUR).expanded(Expansion::Privatize);
    let ring = |axes: &[_]| scope(&sketch, "T", "[i, j]", axes, fused_rows(&sketch));
    sketch.accepts(ring(&[("3", "i mod 3"), ROW]));
    sketch.rejects(ring(&[("2", "i mod 2"), ROW]), "too small: S1 overwrites what S1 wrote");
    sketch.rejects(ring(&[("3", "i mod 4"), ROW]), "outside its buffer");
    sketch.rejects(ring(&[("3", "i mod 3"), ("n", "j")]), "may have no cells");
    sketch.rejects(ring(&[("3", "i mod 3"), ("64", "j mod 64")]), "race on a cell");
    sketch.rejects(fused_rows(&sketch), "either a home or a buffer");
}

#[test]
fn a_scope_must_span_its_values() {
    let sketch = Sketch::new(BLUR).expanded(Expansion::Privatize);
    let Node::Loop(kind, body) = fused_rows(&sketch) else { panic!("not a loop") };
    let root = scope(&sketch, "T", "[c, i, j]", &[("3", "i mod 3"), ROW], *body).in_loop(kind);
    sketch.rejects(root, "has not computed there");
}

#[test]
fn a_strip_recomputes_its_whole_halo_in_private() {
    let sketch = Sketch::new(BLUR).expanded(Expansion::Privatize).with_height();
    let strip = |halo: &str| {
        let produce = sketch.leaf(0, &format!("[i, j] -> [c, i, j] : {halo}"));
        let consume = sketch.leaf(1, "[i, j] -> [c, i + 1, j] : c <= i < c + H");
        nest("s", [nest("i", [produce]), nest("i", [consume])])
    };
    let private = |halo| {
        sketch.strips(scope(&sketch, "T", "[c, i, j]", &[("3", "i mod 3"), ROW], strip(halo)))
    };
    sketch.accepts(private("c - 1 <= i <= c + H"));
    sketch.rejects(private("c <= i <= c + H"), "has not computed there");
    sketch.rejects(private("c - 1 <= i < c + H"), "has not computed there");
    let whole = [("max(n, 1)", "i"), ROW];
    let shared = scope(&sketch, "T", "[i, j]", &whole, sketch.strips(strip("c - 1 <= i <= c + H")));
    sketch.rejects(shared, "writes `T` twice");
}

#[test]
fn threads_do_not_share_a_scalar() {
    let sketch = Sketch::new("for (int i = 0; i < n; i++) { set: s = x[i]; y[i] = s * s; }");
    let body = |sketch: &Sketch| [sketch.leaf(0, "[i] -> [i]"), sketch.leaf(1, "[i] -> [i]")];
    sketch.rejects(nest("p", body(&sketch)), "race on `s`");
    let sketch = sketch.expanded(Expansion::Privatize);
    sketch.accepts(nest("p", [scope(&sketch, "s", "", &[], nest("", body(&sketch)))]));
    sketch.accepts(scope(&sketch, "s", "", &[], nest("s", body(&sketch))));
    sketch.rejects(scope(&sketch, "s", "", &[], nest("p", body(&sketch))), "race on a cell");
}

#[test]
fn a_cell_is_reused_within_an_instance_only_by_a_plain_assignment() {
    let chain = |step: &str| {
        let code = format!("t[0] = 1; for (int i = 1; i < n; i++) {step}");
        let sketch = Sketch::new(&code).expanded(Expansion::Privatize);
        let root = scope(&sketch, "t", "", &[], sketch.as_written());
        (sketch, root)
    };
    let (sketch, root) = chain("t[i] = t[i - 1] + 1;");
    sketch.accepts(root);
    let (sketch, root) = chain("x[i] = (t[i] = 2) + t[i - 1];");
    sketch.rejects(root, "two elements of `t` in one cell");
}

/// Sends every access to the newest `s` to the element `subscript` of `point`.
fn readdress(sketch: &mut Sketch, statement: usize, point: &str, subscripts: [&str; 2]) {
    let array = sketch.array("s");
    let relation: polyloom_isl::Map =
        sketch.parse(&format!("{point} -> [{}]", subscripts.join(", ")));
    let functions =
        subscripts.map(|one| Subscript::Affine(sketch.parse(&format!("{point} -> [({one})]"))));
    let statement = &mut sketch.scop.statements[statement];
    for access in statement.accesses.iter_mut().filter(|access| access.array == array) {
        access.relation = relation.intersect_domain(&statement.domain);
        access.subscripts = functions.to_vec();
    }
}

#[test]
fn an_expansion_keeps_the_flow() {
    let mut sketch = Sketch::new(ACCUMULATE).expanded(Expansion::Privatize);
    let root = sketch.assign(sketch.as_written(), Goal::Speed);
    sketch.accepts(root.clone());
    readdress(&mut sketch, 1, "[i, j, k]", ["i", "k"]);
    sketch.rejects(root, "no longer reads the values of `s`");
}

#[test]
fn subscripts_and_types_are_not_trusted() {
    let mut sketch = Sketch::new(ACCUMULATE).expanded(Expansion::Privatize);
    let root = sketch.assign(sketch.as_written(), Goal::Speed);
    let right = sketch.scop.clone();
    sketch.scop.statements[0].accesses[0].subscripts.reverse();
    sketch.rejects(root.clone(), "do not say what its relation says");
    sketch.scop = right.clone();
    let (s, float) = (sketch.array("s"), crate::ir::types::Float::Single);
    sketch.scop.arrays[s.0].element.kind = crate::ir::types::TypeKind::Float(float);
    sketch.rejects(root.clone(), "of another type");
    sketch.scop = right.clone();
    sketch.scop.statements[0].work = right.statements[2].work.clone();
    sketch.rejects(root.clone(), "does not run its origin's code");
    sketch.scop = right;
    let c = sketch.array("C");
    sketch.scop.arrays[c.0].afterwards = crate::model::scop::Afterwards::Dead;
    sketch.rejects(root, "changes the array `C`");
}

#[test]
fn a_live_out_value_is_copied_home() {
    let code = "for (int i = 0; i < n; i++) { last = x[i]; y[i] = last * last; }";
    let mut sketch = Sketch::new(code).expanded(Expansion::Privatize);
    sketch.accepts(sketch.assign(sketch.as_written(), Goal::Speed));
    assert!(matches!(sketch.scop.statements.pop().unwrap().work, Work::WriteBack(_)));
    sketch.rejects(sketch.assign(sketch.as_written(), Goal::Speed), "do not end in `last`");
}

#[test]
fn a_live_in_value_is_read_from_home() {
    let mut sketch = Sketch::new("for (int i = 0; i < n; i++) y[i] = x[i];");
    let x = sketch.array("x");
    let mut copy = sketch.scop.array(x).clone();
    copy.home = None;
    sketch.scop.arrays.push(copy);
    let moved = sketch.array("x");
    let accesses = &mut sketch.scop.statements[0].accesses;
    accesses.iter_mut().find(|access| access.array == x).unwrap().array = moved;
    sketch.rejects(sketch.assign(sketch.as_written(), Goal::Speed), "held before the region");
}

#[test]
fn a_subscript_that_depends_on_data_keeps_its_place() {
    let code =
        "for (int i = 0; i < n; i++) t[i] = i; for (int i = 0; i < n; i++) y[i] = t[index[i]];";
    let sketch = Sketch::new(code).expanded(Expansion::Privatize);
    let laid_out = |index| scope(&sketch, "t", "[i]", &[("max(n, 1)", index)], sketch.as_written());
    sketch.accepts(laid_out("i"));
    sketch.rejects(laid_out("n - 1 - i"), "depends on data");
}
