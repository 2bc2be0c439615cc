//! The constants are from SciPy, by the call that each test names.

use super::*;
use crate::stats::Bootstrap;

fn of(count: usize, of: usize) -> Count {
    Count { count, of }
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-11, "{found} is not {expected}");
}

/// `binomtest(k, n).proportion_ci()` and `beta.ppf(0.95, k + 1, n - k)`.
#[test]
fn intervals_and_bounds_are_clopper_and_pearsons() {
    for (trials, lower, upper, bound) in [
        (of(0, 3), 0.0, 0.7075982261787133, 0.6315968501359612),
        (of(2, 3), 0.09429932405071303, 0.9915962413403874, 0.9830475724915585),
        (of(41, 44), 0.8134379899279777, 0.985712331573034, 0.9811595320357289),
        (of(44, 44), 0.9195800602362292, 1.0, 1.0),
        (of(13333, 20000), 0.6600678402550726, 0.6731836851551612, 0.6721397667800146),
    ] {
        assert_near(trials.interval(0.95).lower, lower);
        assert_near(trials.interval(0.95).upper, upper);
        assert_near(trials.upper_bound(0.05), bound);
    }
    assert_near(of(0, 1_000_000).upper_bound(0.05), 1.0 - 0.05_f64.powf(1e-6));
}

/// `fisher_exact(table, alternative="less")`.
#[test]
fn one_stratum_is_fishers_test() {
    for (base, candidate, expected) in [
        (of(5, 5), of(0, 5), 0.003968253968253969),
        (of(3, 3), of(0, 3), 0.05),
        (of(18, 20), of(11, 20), 0.01547515257192677),
        (of(2, 10), of(7, 8), 0.9997943233237351),
        (of(900, 1000), of(850, 1000), 0.0004475437693453447),
        (of(1, 1), of(3, 10), 0.3636363636363637),
        (of(4, 4), of(4, 4), 1.0),
        (of(0, 0), of(2, 4), 1.0),
    ] {
        assert_near(chance_of_so_few([(base, candidate)]), expected);
    }
}

/// `numpy.convolve` over each stratum's `hypergeom.pmf`.
#[test]
fn strata_are_tested_together() {
    let strata =
        [(of(4, 5), of(2, 5)), (of(3, 3), of(1, 4)), (of(0, 2), of(0, 2)), (of(6, 10), of(7, 10))];
    assert_near(chance_of_so_few(strata), 0.1983319643646932);
    // With one trial a side it is the sign test, and 2,001 tosses are as likely to go either way.
    let (lost, gained) = ((of(1, 1), of(0, 1)), (of(0, 1), of(1, 1)));
    assert_near(chance_of_so_few([lost; 14]), 0.5_f64.powi(14));
    assert_near(chance_of_so_few([lost; 1001].into_iter().chain([gained; 1000])), 0.5);
}

/// `binomtest(3, 15).pvalue`, and `proportion_ci(0.975)` of 12 and of 3 in 60.
#[test]
fn pairs_have_mcnemars_test_and_an_exact_interval() {
    let pairs = Pairs { both: 40, only_first: 3, only_second: 12, neither: 5 };
    assert_eq!(pairs.difference(), Some(0.15));
    assert_near(pairs.p_value(), 0.03515625);
    assert_near(pairs.interval(0.95).lower, -0.05550780730785561);
    assert_near(pairs.interval(0.95).upper, 0.3330216683890879);
    assert_eq!(Pairs::from_iter([(true, true)]).p_value(), 1.0);
}

/// By hand: 4 × 0.005, 3 × 0.01, 2 × 0.03, and 0.04 raised to the one before it.
#[test]
fn holm_steps_down() {
    let adjusted = holm(&[0.01, 0.04, 0.03, 0.005]);
    adjusted.into_iter().zip([0.03, 0.06, 0.06, 0.02]).for_each(|(a, b)| assert_near(a, b));
    assert_eq!(holm(&[0.7, 0.9]), [1.0, 1.0]);
}

/// By hand: C(7,3) ÷ C(10,3) = 35 ÷ 120.
#[test]
fn all_of_k_is_a_ratio_of_binomial_coefficients() {
    assert_near(all_of(of(7, 10), 3).unwrap(), 35.0 / 120.0);
    assert_eq!([all_of(of(2, 10), 3), all_of(of(2, 2), 3)], [Some(0.0), None]);
}

/// `numpy.quantile(method="inverted_cdf")` of 2,000 resamples by `random.Random(0).randrange`.
#[test]
fn clusters_are_resampled_by_their_totals() {
    let clusters = [(3.0, 3), (10.0, 16), (20.0, 25), (0.0, 4), (7.0, 7)];
    let expected = Interval { lower: 0.45454545454545453, upper: 0.8780487804878049 };
    assert_eq!(Bootstrap::default().interval_of_totals(&clusters), Some(expected));
}
