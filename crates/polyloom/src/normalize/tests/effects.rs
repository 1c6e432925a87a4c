use super::*;
use crate::ir::Scope;
use crate::ir::effects::{Effects, Object, Summary};
use itertools::Itertools;

const HELPERS: &str = "#include <stdlib.h>
static int calls, *last;
static void clear(int *p) { int *q = p + 1; *q = 0; }
static void count(void) { int own[2]; clear(own); calls++; }
static void either(int *p, int *q) { if (*p) p = q; *p = 1; }
static void hidden(int *p) { int **to = &p; *to = last; *p = 1; }
static int checked(int n) { if (n < 0) abort(); return n; }\n";

fn effects(statement: &str) -> (Region, Effects) {
    let region = region(&format!(
        "{HELPERS}void f(int n, int *a, int *b, int **rows) {{ [[ {statement} ]] }}"
    ));
    let effects = Effects::of_statements(&region, &region.body);
    (region, effects)
}

#[test]
fn a_call_writes_what_its_arguments_lead_to() {
    let cases = [
        ("clear(a);", "*a"),
        ("clear(&n);", "n"),
        ("clear(rows[n]);", "?"),
        ("count();", "calls"),
        ("either(a, b + 1);", "*a *b"),
        ("hidden(a);", "*a ?"),
        ("a[n++] = checked(*b);", "*a n"),
    ];
    for (statement, expected) in cases {
        let (region, effects) = effects(statement);
        let names = effects.writes.iter().map(|write| match write.object {
            Object::Variable(id) => region.name(id).to_string(),
            Object::Target(id) => format!("*{}", region.name(id)),
            Object::Unknown => "?".into(),
        });
        assert_eq!(names.sorted().join(" "), expected, "{statement}");
    }
}

#[test]
fn hazards_come_from_callees_too() {
    let hazards = |statement| effects(statement).1.hazards;
    assert!(hazards("n = checked(n);").exits && !hazards("clear(a);").exits);
    assert!(hazards("count();").takes_stack && !hazards("clear(a);").takes_stack);
    assert!(hazards("n = 9 / n;").traps && !hazards("n = n / 9;").traps);
}

#[test]
fn a_summary_can_be_saved_by_names() {
    let source = "int total; void later(int *); void f(int *a) { for (;;) later(a); }
        void later(int *p) { total += *p; }";
    let program = read(source).program;
    let saved = serde_json::to_string(&program.summaries[0].as_ref().unwrap().by_name(&program));
    let Summary::<String> { parameters, effects } = serde_json::from_str(&saved.unwrap()).unwrap();
    assert_eq!(parameters, ["a"]);
    assert!(effects.reads.contains(&Object::Target("a".into())));
    assert_eq!(
        effects.writes.iter().map(|it| &it.object).collect_vec(),
        [&Object::Variable("total".into())]
    );
}
