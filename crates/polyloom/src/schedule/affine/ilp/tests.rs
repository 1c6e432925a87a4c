use super::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn holds(form: &Form, point: &[i64]) -> bool {
    value(form, point) >= 0
}

fn value(form: &Form, point: &[i64]) -> i64 {
    form.terms.iter().map(|&(at, factor)| factor * point[at]).sum::<i64>() + form.constant
}

fn cube(side: std::ops::RangeInclusive<i64>, dimension: usize) -> Vec<Vec<i64>> {
    itertools::repeat_n(side, dimension).multi_cartesian_product().collect()
}

fn form() -> impl Strategy<Value = Form> {
    (vec(-4..=4_i64, 4), -6..=6_i64)
        .prop_map(|(factors, constant)| Form::new(factors.into_iter().enumerate(), constant))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_minimum_is_the_first_point_that_enumeration_finds(
        constraints in vec(form(), 0..6),
        numbers in vec(vec(form(), 1..3), 0..3),
    ) {
        let mut program = Program::default();
        for _ in 0..4 {
            let variable = program.variable();
            program.require(Form::new([(variable, -1)], 4));
        }
        program.pair(1, 2);
        constraints.iter().for_each(|form| program.require(form.clone()));
        numbers.iter().for_each(|digits| program.require_non_zero(digits.clone()));
        let first = cube(0..=4, 4).into_iter().find(|point| {
            constraints.iter().all(|form| holds(form, point))
                && numbers.iter().all(|digits| digits.iter().any(|digit| value(digit, point) != 0))
        });
        prop_assert_eq!(program.minimum().unwrap(), first);
    }
}

/// After the row (1, 1, 1), with coefficients within 4.
#[test]
fn the_cases_cover_the_independent_rows_that_radix_5_does_not() {
    let digits = [Form::new([(0, 1), (1, -1)], 0), Form::new([(1, 1), (2, -1)], 0)];
    let cases = leading_digit_cases(&digits);
    let number = |radix: i64, row: &[i64]| value(&digits[0], row) + radix * value(&digits[1], row);
    let (mut independent, mut lost) = (0, Vec::new());
    for row in cube(-4..=4, 3) {
        let matching = cases.iter().filter(|case| case.iter().all(|form| holds(form, &row)));
        let matching = matching.count();
        assert_eq!(matching, usize::from(!row.iter().all_equal()));
        assert_eq!(matching, usize::from(number(1 + 4 * 2, &row) != 0));
        independent += matching;
        lost.extend((matching == 1 && number(5, &row) == 0).then_some(row));
    }
    assert_eq!((independent, lost.len()), (720, 8));
    assert!(lost.contains(&vec![3, -2, -1]));
}

#[test]
fn a_search_without_end_gives_up() {
    let mut program = Program::default();
    let [x, y, z] = [(); 3].map(|()| program.variable());
    program.require_zero(Form::new([(x, 1), (y, -2)], 0));
    program.require_zero(Form::new([(x, 1), (z, -2)], -1));
    assert_eq!(program.minimum().unwrap(), None);
}
