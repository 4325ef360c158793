//! A fit is shown as a formula only where the trials show a dependence.

use super::*;

const XS: [u64; 5] = [1, 2, 3, 4, 5];

#[test]
#[ignore = "slow"]
fn noise_is_not_printed_as_a_cost_model() {
    let scatter = |ys: [f64; 3]| ("a", XS.map(|x| (x, ys.to_vec())).to_vec());
    for (series, name, words) in [
        (
            scatter([99.0, 100.0, 101.0]),
            "none",
            "no dependence on x: 100",
        ),
        (scatter([40.0, 100.0, 160.0]), "unclear", "cannot tell"),
        (
            around("a", &XS, |x| 10.0 + (x - 3.0).abs()),
            "unexplained",
            "not as the linear model",
        ),
    ] {
        let sandbox = Sandbox::new();
        let summary = feed(
            &sandbox,
            &[series],
            "curve = { y = 'y', fit = 'linear' }",
            &[],
        )
        .exits(0)
        .json();
        for format in ["md", "svg"] {
            let shown = sandbox
                .run(&["export", "last", "--format", format])
                .exits(0);
            assert!(!shown.stdout.contains("R²"), "{shown}");
        }
        sandbox.run(&["replay", "last"]).says(words);
        assert_eq!(summary["fits"][0]["dependence"], name);
    }
}

#[test]
fn a_flat_curve_keeps_its_coefficients_for_claims() {
    let tables = "curve = { y = 'y', fit = 'linear' }\nexpect = { claim = 'c', metric = 'y', coefficient = 'b', at_most = 0.1 }";
    let summary = feed(&Sandbox::new(), &[around("a", &XS, |_| 7.0)], tables, &[])
        .exits(0)
        .json();
    assert_eq!(summary["expectations"][0]["verdict"], "holds");
    assert_near(&summary["fits"][0]["r2"], 0.0, 1e-6);
    assert_near(&summary["fits"][0]["coefficients"]["a"]["value"], 7.0, 1e-6);
}
