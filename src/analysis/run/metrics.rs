//! A trial's measurements, with their names shared among all trials that have the same ones.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::event::{Measurement, Measurements};

type Names = Arc<IndexSet<Arc<str>>>;

#[derive(Debug, Clone)]
pub struct Metrics {
    names: Names,
    values: Box<[Measurement]>,
}

impl Metrics {
    /// `None` if the trial did not even name the metric.
    pub fn get(&self, name: &str) -> Option<Measurement> {
        Some(self.values[self.names.get_index_of(name)?])
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Measurement)> {
        self.names().zip(self.values.iter().copied())
    }
}

/// The lists of names that a run's trials have had so far; usually one for each workload.
#[derive(Debug, Clone, Default)]
pub(super) struct MetricNames(HashMap<Vec<Arc<str>>, Names>);

impl MetricNames {
    pub fn share(&mut self, metrics: Measurements) -> Metrics {
        let known = self.0.entry(metrics.keys().cloned().collect());
        let names = known.or_insert_with_key(|list| Arc::new(list.iter().cloned().collect()));
        Metrics {
            names: names.clone(),
            values: metrics.values().copied().collect(),
        }
    }
}
