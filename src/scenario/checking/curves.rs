//! What to make of the results: `[[curve]]`, `[[expect]]` and `[[published]]`.

use std::cell::RefCell;

use indexmap::IndexSet;

use crate::catalogue::metrics::{CALL_RATE, WALL};
use crate::event::{
    Curve, Expectation, FitChoice, HOST, Model, Outline, Published, Value, WORKLOAD, Weights,
};
use crate::scenario::expansion::workloads::Workloads;
use crate::scenario::keys;
use crate::scenario::text::{Field, Location, Node, Read, Section};
use crate::text;

pub const BACKWARDS: &str = "this range ends before it starts; swap `from` and `to`";

/// Returns the metrics that could not be checked, as only the user's code knows them.
pub fn read(
    top: &Section<'_>,
    workloads: &Workloads,
    outline: &mut Outline,
) -> Vec<(String, Location)> {
    let given = workloads.params.keys().map(String::as_str);
    let names = Names {
        workloads,
        swept: &outline.swept,
        unchecked: RefCell::default(),
        params: given.chain([WORKLOAD, HOST]).collect(),
    };
    let blank = Node::empty_table();
    let mut curves = top.sections("curve", keys::CURVE);
    if curves.is_empty() {
        curves.push(Section::new(&blank, keys::CURVE, top.mistakes));
    }
    outline.curves = curves.iter().map(|section| names.curve(section)).collect();
    for section in top.sections("expect", keys::EXPECT) {
        (outline.expectations).extend(names.expectation(&section, &outline.curves));
    }
    for section in top.sections("published", keys::PUBLISHED) {
        outline.published.extend(names.published(&section));
    }
    names.unchecked.take()
}

/// The params and metrics that curves, claims and published figures may name.
struct Names<'a> {
    workloads: &'a Workloads,
    swept: &'a [String],
    params: Vec<&'a str>,
    unchecked: RefCell<Vec<(String, Location)>>,
}

impl Names<'_> {
    fn check(&self, what: &str, node: &Node, valid: &[&str]) -> Read<String> {
        let name = node.text()?;
        // A name may belong to a workload that `--set workload=` left out, so it cannot be checked.
        match valid.contains(&name.as_str()) || self.workloads.is_partial {
            true => Ok(name),
            false => node.refuse(text::unknown(what, &name, valid)),
        }
    }

    fn param(&self, node: &Node) -> Read<String> {
        self.check("param", node, &self.params)
    }

    fn metric(&self, node: &Node) -> Read<String> {
        self.metric_or("metric", node, &[])
    }

    fn param_or_metric(&self, node: &Node) -> Read<String> {
        self.metric_or("param or metric", node, &self.params)
    }

    fn metric_or(&self, what: &str, node: &Node, others: &[&str]) -> Read<String> {
        let Some(metrics) = &self.workloads.metrics else {
            let name = node.text()?;
            if !self.workloads.is_partial && !others.contains(&name.as_str()) {
                (self.unchecked.borrow_mut()).push((name.clone(), node.place.clone()));
            }
            return Ok(name);
        };
        let metrics = Vec::from_iter(metrics.iter().map(String::as_str));
        self.check(what, node, &[others, &metrics].concat())
    }

    /// One condition of `of` or `over`, converted as the param is in points: "1KiB" to 1024.
    fn condition(&self, Field { key, place, node }: &Field) -> Read<Value> {
        self.param(&Node::of_text(key, place))?;
        if key == WORKLOAD {
            let labels = Vec::from_iter(self.workloads.labels.iter().map(String::as_str));
            return self.check("workload", node, &labels).map(Value::Text);
        }
        let value = node.value()?;
        let kinds = (self.workloads.declared.iter()).filter(|(name, _)| name == key);
        let attempts = kinds.map(|(_, kind)| kind.coerce(&value));
        node.at(attempts.min_by_key(Result::is_err).unwrap_or(Ok(value)))
    }

    fn default_x(&self) -> &str {
        self.swept.first().map_or(WORKLOAD, String::as_str)
    }

    fn default_by(&self, x: &str) -> Vec<String> {
        // If x is a metric, the first swept param varies along each series, and so is not in `by`.
        let moving =
            (self.params.iter().find(|param| **param == x)).map_or(self.default_x(), |x| x);
        let mut by = [&[WORKLOAD.to_owned()], self.swept, &[HOST.to_owned()]].concat();
        by.retain(|name| name != moving);
        by
    }

    /// A param or a metric, or the two params of a law.
    fn abscissa(&self, node: &Node) -> Read<(String, Option<String>)> {
        match node.items() {
            [x] => Ok((self.param_or_metric(x)?, None)),
            [x, second] if x.text()? != second.text()? => {
                let (x, second) = (self.param(x)?, self.param(second)?);
                // Where one of a law's params has only one value, the curve is in the other alone.
                match self.swept.contains(&second) && !self.swept.contains(&x) {
                    true => Ok((second, Some(x))),
                    false => Ok((x, Some(second))),
                }
            }
            _ => node.refuse(
                "a law is in two different params; write them as x = [\"size\", \"workers\"]",
            ),
        }
    }

    fn curve(&self, section: &Section<'_>) -> Curve {
        let (x, second) = (section.get("x", |node| self.abscissa(node)))
            .unwrap_or_else(|| (self.default_x().to_owned(), None));
        let mut fits = vec![("auto", FitChoice::Auto), ("none", FitChoice::None)];
        fits.extend(Model::ALL.map(|model| (model.name(), FitChoice::Model(model))));
        let fit = (section.get("fit", |node| node.choice(&fits))).unwrap_or(FitChoice::Auto);
        if second.is_some() && matches!(fit, FitChoice::Model(_)) {
            let cause = "this model is in one param, and a law in two chooses its own terms";
            section.complain("fit", format!("{cause}; remove `fit`"));
        }
        let [from, to] = ["from", "to"].map(|key| section.get(key, Node::quantity));
        if to.is_some() && from > to {
            section.complain("to", BACKWARDS);
        }
        let by = match section.has("by") {
            true => section.list("by", |node| self.param(node)),
            false => self.default_by(&x),
        };
        let by: IndexSet<String> = by.into_iter().chain(second.clone()).collect();
        let weights = [("relative", Weights::Relative), ("equal", Weights::Equal)];
        let is_scaling = matches!(
            fit,
            FitChoice::Model(Model::Amdahl | Model::Gustafson | Model::Usl)
        );
        Curve {
            x,
            second_x: second.filter(|name| self.swept.contains(name)),
            y: (section.get("y", |node| self.metric(node))).unwrap_or_else(|| self.default_y()),
            fit,
            weights: (section.get("weights", |it| it.choice(&weights)))
                .unwrap_or(Weights::Relative),
            by: Vec::from_iter(by),
            of: section.map("of", |field| self.condition(field)),
            from,
            to,
            speedup: section.get("speedup", Node::flag).unwrap_or(is_scaling),
        }
    }

    /// What concurrent callers are asked about is their throughput.
    fn default_y(&self) -> String {
        let have_clients = (self.workloads.recipes.iter()).all(|it| it.timed().clients().is_some());
        let metric = if have_clients { CALL_RATE } else { WALL };
        metric.name.to_owned()
    }

    fn expectation(&self, section: &Section<'_>, curves: &[Curve]) -> Option<Expectation> {
        let metric = section.get("metric", |node| self.metric(node));
        let metric = metric.unwrap_or(WALL.name.to_owned());
        let bound = |key| section.get(key, |node| node.amount_of(&metric));
        let (at_least, at_most) = (bound("at_least"), bound("at_most"));
        if !section.has("at_least") && !section.has("at_most") {
            let message = "this expectation has no bound; add `at_least`, `at_most` or both";
            section.complain("claim", message);
        }
        if at_most.is_some() && at_least > at_most {
            let message = "nothing can meet these bounds; swap `at_least` and `at_most`";
            section.complain("at_most", message);
        }
        let conditions = |key| section.map(key, |field| self.condition(field));
        Some(Expectation {
            of: conditions("of"),
            over: section.has("over").then(|| conditions("over")),
            over_metric: section.get("over_metric", |node| self.metric(node)),
            coefficient: section.get("coefficient", |node| coefficient(node, &metric, curves)),
            min_cores: section.get("min_cores", |node| Ok(node.count()? as usize)),
            answer: section.get("answer", Node::text),
            claim: section.require("claim", Node::text)?,
            metric,
            at_least,
            at_most,
        })
    }

    fn published(&self, section: &Section<'_>) -> Option<Published> {
        let metric = section.require("metric", |node| self.metric(node));
        let amount = |node: &Node| node.amount_of(metric.as_deref().unwrap_or_default());
        let points = section.list("points", |pair| match pair.items() {
            [x, y] => Ok((x.quantity()?, amount(y)?)),
            _ => pair.refuse("a point is a pair; write it as [x, y]"),
        });
        if section.has("points") == section.has("value") {
            let message = "a published figure has either a `value` or `points`; give one";
            section.complain("value", message);
        }
        let x = || section.require("x", |node| self.param_or_metric(node));
        Some(Published {
            x: section.has("points").then(x).flatten(),
            value: section.get("value", amount),
            label: section.require("label", Node::text)?,
            metric: metric?,
            points,
        })
    }
}

fn coefficient(node: &Node, metric: &str, curves: &[Curve]) -> Read<String> {
    let names_of = |curve: &Curve| match curve.fit {
        _ if curve.y != metric || curve.second_x.is_some() => &[],
        FitChoice::Model(model) => model.coefficients(),
        FitChoice::Auto => &["a", "b", "c"],
        FitChoice::None => &[][..],
    };
    let valid: IndexSet<&str> = curves.iter().flat_map(names_of).copied().collect();
    node.parse(|typed| match typed {
        _ if valid.is_empty() => Err(format!(
            "no curve of {metric} is fitted in one param; add a [[curve]] with y = \"{metric}\" and a `fit`"
        )),
        _ if valid.contains(typed) => Ok(typed.to_owned()),
        _ => Err(format!("the fit has no coefficient `{typed}`; {}", text::suggestion(typed, valid))),
    })
}
