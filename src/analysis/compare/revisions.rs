//! Each revision of a run with `--git` against the one before it, by the metric of the first curve.

use super::Comparison;
use crate::analysis::Run;
use crate::analysis::tables::Table;
use crate::event::REVISION;

/// `None` for another kind of run. The error says why there is nothing to compare.
pub fn comparison(run: &Run) -> Option<Result<Comparison, String>> {
    run.header.overrides.revisions.get(1)?;
    let metric = &run.outline().curves.first()?.y;
    Some(Comparison::along(run, REVISION, &[metric]))
}

pub fn table(run: &Run) -> Option<Table> {
    let mut table = super::table(&comparison(run)?.ok()?.by_metric[0]);
    table.title += ", each revision against the one before it";
    Some(table)
}
