//! Plans that work on copies of some elements.

use crate::plan::Residence;
use crate::plan::{Holds, Node, Promoted, Promotion};
use crate::verify::sketch::{Sketch, nest};

pub const PRODUCT: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
    for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];";
const BLOCK: &str = "[i, b, l] -> [i, 4b + l] : 0 <= i < n and 0 <= l < 4 and 0 <= 4b + l < n";

fn promotion(sketch: &Sketch, array: &str, extent: &str, slots: &str) -> Promotion {
    Promotion {
        id: 0,
        array: sketch.array(array),
        extents: vec![sketch.parse(&format!("[({extent})]"))],
        slots: sketch.parse(slots),
        load: true,
        store: false,
        residence: Residence::Array,
        padded: false,
        holds: Holds::Elements,
    }
}

/// A leaf whose accesses to `array` go to `slot` of promotion 0.
fn promoted(sketch: &Sketch, leaf: Node, array: &str, slot: &str) -> Node {
    let Node::Leaf(mut leaf) = leaf else { panic!("not a leaf") };
    let accesses = sketch.scop.statement(leaf.statement).accesses.iter().enumerate();
    let accesses = accesses.filter(|(_, access)| access.array == sketch.array(array));
    leaf.promoted = accesses
        .map(|(access, _)| Promoted { access, promotion: 0, slot: sketch.parse(slot) })
        .collect();
    Node::Leaf(leaf)
}

/// The product with four elements of `C` held during the loop over k.
pub fn blocked(sketch: &Sketch, slot: &str, change: impl FnOnce(&mut Promotion)) -> Node {
    let leaf = sketch.leaf(0, "[i, j, k] -> [i, floor(j / 4), k, j mod 4]");
    let leaf = promoted(sketch, leaf, "C", &format!("[i, b, k, l] -> [({slot})]"));
    let mut promotion = Promotion { store: true, ..promotion(sketch, "C", "4", BLOCK) };
    change(&mut promotion);
    nest("ps", [Node::Promotion(promotion, Box::new(nest("sl", [leaf])))])
}

#[test]
fn a_register_block_is_loaded_and_stored() {
    let sketch = Sketch::new(PRODUCT);
    sketch.accepts(blocked(&sketch, "l", |_| {}));
    sketch.rejects(blocked(&sketch, "l", |promotion| promotion.load = false), "nothing has filled");
    sketch.rejects(blocked(&sketch, "l", |promotion| promotion.store = false), "never stores");
}

#[test]
fn slots_stand_for_the_elements_that_are_named() {
    let sketch = Sketch::new(PRODUCT);
    sketch.rejects(blocked(&sketch, "3 - l", |_| {}), "does not stand for its element");
    let short = |promotion: &mut Promotion| promotion.extents[0] = sketch.parse("[(3)]");
    sketch.rejects(blocked(&sketch, "l", short), "beyond its extents");
    let padded = "[i, b, l] -> [i, 4b + l] : 0 <= i < n and 0 <= l < 4 and 0 <= 4b < n";
    let past_the_edge = |promotion: &mut Promotion| promotion.slots = sketch.parse(padded);
    sketch.rejects(blocked(&sketch, "l", past_the_edge), "may not exist");
}

#[test]
fn registers_that_are_stored_must_all_be_written() {
    let sketch = Sketch::new(PRODUCT);
    let wide = |promotion: &mut Promotion| {
        promotion.residence = Residence::Registers;
        promotion.extents[0] = sketch.parse("[(5)]");
        promotion.slots = sketch.parse(&format!("{} and b >= 0", BLOCK.replace("l < 4", "l < 5")));
    };
    sketch.rejects(blocked(&sketch, "l", wide), "its body does not write");
}

#[test]
fn spare_lanes_touch_only_padding() {
    let padded = |promotion: &mut Promotion| promotion.padded = true;
    let sketch = Sketch::new(PRODUCT);
    sketch.accepts(blocked(&sketch, "l", padded));
    // A lane that has had all its terms would be given more.
    let triangle = Sketch::new(&PRODUCT.replace("k < n", "k <= j"));
    triangle.accepts(blocked(&triangle, "l", |_| {}));
    triangle.rejects(blocked(&triangle, "l", padded), "spare lane");
    let narrow = Sketch::new(&PRODUCT.replace("j < n", "j < 3 && j < n"));
    let three = |padded| {
        blocked(&narrow, "l", |promotion| {
            promotion.slots = narrow.parse(&format!("{BLOCK} and 4b + l < 3"));
            (promotion.extents[0], promotion.padded) = (narrow.parse("[(3)]"), padded);
        })
    };
    narrow.accepts(three(false));
    narrow.rejects(three(true), "spare lane");
}

#[test]
fn a_packed_operand_must_not_change_meanwhile() {
    let packed = |code: &str| {
        let sketch = Sketch::new(code);
        let Node::Leaf(mut leaf) = sketch.leaf(0, "[i, j] -> [i, j]") else { panic!("not a leaf") };
        let accesses = &sketch.scop.statements[0].accesses;
        let access = accesses.iter().position(|access| !access.writes).unwrap();
        leaf.promoted.push(Promoted {
            access,
            promotion: 0,
            slot: sketch.parse("[i, j] -> [(j - 1)]"),
        });
        let row = promotion(
            &sketch,
            "A",
            "max(n, 1)",
            "[i, j] -> [i, j] : 0 <= i < n and 0 <= j < n - 1",
        );
        let root = nest("p", [Node::Promotion(row, Box::new(nest("s", [Node::Leaf(leaf)])))]);
        (sketch, root)
    };
    let loops = "for (int i = 0; i < n; i++) for (int j = 1; j < n; j++)";
    let (sketch, root) = packed(&format!("{loops} B[i][j] = A[i][j - 1];"));
    sketch.accepts(root);
    let (sketch, root) = packed(&format!("{loops} A[i][j] = A[i][j - 1];"));
    sketch.rejects(root, "goes past a promotion");
}

#[test]
fn a_load_must_not_race() {
    let sketch = Sketch::new("for (int i = 0; i < n; i++) { y[i] = x[i]; x[i] = 0; }");
    let plan = |slots: &str| {
        let read = promoted(&sketch, sketch.leaf(0, "[i] -> [i]"), "x", "[i] -> [(0)]");
        let slots = format!("[i, l] -> [i + l] : 0 <= i and i + l < n and {slots}");
        let copy = Node::Promotion(promotion(&sketch, "x", "2", &slots), Box::new(read));
        nest("p", [copy, sketch.leaf(1, "[i] -> [i]")])
    };
    sketch.accepts(plan("l = 0"));
    sketch.rejects(plan("0 <= l <= 1"), "while S2 writes them");
}

#[test]
fn an_element_that_may_stay_unwritten_is_not_stored() {
    let held = |after: &str| {
        let sketch = Sketch::new(&format!(
            "for (int i = 0; i < n; i++) if (y[i] > x[i]) x[i] = y[i]; {after}"
        ));
        let update = promoted(&sketch, sketch.leaf(0, "[i] -> [i]"), "x", "[i] -> [(0)]");
        let own =
            Promotion { store: true, ..promotion(&sketch, "x", "1", "[i, 0] -> [i] : 0 <= i < n") };
        let rest = (1..sketch.scop.statements.len()).map(|at| sketch.leaf(at, "[i] -> [i]"));
        let root = nest("s", [update.in_promotions([own]), Node::Sequence(rest.collect())]);
        (sketch, root)
    };
    let (sketch, root) = held("");
    sketch.rejects(root, "may be read-only");
    let (sketch, root) = held("for (int i = 0; i < n; i++) x[i] *= 2;");
    sketch.accepts(root);
}
