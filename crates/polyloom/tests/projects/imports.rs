//! What a caller may take in from another file, and what it must leave to the linker.

use super::is_bound;
use super::support::project::{Project, Ran, has};

/// Calls `shade` for each element, which a twin would inline. `LOCAL` stands before it.
const CALLER: &str = "#include <stdio.h>
#include <stdlib.h>
LOCAL
int shade(int);
int main(int argc, char **argv) {
  unsigned sum = 0;
  for (int i = 0, n = atoi(argv[1]); i < n; i++) sum = sum * 31 + shade(i);
  printf(\"%u\\n\", sum);
}
";
const RUN: &str = "for n in 0 1 200; do ./app $n; done";

struct Case<'a> {
    local: &'a str,
    callee: &'a str,
    /// Those of both files, and those of the callee alone.
    flags: [&'a str; 2],
    link: &'a str,
}

const PLAIN: Case = Case {
    local: "",
    callee: "int shade(int i) { return 3 * i; }",
    flags: ["", ""],
    link: "cc main.o shade.o -o app",
};

impl Case<'_> {
    /// Builds with and without polyloom, and requires the same output.
    fn run(&self) -> (Project, Ran) {
        let project = Project::new();
        project.write("main.c", CALLER.replace("LOCAL", self.local));
        project.write("shade.c", self.callee);
        project.write(
            "other.c",
            "int shade(int i) { return 7; } int __wrap_shade(int i) { return 9; }",
        );
        let commands = [("main.c", ""), ("shade.c", self.flags[1])]
            .map(|(file, own)| (file, format!("cc -O2 {} {own} -c {file}", self.flags[0])));
        let entries = commands.each_ref().map(|(file, command)| serde_json::json!({"directory": ".", "file": file, "command": command}));
        project.write("compile_commands.json", serde_json::to_vec(&entries).unwrap());
        let build = |prefix: &str| {
            let [main, shade] = commands.each_ref().map(|it| format!("{prefix}{}", it.1));
            project.succeeds(&format!(
                "export POLYLOOM_FLAGS='-v -p .'; {main} && {shade} && {} && {RUN}",
                self.link
            ))
        };
        let (plain, ran) = (build(""), build("polyloom "));
        assert_eq!(ran.stdout, plain.stdout, "{}", ran.stderr);
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
        (project, ran)
    }

    fn is_taken_in(&self) {
        let (project, ran) = self.run();
        has(&ran.stderr, "`main` takes in `shade` of `shade.c`");
        assert!(is_bound(&project, "main.o", "shade.o"));
    }

    fn stays_a_call(&self, reason: &str) {
        let (_, ran) = self.run();
        has(&ran.stderr, reason);
        assert!(!ran.stderr.contains("takes in"), "{}", ran.stderr);
    }
}

#[test]
fn each_file_keeps_its_macros_types_and_static_names() {
    let callee = "#include <assert.h>
        #include <math.h>
        typedef short real; struct pair { real a, b; }; enum { BASE = 5 };
        static const real table[] = {4, 9, 2};
        static int helper(struct pair p) { int LIMIT = p.a; return LIMIT * p.b + BASE + sizeof __func__; }
        int offset = 11;
        int shade(int i) { assert(i >= 0); return helper((struct pair){i * 999, table[i % 3]}) * GAIN + offset + sqrt(i); }";
    let local = "#define LIMIT 1
        typedef double real; struct pair { real a, b; }; enum { BASE = 6 };
        static const real table[] = {1}; static int helper(void) { return table[0] + BASE; }
        int unrelated(void) { return helper(); }";
    Case {
        local,
        callee,
        flags: ["-DGAIN=2", "-UGAIN -DGAIN=3"],
        link: "cc main.o shade.o -lm -o app",
    }
    .is_taken_in();
}

#[test]
fn files_as_people_save_them_and_older_c_are_taken_in() {
    let callee = "\u{feff}/* \u{e9} */\r\nint shade(int i)\r\n{\r\n  return i + \\\r\n__LINE__;\r\n} // the end";
    Case { callee, local: "/* \u{e9} */\r", ..PLAIN }.is_taken_in();
    Case { flags: ["-flto -fPIC", ""], link: "cc -flto -O2 main.o shade.o -o app", ..PLAIN }.run();
}

#[test]
fn state_and_addresses_of_the_other_file_stay_there() {
    for (callee, reason) in [
        ("static int calls; int shade(int i) { return calls++; }", "static variable `calls`"),
        ("int shade(int i) { static int calls; return calls++; }", "static variable `calls`"),
        (
            "static const int t[2] = {1}; const int *p = t; int shade(int i) { return p == t; }",
            "address of `t`",
        ),
        (
            "static int f(void) { return 0; } int (*p)(void) = f; int shade(int i) { return p == f; }",
            "static function `f`",
        ),
        (
            "#pragma pack(1)\nint shade(int i) { return sizeof(struct { char a; int b; }); }",
            "`pack`",
        ),
    ] {
        Case { callee, ..PLAIN }.stays_a_call(reason);
    }
    let local = "static int offset = 1; int *address(void) { return &offset; }";
    Case { local, callee: "int offset = 2; int shade(int i) { return offset; }", ..PLAIN }
        .stays_a_call("`offset` means something else");
}

#[test]
fn flags_of_another_meaning_keep_a_call() {
    let callee = "int shade(int i) { char c = i; return c < 0; }";
    Case { callee, flags: ["", "-funsigned-char"], ..PLAIN }
        .stays_a_call("flags of another meaning");
}

#[test]
fn whatever_the_linker_binds_the_call_to_is_called() {
    let weak = "__attribute__((weak)) int shade(int i) { return 3 * i; }";
    Case { callee: weak, link: "cc main.o shade.o other.c -o app", ..PLAIN }.is_taken_in();
    Case { link: "cc main.o other.c -o app", ..PLAIN }.is_taken_in();
    let wrapped =
        "cc -c -Dshade=unused other.c && cc main.o shade.o other.o -Wl,--wrap=shade -o app";
    Case { link: wrapped, ..PLAIN }.is_taken_in();
    let interposed = "cc -shared main.o shade.o -o libboth.so && cc other.c ./libboth.so -o app";
    Case { flags: ["-fPIC", ""], link: interposed, ..PLAIN }.is_taken_in();
}

#[test]
fn a_callee_in_a_library_may_use_what_the_caller_cannot_link() {
    let callee = "#include <math.h>
        __attribute__((visibility(\"hidden\"))) int secret = 4;
        int shade(int i) { return secret + 9 * sin(i); }";
    let link = "cc -shared shade.o -lm -o libshade.so && cc main.o ./libshade.so -o app";
    Case { callee, flags: ["", "-fPIC"], link, ..PLAIN }.is_taken_in();
}
