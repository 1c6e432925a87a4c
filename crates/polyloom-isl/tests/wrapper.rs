//! Ownership, errors and budgets. CI also runs these under valgrind, which sees a wrong count of
//! references as a leak or a use after free.

use polyloom_isl::{
    Budget, Dim, Error, Map, Result, Set, Val, checkpoint, supervise, with_budget, work_done,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const AMPLE: Budget = Budget { work: u64::MAX, time: Duration::MAX };

fn set(text: &str) -> Set {
    text.parse().unwrap()
}

/// Works until a budget stops it, and counts the rounds that it finished.
fn work_forever() -> (usize, Error) {
    let round = || -> Result<bool> {
        let triangle: Set = "[n] -> { [i, j] : 0 <= j <= i < n and (i + j) % 3 = 0 }".parse()?;
        triangle.as_range().lexmax().range().is_subset(&triangle)
    };
    (0..).find_map(|rounds| Some((rounds, round().err()?))).unwrap()
}

#[test]
fn an_operation_leaves_its_operands_as_they_were() -> Result<()> {
    let (low, high) = (set("{ [i] : 0 <= i < 10 }"), set("{ [i] : 5 <= i < 20 }"));
    let copy = low.clone();
    let both = low.intersect(&high).fix(Dim::Set, 0, 7);
    drop((low, high));
    assert!(both.is_equal(&set("{ [7] }"))?);
    assert!(copy.is_equal(&set("{ [i] : 0 <= i <= 9 }"))?);
    assert!(copy.subtract(&copy).is_empty()?);
    Ok(())
}

#[test]
fn listed_parts_outlive_the_whole() -> Result<()> {
    let parts = set("{ [i] : 0 <= i < 3 or 10 <= i < 13 }").basic_sets()?;
    assert_eq!(parts.len(), 2);
    let constraints = parts[0].constraints()?;
    drop(parts);
    assert_eq!(constraints.len(), 2);
    assert!(!constraints[0].is_equality()?);
    Ok(())
}

#[test]
fn printed_text_parses_back() -> Result<()> {
    let map: Map = "[n] -> { S[i] -> A[n - i, floor(i / 2)] : 0 <= i < n }".parse()?;
    assert!(map.to_string().parse::<Map>()?.is_equal(&map)?);
    Ok(())
}

#[test]
fn bad_text_is_an_error() {
    assert!("{ [i] : i < }".parse::<Set>().is_err());
    assert!("{ [i] }\0".parse::<Set>().is_err());
}

#[test]
fn a_failure_poisons_what_is_made_from_it_and_nothing_else() {
    let (line, plane) = (set("{ [i] }"), set("{ [i, j] }"));
    let poisoned = line.intersect(&plane).coalesce().union(&line).clone();
    assert!(matches!(poisoned.is_empty(), Err(Error::Failed(_))));
    assert!(poisoned.dim(Dim::Set).is_err() && poisoned.basic_sets().is_err());
    assert!(line.is_subset(&poisoned).is_err());
    assert_eq!(poisoned.to_string(), "<failed>");
    assert!(poisoned.checked().is_err());
    assert_eq!(line.is_empty(), Ok(false));
}

#[test]
fn a_position_out_of_range_is_an_error() {
    for position in [1, 1 << 32, usize::MAX] {
        assert!(set("{ [i] }").project_out(Dim::Set, position, 1).checked().is_err());
        assert!(set("{ [i] }").fix(Dim::Set, position, 0).checked().is_err());
    }
}

#[test]
fn numbers_are_exact_or_an_error() {
    for number in [0, -1, i64::MAX, i64::MIN + 1] {
        assert_eq!(Val::from(number).to_i64(), Ok(number));
    }
    assert_eq!(Val::from(i64::MAX).mul(2).to_i64(), Err(Error::Overflow));
    assert_eq!(Val::from(i128::MIN).to_string(), i128::MIN.to_string());
}

#[test]
fn the_work_budget_stops_at_the_same_point_every_time() {
    let budget = Budget { work: 50_000, ..AMPLE };
    let spend = || std::thread::spawn(move || with_budget(budget, work_forever)).join().unwrap();
    let (rounds, error) = spend();
    assert!(rounds > 0);
    assert_eq!(error, Error::OutOfWork);
    assert_eq!(spend().0, rounds);
}

#[test]
fn work_done_adds_up_what_budgets_spend() {
    let before = work_done();
    for total in [50_000, 100_000] {
        with_budget(Budget { work: 50_000, ..AMPLE }, work_forever);
        assert!((work_done() - before).abs_diff(total) < 200, "{}", work_done());
    }
}

#[test]
fn the_watchdog_stops_work_that_is_within_its_quota() {
    let budget = Budget { time: Duration::from_millis(30), ..AMPLE };
    assert_eq!(with_budget(budget, work_forever).1, Error::OutOfTime);
}

#[test]
fn work_that_ignores_its_budget_fails_alone() {
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    let stuck = || {
        checkpoint()?;
        while !IS_OVER.load(Ordering::Relaxed) {
            std::hint::spin_loop();
        }
        Ok(())
    };
    let short = Budget { time: Duration::from_millis(500), ..AMPLE };
    let work = move || {
        [with_budget(AMPLE, checkpoint), with_budget(short, stuck), with_budget(AMPLE, checkpoint)]
    };
    let outcomes = supervise(1 << 20, &Arc::new(work)).unwrap().unwrap();
    IS_OVER.store(true, Ordering::Relaxed);
    assert_eq!(outcomes, [Ok(()), Err(Error::OutOfTime), Ok(())]);
}

#[test]
fn a_spent_budget_is_lifted_afterwards_even_by_a_panic() {
    for budget in [Budget { work: 100, ..AMPLE }, Budget { time: Duration::ZERO, ..AMPLE }] {
        let kept = set("{ [i] : 0 <= i < 10 }");
        let give_up = || std::panic::resume_unwind(Box::new(work_forever()));
        assert!(std::panic::catch_unwind(|| with_budget::<()>(budget, give_up)).is_err());
        assert_eq!(kept.coordinate_range(0), Ok(Some(0..=9)));
        assert_eq!(with_budget(AMPLE, || kept.complement().is_empty()), Ok(false));
    }
}

#[test]
fn one_thread_s_budget_does_not_bind_another() {
    with_budget(Budget { work: 100, ..AMPLE }, || {
        assert_eq!(work_forever().1, Error::OutOfWork);
        let other = std::thread::spawn(|| set("{ [i] : i > 0 }").is_empty());
        assert_eq!(other.join().unwrap(), Ok(false));
    });
}

#[test]
fn points_are_listed_once_and_in_order() {
    let points = |text: &str, limit| text.parse::<Set>().unwrap().points(limit).unwrap();
    let strided = "[n] -> { [i, j] : n = 4 and -n <= i < 0 and j = floor(i / 3) and i mod 2 = 0 }";
    assert_eq!(points(strided, 9), Some(vec![vec![-4, -2], vec![-2, -1]]));
    let overlapping = "{ [i] : 0 <= i <= 1; [i] : exists k : i = 2k and 0 <= k <= 1 }";
    assert_eq!(points(overlapping, 3), Some(vec![vec![0], vec![1], vec![2]]));
    assert_eq!(points("{ [] }", 1), Some(vec![vec![]]));
    assert_eq!(points("{ [i] : false }", 1), Some(vec![]));
    assert_eq!(points(overlapping, 2), None);
    assert_eq!(points("{ [i] : i > 0 }", 9), None);
}

#[test]
fn coalescing_hides_no_earlier_failure() -> Result<()> {
    let halves = set("{ [i] : 0 <= i < 5 or 5 <= i < 9 }");
    assert_eq!(halves.coalesce().basic_set_count()?, 1);
    assert!(halves.intersect(&set("{ [i, j] }")).coalesce().checked().is_err());
    Ok(())
}

#[test]
fn budgets_nest() {
    use polyloom_isl::{checkpoint, work_done, work_left};
    let budget = |work| Budget { work, time: Duration::from_secs(60) };
    let spend = || (0..).take_while(|_| checkpoint().is_ok()).count();
    let before = work_done();
    with_budget(budget(10_000), || {
        assert!((2_900..=3_100).contains(&with_budget(budget(3_000), spend)));
        assert_eq!(checkpoint(), Ok(()));
        assert!((3_000..3_300).contains(&(work_done() - before)));
        assert!((6_500..7_000).contains(&work_left()));
        assert!((6_500..7_000).contains(&with_budget(budget(u64::MAX), spend)));
        assert_eq!(checkpoint(), Err(Error::OutOfWork));
    });
    assert!((9_900..=10_000).contains(&(work_done() - before)));
    assert_eq!(checkpoint(), Ok(()));
}
