use super::term::Factor::*;
use super::term::{CONSTANT, Term};
use super::*;
use crate::testing::normal;

const DECADES: &[f64] = &[1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const CORES: &[f64] = &[1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
const STEPS: &[f64] = &[10.0, 12.0, 14.0, 16.0, 18.0, 20.0, 22.0, 24.0];

/// A model, its coefficients, its formula written out anew, and the values of x to try it at.
type Truth = (Model, &'static [f64], fn(f64) -> f64, &'static [f64]);

const TRUTHS: &[Truth] = &[
    (Model::Linear, &[1.5, 0.88], |x| 1.5 + 0.88 * x, DECADES),
    (
        Model::Quadratic,
        &[2e3, 3.0, 4e-6],
        |x| 2e3 + x * (3.0 + 4e-6 * x),
        DECADES,
    ),
    (Model::Power, &[1e-9, 2.8], |x| 1e-9 * x.powf(2.8), DECADES),
    (
        Model::Nlogn,
        &[5.0, 0.02],
        |x| 5.0 + 0.02 * x * x.log2(),
        DECADES,
    ),
    (Model::Log, &[3.0, 2.0], |x| 3.0 + 2.0 * x.log2(), DECADES),
    (
        Model::Exponential,
        &[900.0, 0.5, 1.6],
        |x| 900.0 + 0.5 * 1.6_f64.powf(x),
        STEPS,
    ),
    (Model::Amdahl, &[10.0, 0.1], |x| 1.0 + 9.0 / x, CORES),
    (
        Model::Usl,
        &[0.03, 0.001, 90.0],
        |x| 90.0 * x / (1.0 + (0.03 + 0.001 * x) * (x - 1.0)),
        CORES,
    ),
];

fn trials(at: Coordinates, y: f64, count: usize, noise: f64, random: &mut fastrand::Rng) -> Group {
    Vec::from_iter((0..count).map(|_| (at, y * (1.0 + noise * normal(random)))))
}

fn sweep(y: fn(f64) -> f64, xs: &[f64], noise: f64, random: &mut fastrand::Rng) -> Vec<Group> {
    Vec::from_iter(xs.iter().map(|&x| trials([x, 0.0], y(x), 5, noise, random)))
}

fn exact(y: fn(f64) -> f64, xs: &[f64]) -> Vec<Group> {
    xs.iter().map(|&x| vec![([x, 0.0], y(x))]).collect()
}

fn fit_all(
    names: &[&str],
    model: Option<Model>,
    y_unit: Unit,
    series: &[Vec<Group>],
) -> Vec<Result<Fit, String>> {
    let param = |name: &&str| Param::new(name, Unit::Plain);
    let request = Request {
        params: &Vec::from_iter(names.iter().map(param)),
        y_unit,
        model,
        weights: Weights::Relative,
    };
    let series = Vec::from_iter(series.iter().map(Vec::from_iter));
    request.fit(&series, &mut Memo::new())
}

fn fit_as(model: impl Into<Option<Model>>, groups: Vec<Group>) -> Result<Fit, String> {
    fit_all(&["x"], model.into(), Unit::Plain, &[groups]).remove(0)
}

fn covers(estimate: Estimate, truth: f64) -> bool {
    let [low, high] = estimate.ci95().unwrap();
    (low..=high).contains(&truth)
}

#[test]
fn every_model_recovers_its_coefficients_over_nine_decades() {
    for &(model, truths, y, xs) in TRUTHS {
        let fit = fit_as(model, exact(y, xs)).unwrap();
        for (found, truth) in fit.coefficients.iter().zip(truths) {
            assert!((found.estimate.value / truth - 1.0).abs() < 1e-6, "{fit:?}");
        }
        assert_eq!(fit.poor, None);
    }
}

#[test]
fn coefficient_intervals_cover_the_truth_95_times_in_100() {
    let mut random = fastrand::Rng::with_seed(2);
    for &(model, truths, y, xs) in TRUTHS {
        let fits = (0..500).map(|_| fit_as(model, sweep(y, xs, 0.03, &mut random)).unwrap());
        let covered = (fits.filter(|fit| covers(fit.coefficients[1].estimate, truths[1]))).count();
        assert!((460..=490).contains(&covered), "{model:?}: {covered}");
    }
}

#[test]
fn auto_finds_the_model_and_no_knee_nine_times_in_ten() {
    let mut random = fastrand::Rng::with_seed(3);
    let proportional: Truth = (Model::Linear, &[], |x| 2.0 * x, CORES);
    for &(model, _, y, xs) in TRUTHS.iter().chain([&proportional]) {
        let unit = Unit::of_metric(if model == Model::Usl { "y_per_s" } else { "y" });
        let mut fit = |_| fit_all(&["x"], None, unit, &[sweep(y, xs, 0.05, &mut random)]).remove(0);
        let is_right = |fit: &Fit| fit.model() == Some(model) && fit.knee.is_none();
        let right = (0..50).flat_map(&mut fit).filter(is_right).count();
        assert!(right >= 45, "{model:?}: {right} of 50");
    }
}

#[test]
fn repeats_do_not_make_a_wrong_formula_look_precise() {
    let mut random = fastrand::Rng::with_seed(4);
    let [few, many] = [3, 300].map(|count| {
        let group = |&x: &f64| trials([x, 0.0], x.sqrt(), count, 0.01, &mut random);
        let fit = fit_as(Model::Linear, CORES.iter().map(group).collect()).unwrap();
        fit.coefficients[1].estimate.error
    });
    assert!(many > 0.9 * few, "{few}, then {many}");
}

#[test]
fn a_formula_has_only_the_terms_that_show() {
    type Case = (fn(f64) -> f64, &'static [f64], &'static str);
    let cases: [Case; 7] = [
        (|x| 7.1 * x, STEPS, "7.10 per x"),
        (|x| (7e6 / 3.0 * x).round() / 1e6, STEPS, "2.33 per x"),
        (|x| 1.5 * x.log2(), CORES, "1.50 × log2(x)"),
        (|x| 1.5 * x.exp2(), STEPS, "1.50 × 2.00^x"),
        (
            |x| 1.5 * (x - 10.0).exp2() - 1.5,
            STEPS,
            "0.00146 × 2.00^x − 1.50",
        ),
        (
            |x| 1.5 * 3_f64.powf(x),
            &[0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0],
            "1.50 × 3.00^x",
        ),
        (|x| 1.5 * (x / 6.5).exp2(), CORES, "1.50 × 2^(x / 6.50)"),
    ];
    for (y, xs, formula) in cases {
        let fit = fit_as(None, exact(y, xs)).unwrap();
        assert_eq!((fit.formula.as_str(), fit.knee.is_none()), (formula, true));
    }
    let line = fit_as(None, exact(|x| 7.1 * x, STEPS)).unwrap();
    assert_eq!(line.coefficients[0].estimate.ci95(), Some([0.0; 2]));
}

#[test]
fn a_power_with_a_fixed_cost_is_seldom_taken_for_an_exponential() {
    let mut random = fastrand::Rng::with_seed(5);
    let xs = Vec::from_iter((1..=10).map(f64::from));
    for y in [|x: f64| 100.0 + x.powi(3), |x: f64| 500.0 + x.powi(4)] {
        let fits = (0..50).map(|_| fit_as(None, sweep(y, &xs, 0.03, &mut random)).unwrap());
        let wrong = fits.filter(|fit| fit.model() == Some(Model::Exponential));
        assert!(wrong.count() <= 2);
    }
}

#[test]
fn usl_never_has_a_negative_coefficient() {
    let fit = fit_as(Model::Usl, exact(|x| x.powf(1.1), CORES)).unwrap();
    assert!(
        fit.coefficients[..2]
            .iter()
            .all(|it| it.estimate.value == 0.0)
    );
}

#[test]
fn where_there_is_no_fit_there_is_a_reason() {
    let reason = |model: Model, y, xs| fit_as(model, exact(y, xs)).unwrap_err();
    assert!(reason(Model::Linear, |x| x, &[]).contains("needs 3 values"));
    assert!(reason(Model::Linear, |_| 2.0, CORES).contains("the same"));
    assert!(reason(Model::Power, |x| x + 1.0, &[0.0, 2.0, 3.0]).contains("x above 0"));
    let huge = &[1.0, 1e200, 1e250, 1e300];
    assert!(reason(Model::Quadratic, |x| 1e300 / x, huge).contains("do not determine"));
}

const TERMS: [Term; 6] = [
    CONSTANT,
    Term(Itself, One),
    Term(One, Itself),
    Term(Itself, Itself),
    Term(Itself, Inverse),
    Term(TimesLog, One),
];

fn grid() -> impl Iterator<Item = Coordinates> {
    let xs = [10.0, 40.0, 160.0, 640.0, 2560.0].into_iter();
    xs.flat_map(|x| [1.0, 3.0, 10.0, 30.0, 100.0].map(|y| [x, y]))
}

fn value(law: &[(Term, f64)], at: Coordinates) -> f64 {
    law.iter().map(|(term, k)| k * term.value(at)).sum()
}

fn fit_laws(laws: &[&[(Term, f64)]], random: &mut fastrand::Rng) -> Vec<Fit> {
    let observe =
        |law: &&[_]| Vec::from_iter(grid().map(|at| trials(at, value(law, at), 3, 0.05, random)));
    let series = Vec::from_iter(laws.iter().map(observe));
    (fit_all(&["x", "y"], None, Unit::Plain, &series).into_iter())
        .map(Result::unwrap)
        .collect()
}

/// One to three terms, each of which is a third or more of the sum at some point.
fn random_law(random: &mut fastrand::Rng) -> Vec<(Term, f64)> {
    let count = random.usize(1..=3);
    loop {
        let mut terms = random.choose_multiple(TERMS, count);
        terms.sort_by_key(|term| TERMS.iter().position(|other| other == term));
        let scaled = |term: Term| (term, (0.3 + 3.0 * random.f64()) / term.value([160.0, 10.0]));
        let law = Vec::from_iter(terms.into_iter().map(scaled));
        if (law.iter()).all(|part| grid().any(|at| 3.0 * value(&[*part], at) >= value(&law, at))) {
            return law;
        }
    }
}

#[test]
fn the_right_terms_are_chosen_for_nine_laws_in_ten() {
    let mut random = fastrand::Rng::with_seed(18);
    let (mut right, mut covered, far) = (0, 0, [5000.0, 200.0]);
    for _ in 0..200 {
        let truth = random_law(&mut random);
        let law = fit_laws(&[&truth], &mut random).remove(0);
        right += usize::from((law.solution.form.terms.iter()).eq(truth.iter().map(|it| &it.0)));
        covered += usize::from(covers(law.estimate(far), value(&truth, far)));
    }
    println!("of 200 laws, {right} have the right terms, and {covered} cover a far point");
    assert!(right >= 180 && covered >= 170);
}

#[test]
fn series_share_their_terms_unless_others_are_far_better() {
    let mut random = fastrand::Rng::with_seed(1);
    let [constant, _, _, product, quotient, _] = TERMS;
    let laws: [&[(Term, f64)]; 4] = [
        &[(constant, 300.0), (product, 1.0)],
        &[(constant, 0.1), (product, 1.0)],
        &[(constant, 200.0), (product, 2.0)],
        &[(quotient, 1.0)],
    ];
    let alike = fit_laws(&laws[..3], &mut random);
    assert_eq!(alike[1].solution.form.terms, [constant, product]);
    let all = fit_laws(&laws, &mut random);
    assert_eq!(all[0].solution.form.terms, [constant, product]);
    assert_eq!(all[3].solution.form.terms, [quotient]);
}
