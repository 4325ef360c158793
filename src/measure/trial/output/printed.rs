//! A figure as a program prints it, such as `850.00us`, in the unit of the metric that takes it.

use crate::units::{Unit, parse_duration, parse_size};

/// `None` unless the text is a finite number, with no unit or one that suits the metric.
pub fn value(metric: &str, text: &str) -> Option<f64> {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| c.is_alphabetic() || "%/".contains(c));
    let (suffix, unit) = (&text[number.len()..], unit_of(metric));
    let value = match (number.trim().parse::<f64>(), unit.in_seconds()) {
        (Ok(number), _) if suffix.is_empty() => number,
        (Ok(number), Some(own)) => {
            let short = suffix.replace("micro", "u").replace("milli", "m");
            let short = short.replace("nano", "n").replace("second", "sec");
            let length = parse_duration(&format!("1{}", short.replace("secs", "sec"))).ok()?;
            number * length.as_nanos() as f64 / (own * 1e9).round()
        }
        (Ok(number), None) => number * factor(unit, suffix)?,
        // Such as 1m30s.
        (Err(_), own) => parse_duration(text).ok()?.as_secs_f64() / own?,
    };
    value.is_finite().then_some(value)
}

fn unit_of(metric: &str) -> Unit {
    match metric.ends_with("bytes_per_s") {
        true => Unit::Bytes,
        false => Unit::of_metric(metric),
    }
}

fn factor(unit: Unit, suffix: &str) -> Option<f64> {
    match (unit, suffix.strip_suffix("/s").unwrap_or(suffix)) {
        (Unit::Bytes, size) => Some(parse_size(&format!("1{size}")).ok()? as f64),
        (Unit::Percent, "%") | (Unit::PerSecond, "") => Some(1.0),
        (Unit::Plain | Unit::PerSecond, "k" | "K") => Some(1e3),
        (Unit::Plain | Unit::PerSecond, "M") => Some(1e6),
        (Unit::Plain | Unit::PerSecond, "G") => Some(1e9),
        _ => None,
    }
}

/// Like [`value`], for a pattern's group, which may have stopped short of the unit that `rest` begins
/// with. A plain metric's own unit is unknown, and so is a rate's if the pattern goes on to spell
/// one, as for `mops_per_s`; those are taken as they stand.
pub fn captured(metric: &str, group: &str, rest: &str, ends_match: bool) -> Option<f64> {
    let end = rest.trim_start().trim_start_matches(char::is_alphabetic);
    let next_word = &rest[..rest.len() - end.len()];
    let is_whole_word = !end.starts_with(|c: char| c.is_ascii_digit() || "=_".contains(c));
    let reads_on = match unit_of(metric) {
        Unit::Plain => false,
        Unit::PerSecond => ends_match,
        _ => true,
    };
    let with_unit = || value(metric, &format!("{group}{next_word}"));
    let is_number = group.trim().parse::<f64>().is_ok();
    let with_unit = (reads_on && is_number && is_whole_word).then(with_unit);
    with_unit.flatten().or_else(|| value(metric, group))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_converted_to_the_metrics_own() {
        for (metric, text, expected) in [
            ("a_s", "850.00us", Some(0.00085)),
            ("a_s", "0.5 µs", Some(5e-7)),
            ("a_ms", "1.5 seconds", Some(1500.0)),
            ("a_us", "2 milliseconds", Some(2000.0)),
            ("a_s", "1m30.5s", Some(90.5)),
            ("a_ns", "1e3", Some(1000.0)),
            ("a_bytes", "1.5KiB", Some(1536.0)),
            ("bytes_per_s", "2 MB/s", Some(2e6)),
            ("a_per_s", "5.25k", Some(5250.0)),
            ("a_percent", "12%", Some(12.0)),
            ("a_s", "3MiB", None),
            ("a_bytes", "3ms", None),
            ("a", "3s", None),
            ("a", "inf", None),
        ] {
            assert_eq!(value(metric, text), expected, "{text} as {metric}");
        }
    }

    #[test]
    fn a_unit_just_after_the_group_counts() {
        assert_eq!(captured("a_s", "250", " ms, of 7", false), Some(0.25));
        assert_eq!(captured("a_s", "250", " items", true), Some(250.0));
        assert_eq!(captured("a_s", "250", " m=3", true), Some(250.0));
        assert_eq!(captured("a_per_s", "5", "k", true), Some(5000.0));
        assert_eq!(captured("mops_per_s", "5", "M", false), Some(5.0));
        assert_eq!(captured("rss_kb", "5", "k", true), Some(5.0));
    }
}
