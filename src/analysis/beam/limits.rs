//! How full the node's fixed tables are, and when each will be full.

use serde::Serialize;

use super::History;

/// A smaller rise may be a burst, such as the atoms of a module that was loaded.
const LEAST_RISE: f64 = 50.0;

#[derive(Serialize)]
pub struct Limit<'a> {
    pub name: &'a str,
    pub used: u64,
    pub limit: u64,
    /// `None` unless it grows steadily.
    pub growth_per_s: Option<f64>,
    pub full_in_s: Option<f64>,
}

impl Limit<'_> {
    pub fn percent(&self) -> f64 {
        100.0 * self.used as f64 / self.limit.max(1) as f64
    }
}

pub fn all(history: History<'_>) -> Vec<Limit<'_>> {
    let latest = history.latest(|it| Some(&it.limits)).into_iter().flatten();
    let limits = latest.map(|(name, &[used, limit])| {
        let points = history.points(|it| Some(it.limits.get(name)?[0] as f64));
        let growth_per_s = points.steady_growth(LEAST_RISE).map(|it| it.per_second);
        Limit {
            name,
            used,
            limit,
            growth_per_s,
            full_in_s: growth_per_s.map(|rate| limit.saturating_sub(used) as f64 / rate),
        }
    });
    limits.collect()
}

/// Such as "9 min": a forecast is no finer than that.
pub fn roughly(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.0} h", seconds / 3600.0),
    }
}
