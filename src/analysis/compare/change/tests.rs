use super::*;

/// Five trials on each side, with the new ones `times` as high. The error of the ratio's logarithm
/// is 0.01, so its interval reaches 2.3% to either side, and 4.5% as one of 20.
fn change(times: f64) -> Change {
    let [old, new] = [1.0, times].map(|centre| {
        let values = [-0.02, -0.01, 0.0, 0.01, 0.02].map(|it: f64| centre * it.exp());
        Side {
            trials: 5,
            failed: 0,
            sample: Sample::new(values),
        }
    });
    Change {
        metric: "wall_s".to_owned(),
        ratio: new.sample.over(&old.sample),
        old,
        new,
        ..Change::default()
    }
}

fn busy() -> Handicap {
    Handicap(vec![(1.5, "load".to_owned())])
}

fn at_ten_percent(change: &Change, changes: usize) -> Ruling {
    let threshold = 0.1;
    change.ruling(Gate { threshold, changes })
}

fn fails(word: &str) -> Ruling {
    Ruling::Fails(format!("more than 10% {word}"))
}

#[test]
fn a_verdict_needs_the_whole_interval_on_one_side() {
    let verdicts = [0.97, 0.98, 1.02, 1.03].map(|times| change(times).appraisal());
    assert_eq!(verdicts, [Some("better"), None, None, Some("worse")]);
}

#[test]
fn the_gate_needs_more_evidence_among_more_points() {
    assert_eq!(at_ten_percent(&change(1.12), 1), Ruling::Passes);
    assert_eq!(at_ten_percent(&change(1.13), 1), fails("higher"));
    assert_eq!(at_ten_percent(&change(1.13), 20), Ruling::Passes);
}

#[test]
fn a_gate_on_a_rate_fails_on_a_fall() {
    let ruling = |times| {
        let mut change = change(times);
        change.metric = "requests_per_s".to_owned();
        at_ten_percent(&change, 1)
    };
    let expected = [fails("lower"), Ruling::Passes, Ruling::Passes];
    assert_eq!([0.87, 0.89, 2.0].map(ruling), expected);
}

#[test]
fn a_busier_machine_excuses_only_what_it_can_explain() {
    let judge = |times| {
        let mut change = change(times);
        change.raised = busy();
        (change.verdict(), at_ten_percent(&change, 1))
    };
    let excused = Ruling::CannotTell("load".to_owned());
    assert_eq!(judge(1.0), (Verdict::NoClearDifference, Ruling::Passes));
    assert_eq!(judge(1.08), (Verdict::CannotTell, Ruling::Passes));
    assert_eq!(judge(1.4), (Verdict::CannotTell, excused));
    assert_eq!(judge(1.8), (Verdict::Higher, fails("higher")));
    assert_eq!(judge(0.8), (Verdict::Lower, Ruling::Passes));
}

#[test]
fn a_busier_old_run_may_hide_a_regression() {
    let mut change = change(0.9);
    change.lowered = busy();
    assert_eq!(change.verdict(), Verdict::CannotTell);
    assert!(matches!(at_ten_percent(&change, 1), Ruling::CannotTell(_)));
}
