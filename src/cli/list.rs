//! `list`: prints the bundled scenarios and the built-in workloads.

use itertools::Itertools;

use super::{Ending, print};
use crate::analysis::tables::Table;
use crate::catalogue::Runtime;
use crate::event::Overrides;
use crate::export::plain;
use crate::failure::Result;
use crate::scenario::{Scenario, bundled, source};
use crate::text::wrap;

const ABOUT_WIDTH: usize = 52;

pub fn main() -> Result<Ending> {
    let scenarios = bundled::ALL.iter().map(|bundled| {
        let source = source::inline(bundled.name, bundled.text);
        let title = Scenario::read(&source, &Overrides::default()).map(|it| it.outline.title);
        let title = title.unwrap_or_default();
        vec![bundled.name.to_owned(), bundled.topic.to_owned(), title]
    });
    let mut workloads = Vec::new();
    for (key, runtime) in [("native", Runtime::Native), ("erlang", Runtime::Erlang)] {
        for builtin in runtime.builtins() {
            let params = (builtin.params.iter()).map(|it| format!("{}={}", it.name, it.default));
            let lines = [builtin.about, &params.format(" ").to_string()]
                .map(|text| wrap(text, ABOUT_WIDTH));
            let mut name = format!("{key} = \"{}\"", builtin.name);
            for line in lines.concat() {
                workloads.push(vec![std::mem::take(&mut name), line]);
            }
        }
    }
    let title = "bundled scenarios, for `spawnscope run NAME`";
    let scenarios = Table::new(title, &["name", "topic", "title"], scenarios);
    let title = "built-in workloads, for your own scenarios";
    let columns = ["workload", "what it does, and its params"];
    let workloads = Table::new(title, &columns, workloads);
    print(&(plain::table(&scenarios) + "\n" + &plain::table(&workloads)))
}
