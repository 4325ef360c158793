//! A param written as `{ from, to }`, with a `step` or a `factor`.

use std::cell::Cell;

use crate::event::Value;
use crate::scenario::checking::curves::BACKWARDS;
use crate::scenario::checking::limits::MOST_TRIALS;
use crate::scenario::text::{Node, Read, Section, Shape};
use crate::units::{self, Unit};

const SIZES: [(u64, &str); 3] = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
const TIMES: [(u64, &str); 3] = [(1_000_000_000, "s"), (1_000_000, "ms"), (1000, "us")];

/// The range's values; one more than [`MOST_TRIALS`] if it has too many. `count` grows by the
/// number of values worked out, including those that round to the same one.
pub fn values(section: &Section<'_>, count: &Cell<usize>) -> Read<Vec<Value>> {
    let range = Range::read(section)?;
    let Range { from, to, growth } = &range;
    if let Some(values) = range.exact_values() {
        count.update(|count| count + values.len());
        return Ok(values);
    }
    let numbers = range.float_values();
    count.update(|count| count + numbers.len());
    let is_stuck = numbers.is_empty()
        || numbers.windows(2).any(|pair| pair[0] == pair[1])
        || (from.is_integer && from.scaled(0) != Some(from.number as i128));
    if is_stuck && numbers.len() <= MOST_TRIALS {
        return section.place("from").refuse(
            "these numbers have too many digits to be stepped through exactly; write the values as a list",
        );
    }
    // Between whole bounds, a factor such as 1.5 is meant to give whole numbers.
    let is_whole = matches!(growth, Growth::Factor(_)) && from.is_integer && to.is_integer;
    let value = |number: f64| with_unit(if is_whole { number.round() } else { number }, from.unit);
    let mut values = Vec::from_iter(numbers.into_iter().map(value));
    if values.len() <= MOST_TRIALS {
        values.dedup();
    }
    Ok(values)
}

struct Range {
    from: Amount,
    to: Amount,
    growth: Growth,
}

enum Growth {
    Step(Amount),
    Factor(f64),
}

/// A bound or a step. Durations are in seconds, and sizes in bytes.
struct Amount {
    number: f64,
    /// The amount in decimal digits, which are exact where `number` is not.
    digits: String,
    unit: Unit,
    /// Whether it was written as a TOML integer.
    is_integer: bool,
}

impl Amount {
    fn read(node: &Node) -> Read<Self> {
        let (number, text) = (node.quantity()?, node.text()?);
        let (unit, digits) = match (node.value()?, text.trim().parse::<i64>()) {
            (Value::Int(whole), _) | (_, Ok(whole)) => (Unit::Plain, whole.to_string()),
            _ if node.number().is_ok() => (Unit::Plain, number.to_string()),
            _ => match units::parse_duration(&text).map(|it| (it.as_secs(), it.subsec_nanos())) {
                Ok((seconds, nanoseconds)) => {
                    (Unit::Seconds, format!("{seconds}.{nanoseconds:09}"))
                }
                Err(_) => (Unit::Bytes, number.to_string()),
            },
        };
        Ok(Self {
            number,
            digits,
            unit,
            is_integer: matches!(node.shape, Shape::Scalar(Value::Int(_))),
        })
    }

    /// One of the unit that a bound is written in: 1 ms for "250ms", and 1 for a bare number.
    fn one_unit_of(node: &Node) -> Read<Self> {
        let text = node.text()?;
        let unit = text.rsplit(|c: char| c.is_ascii_digit()).next();
        let unit = unit.filter(|_| node.number().is_err()).unwrap_or_default();
        Self::read(&Node::of_text(&format!("1{unit}"), &node.place))
    }

    fn whole_and_fraction(&self) -> (&str, &str) {
        self.digits.split_once('.').unwrap_or((&self.digits, ""))
    }

    /// The amount times 10 to the power of `decimals`; `None` if that is too large.
    fn scaled(&self, decimals: usize) -> Option<i128> {
        let (whole, fraction) = self.whole_and_fraction();
        format!("{whole}{fraction:0<decimals$}").parse().ok()
    }
}

impl Range {
    fn read(section: &Section<'_>) -> Read<Self> {
        let refuse = |key, message| section.place(key).refuse(message);
        let (Some(first), Some(last)) = (section.node("from"), section.node("to")) else {
            return section
                .place("")
                .refuse("a range needs `from` and `to`, as in { from = 1, to = 8, step = 1 }");
        };
        let (from, to) = (Amount::read(first)?, Amount::read(last)?);
        let optional = |key| section.node(key).map(Amount::read).transpose();
        let (step, factor) = (optional("step")?, optional("factor")?.map(|it| it.number));
        let units = [from.unit, to.unit, step.as_ref().unwrap_or(&from).unit];
        let is_backwards = to.number < from.number
            || (from.is_integer && to.is_integer && to.scaled(0) < from.scaled(0));
        let is_meant_as_less_than_seconds = |step: &Amount| {
            (units.contains(&Unit::Seconds) && step.unit == Unit::Plain && from.number < to.number)
                && from.number + step.number > to.number + 1e-10
        };
        let growth = match (step, factor) {
            _ if units.contains(&Unit::Seconds) && units.contains(&Unit::Bytes) => refuse(
                "",
                "this range mixes a duration with a size; use one kind of unit",
            ),
            _ if is_backwards => refuse("to", BACKWARDS),
            (Some(_), Some(_)) => refuse(
                "factor",
                "a range has a `step` or a `factor`, not both; remove one",
            ),
            (Some(step), _) if step.number <= 0.0 => refuse(
                "step",
                "with this step the range never ends; use one above 0",
            ),
            (Some(step), _) if is_meant_as_less_than_seconds(&step) => refuse(
                "step",
                "a step with no unit is in seconds, and this one passes `to` at once; give it a unit, such as \"1ms\"",
            ),
            (_, Some(..=1.0)) => refuse(
                "factor",
                "with this factor the range never grows; use one above 1",
            ),
            (_, Some(_)) if from.number <= 0.0 => refuse(
                "from",
                "a range with a `factor` cannot start from 0 or below; start above 0, or use a `step`",
            ),
            (_, Some(factor)) => Ok(Growth::Factor(factor)),
            (Some(step), None) => Ok(Growth::Step(step)),
            (None, None) => default_step(first, last).map(Growth::Step),
        }?;
        Ok(Self { from, to, growth })
    }

    /// The values by integer arithmetic. `None` for a factor that is not whole, and for numbers
    /// that do not fit.
    fn exact_values(&self) -> Option<Vec<Value>> {
        let (step, factor) = match &self.growth {
            Growth::Step(step) => (Some(step), 1),
            Growth::Factor(factor) if factor.fract() == 0.0 => (None, *factor as i128),
            Growth::Factor(_) => return None,
        };
        let amounts = [&self.from, &self.to].into_iter().chain(step);
        let decimals = amounts.map(|it| it.whole_and_fraction().1.len()).max()?;
        let (from, to) = (self.from.scaled(decimals)?, self.to.scaled(decimals)?);
        let step = step.map_or(Some(0), |step| step.scaled(decimals))?;
        let (one, unit) = (10_i128.checked_pow(decimals as u32)?, self.from.unit);
        let value = |scaled: i128| match i64::try_from(scaled / one) {
            Ok(whole) if scaled % one == 0 && unit == Unit::Plain => Some(Value::Int(whole)),
            _ => Some(with_unit(
                format!("{scaled}e-{decimals}").parse().ok()?,
                unit,
            )),
        };
        let next = |scaled: &i128| scaled.checked_mul(factor)?.checked_add(step);
        let all = std::iter::successors(Some(from), next).take_while(|scaled| *scaled <= to);
        let values: Vec<Value> = Option::from_iter(all.take(MOST_TRIALS + 1).map(value))?;
        let are_distinct = values.windows(2).all(|pair| pair[0] != pair[1]);
        (are_distinct && !values.is_empty()).then_some(values)
    }

    fn float_values(&self) -> Vec<f64> {
        let nth = |index: i32| match &self.growth {
            Growth::Step(step) => self.from.number + step.number * f64::from(index),
            Growth::Factor(factor) => self.from.number * factor.powi(index),
        };
        // Twelve digits, so that 0.1 + 0.2 lands on 0.3.
        let tidy = |number: f64| match number.fract() {
            0.0 => number,
            _ => format!("{number:.11e}").parse().unwrap_or(number),
        };
        let all = (0..=MOST_TRIALS as i32).map(nth).map(tidy);
        all.take_while(|number| *number <= self.to.number).collect()
    }
}

/// One of the smaller of the bounds' units. A bare 0 has no unit to offer.
fn default_step(first: &Node, last: &Node) -> Read<Amount> {
    let (of_first, of_last) = (Amount::one_unit_of(first)?, Amount::one_unit_of(last)?);
    let lacks_unit = "only the other end of this range has a unit; give this end one too";
    let is_mixed = of_first.unit != of_last.unit && of_first.number != of_last.number;
    match of_first.unit {
        _ if first.number() == Ok(0.0) => Ok(of_last),
        Unit::Plain if is_mixed => first.refuse(lacks_unit),
        _ if is_mixed => last.refuse(lacks_unit),
        _ if of_first.number <= of_last.number => Ok(of_first),
        _ => Ok(of_last),
    }
}

/// A size or duration is written in the largest unit of which it is a whole number.
fn with_unit(number: f64, unit: Unit) -> Value {
    let (amount, larger, smallest) = match unit {
        Unit::Bytes => (number as u64, SIZES, "B"),
        Unit::Seconds => ((number * 1e9).round() as u64, TIMES, "ns"),
        _ => return Value::from_number(number),
    };
    let exact = (larger.into_iter()).find(|(step, _)| amount.is_multiple_of(*step));
    let (step, name) = exact.unwrap_or((1, smallest));
    Value::Text(format!("{}{name}", amount / step))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scenario::keys;
    use crate::scenario::text::{Location, Mistakes, syntax};

    /// The values as a command would get them, and how many were worked out.
    fn expand(fields: &str) -> Result<(Vec<String>, usize), String> {
        let node = syntax::parse_value(&format!("{{ {fields} }}"), &Location::Nowhere).unwrap();
        let (mistakes, count) = (Mistakes::default(), Cell::new(0));
        let values = values(&Section::new(&node, keys::RANGE, &mistakes), &count);
        let values = values.map_err(|mistake| mistake.message)?;
        Ok((values.iter().map(Value::to_string).collect(), count.get()))
    }

    #[test]
    fn steps_and_factors_land_on_exact_values() {
        for (fields, expected) in [
            ("from = 3, to = 3", "3"),
            ("from = 1, to = 10, step = 4", "1 5 9"),
            ("from = 0, to = 0.3, step = 0.1", "0 0.1 0.2 0.3"),
            ("from = -1, to = 1, step = 0.75", "-1 -0.25 0.5"),
            ("from = 0.001, to = 1, factor = 10", "0.001 0.01 0.1 1"),
            ("from = 1, to = 4, factor = 1.2", "1 2 3 4"),
            ("from = 0.1, to = 0.121, factor = 1.1", "0.1 0.11 0.121"),
            ("from = 0, to = '2ms'", "0 0.001 0.002"),
            ("from = '250ms', to = '1s', factor = 2", "250ms 500ms 1s"),
            ("from = '1023KiB', to = '1MiB'", "1023KiB 1MiB"),
            ("from = 1, to = 9e18, factor = 4e9", "1 4000000000"),
        ] {
            assert_eq!(expand(fields).unwrap().0.join(" "), expected, "{fields}");
        }
    }

    #[test]
    fn a_range_that_never_ends_is_refused() {
        for (fields, cause) in [
            ("from = 1, to = 2, step = 0", "never ends"),
            ("from = 1, to = 2, factor = 1", "never grows"),
            ("from = 0, to = 2, factor = 2", "cannot start from 0"),
            ("from = 9007199254740993, to = 9007199254740992", "swap"),
        ] {
            assert!(expand(fields).unwrap_err().contains(cause), "{fields}");
        }
    }

    #[test]
    fn work_stops_just_past_the_limit_even_if_values_round_together() {
        for fields in ["from = 1, to = 1e15", "from = 1, to = 9, factor = 1.00001"] {
            let (values, count) = expand(fields).unwrap();
            assert_eq!([values.len(), count], [MOST_TRIALS + 1; 2], "{fields}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn hundredths_step_as_integers_do(from in -999..999, span in 0..999, step in 1..99) {
            let decimal = |hundredths: i32| (f64::from(hundredths) / 100.0).to_string();
            let [first, last, by] = [from, from + span, step].map(decimal);
            let (values, _) = expand(&format!("from = {first}, to = {last}, step = {by}")).unwrap();
            let expected = (from..=from + span).step_by(step as usize).map(decimal);
            prop_assert_eq!(values, Vec::from_iter(expected));
        }
    }
}
