//! hyperfine's metrics and units, and what they are called here.

use crate::catalogue::metrics::{MAX_RSS, SYSTEM, USER, WALL};
use crate::units::{self, Unit};

/// The sum of the two CPU times, which a scenario gets by an alias.
pub const CPU: &str = "cpu_s";

/// hyperfine's name, ours, and hyperfine's heading.
pub const KNOWN: [(&str, &str, &str); 5] = [
    ("time_wall_clock", WALL.name, "Wall Time"),
    ("time_cpu", CPU, "CPU time"),
    ("time_user", USER.name, "User time"),
    ("time_system", SYSTEM.name, "System time"),
    ("memory_peak_resident", MAX_RSS.name, "Memory"),
];
const HARDWARE_COUNTERS: [&str; 5] = [
    "cpu_cycles",
    "instructions",
    "cache_references",
    "cache_misses",
    "branch_misses",
];

/// One item of `--metrics`.
#[derive(Clone)]
pub struct Selection {
    pub metric: String,
    /// The unit that the Markdown table is to use.
    pub unit: Option<String>,
}

/// A preset, or a list of `METRIC[:UNIT]` with hyperfine's names or ours.
pub fn parse(list: &str) -> Result<Vec<Selection>, String> {
    let list = match list {
        "default" => "time_wall_clock",
        "time" => "time_wall_clock,time_cpu,time_user,time_system",
        "all" => "time_wall_clock,time_cpu,time_user,time_system,memory_peak_resident",
        list => list,
    };
    let selection = |item: &str| {
        let (name, unit) = (item.split_once(':')).map_or((item, None), |(a, b)| (a, Some(b)));
        if HARDWARE_COUNTERS.contains(&name) {
            return Err(format!(
                "`{name}` is a hardware counter, and spawnscope reads none; use hyperfine or perf for it"
            ));
        }
        let known = KNOWN.iter().find(|(theirs, ..)| *theirs == name);
        let metric = known.map_or(name, |(_, ours, _)| ours);
        if let Some(unit) = unit.filter(|unit| scale(metric, unit).is_none()) {
            return Err(format!(
                "`{unit}` is not a unit of {name}; write one such as ms for a time, or MiB for memory"
            ));
        }
        Ok(Selection {
            metric: metric.to_owned(),
            unit: unit.map(|unit| unit.replace("us", "µs")),
        })
    };
    list.split(',').map(selection).collect()
}

/// How many seconds or bytes the unit is.
pub fn scale(metric: &str, unit: &str) -> Option<f64> {
    let one = format!("1{}", unit.replace('µ', "u"));
    match Unit::of_metric(metric) {
        _ if unit.is_empty() || !unit.chars().all(char::is_alphabetic) => None,
        Unit::Seconds => Some(units::parse_duration(&one).ok()?.as_secs_f64()),
        Unit::Bytes => Some(units::parse_size(&one).ok()? as f64),
        _ => None,
    }
}
