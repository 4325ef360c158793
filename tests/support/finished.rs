//! What a command left behind, and assertions on it.

use std::fmt;
use std::process::ExitStatus;

use serde_json::Value;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in: {self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(document) => document,
            Err(error) => panic!("stdout is not JSON ({error}): {self}"),
        }
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\n--- stdout\n{:.6000}\n--- stderr\n{:.6000}",
            self.status, self.stdout, self.stderr
        )
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    let Some(number) = value.as_f64() else {
        panic!("not a number: {value}")
    };
    number
}

/// A list that must not be empty, so that a loop over it asserts something.
#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    match value.as_array() {
        Some(items) if !items.is_empty() => items,
        _ => panic!("not a list with items: {value}"),
    }
}

#[track_caller]
pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!(
        (number(value) - expected).abs() <= tolerance,
        "{value} is not within {tolerance} of {expected}"
    );
}
