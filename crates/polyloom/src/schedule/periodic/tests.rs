use super::*;
use crate::options::Fuse;
use crate::schedule::affine::band::Search;
use crate::schedule::checks::Case;
use crate::schedule::complete::complete;
use crate::schedule::pluto;
use polyloom_isl::Aff;
use polyloom_isl::Set;

fn pieces_of(case: &Case) -> Option<Case> {
    split(&case.scop, &case.deps, Cut::EveryAxis).unwrap().map(|(scop, _)| Case::new(scop))
}

fn outline(case: &Case) -> String {
    case.outline(&pluto::schedule(&case.scop, &case.deps, Fuse::Smart, 4).unwrap())
}

#[test]
fn a_ring_is_folded_into_a_band_of_two() {
    let whole = Case::paper("periodic-heat-1d");
    assert_eq!(outline(&whole), "1{1{S1[t, i]}}");
    let folded = pieces_of(&whole).unwrap();
    assert_eq!(outline(&folded), "2{S1_1[t, t + i] S1_2[t, t - i + n]}");

    let half: Set = "[n] -> { [t, i] : 2i < n }".parse().unwrap();
    let domain = &whole.scop.statements[0].domain;
    let [first, second] = &folded.scop.statements[..] else { panic!("not two pieces") };
    assert!(first.domain.is_equal(&domain.intersect(&half)).unwrap());
    assert!(second.domain.is_equal(&domain.subtract(&half)).unwrap());
}

#[test]
fn the_exact_mirror_image_is_a_band_too() {
    let folded = pieces_of(&Case::paper("periodic-heat-1d")).unwrap();
    let rows = ["t + i", "t + n - 1 - i"].map(|fold| {
        let parse = |row| format!("[n] -> {{ [t, i] -> [({row})] }}").parse::<Aff>().unwrap();
        vec![
            parse("t").align_params(&folded.scop.space),
            parse(fold).align_params(&folded.scop.space),
        ]
    });
    let schedule = complete(&folded.scop, &folded.deps, &rows).unwrap();
    assert_eq!(folded.outline(&schedule), "2{S1_1[t, t + i] S1_2[t, t - i + n - 1]}");
}

#[test]
fn a_torus_is_folded_on_each_axis() {
    let whole = Case::paper("periodic-heat-2d");
    assert_eq!(outline(&whole), "1{2{S1[t, i, j]}}");
    let expected = "3{S1_1[t, t + i, t + j] S1_2[t, t + i, t - j + n] \
                    S1_3[t, t - i + n, t + j] S1_4[t, t - i + n, t - j + n]}";
    assert_eq!(outline(&pieces_of(&whole).unwrap()), expected);
}

#[test]
fn the_fold_needs_negative_coefficients() {
    let folded = pieces_of(&Case::paper("periodic-heat-1d")).unwrap();
    let group = Group::new(&folded.scop, &folded.deps).unwrap();
    let mut search = Search::new(&group, 4);
    for id in group.ids() {
        for factor in &search.unknowns.row(id).iterators {
            search.program.require(Form::new(factor.times(1), 0));
        }
    }
    assert_eq!(search.band().unwrap().len(), 1);
}

#[test]
fn folded_distances_lie_between_zero_and_two() {
    let folded = pieces_of(&Case::paper("periodic-heat-1d")).unwrap();
    let schedule = pluto::schedule(&folded.scop, &folded.deps, Fuse::Smart, 4).unwrap();
    let times: BTreeMap<_, _> = schedule.leaves().into_iter().collect();
    let short: Set = "{ [a, b] : 0 <= a <= 2 and 0 <= b <= 2 }".parse().unwrap();
    for dependence in &folded.deps.ordering {
        let [from, to] =
            [dependence.source, dependence.target].map(|end| times[&end.statement].to_map());
        let distances = dependence.relation.apply_domain(&from).apply_range(&to).deltas();
        assert!(distances.is_subset(&short).unwrap(), "{distances}");
    }
}

#[test]
fn every_statement_of_a_time_loop_is_cut_alike() {
    let case = Case::region(
        "for (t = 0; t < m; t++) {
            for (i = 0; i < n; i++) y[i] = x[i == 0 ? n - 1 : i - 1] + x[i == n - 1 ? 0 : i + 1];
            for (i = 0; i < n; i++) x[i] = y[i]; }",
    );
    let folded = pieces_of(&case).unwrap();
    assert_eq!(folded.scop.statements.iter().map(|it| it.origin.0).collect_vec(), [0, 0, 1, 1]);
    assert!(outline(&folded).starts_with("2{"));
}

#[test]
fn a_ring_of_literal_size_is_folded() {
    let case = Case::region(
        "for (t = 0; t < 70; t++) for (i = 0; i < 1000; i++)
            A[(t + 1) % 2][i] = A[t % 2][(i + 999) % 1000] + A[t % 2][(i + 1) % 1000];",
    );
    assert!(outline(&pieces_of(&case).unwrap()).starts_with("2{"));
}

#[test]
fn other_long_dependences_are_not_cut() {
    for name in ["matmult", "sor-pipeline", "reversal-fusion", "no-1d-schedule"] {
        assert!(pieces_of(&Case::paper(name)).is_none(), "{name}");
    }
    let broadcast = "for (t = 0; t < m; t++) for (i = 0; i < n; i++) x[i] += x[0];";
    assert!(pieces_of(&Case::region(broadcast)).is_none());
}
