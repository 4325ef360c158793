//! Reading and writing quantities as people do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A moment on a run's timeline, or a length of time, in microseconds.
pub type Micros = u64;
pub const SECOND: Micros = 1_000_000;
pub const KIB: u64 = 1024;

pub fn seconds(time: Micros) -> f64 {
    time as f64 / 1e6
}

pub fn micros(duration: Duration) -> Micros {
    duration.as_micros() as Micros
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Plain,
    Seconds,
    /// The three smaller times are only for metrics whose names say so; their values stay as they are.
    Milliseconds,
    Microseconds,
    Nanoseconds,
    Bytes,
    Percent,
    PerSecond,
}

const SUFFIXES: [(&str, Unit); 7] = [
    ("_per_s", Unit::PerSecond),
    ("_s", Unit::Seconds),
    ("_ms", Unit::Milliseconds),
    ("_us", Unit::Microseconds),
    ("_ns", Unit::Nanoseconds),
    ("_bytes", Unit::Bytes),
    ("_percent", Unit::Percent),
];
const TIMES: [(f64, &str); 5] = [
    (1e-12, " ps"),
    (1e-9, " ns"),
    (1e-6, " µs"),
    (1e-3, " ms"),
    (1.0, " s"),
];
const SIZES: [(f64, &str); 5] = [
    (1.0, " B"),
    (1024.0, " KiB"),
    (1_048_576.0, " MiB"),
    (1_073_741_824.0, " GiB"),
    (1_099_511_627_776.0, " TiB"),
];
const COUNTS: [(f64, &str); 5] = [(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")];

impl Unit {
    /// Metric names carry their unit.
    pub fn of_metric(name: &str) -> Self {
        // `ops_per_ms` is no time.
        let is_rate = name.rsplit('_').nth(1) == Some("per");
        (SUFFIXES.iter())
            .find(|(suffix, unit)| {
                name.ends_with(suffix) && !(is_rate && unit.in_seconds().is_some())
            })
            .map_or(Self::Plain, |(_, unit)| *unit)
    }

    /// The length of one of this unit, if it is a time.
    pub fn in_seconds(self) -> Option<f64> {
        match self {
            Self::Seconds => Some(1.0),
            Self::Milliseconds => Some(1e-3),
            Self::Microseconds => Some(1e-6),
            Self::Nanoseconds => Some(1e-9),
            _ => None,
        }
    }

    /// Three significant digits, scaled: `1.50 ms`.
    pub fn format(self, value: f64) -> String {
        let (number, suffix) = self.scaled(value, significant);
        number + &suffix
    }

    pub fn format_optional(self, value: Option<f64>) -> String {
        value.map_or_else(|| NOT_MEASURED.to_owned(), |value| self.format(value))
    }

    /// `1.50 ms to 2.00 ms`.
    pub fn format_interval(self, ends: [f64; 2]) -> String {
        ends.map(|end| self.format(end)).join(" to ")
    }

    /// As [`Self::format`] without trailing zeros, for round figures: `1.5 ms`.
    pub fn format_round(self, value: f64) -> String {
        self.trimmed(value, significant)
    }

    /// With the digits that tell it from values `step` away: `26.25 s`.
    pub fn format_tick(self, value: f64, step: f64) -> String {
        if step >= value.abs() / 100.0 {
            return self.format_round(value);
        }
        self.trimmed(value, |scaled| {
            let decimals = 1.0 - (step * scaled / value).log10().floor();
            format!("{scaled:.0$}", decimals.clamp(0.0, 12.0) as usize)
        })
    }

    fn trimmed(self, value: f64, digits: impl Fn(f64) -> String) -> String {
        let (number, suffix) = self.scaled(value, digits);
        let has_fraction = number.contains('.') && !number.contains('e');
        let number = match has_fraction {
            true => number.trim_end_matches('0').trim_end_matches('.'),
            false => &number,
        };
        format!("{number}{suffix}")
    }

    fn scaled(self, value: f64, digits: impl Fn(f64) -> String) -> (String, String) {
        if !value.is_finite() {
            return (NOT_MEASURED.to_owned(), String::new());
        }
        let (steps, tail): (&[(f64, &str)], &str) = match self {
            Self::Plain => (&COUNTS, ""),
            Self::Bytes => (&SIZES, ""),
            Self::Percent => (&COUNTS[..1], "%"),
            Self::PerSecond => (&COUNTS, "/s"),
            _ if value == 0.0 => (&TIMES[4..], ""),
            _ => (&TIMES, ""),
        };
        let value = value * self.in_seconds().unwrap_or(1.0);
        let reached = |(step, _): &&(f64, &str)| value.abs() >= step * 0.9995;
        let (step, name) = steps.iter().rfind(reached).unwrap_or(&steps[0]);
        let whole = *step == 1.0
            && value.fract() == 0.0
            && value.abs() < 1e6
            && self.in_seconds().is_none();
        let number = if whole {
            format!("{value}")
        } else {
            digits(value / step)
        };
        (number, format!("{name}{tail}"))
    }
}

pub const NOT_MEASURED: &str = "n/a";

pub fn bytes(amount: u64) -> String {
    Unit::Bytes.format(amount as f64)
}

pub fn time(length: Micros) -> String {
    Unit::Seconds.format(seconds(length))
}

pub fn kib_in_bytes(kib: u64) -> u64 {
    kib.saturating_mul(KIB)
}

/// A metric's name without its unit: `peak_pss_bytes` reads "peak pss".
pub fn metric_label(name: &str) -> String {
    let mut stems = SUFFIXES.iter().filter_map(|(it, _)| name.strip_suffix(it));
    let has_unit = !matches!(Unit::of_metric(name), Unit::PerSecond | Unit::Plain);
    let stem = stems.next().filter(|_| has_unit).unwrap_or(name);
    let word = |word| match word {
        "pss" | "rss" | "cpu" | "vm" => str::to_uppercase(word),
        "wall" => "wall time".to_owned(),
        _ => word.to_owned(),
    };
    stem.split('_').map(word).collect::<Vec<_>>().join(" ")
}

/// Three significant digits.
pub fn significant(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e6).contains(&size) => format!("{value:.2e}"),
        size => {
            let decimals = 2.0 - (size * 1.0005).log10().floor();
            format!("{value:.*}", decimals.max(0.0) as usize)
        }
    }
}

/// A size for a narrow column, as top writes it: `21.5M`.
pub fn short_kib(kib: u64) -> String {
    let (mut value, mut step) = (kib as f64, 0);
    while value >= 999.5 && step < 4 {
        value /= 1024.0;
        step += 1;
    }
    match ["K", "M", "G", "T", "P"][step] {
        _ if kib == 0 => "0".to_owned(),
        "K" => format!("{kib}K"),
        letter if value < 0.9995 => format!("{value:.2}{letter}"),
        letter => format!("{}{letter}", significant(value)),
    }
}

/// The size of a figure as this module writes it, for sorting text as `sort -h` does.
pub fn magnitude(figure: &str) -> Option<f64> {
    let figure = figure.trim_start_matches(['≥', '≤', ' ']);
    let figure = figure.split(" ±").next()?.replace('−', "-");
    let is_unit = |c: char| !c.is_ascii_digit();
    let first_word = figure.split(' ').next()?;
    let number: f64 = first_word.trim_end_matches(is_unit).parse().ok()?;
    let unit = figure[figure.trim_end_matches(is_unit).len()..].trim_end_matches("/s");
    let mut steps = TIMES.iter().chain(&SIZES).chain(&COUNTS);
    let step = steps.find(|(_, name)| *name == unit);
    Some(number * step.map_or(1.0, |(step, _)| *step))
}

/// `1:05`, or `2:01:05`.
pub fn clock(time: Micros) -> String {
    let whole = time / SECOND;
    match whole / 3600 {
        0 => format!("{}:{:02}", whole / 60, whole % 60),
        hours => format!("{hours}:{:02}:{:02}", whole / 60 % 60, whole % 60),
    }
}

/// Keeps deadlines far from overflow.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    check_notation(text, "s")?;
    if text.trim_end().ends_with('M') {
        return Err(format!(
            "`{text}` reads as a size; write minutes as \"min\""
        ));
    }
    let plain = text.trim().to_lowercase().replace(['µ', 'μ'], "u");
    match humantime::parse_duration(&plain.replace('_', "")) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err(format!(
            "`{text}` is longer than a year; use a shorter time"
        )),
        Err(_) => Err(format!(
            "`{text}` is not a duration; write it like \"200ms\", \"1.5s\" or \"10min\""
        )),
    }
}

/// "2%" is 0.02.
pub fn parse_percent(text: &str) -> Option<f64> {
    let percent: f64 = text.trim().strip_suffix('%')?.trim().parse().ok()?;
    percent.is_finite().then_some(percent / 100.0)
}

pub fn parse_size(text: &str) -> Result<u64, String> {
    check_notation(text, "MiB")?;
    let size = text.trim().replace('_', "").parse::<bytesize::ByteSize>();
    size.map(|size| size.as_u64()).map_err(|_| {
        format!("`{text}` is not a size; write it like \"64KiB\", \"512MB\" or \"1.5GiB\"")
    })
}

fn check_notation(text: &str, usual_unit: &str) -> Result<(), String> {
    if text.contains(',') {
        return Err(format!(
            "`{text}` has a comma; write decimals with a point, and thousands with nothing"
        ));
    }
    match text.trim().parse::<f64>() {
        Ok(number) if number != 0.0 => Err(format!(
            "`{text}` needs a unit, such as \"{}{usual_unit}\"",
            text.trim()
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn close_ticks_get_the_digits_that_tell_them_apart() {
        assert_eq!(Unit::Seconds.format_tick(26.25, 0.05), "26.25 s");
        assert_eq!(Unit::Seconds.format_tick(86_400.2, 0.2), "86400.2 s");
        assert_eq!(Unit::Plain.format_tick(10_002.0, 1.0), "10.002k");
        assert_eq!(Unit::Seconds.format_tick(0.3, 0.1), "300 ms");
    }

    #[test]
    fn figures_have_three_digits_and_a_unit() {
        assert_eq!(Unit::Seconds.format(0.000_000_88), "880 ns");
        assert_eq!(Unit::Seconds.format(0.999_96), "1.00 s");
        assert_eq!(Unit::Bytes.format(1_610_612_736.0), "1.50 GiB");
        assert_eq!(Unit::PerSecond.format(2.0e8), "200M/s");
        assert_eq!(Unit::Seconds.format_round(0.01), "10 ms");
        assert_eq!(Unit::Plain.format(f64::NAN), "n/a");
        assert_eq!(Unit::of_metric("send_ms").format(1370.0), "1.37 s");
        assert_eq!(Unit::of_metric("ops_per_ms").format(1370.0), "1.37k");
        assert_eq!(short_kib(22_016), "21.5M");
    }

    #[test]
    fn written_figures_sort_by_their_size() {
        let figures = [
            "n/a",
            "−2 ms",
            "880 ns",
            "+1.5 s",
            "45%",
            "≥ 1 KiB",
            "2k/s",
            "1 to 2 MiB",
        ];
        assert!(figures.map(magnitude).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn quantities_are_read_as_people_type_them() {
        assert_eq!(parse_duration("10 s"), Ok(Duration::from_secs(10)));
        assert_eq!(parse_duration("1.5 Sec"), Ok(Duration::from_millis(1500)));
        assert_eq!(parse_size("1.5GiB"), Ok(1_610_612_736));
        assert_eq!(parse_size("512 mb"), Ok(512_000_000));
        assert!(parse_size("512").unwrap_err().contains("needs a unit"));
        assert!(parse_duration("1,5s").unwrap_err().contains("comma"));
    }
}
