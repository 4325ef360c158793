//! The glossary that `i` shows. The manual's page is its only copy.

use super::Runtime;

const PAGE: &str = include_str!("../../docs/glossary.md");

/// The explanation of a figure on screen or of a metric.
pub fn explain(term: &str) -> Option<String> {
    let term = match term {
        "thr" => "threads",
        "minflt/s" => "minor_faults",
        "majflt/s" => "major_faults",
        "csw/s" => "context_switches",
        term => term,
    };
    let row_start = format!("| `{term}` | ");
    if let Some(row) = PAGE.lines().find_map(|row| row.strip_prefix(&row_start)) {
        return Some(row.trim_end_matches([' ', '|']).to_owned());
    }
    let mut metrics = Runtime::all_builtins().flat_map(|builtin| builtin.metrics);
    let (_, meaning) = metrics.find(|(name, _)| *name == term)?;
    Some(format!("Reported by the workload itself: {meaning}."))
}
