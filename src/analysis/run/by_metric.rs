//! A value for each metric, with the metrics' names shared among all trials and points that have them.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use crate::event::{Measurement, Measurements};

type Names = Arc<IndexSet<Arc<str>>>;

/// A map from names to values, in the order in which a trial reported them. A value of `None` is a
/// metric that could not be measured.
#[derive(Debug, Clone)]
pub struct ByMetric<T> {
    names: Names,
    values: Box<[Option<T>]>,
}

impl<T> ByMetric<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        // Among a few dozen names, a search is quicker than hashing one.
        let index = match self.names.len() {
            ..64 => self.names().position(|known| known == name),
            _ => self.names.get_index_of(name),
        };
        self.values[index?].as_ref()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&T>)> {
        self.names().zip(self.values.iter().map(Option::as_ref))
    }

    /// Each metric that any of `trials` has, summed up from its exact values.
    pub fn combine(
        trials: &[&ByMetric<Measurement>],
        sum_up: impl Fn(&[f64]) -> Option<T>,
    ) -> Self {
        let names = match trials {
            [first, rest @ ..] if rest.iter().all(|it| Arc::ptr_eq(&it.names, &first.names)) => {
                first.names.clone()
            }
            _ => Arc::new(trials.iter().flat_map(|it| &*it.names).cloned().collect()),
        };
        let mut column = Vec::with_capacity(trials.len());
        let values = names.iter().enumerate().map(|(index, name)| {
            let value = |trial: &&ByMetric<Measurement>| match Arc::ptr_eq(&trial.names, &names) {
                true => trial.values[index],
                false => trial.get(name).copied(),
            };
            column.clear();
            column.extend(trials.iter().filter_map(|trial| value(trial)?.exact()));
            sum_up(&column)
        });
        Self {
            values: values.collect(),
            names,
        }
    }
}

impl ByMetric<Measurement> {
    pub fn of(&self, name: &str) -> Measurement {
        self.get(name).copied().unwrap_or_default()
    }

    pub fn measurements(&self) -> impl Iterator<Item = (&str, Measurement)> {
        self.iter().filter_map(|(name, it)| Some((name, *it?)))
    }
}

impl<T: Serialize> Serialize for ByMetric<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

/// The lists of names that a run's trials have had so far; usually one for each workload.
#[derive(Debug, Clone, Default)]
pub(super) struct MetricNames(HashMap<Vec<Arc<str>>, Names>);

impl MetricNames {
    pub fn share(&mut self, metrics: Measurements) -> ByMetric<Measurement> {
        let values = metrics.values().copied().map(Some).collect();
        let known = self.0.entry(metrics.keys().cloned().collect());
        let names = known.or_insert_with_key(|list| Arc::new(list.iter().cloned().collect()));
        ByMetric {
            names: names.clone(),
            values,
        }
    }
}
