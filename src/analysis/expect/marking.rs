//! Every claim for each value of one param, such as the one that names a class's submissions.

use indexmap::IndexSet;
use itertools::Itertools;

use super::{Case, Verdict, cases, worst};
use crate::analysis::tables::Table;
use crate::analysis::{Results, Run};
use crate::event::{Expectation, Params, WORKLOAD};
use crate::text;

/// The error says why the run has no such table.
pub fn table(run: &Run, results: &Results, param: &str) -> Result<Table, String> {
    let outline = run.outline();
    let values: IndexSet<_> = run.values_of(param).collect();
    if outline.expectations.is_empty() {
        return Err("this run has no claims; add an [[expect]] to its scenario".to_owned());
    }
    if values.is_empty() {
        let names = run.param_names().into_iter().chain([WORKLOAD]);
        return Err(text::unknown("param", param, names));
    }
    let with_cases = |claim| (claim, cases(claim, run, results));
    let cases = Vec::from_iter(outline.expectations.iter().map(with_cases));
    let row = |value| {
        let is_own = |case: &&Case| case.params.get(param) == Some(value);
        let judge = |(claim, all): &(&Expectation, Vec<_>)| {
            worst(claim, &all.iter().filter(is_own).collect_vec())
        };
        let judgements = Vec::from_iter(cases.iter().map(judge));
        let held = judgements.iter().flatten();
        let held = held.filter(|it| it.verdict == Verdict::Holds).count();
        let cells = judgements.into_iter().map(|judgement| match judgement {
            None => "not judged".to_owned(),
            Some(it) if it.verdict == Verdict::Holds => "holds".to_owned(),
            Some(it) => format!("{}: {}", <&str>::from(it.verdict), it.detail),
        });
        let own = Params::from([(param.to_owned(), value.clone())]);
        let failure = (results.points_with(run, &own)).find_map(|point| point.failure(run));
        let head = [outline.show(param, value), held.to_string()];
        let tail = [failure.unwrap_or_default()];
        head.into_iter().chain(cells).chain(tail).collect()
    };
    let mut columns = vec![param, ">held"];
    columns.extend(outline.expectations.iter().map(|it| it.claim.as_str()));
    columns.push("failed trials");
    let title = format!("claims by {param}");
    Ok(Table::new(title, &columns, values.iter().map(row)))
}
