//! Where each point falls on a curve. That follows from the scenario and the hosts, and so is worked out once.

use indexmap::IndexSet;

use crate::analysis::fit::{Group, Param};
use crate::analysis::point::PointResult;
use crate::analysis::run::Run;
use crate::event::{Curve, HOST, Params, Value, WORKLOAD};
use crate::stats::median;
use crate::units::Unit;

#[derive(Debug)]
pub struct Layout {
    pub abscissa: Abscissa,
    /// The curve's x, and in a law its second.
    pub params: Vec<Param>,
    /// The first of those whose values are names.
    pub not_numeric: Option<String>,
    /// The series that the finished run will have, by rank.
    pub keys: Vec<Params>,
    /// Where x is a numeric param, the values that the finished run will have.
    pub planned: Vec<f64>,
    /// By pool and then by point; `None` if the curve leaves the point out.
    slots: Vec<Vec<Option<Slot>>>,
    /// The params that differ between series.
    telling: Vec<String>,
    pool_names: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
struct Slot {
    rank: usize,
    /// `None` where each trial has its own.
    x: Option<f64>,
    second_x: f64,
}

impl Layout {
    pub fn of(curve: &Curve, run: &Run) -> Self {
        let abscissa = Abscissa::of(&curve.x, run);
        let second = (curve.second_x.as_ref()).map(|name| (name, Abscissa::of(name, run)));
        let mut axes = vec![(&curve.x, &abscissa)];
        axes.extend(second.iter().map(|(name, kind)| (*name, kind)));
        let names =
            Vec::from_iter((curve.by.iter()).filter(|name| *name != HOST || run.pools() > 1));
        let mut known: IndexSet<Vec<Option<Value>>> = IndexSet::new();
        let mut slot = |pool, point| {
            let values = names.iter().map(|name| run.param(pool, point, name));
            let position = |(name, kind): &(&String, &Abscissa)| {
                kind.position(name, &run.param(pool, point, name)?, run)
            };
            run.point_matches(pool, point, &curve.of).then(|| Slot {
                rank: known.insert_full(values.collect()).0,
                x: position(&axes[0]),
                second_x: axes.get(1).and_then(position).unwrap_or_default(),
            })
        };
        let points = 0..run.outline().points.len();
        let slots: Vec<Vec<Option<Slot>>> = (0..run.pools())
            .map(|pool| points.clone().map(|point| slot(pool, point)).collect())
            .collect();
        let key = |values: Vec<Option<Value>>| {
            let named = names.iter().zip(values);
            (named.filter_map(|(name, value)| Some(((*name).clone(), value?)))).collect()
        };
        let xs = slots.iter().flatten().flatten().filter_map(|slot| slot.x);
        let is_swept = matches!(abscissa, Abscissa::Number(_));
        let mut planned = Vec::from_iter(xs.filter(|x| is_swept && is_in_range(curve, *x)));
        planned.sort_by(f64::total_cmp);
        planned.dedup();
        let keys: Vec<Params> = known.into_iter().map(key).collect();
        let differs = |name: &&String| keys.iter().any(|it| it.get(*name) != keys[0].get(*name));
        let is_named = |(_, kind): &&(_, &Abscissa)| matches!(kind, Abscissa::Category(_));
        Self {
            params: axes.iter().map(|(name, kind)| kind.param(name)).collect(),
            not_numeric: axes.iter().find(is_named).map(|(name, _)| (*name).clone()),
            telling: curve.by.iter().filter(differs).cloned().collect(),
            keys,
            abscissa,
            planned,
            slots,
            pool_names: Vec::from_iter((0..run.pools()).map(|pool| run.pool_name(pool).to_owned())),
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

    /// The rank of the point's series; `None` if the curve leaves the point out.
    pub fn rank(&self, pool: usize, point: usize) -> Option<usize> {
        Some(self.slots.get(pool)?.get(point)?.as_ref()?.rank)
    }

    /// The point's trials; `None` if it has none here.
    pub fn place(&self, curve: &Curve, run: &Run, point: &PointResult) -> Option<Placed> {
        let Slot { x, second_x, .. } = self.slots[point.host][point.point]?;
        let trials = point.counted_trials(run).filter_map(|(round, trial)| {
            let x = x
                .or_else(|| trial.metric(&curve.x))
                .filter(|x| is_in_range(curve, *x))?;
            Some((([x, second_x], trial.metric(&curve.y)?), round))
        });
        let (group, rounds): (Group, _) = trials.unzip();
        let x = median(&Vec::from_iter(group.iter().map(|([x, _], _)| *x)))?;
        Some(Placed { x, group, rounds })
    }
}

/// One point's trials on a curve.
pub struct Placed {
    /// The median, where each trial has its own.
    pub x: f64,
    pub group: Group,
    pub rounds: Vec<u32>,
}

fn is_in_range(curve: &Curve, x: f64) -> bool {
    curve.from.is_none_or(|from| x >= from) && curve.to.is_none_or(|to| x <= to)
}

/// The kind of a curve's x: a metric, a numeric param, or a param whose values are names.
#[derive(Debug)]
pub enum Abscissa {
    Metric,
    Number(Unit),
    Category(IndexSet<String>),
}

impl Abscissa {
    fn of(name: &str, run: &Run) -> Self {
        let outline = run.outline();
        let values: Vec<Value> = match name {
            HOST => Vec::from_iter((0..run.pools()).filter_map(|pool| run.param(pool, 0, HOST))),
            _ => Vec::from_iter(outline.points.iter().filter_map(|point| point.get(name))),
        };
        let fits_all = |unit: &Unit| values.iter().all(|it| it.quantity(*unit).is_some());
        let mut units = [outline.unit(name), Unit::Seconds, Unit::Bytes].into_iter();
        match units.find(fits_all) {
            _ if values.is_empty() => Self::Metric,
            Some(unit) if ![WORKLOAD, HOST].contains(&name) => Self::Number(unit),
            _ => Self::Category(values.iter().map(|it| outline.show(name, it)).collect()),
        }
    }

    fn param(&self, name: &str) -> Param {
        let unit = match self {
            Self::Metric => Unit::of_metric(name),
            Self::Number(unit) => *unit,
            Self::Category(_) => Unit::Plain,
        };
        Param::new(name, unit)
    }

    fn position(&self, name: &str, value: &Value, run: &Run) -> Option<f64> {
        match self {
            Self::Number(unit) => value.quantity(*unit),
            Self::Category(names) => {
                (names.get_index_of(&run.outline().show(name, value))).map(|index| index as f64)
            }
            Self::Metric => None,
        }
    }
}
