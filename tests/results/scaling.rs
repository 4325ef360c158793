//! Strong and weak scaling.

use super::*;

#[test]
fn both_laws_of_scaling_give_the_serial_fraction_at_each_point() {
    type Law = (&'static str, fn(f64) -> f64, f64);
    let laws: [Law; 2] = [
        ("amdahl", |x| 0.2 + 0.8 / x, 2.5),
        ("gustafson", |x| x / (0.2 + 0.8 * x), 3.4),
    ];
    for (model, time, at_four) in laws {
        let (sandbox, curve) = (
            Sandbox::new(),
            format!("curve = {{ y = 'y', fit = '{model}' }}"),
        );
        let summary = feed(&sandbox, &[around("a", &[1, 2, 4], time)], &curve, &[])
            .exits(0)
            .json();
        assert_near(
            &summary["fits"][0]["coefficients"]["serial"]["value"],
            0.2,
            1e-4,
        );
        let points = items(&summary["speedups"][0]["points"]);
        assert_eq!(points[0]["serial_fraction"], Value::Null);
        assert_near(&points[1]["serial_fraction"], 0.2, 1e-6);
        assert_near(&points[2]["serial_fraction"], 0.2, 1e-6);
        assert_near(&points[2]["speedup"], at_four, 1e-6);
        assert_near(&points[2]["efficiency_percent"], 25.0 * at_four, 1e-4);
        let charts = sandbox.run(&["export", "last", "-f", "svg"]).exits(0);
        charts
            .says("speed-up in")
            .says("efficiency in")
            .says("ideal");
    }
}
