//! Properties of the reader, over generated files.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::files::source;
use super::text::{edit, spelling};
use super::{Scenario, bundled, keys};
use crate::event::{Overrides, Value};
use crate::failure::Failure;

const VALUES: &[&str] = &[
    "0",
    "-1",
    "1",
    "2.5",
    "1e308",
    "nan",
    "9223372036854775807",
    "true",
    "1979-05-27",
    "''",
    "'{n}'",
    "'{'",
    "'é'",
    "\"\\u0000\"",
    "'1s'",
    "'1e30 GiB'",
    "'ring'",
    "'a.erl'",
    "'wall_s'",
    "'n'",
    "[]",
    "[[]]",
    "[1, 'x']",
    "[[1, 2]]",
    "{}",
    "{ n = 1 }",
    "{ atom = 1 }",
    "{ from = 1, to = 3 }",
    "{ from = '1ns', to = '1GiB', factor = 1e9 }",
];

fn read(text: &str, overrides: &Overrides) -> Result<Scenario, Failure> {
    let source = source::inline("given.toml", text);
    Scenario::read(&source, overrides).map_err(|mistakes| mistakes.explain(&source))
}

/// Either something that can run, or an explanation that names the file.
fn assert_is_settled(text: &str) {
    match read(text, &Overrides::default()) {
        Ok(scenario) => assert!(
            scenario.trial_count() > 0 && scenario.recipes.len() == scenario.outline.points.len()
        ),
        Err(failure) => assert!(failure.to_string().contains("given.toml"), "{failure}"),
    }
}

fn values_of_n(scenario: &Scenario) -> Vec<Value> {
    let points = scenario.outline.points.iter();
    points.map(|point| point.params["n"].clone()).collect()
}

fn sweeping(values: &str) -> String {
    format!("params.n = {values}\nworkload.command = ['echo', '{{n}}']")
}

fn table(keys: &'static [keys::Key]) -> impl Strategy<Value = String> {
    let names: Vec<&str> = keys.iter().map(|key| key.name).collect();
    let fields = prop::collection::btree_map(select(names), select(VALUES), 0..3);
    fields.prop_map(|fields| {
        fields
            .iter()
            .map(|(key, value)| format!("{key} = {value}\n"))
            .collect()
    })
}

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![
        any::<i64>().prop_map(Value::Int),
        any::<bool>().prop_map(Value::Bool),
        (-1000..1000).prop_map(|whole| Value::Float(f64::from(whole) + 0.25)),
        "[ a1,.=#'\"\\[\\]{}\\\\\né]{0,6}".prop_map(Value::Text),
    ]
}

#[test]
fn a_saved_erl_replaces_that_of_every_role() {
    let text =
        "[[workload]]\nerlang = 'ring'\nerl = 'old'\nload = { erlang = 'ring', erl = 'old' }";
    let mut overrides = Overrides::default();
    overrides.erl.replace("new".to_owned());
    let saved = edit::apply(text, &overrides).unwrap();
    let saved = read(&saved, &Overrides::default()).unwrap();
    let erls = saved.roles().map(|role| role.beam()?.erl.as_deref());
    assert_eq!(Vec::from_iter(erls), [Some("new"); 2]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn any_text_is_read_or_explained(text in "(\\PC|[\n=\"'\\[\\]{}]){0,60}") {
        assert_is_settled(&text);
    }

    #[test]
    fn a_bundled_scenario_with_a_slip_is_read_or_explained(which: Index, at: Index, lost in 0..4_usize, typed in "[\n\"'=,.{}\\[\\]0-9a-z“é]{0,2}") {
        let text = which.get(bundled::ALL).text;
        let start = text.floor_char_boundary(at.index(text.len()));
        assert_is_settled(&[&text[..start], &typed, &text[text.ceil_char_boundary(start + lost)..]].concat());
    }

    #[test]
    fn any_value_under_any_key_is_read_or_explained(
        n in select(VALUES),
        kind in select(&["native = 'create'", "erlang = 'ring'", "erlang = 'a.erl'", "elixir = 'a.exs'", "shell = 'echo {n}'"][..]),
        workload in table(keys::WORKLOAD),
        run in table(keys::RUN),
        curve in table(keys::CURVE),
        expect in table(keys::EXPECT),
    ) {
        assert_is_settled(&format!("params.n = {n}\n[workload]\n{kind}\n{workload}[run]\n{run}[curve]\n{curve}[expect]\n{expect}"));
    }

    #[test]
    fn a_range_has_every_step_and_both_ends(from in -50..50_i64, step in 1..20_i64, steps in 0..30_i64) {
        let range = format!("{{ from = {from}, to = {}, step = {step} }}", from + step * steps);
        let expected: Vec<Value> = (0..=steps).map(|index| Value::Int(from + step * index)).collect();
        prop_assert_eq!(values_of_n(&read(&sweeping(&range), &Overrides::default()).unwrap()), expected);
    }

    #[test]
    fn values_survive_being_shown_typed_again_and_saved(mut values in prop::collection::vec(value(), 1..3)) {
        values.dedup();
        let written = read(&sweeping(&spelling::to_toml(&Value::List(values.clone())).to_string()), &Overrides::default()).unwrap();
        prop_assert_eq!(&values_of_n(&written), &values);

        let typed = Overrides { set: written.params, ..Overrides::default() };
        prop_assert_eq!(&values_of_n(&read(&sweeping("0"), &typed).unwrap()), &values);

        let saved = edit::apply(&sweeping("0"), &typed).unwrap();
        prop_assert_eq!(&values_of_n(&read(&saved, &Overrides::default()).unwrap()), &values);
    }
}
