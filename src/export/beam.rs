//! An Erlang node's findings and lists, for the JSON summary.

use serde_json::{Value, json};

use crate::analysis::Run;
use crate::analysis::beam::findings::{self, Episode};
use crate::analysis::beam::groups::{Group, Grouping};
use crate::analysis::beam::{History, limits};
use crate::event::{BeamProcess, ClassSum, EtsTable};
use crate::units::seconds;

/// The findings are those of every trial, and the lists those of the last.
pub fn node(run: &Run) -> Value {
    let (role, findings) = (run.last_node(), findings::of_run(run));
    if role.is_none() && findings.is_empty() {
        return Value::Null;
    }
    let history = History::new(role.map_or(&[], |role| role.beam.all()));
    let groups = |by: Grouping| Value::from_iter(by.groups(history).iter().map(group));
    let terms = history.latest(|it| it.persistent_terms);
    json!({
        "name": role.and_then(|role| role.node.as_ref()?.name.as_ref()),
        "findings": Value::from_iter(findings.iter().map(finding)),
        "stalls_watched": findings::stall::hindrance(history).is_none(),
        "scanned": history.latest(|it| it.scanned),
        "processes": Value::from_iter(history.processes().into_iter().map(process)),
        "sampled_one_in": history.one_in(),
        "groups": groups(Grouping::Function),
        "supervisors": groups(Grouping::Supervisor),
        "applications": groups(Grouping::Application),
        "ets_tables": Value::from_iter(history.tables().iter().map(table)),
        "ports": history.ports(),
        "limits": limits::all(history),
        "persistent_term": terms.map(|it| json!({"count": it.count, "memory_bytes": it.memory})),
    })
}

fn finding(episode: &Episode) -> Value {
    let mut fields = json!(episode.finding);
    fields["since_s"] = seconds(episode.since).into();
    fields["until_s"] = episode.until.map(seconds).into();
    fields
}

fn process(process: &BeamProcess) -> Value {
    json!({
        "pid": process.pid,
        "name": process.name,
        "memory_bytes": (!process.is_memory_a_bound).then_some(process.memory),
        "least_memory_bytes": process.memory,
        "memory_growth_bytes_per_s": process.memory_growth,
        "binary_bytes": process.binaries.filter(|_| !process.are_binaries_a_bound),
        "most_binary_bytes": process.binaries,
        "mailbox": process.mailbox,
        "mailbox_growth_per_s": process.mailbox_growth,
        "reductions": process.reductions,
        "reductions_per_s": process.reductions_per_s,
        "collections_per_s": process.collections_per_s,
        "stack": process.stack,
    })
}

fn group(group: &Group<'_>) -> Value {
    let mut fields = json!({
        "name": group.name,
        "supervisor": group.supervisor,
        "memory_growth_bytes_per_s": group.memory_growth,
    });
    for (name, sum) in [
        ("count", ClassSum::Count),
        ("memory_bytes", ClassSum::Memory),
        ("mailbox", ClassSum::Mailbox),
        ("reductions_per_s", ClassSum::ReductionsPerSecond),
        ("collections_per_s", ClassSum::CollectionsPerSecond),
        ("births", ClassSum::Births),
        ("deaths", ClassSum::Deaths),
    ] {
        let value = group.known(sum);
        fields[name] = match name.ends_with("_per_s") {
            true => value.into(),
            false => value.map(|it| it as u64).into(),
        };
        fields["margins"][name] = value.map(|_| group.margin(sum)).into();
    }
    fields
}

fn table(table: &EtsTable) -> Value {
    json!({
        "name": table.name,
        "owner": table.owner,
        "type": table.kind,
        "rows": table.rows,
        "memory_bytes": table.memory,
    })
}
