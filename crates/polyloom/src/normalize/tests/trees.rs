use super::*;
use crate::ir::region::BuildTest;
use crate::ir::tree::{Callee, Expr, ExprKind};
use crate::ir::types::TypeKind;

fn nodes(region: &Region) -> Vec<&Expr> {
    let mut nodes = Vec::new();
    region.body.iter().for_each(|statement| statement.walk(&mut |expr| nodes.push(expr)));
    nodes
}

fn spelled<'a>(region: &'a Region, text: &str) -> &'a Expr {
    let found = nodes(region).into_iter().find(|expr| expr.spelling.as_deref() == Some(text));
    found.unwrap_or_else(|| panic!("no node is spelled `{text}`"))
}

#[test]
fn expressions_have_the_types_that_c_gives_them() {
    let region = region(
        "#include <complex.h>\n#include <math.h>\n#include <stdint.h>\n#include <stddef.h>
        enum colour { RED, GREEN = 4, BLUE };
        void f(uint8_t *p, size_t n, unsigned u, long l, float x, enum colour c, double *out) { [[
          *out = (p[0] + p[1]) + (u - 1) + (u + l) + (n << 1) + (x * 2) + (x * 2.0) + (p - p)
               + (c + BLUE) + creal(x * I) + !!isnan(x) + (u ? 1 : 2.f) + 1[p]; ]] }",
    );
    let expected = [
        ("p[0] + p[1]", "int"),
        ("p[0]", "uint8_t"),
        ("u - 1", "unsigned int"),
        ("u + l", "long"),
        ("n << 1", "size_t"),
        ("x * 2", "float"),
        ("x * 2.0", "double"),
        ("p - p", "long"),
        ("c + BLUE", "unsigned int"),
        ("x * I", "float _Complex"),
        ("isnan(x)", "int"),
        ("u ? 1 : 2.f", "float"),
        ("1[p]", "uint8_t"),
    ];
    for (text, ty) in expected {
        assert_eq!(spelled(&region, text).ty.specifier().unwrap(), ty, "{text}");
    }
    assert!(matches!(spelled(&region, "BLUE").kind, ExprKind::Integer(5, _)));
}

#[test]
fn size_macros_stay_symbolic_through_other_macros() {
    let region = region(
        "#ifndef N\n#define N 10\n#endif\n#define PICK(a, b) a\n#define BOUND PICK(N, n)
        #define WIDE (N + 2)\n#define SPAN N + 1\n#define FIXED (3 * 4)\n#define VAL(x) x##f
        void f(float *a) { [[
          for (int i = 0; i < BOUND; i++) a[i + WIDE] = a[2 * SPAN + FIXED] * VAL(0.5); ]] }",
    );
    let is_macro = |text, wanted: (&str, i128, bool)| {
        matches!(&spelled(&region, text).kind,
            ExprKind::Macro { name, value, overridable } if (&**name, *value, *overridable) == wanted)
    };
    assert!(is_macro("BOUND", ("N", 10, true)));
    assert!(is_macro("FIXED", ("FIXED", 12, false)));
    assert!(matches!(spelled(&region, "WIDE").kind, ExprKind::Binary(..)));
    assert!(matches!(spelled(&region, "2 * N").kind, ExprKind::Binary(..)));
    assert_eq!(spelled(&region, "VAL(0.5)").ty.specifier().unwrap(), "float");
    let tests: Vec<_> = region.build_checks.iter().map(|check| check.test.clone()).collect();
    assert_eq!(tests, [BuildTest::Integer("N".into(), "int".into())]);
}

#[test]
fn the_line_number_becomes_a_constant_without_a_spelling() {
    let region = region("#line 100\nvoid f(int *a) { [[ a[0] = a[1] + __LINE__; ]] }");
    let nodes = nodes(&region);
    assert!(nodes.iter().any(|expr| matches!(expr.kind, ExprKind::Integer(102, _))));
    assert_eq!(nodes[0].spelling, None);
}

#[test]
fn a_function_of_the_users_is_not_the_librarys() {
    let region = region(
        "#include <stdlib.h>\nstatic int calls;
        static double sqrt(double x) { calls++; return x; }
        void f(double *a) { [[ a[0] = sqrt(a[1]) + abs(calls); ]] }",
    );
    assert!(matches!(spelled(&region, "sqrt(a[1])").kind, ExprKind::Call(Callee::Helper(_), _)));
    assert!(matches!(spelled(&region, "abs(calls)").kind, ExprKind::Call(Callee::Pure(_), _)));
    let printing =
        "int puts(const char *); void g(void) { puts(0); } void f(void) { for (;;) g(); }";
    assert!(unread(printing).refusal.reason.starts_with("in the call of `g`, the call of `puts`"));
    let recursive = "int g(int n) { return n ? g(n - 1) : 0; } void f(int *a) { [[ *a = g(3); ]] }";
    assert!(unread(recursive).refusal.reason.contains("recursive"));
}

#[test]
fn a_type_generic_call_has_the_type_of_its_arguments() {
    let source = "#include <tgmath.h>\nvoid f(float *a) { [[ *a = sqrt(*a) + pow(*a, 2); ]] }";
    let unit = read(source);
    match unit.regions().remove(0) {
        Ok(region) => {
            let types = ["sqrt(*a)", "pow(*a, 2)"].map(|call| spelled(&region, call).ty.bytes());
            assert_eq!(types, [Some(4), Some(8)]);
        }
        Err(_) => assert!(unit.is_macro("__clang__")),
    }
}

#[test]
fn a_gnu_minimum_is_seen_through_unless_it_has_an_effect() {
    let source = |argument: &str| {
        format!(
            "#define MIN(a, b) ({{ __typeof__(a) x = (a); __auto_type y = (b); x < y ? x : y; }})
            void f(int *a, int n) {{ [[ *a = MIN({argument}, MIN(n, 9)); ]] }}"
        )
    };
    let region = region(&source("n + 1"));
    assert_eq!(region.symbols.len(), 2);
    assert!(matches!(nodes(&region)[0].operands()[1].kind, ExprKind::Conditional(..)));
    assert!(unread(&source("n++")).refusal.reason.contains("`MIN`"));
}

#[test]
fn a_length_is_dropped_once_its_variable_changes() {
    let row_length = |change: &str| {
        let region =
            region(&format!("void f(int n, int a[n][n]) {{ {change} [[ a[1][1] = 0; ]] }}"));
        let TypeKind::Pointer(row) = &symbol(&region, "a").ty.kind else { panic!() };
        matches!(row.kind, TypeKind::Array(_, Some(_)))
    };
    assert!(row_length(""));
    assert!(!row_length("n--;"));
}

#[test]
fn initializers_become_assignments() {
    let region = region(
        "typedef struct { float x, y; } point;
        void f(float *a) { [[ for (int i = 0; i < 9; i++) {
          int k[2][2] = {{1}, {2, 3}}, m[] = {4, 5, 6}; point p = {a[i]}; a[i] = k[1][0] + m[2] + p.y;
        } ]] }",
    );
    let assignments = nodes(&region).into_iter().filter(|e| matches!(e.kind, ExprKind::Assign(..)));
    assert_eq!(assignments.count(), 1 + 4 + 3 + 2 + 1);
}

#[test]
fn a_long_table_is_abridged_and_has_no_known_length() {
    let rows = "{1, -2.5f, ('c')},\n".repeat(3000);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("u.h"), format!("float u[][3] = {{{rows}}};")).unwrap();
    let source = marked(&format!(
        "#include \"u.h\"\nfloat t[][3] = {{{rows}}};\nvoid f(int *a) {{ [[ *a = t[1][1] + u[1][1] + __LINE__; ]] }}"
    ));
    let unit =
        Unit::read(&folder.path().join("a.c"), source.as_bytes(), &Options::default()).unwrap();
    assert!(unit.stream.tokens.len() < 5000);
    let region = unit.regions().remove(0).unwrap();
    assert!(nodes(&region).iter().any(|expr| matches!(expr.kind, ExprKind::Integer(3005, _))));
    for name in ["t", "u"] {
        assert!(matches!(symbol(&region, name).ty.kind, TypeKind::Array(_, None)));
    }
}

#[test]
fn a_length_that_another_build_may_change_is_checked() {
    let region = region(
        "static const int k[] = {1, 2,\n#ifdef MORE\n3\n#endif\n}, plain[] = {4};
        void f(int *a) { [[ *a = k[sizeof k / sizeof *k - 1] + *plain; ]] }",
    );
    let texts = region.build_checks.iter().map(|check| &check.text);
    let lengths: Vec<_> = texts.filter(|text| text.contains("[0]")).collect();
    assert_eq!(lengths, ["sizeof k / sizeof k[0] is 2"]);
}

#[test]
fn headers_and_extensions_do_not_get_in_the_way() {
    let headers = "omp.h stdatomic.h stdarg.h pthread.h signal.h wchar.h sys/stat.h tgmath.h";
    let includes: String = headers.split(' ').map(|name| format!("#include <{name}>\n")).collect();
    let region = region(&format!(
        "{includes} typedef float vector __attribute__((vector_size(16)));
        static __thread int größe;
        __attribute__((noinline)) void f(int n, double a[restrict static n], ...) {{
          unsigned __int128 wide = n ?: 1; vector v = {{0}}; struct stat s; atomic_int count = 0;
          __asm__ volatile(\"\" ::: \"memory\"); void *next = &&done;
          [[ for (int i = 0; i < n; i++) a[i] = größe; ]]
          goto *next;
          done: ;
        }}"
    ));
    assert_eq!(symbol(&region, "größe").storage, crate::ir::region::Storage::ThreadLocal);
}

#[test]
fn a_struct_may_be_completed_after_its_typedef_in_a_header() {
    let folder = tempfile::tempdir().unwrap();
    let header = "#ifndef N\n#define N 8\n#endif\ntypedef float real;
        typedef struct image Image;\nstruct image { int w; real pixels[N][N]; };\n";
    std::fs::write(folder.path().join("image.h"), header).unwrap();
    let source = marked("#include \"image.h\"\nvoid f(Image *m) { [[ m->pixels[m->w][0] = 0; ]] }");
    let unit = Unit::read(&folder.path().join("a.c"), source.as_bytes(), &Options::default());
    let region = unit.unwrap().regions().remove(0).unwrap();
    let tests: Vec<_> = region.build_checks.into_iter().map(|check| check.test).collect();
    assert!(tests.contains(&BuildTest::Integer("N".into(), "int".into())), "{tests:?}");
    assert!(tests.contains(&BuildTest::SameType("real".into(), "float".into())), "{tests:?}");
}
