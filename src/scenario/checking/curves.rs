//! What to make of the results: `[[curve]]`, `[[expect]]` and `[[published]]`.

use indexmap::IndexSet;

use crate::event::{
    Curve, Expectation, FitChoice, HOST, Model, Outline, Published, Value, WORKLOAD, Weights,
};
use crate::scenario::expansion::workloads::Workloads;
use crate::scenario::keys;
use crate::scenario::text::document::{Field, Node, Read, Section};
use crate::scenario::text::mistake::Location;
use crate::text;

const DEFAULT_METRIC: &str = crate::catalogue::metrics::WALL.name;

pub fn read(top: &Section<'_>, workloads: &Workloads, outline: &mut Outline) {
    let names = Names::new(workloads, outline);
    let mut curves: Vec<Curve> = top
        .sections("curve", keys::CURVE)
        .iter()
        .map(|section| names.curve(section))
        .collect();
    if curves.is_empty() {
        curves.push(names.plain_curve(names.default_x()));
    }
    let expectations = top
        .sections("expect", keys::EXPECT)
        .iter()
        .filter_map(|section| names.expectation(section, &curves))
        .collect();
    let published = top
        .sections("published", keys::PUBLISHED)
        .iter()
        .filter_map(|section| names.published(section))
        .collect();
    outline.curves = curves;
    outline.expectations = expectations;
    outline.published = published;
}

/// The params and metrics that curves, claims and published figures may name.
struct Names<'a> {
    workloads: &'a Workloads,
    swept: &'a [String],
    params: Vec<&'a str>,
    metrics: Option<Vec<&'a str>>,
}

impl<'a> Names<'a> {
    fn new(workloads: &'a Workloads, outline: &'a Outline) -> Self {
        let given = workloads.params.keys().map(String::as_str);
        Self {
            workloads,
            swept: &outline.swept,
            params: given.chain([WORKLOAD, HOST]).collect(),
            metrics: workloads
                .metrics
                .as_ref()
                .map(|names| names.iter().map(String::as_str).collect()),
        }
    }

    fn check(&self, what: &str, name: String, place: &Location, valid: &[&str]) -> Read<String> {
        // A name may belong to a workload that `--set workload=` left out, so it cannot be checked.
        if valid.contains(&name.as_str()) || self.workloads.is_partial {
            return Ok(name);
        }
        Err(place.mistake(format!(
            "there is no {what} `{name}`; {}",
            text::suggestion(&name, valid)
        )))
    }

    fn param(&self, node: &Node) -> Read<String> {
        self.check("param", node.text()?, &node.place, &self.params)
    }

    fn metric(&self, node: &Node) -> Read<String> {
        match &self.metrics {
            Some(metrics) => self.check("metric", node.text()?, &node.place, metrics),
            None => node.text(),
        }
    }

    fn param_or_metric(&self, node: &Node) -> Read<String> {
        match &self.metrics {
            Some(metrics) => self.check(
                "param or metric",
                node.text()?,
                &node.place,
                &[&self.params[..], metrics].concat(),
            ),
            None => node.text(),
        }
    }

    /// One condition of `of` or `over`, converted as the param is in points: "1KiB" to 1024.
    fn condition(&self, Field { key, place, node }: &Field) -> Read<Value> {
        self.check("param", key.clone(), place, &self.params)?;
        if key == WORKLOAD {
            let labels: Vec<&str> = self.workloads.labels.iter().map(String::as_str).collect();
            return self
                .check("workload", node.text()?, &node.place, &labels)
                .map(Value::Text);
        }
        let value = node.value()?;
        let attempts: Vec<_> = self
            .workloads
            .declared
            .iter()
            .filter(|(name, _)| name == key)
            .map(|(_, kind)| kind.coerce(&value))
            .collect();
        let best = attempts
            .iter()
            .find(|attempt| attempt.is_ok())
            .or(attempts.first());
        node.at(best.cloned().unwrap_or(Ok(value)))
    }

    fn default_x(&self) -> String {
        self.swept
            .first()
            .cloned()
            .unwrap_or_else(|| WORKLOAD.to_owned())
    }

    fn plain_curve(&self, x: String) -> Curve {
        // If x is a metric, the first swept param varies along each series, and so is not in `by`.
        let moving = if self.params.contains(&x.as_str()) {
            x.clone()
        } else {
            self.default_x()
        };
        let others = [WORKLOAD]
            .into_iter()
            .chain(self.swept.iter().map(String::as_str))
            .chain([HOST]);
        let by = others
            .filter(|name| *name != moving)
            .map(str::to_owned)
            .collect();
        Curve {
            x,
            second_x: None,
            y: DEFAULT_METRIC.to_owned(),
            fit: FitChoice::Auto,
            weights: Weights::Relative,
            by,
            of: Default::default(),
            from: None,
            to: None,
            speedup: false,
        }
    }

    /// A param or a metric, or the two params of a law.
    fn abscissa(&self, node: &Node) -> Read<(String, Option<String>)> {
        match node.items() {
            [x] => Ok((self.param_or_metric(x)?, None)),
            [x, second] if x.text()? != second.text()? => {
                Ok((self.param(x)?, Some(self.param(second)?)))
            }
            _ => Err((node.place).mistake(
                "a law is in two different params; write them as x = [\"size\", \"workers\"]",
            )),
        }
    }

    fn curve(&self, section: &Section<'_>) -> Curve {
        let (x, second) = (section.get("x", |node| self.abscissa(node)))
            .unwrap_or_else(|| (self.default_x(), None));
        // Where one of a law's params has only one value, the curve is in the other alone.
        let is_swept = |name: &String| self.swept.contains(name);
        let (x, second) = match second {
            Some(second) if is_swept(&second) && !is_swept(&x) => (second, Some(x)),
            second => (x, second),
        };
        let plain = self.plain_curve(x);
        let mut fits = vec![("auto", FitChoice::Auto), ("none", FitChoice::None)];
        fits.extend(Model::ALL.map(|model| (model.name(), FitChoice::Model(model))));
        let fit = section
            .get("fit", |node| node.choice(&fits))
            .unwrap_or(plain.fit);
        if second.is_some() && matches!(fit, FitChoice::Model(_)) {
            section.complain(
                "fit",
                "this model is in one param, and a law in two chooses its own terms; remove `fit`",
            );
        }
        let (from, to) = (
            section.get("from", Node::quantity),
            section.get("to", Node::quantity),
        );
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            section.complain(
                "to",
                "this range ends before it starts; swap `from` and `to`",
            );
        }
        let by: Option<IndexSet<String>> = section.node("by").map(|_| {
            section
                .list("by", |node| self.param(node))
                .into_iter()
                .collect()
        });
        let mut by = by.unwrap_or_else(|| plain.by.into_iter().collect());
        by.extend(second.clone());
        Curve {
            x: plain.x,
            second_x: second.filter(is_swept),
            y: section
                .get("y", |node| self.metric(node))
                .unwrap_or(plain.y),
            fit,
            weights: section
                .get("weights", |node| {
                    node.choice(&[("relative", Weights::Relative), ("equal", Weights::Equal)])
                })
                .unwrap_or(plain.weights),
            by: Vec::from_iter(by),
            of: section.map("of", |field| self.condition(field)),
            from,
            to,
            speedup: section
                .get("speedup", |node| {
                    node.choice(&[("true", true), ("false", false)])
                })
                .unwrap_or(matches!(fit, FitChoice::Model(Model::Amdahl | Model::Usl))),
        }
    }

    fn expectation(&self, section: &Section<'_>, curves: &[Curve]) -> Option<Expectation> {
        let metric = section
            .get("metric", |node| self.metric(node))
            .unwrap_or_else(|| DEFAULT_METRIC.to_owned());
        let (at_least, at_most) = (
            section.get("at_least", |node| node.amount_of(&metric)),
            section.get("at_most", |node| node.amount_of(&metric)),
        );
        if section
            .node("at_least")
            .or(section.node("at_most"))
            .is_none()
        {
            section.complain(
                "claim",
                "this expectation has no bound; add `at_least`, `at_most` or both",
            );
        }
        if at_least
            .zip(at_most)
            .is_some_and(|(least, most)| least > most)
        {
            section.complain(
                "at_most",
                "nothing can meet these bounds; swap `at_least` and `at_most`",
            );
        }
        Some(Expectation {
            of: section.map("of", |field| self.condition(field)),
            over: section
                .node("over")
                .map(|_| section.map("over", |field| self.condition(field))),
            over_metric: section.get("over_metric", |node| self.metric(node)),
            coefficient: section.get("coefficient", |node| coefficient(node, &metric, curves)),
            min_cores: section
                .get("min_cores", Node::count)
                .map(|cores| cores as usize),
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
            _ => Err(pair.place.mistake("a point is a pair; write it as [x, y]")),
        });
        let has_points = section.node("points").is_some();
        if has_points == section.node("value").is_some() {
            section.complain(
                "value",
                "a published figure has either a `value` or `points`; give one",
            );
        }
        let x = if has_points {
            section.require("x", |node| self.param_or_metric(node))
        } else {
            None
        };
        let label = section.require("label", Node::text);
        Some(Published {
            value: section.get("value", amount),
            label: label?,
            metric: metric?,
            x,
            points,
        })
    }
}

fn coefficient(node: &Node, metric: &str, curves: &[Curve]) -> Read<String> {
    let name = node.text()?;
    let names_of = |curve: &Curve| match curve.fit {
        FitChoice::Model(model) => model.coefficients(),
        FitChoice::Auto => &["a", "b", "c"],
        FitChoice::None => &[],
    };
    let valid: IndexSet<&str> = curves
        .iter()
        .filter(|curve| curve.y == metric && curve.second_x.is_none())
        .flat_map(names_of)
        .copied()
        .collect();
    node.at(match name.as_str() {
        _ if valid.is_empty() => Err(format!(
            "no curve of {metric} is fitted in one param; add a [[curve]] with y = \"{metric}\" and a `fit`"
        )),
        typed if !valid.contains(typed) => Err(format!(
            "the fit has no coefficient `{typed}`; {}",
            text::suggestion(typed, &Vec::from_iter(valid))
        )),
        _ => Ok(name),
    })
}
