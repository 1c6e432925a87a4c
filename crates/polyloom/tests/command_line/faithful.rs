//! A build through `polyloom cc` against the same build by the compiler alone.

use crate::{GOALS, KERNEL, Project, compilers, has};

const GAIN: &str = include_str!("programs/gain.c");
const PRODUCT: &str = include_str!("programs/product.c");

/// The status, the messages, the dependency files and what the program prints must be the same.
/// Gives whether the build succeeded and was optimized.
#[track_caller]
pub fn is_optimized_alike(
    project: &Project,
    options: &str,
    variables: &str,
    command: &str,
) -> bool {
    let build = |launcher: &str| {
        project.succeeds("rm -f *.d *.o a.out");
        let ran = project.shell(&format!("{variables} {launcher} {command}"));
        let product = project.shell("cat *.o a.out").stdout;
        let files = project.files();
        let listings = project.shell("tail -v *.d").stdout;
        let printed = project.shell("test -e a.out || cc *.o; ./a.out").stdout;
        ((ran.status, ran.stdout, ran.stderr, files, listings, printed), product)
    };
    let (plain, through) = (build(""), build(&format!("POLYLOOM_FLAGS='{options}' polyloom cc")));
    assert_eq!(plain.0, through.0, "{variables} {command}");
    plain.1 != through.1
}

fn gain_project() -> Project {
    let project = Project::new();
    project.write("k.c", GAIN);
    project.write("gain.h", "#define GAIN 7\n");
    project.write("inner", "-MT x.o -D GAIN=5");
    project.write("outer", "-Wp,-MMD,x.d -Wp,-DGAIN=5,-MP");
    project
}

#[test]
fn lists_for_the_preprocessor_are_kept_whole_under_both_goals() {
    let project = gain_project();
    for (compiler, goal) in itertools::iproduct!(compilers(), GOALS) {
        for flags in ["-Wp,-MMD,x.d,-DGAIN=5", "-Wp,-MD,x.d -Wp,-MT,x.o -c -o x.o"] {
            let command = format!("{compiler} -O2 {flags} k.c");
            assert!(is_optimized_alike(&project, goal, "", &command), "{command}");
        }
    }
}

#[test]
fn preprocessor_and_dependency_options_work_in_every_spelling() {
    let project = gain_project();
    let shared = [
        "-MD -Wp,-DGAIN=5,-MT,x.o,-UGAIN,-D,GAIN=6,-MP",
        "-Wp,-D -MMD -Xpreprocessor GAIN=5 -Xpreprocessor -MQ -Wp,x.o",
        "--define-macro GAIN=5 --write-dependencies -MFx.d -MTx.o",
        "--include=gain.h --write-user-dependencies -Wp,-P,-dM",
        "-MD -Wp,@inner",
        "@outer",
    ];
    let of_gcc = [
        "-Wp,-DGAIN=5,-MD,x.d,-MP",
        "-Wp,-MD -Wp,x.d,-include,gain.h",
        "-Xpreprocessor -MMD -Xpreprocessor x.d --def GAIN=5 -fsanitize=null -fsanitize-undefined-trap-on-error",
    ];
    let of_clang = [
        "-Wp,-dependency-file,x.d,-DGAIN=5,-MT,x.o,-sys-header-deps",
        "-Xclang -dependency-file -Xclang x.d -Xclang -MT -Xclang x.o -Xclang -DGAIN=5",
        "-Wp,-MD -Xclang -include -Xclang gain.h",
    ];
    for compiler in compilers() {
        for flags in shared.iter().chain(if compiler == "gcc" { &of_gcc } else { &of_clang }) {
            let command = format!("{compiler} -O2 {flags} -c k.c");
            assert!(is_optimized_alike(&project, "", "", &command), "{command}");
        }
    }
    for variables in ["DEPENDENCIES_OUTPUT=x.d", "SUNPRO_DEPENDENCIES='x.d x.o'"] {
        assert!(is_optimized_alike(&project, "", variables, "gcc -O2 -include gain.h -c k.c"));
    }
}

#[test]
fn flags_may_be_part_of_the_compiler_s_name() {
    let project = gain_project();
    project.succeeds("gcc -Wp,-DGAIN=5,-MMD,x.d k.c && mv x.d plain.d");
    let ran = project.succeeds(
        "export CC='gcc -Wp,-DGAIN=5,-MMD,x.d'
        polyloom cc k.c && polyloom opt k.c -o fast.c && cmp x.d plain.d && ./a.out",
    );
    assert_eq!(ran.stdout, "5\n");
}

#[test]
fn a_compilation_database_may_have_any_spelling_and_its_files_are_not_written() {
    let project = Project::new();
    project.write("k.c", format!("#include <a.h>\n#if A != 5 || B != 6\n#error\n#endif\n{KERNEL}"));
    project.write("build/headers/a.h", "");
    project.write("build/b.h", "#define B 6\n");
    for flags in [
        "-Wp,-MMD,x.d,-DA=5,-I,headers -Wp,-include -Xpreprocessor b.h",
        "-Wp,-DA=5,-MD,x.d,-Iheaders --include=b.h",
        "--define-macro A=5 --include-directory headers --imacros b.h --write-dependencies",
    ] {
        let command = format!("gcc {flags} -c ../k.c");
        let entry = serde_json::json!([{"directory": ".", "file": "../k.c", "command": command}]);
        project.write("build/compile_commands.json", entry.to_string());
        project.succeeds("SUNPRO_DEPENDENCIES=y.d polyloom opt k.c -p build");
        assert_eq!(project.succeeds("find . -name '*.d'").stdout, "");
    }
}

#[test]
fn a_fatal_warning_of_the_optimizer_s_and_streams_are_as_without_polyloom() {
    let project = gain_project();
    let source = "int a[9][9];\nvoid f(void) {\n#pragma scop\nfor (int j = 0; j < 9; j++)
        for (int i = 0; i < 9; i++) a[i][j] += i;\n#pragma endscop\n}\nint g(void) { return a[9][0]; }";
    project.write("past.c", source);
    is_optimized_alike(&project, "--scheduler pluto", "", "gcc -O2 -Wall -Werror -c past.c");
    for compiler in compilers() {
        for (input, flags) in
            [("cat gain.h |", "-include /dev/stdin"), ("cat inner |", "@/dev/stdin")]
        {
            is_optimized_alike(&project, "", input, &format!("{compiler} {flags} k.c"));
        }
    }
}

#[test]
fn what_a_wrapper_adds_to_the_language_is_followed() {
    let project = Project::new();
    project.write("k.c", "void f(int n, float *a) {\n#pragma scop
        for (int j = 0; j < n; j++) for (int i = 0; i <= n; i++) a[i * n + j] += 1;\n#pragma endscop\n}");
    project.script("wrapper", r#"exec gcc -fwrapv "$@""#);
    let told = |command: &str| {
        project.succeeds(&format!("POLYLOOM_FLAGS=-v polyloom cc {command} -c k.c")).stderr
    };
    assert_eq!(told("./wrapper"), told("gcc -fwrapv"));
    assert_ne!(told("./wrapper"), told("gcc"));
}

/// A project whose source and header both record their names, in `one` and in `two`.
fn twin_project() -> Project {
    let project = Project::new();
    let rest = "#include \"near.h\"\nint first(int *p) { return near(p); }
const char *names[] = {__FILE__, __BASE_FILE__, __TIMESTAMP__};\n";
    project.write("one/src/k.c", [PRODUCT, rest].concat());
    project.write("one/src/near.h", "static int near(int *p) { return *p + 1; }\n");
    project.succeeds("touch -t 200102030405 one/src/k.c && cp -Rp one two");
    project
}

#[test]
fn objects_are_the_same_bytes_also_when_built_at_once() {
    let project = twin_project();
    let of_gcc = [
        "-flto -frandom-seed=1 -g",
        "-fsanitize=address,undefined -g3",
        "-g -gsplit-dwarf -frecord-gcc-switches",
    ];
    let of_clang = [
        "-flto",
        "-flto=thin -g",
        "-fsanitize=address,undefined -g -frecord-command-line -grecord-command-line",
    ];
    for compiler in compilers() {
        let all = if compiler == "gcc" { of_gcc } else { of_clang };
        let under_both = GOALS.map(|goal| (goal, all[0]));
        for (goal, flags) in under_both.into_iter().chain(all[1..].iter().map(|&it| ("", it))) {
            let command = format!("{compiler} -O3 {flags} -c src/k.c");
            let build = format!("POLYLOOM_FLAGS='{goal}' polyloom cc {command}");
            // gcc reads its object back to split it, so two runs would trip over each other.
            let both = match flags.contains("-gsplit-dwarf") {
                true => build.clone(),
                false => format!("{build} & {build} && wait $!"),
            };
            let ran = project.succeeds(&format!(
                "cd one; {command} && mv k.o plain.o && {build} && mv k.o first.o || exit
                {both} && cmp k.o first.o && ! cmp -s k.o plain.o"
            ));
            assert_eq!(ran.stderr, "", "{command}");
            assert_eq!(project.succeeds("ls -A one/src").stdout, "k.c\nnear.h\n");
        }
    }
}

#[test]
fn names_and_dates_in_the_object_are_those_of_the_sources() {
    let project = twin_project();
    for compiler in compilers() {
        for (flags, source) in [("", "src/k.c"), ("-fsanitize=address,undefined", "./src//k.c")] {
            let strings = |launcher: &str, directory: &str| {
                let build = format!("{launcher} {compiler} -O3 {flags} -S {source}");
                project.succeeds(&format!("cd {directory} && {build}"));
                let names =
                    format!("grep -oE '\"[^\"]*(k\\.c|near\\.h|2001)' {directory}/k.s | sort -u");
                project.succeeds(&names).stdout
            };
            let through = strings("polyloom cc", "one");
            has(&through, "04:05:00 2001");
            assert_eq!(through, strings("polyloom cc", "two"));
            project.succeeds("cmp one/k.s two/k.s");
            assert_eq!(through, strings("", "one"), "{compiler} {flags}");
        }
    }
}

#[test]
fn a_source_is_optimized_under_any_name() {
    let project = gain_project();
    project.write("deep/build/empty", "");
    project.write("deep/é; k.c", GAIN);
    project.succeeds("ln -s deep/build link");
    for (compiler, directory) in itertools::iproduct!(compilers(), ["deep/build", "link"]) {
        let command = format!("{compiler} -O2 -c '../é; k.c'");
        let ran = project.succeeds(&format!(
            "cd {directory}; {command} -o a.o && polyloom cc {command} -o b.o && ! cmp -s a.o b.o"
        ));
        assert_eq!(ran.stderr, "");
    }
}

#[test]
fn other_inputs_keep_their_languages_after_a_preprocessed_source() {
    let project = gain_project();
    project.write("a=b/product.txt", PRODUCT);
    project.write("other.txt", "#define N 1\nint other = N;\n");
    project.write("last.c", "#define N 1\nint last = N;\n");
    for compiler in compilers() {
        let inputs = "-x c a=b/product.txt other.txt -x none k.c last.c";
        assert!(is_optimized_alike(
            &project,
            "",
            "",
            &format!("{compiler} -O3 -fsanitize=null -fsanitize-undefined-trap-on-error {inputs}")
        ));
    }
}

#[test]
fn a_library_with_threads_can_be_unloaded() {
    let project = Project::new();
    project.write("k.c", PRODUCT);
    project.write("host.c", include_str!("programs/host.c"));
    for compiler in compilers() {
        project.succeeds(&format!(
            "polyloom cc {compiler} -O2 -fopenmp -fPIC -shared k.c -o k.so && nm -D k.so | grep -q omp_"
        ));
        let ran =
            project.succeeds("cc host.c -pthread -ldl && OMP_NUM_THREADS=2 timeout 50 ./a.out");
        assert_eq!(ran.stdout, "2400\n");
    }
}
