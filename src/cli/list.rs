//! `list`.

use super::{Ending, print};
use crate::analysis::tables::Table;
use crate::catalogue::Runtime;
use crate::event::Overrides;
use crate::export::plain;
use crate::failure::Result;
use crate::scenario::{Scenario, bundled, source};

pub fn main() -> Result<Ending> {
    let scenarios = bundled::ALL.iter().map(|bundled| {
        let title = Scenario::read(
            &source::inline(bundled.name, bundled.text),
            &Overrides::default(),
        )
        .map(|scenario| scenario.outline.title);
        vec![
            bundled.name.to_owned(),
            bundled.topic.to_owned(),
            title.unwrap_or_default(),
        ]
    });
    let workloads = [("native", Runtime::Native), ("erlang", Runtime::Erlang)]
        .into_iter()
        .flat_map(|(key, runtime)| {
            runtime.builtins().iter().map(move |builtin| {
                let params: Vec<String> = builtin
                    .params
                    .iter()
                    .map(|param| format!("{}={}", param.name, param.default))
                    .collect();
                vec![format!("{key} = \"{}\"", builtin.name), params.join(" ")]
            })
        });
    let tables = [
        Table::new(
            "bundled scenarios, for `spawnscope run NAME`",
            &["name", "topic", "title"],
            scenarios,
        ),
        Table::new(
            "built-in workloads, for your own scenarios",
            &["workload", "params and defaults"],
            workloads,
        ),
    ];
    print(&tables.map(|table| plain::table(&table)).join("\n"))
}
