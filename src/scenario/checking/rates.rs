//! How often samples and PSS are read, as a scenario or the command line writes it.

use std::time::Duration;

use crate::event::{PssRate, SampleRate};
use crate::units::{self, Micros, micros};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

pub fn sample_rate(text: &str) -> Result<SampleRate, String> {
    match text.trim().to_lowercase().as_str() {
        "off" | "false" => Ok(SampleRate::Off),
        _ => interval(text).map(SampleRate::Every),
    }
}

pub fn pss_rate(text: &str) -> Result<PssRate, String> {
    match text.trim().to_lowercase().as_str() {
        "off" | "false" => Ok(PssRate::Off),
        "auto" | "true" => Ok(PssRate::Auto),
        word if word.starts_with(char::is_alphabetic) => Err(format!(
            "`{text}` is not known here; use \"auto\", \"off\", or a duration such as \"200ms\""
        )),
        _ => interval(text).map(PssRate::Every),
    }
}

fn interval(text: &str) -> Result<Micros, String> {
    match units::parse_duration(text)? {
        interval if interval < SHORTEST_INTERVAL => {
            Err("this is too often; the least is \"1ms\"".to_owned())
        }
        interval => Ok(micros(interval)),
    }
}

/// A length of time, as a flag gives it.
pub fn duration(text: &str) -> Result<Duration, String> {
    Some(units::parse_duration(text)?)
        .filter(|duration| duration.as_micros() > 0)
        .ok_or_else(|| "give a time above zero".to_owned())
}
