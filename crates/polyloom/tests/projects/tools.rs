//! Launchers, wrappers and build systems, each with the real program.

use super::support::lacks;
use super::support::project::{Project, has};
use super::{SIZES, edit, expected, is_bound, pipeline};

const VARIABLES: &str = "export POLYLOOM_FLAGS='--plan app.plan' POLYLOOM_CACHE=$PWD/cache CCACHE_DIR=$PWD/ccache HOME=$PWD;";
const ROOM_FOR_THE_FUSED: &str = "ulimit -d 48000";

fn hits(project: &Project) -> usize {
    let counts = project.succeeds(&format!("{VARIABLES} ccache --print-stats && ccache -z")).stdout;
    let hits = counts.lines().filter(|it| it.contains("_cache_hit"));
    hits.filter_map(|it| it.split('\t').nth(1)?.parse::<usize>().ok()).sum()
}

#[test]
fn ccache_hits_and_is_never_stale_on_either_side_of_polyloom() {
    if lacks(&["ccache", "clang-19"]) {
        return;
    }
    for compiler in
        ["polyloom cc ccache gcc", "polyloom cc ccache clang-19", "ccache polyloom cc gcc"]
    {
        let project = pipeline();
        let make = format!(
            "{VARIABLES} make -s -B -j2 CC='{compiler}' CPPFLAGS='-g -MMD' && {SIZES} && cksum main.o >&2"
        );
        let first = project.succeeds(&make).stderr;
        assert_eq!(hits(&project), 0, "{compiler}");
        assert_eq!((project.succeeds(&make).stderr, hits(&project)), (first, 3), "{compiler}");
        assert!(is_bound(&project, "main.o", "stages.o image.o"), "{compiler}");
        edit(&project, "stages.c", "middle = 2", "middle = 3");
        assert_eq!(project.succeeds(&make).stdout, expected(&project), "{compiler}");
        project.succeeds(&make.replace("--plan app.plan", ""));
        assert!(!is_bound(&project, "main.o", "stages.o image.o"), "{compiler}");
    }
}

#[test]
fn distcc_compiles_the_new_text_on_its_server() {
    if lacks(&["distcc", "distccd"]) {
        return;
    }
    // distcc runs its server through this in the place of ssh.
    let project = pipeline();
    project.script("remote", "echo >> served; unset TMPDIR; exec distccd --inetd --enable-tcp-insecure --log-stderr 2> /dev/null");
    let distcc = "export DISTCC_HOSTS=@server DISTCC_SSH=$PWD/remote DISTCC_FALLBACK=0;";
    let ran = project
        .succeeds(&format!("{VARIABLES} {distcc} make -s CC='polyloom cc distcc gcc' && {SIZES}"));
    assert_eq!(
        (ran.stdout, &*ran.stderr, project.read("served").lines().count()),
        (expected(&project), "", 3)
    );
    assert!(is_bound(&project, "main.o", "stages.o image.o"));
}

#[test]
fn mpicc_adds_its_headers_and_its_library() {
    if lacks(&["mpicc"]) {
        return;
    }
    let project = pipeline();
    edit(
        &project,
        "main.c",
        "#include <stdio.h>",
        "#include <stdio.h>\n#if __has_include(<mpi.h>)\n#include <mpi.h>\nint version(int *v) { return MPI_Get_version(v, v + 1); }\n#endif",
    );
    let ran = project.succeeds(&format!(
        "{VARIABLES} make -s CC='polyloom cc mpicc' && {SIZES} && nm main.o >&2"
    ));
    assert_eq!(ran.stdout, expected(&project));
    has(&ran.stderr, "MPI_Get_version");
    assert!(is_bound(&project, "main.o", "stages.o image.o"));
}

/// Builds twice, with an edit of a callee in between, after which the stages must still be fused.
fn builds(project: &Project, configure: &str, build: &str) {
    let run = format!(
        "{build} >&2 && cd build && {SIZES} && {ROOM_FOR_THE_FUSED} && ./app 2000 > /dev/null"
    );
    assert_eq!(
        project.succeeds(&format!("{VARIABLES} ({configure}) >&2 && {run}")).stdout,
        expected(project)
    );
    edit(project, "stages.c", "middle = 2", "middle = 3");
    assert_eq!(project.succeeds(&format!("{VARIABLES} {run}")).stdout, expected(project));
}

#[test]
fn cmake_gives_the_sources_through_its_database() {
    if lacks(&["cmake"]) {
        return;
    }
    let project = pipeline();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(stages STATIC stages.c image.c)
        add_executable(app main.c)\ntarget_link_libraries(app stages)\n";
    project.write("CMakeLists.txt", lists);
    let configure = "cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON '-DCMAKE_C_COMPILER_LAUNCHER=polyloom;cc'";
    builds(&project, configure, "POLYLOOM_FLAGS='-p build' cmake --build build -j2");
}

#[test]
fn meson_takes_it_as_its_compiler() {
    if lacks(&["meson", "ninja"]) {
        return;
    }
    let project = pipeline();
    project.write("meson.build", "project('p', 'c')\nexecutable('app', 'main.c', link_with: static_library('stages', 'stages.c', 'image.c'))\n");
    builds(&project, "CC='polyloom cc' meson setup build --buildtype release", "ninja -C build");
}

#[test]
fn autotools_with_libtool_take_it_as_their_compiler() {
    if lacks(&["autoreconf", "automake", "libtoolize"]) {
        return;
    }
    let project = pipeline();
    project.write("configure.ac", "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
    let makefile = "noinst_LTLIBRARIES = libstages.la\nlibstages_la_SOURCES = stages.c image.c
bin_PROGRAMS = app\napp_SOURCES = main.c\napp_LDADD = libstages.la\n";
    project.write("Makefile.am", makefile);
    let configure = "rm Makefile && autoreconf -i && mkdir build && cd build && ../configure -q CC='polyloom cc' CFLAGS=-O3";
    builds(&project, configure, "make -s -j2 -C build");
}
