//! Where each point falls on a curve. That follows from the scenario and the hosts, and so is worked out once.

use indexmap::IndexSet;
use itertools::Itertools;

use crate::analysis::fit::Param;
use crate::analysis::run::Run;
use crate::event::{Curve, HOST, Params, Value, WORKLOAD};
use crate::plot::distinct;
use crate::units::Unit;

#[derive(Debug)]
pub struct Layout {
    /// The values of an x that is not a number; a dot's x is then an index into these.
    pub categories: Option<Vec<String>>,
    /// The curve's x, and in a law its second.
    pub params: Vec<Param>,
    /// The first of `params` whose values are names.
    pub not_numeric: Option<String>,
    /// The series that the finished run will have, by rank.
    pub keys: Vec<Params>,
    /// Where x is a numeric param, the values that the finished run will have.
    pub planned: Vec<f64>,
    /// Each pool's points in turn; `None` where the curve leaves one out.
    pub slots: Vec<Option<Slot>>,
    /// The params that differ between series.
    telling: Vec<String>,
    pool_names: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Slot {
    pub rank: usize,
    /// `None` where each trial has its own.
    pub x: Option<f64>,
    pub second_x: f64,
}

impl Layout {
    pub fn of(curve: &Curve, run: &Run) -> Self {
        let names = [&curve.x].into_iter().chain(&curve.second_x);
        let (params, categories): (Vec<_>, Vec<_>) = names.map(|name| axis(name, run)).unzip();
        let by = (curve.by.iter()).filter(|name| *name != HOST || run.pools() > 1);
        let mut keys = IndexSet::new();
        let slot = |(pool, point)| {
            let value = |name: &String| Some((name.clone(), run.param(pool, point, name)?));
            let position = |axis: usize| {
                let (name, value) = value(&params.get(axis)?.name)?;
                match &categories[axis] {
                    Some(all) => Some(all.get_index_of(&run.outline().show(&name, &value))? as f64),
                    None => value.quantity(params[axis].unit),
                }
            };
            run.point_matches((pool, point), &curve.of).then(|| Slot {
                rank: (keys.insert_full(by.clone().filter_map(value).collect_vec())).0,
                x: position(0),
                second_x: position(1).unwrap_or_default(),
            })
        };
        let places = (0..run.pools()).cartesian_product(0..run.outline().points.len());
        let slots = Vec::from_iter(places.map(slot));
        let xs = slots.iter().flatten().filter_map(|slot| slot.x);
        let planned = xs.filter(|x| categories[0].is_none() && is_in_range(curve, *x));
        let keys = Vec::from_iter(keys.into_iter().map(Params::from_iter));
        let differs = |name: &&String| !keys.iter().map(|key| key.get(*name)).all_equal();
        let named = categories.iter().position(Option::is_some);
        Self {
            planned: distinct(planned),
            not_numeric: named.map(|axis| params[axis].name.clone()),
            categories: categories[0].clone().map(Vec::from_iter),
            telling: curve.by.iter().filter(differs).cloned().collect(),
            pool_names: Vec::from_iter((0..run.pools()).map(|pool| run.pool_name(pool).to_owned())),
            params,
            keys,
            slots,
        }
    }

    /// A host gets its final name only once it has answered.
    pub fn is_current(&self, run: &Run) -> bool {
        (self.pool_names.iter()).eq((0..run.pools()).map(|pool| run.pool_name(pool)))
    }

    /// The params of `key` that differ between the curve's series, as text.
    pub fn label(&self, key: &Params, run: &Run) -> String {
        let mut telling = key.clone();
        telling.retain(|name, _| self.telling.contains(name));
        run.outline().describe(&telling)
    }
}

pub fn is_in_range(curve: &Curve, x: f64) -> bool {
    curve.from.is_none_or(|from| x >= from) && curve.to.is_none_or(|to| x <= to)
}

/// An x with its unit, and with its values if those are names. It is a metric if no point has it.
fn axis(name: &str, run: &Run) -> (Param, Option<IndexSet<String>>) {
    let (outline, values): (_, Vec<Value>) = (run.outline(), run.values_of(name).collect());
    let fits_all = |unit: &Unit| values.iter().all(|it| it.quantity(*unit).is_some());
    let mut units = [outline.unit(name), Unit::Seconds, Unit::Bytes].into_iter();
    let shown = values.iter().map(|value| outline.show(name, value));
    match units.find(fits_all) {
        _ if values.is_empty() => (Param::new(name, Unit::of_metric(name)), None),
        Some(unit) if ![WORKLOAD, HOST].contains(&name) => (Param::new(name, unit), None),
        _ => (Param::new(name, Unit::Plain), Some(shown.collect())),
    }
}
