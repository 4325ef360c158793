//! A node's processes, added up by function, by supervisor or by application.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::History;
use crate::analysis::growth::Points;
use crate::event::{Census, ClassSum, ProcessClass};
use crate::units::{SECOND, Unit, seconds};

/// Deeper supervision trees come only from a damaged recording.
const DEEPEST: usize = 64;

#[derive(Clone, Copy)]
pub enum Grouping {
    Function,
    /// The supervision tree, parents first. A supervisor's sums include all that is below it.
    Supervisor,
    Application,
}

#[derive(Clone, Default)]
pub struct Group<'a> {
    pub name: &'a str,
    pub supervisor: Option<&'a str>,
    pub depth: usize,
    pub memory_growth: Option<f64>,
    sums: [f64; 9],
    variances: [f64; 9],
    has_rates: bool,
}

impl Group<'_> {
    pub fn sum(&self, sum: ClassSum) -> f64 {
        self.sums[sum as usize]
    }

    /// `None` for a rate, births or deaths, until there are two passes to compare.
    pub fn known(&self, sum: ClassSum) -> Option<f64> {
        let is_change = sum as usize >= ClassSum::ReductionsPerSecond as usize;
        (self.has_rates || !is_change).then(|| self.sum(sum))
    }

    /// Half the width of the sum's 95% interval, which is 0 unless the sum is an estimate.
    pub fn margin(&self, sum: ClassSum) -> f64 {
        1.96 * self.variances[sum as usize].sqrt()
    }

    /// Such as "The 5000 processes of shop:session/1".
    pub(super) fn label(&self) -> String {
        let count = match (self.sum(ClassSum::Count), self.margin(ClassSum::Count)) {
            (count, 0.0) => count.to_string(),
            (count, _) => format!("roughly {}", Unit::Plain.format(count)),
        };
        format!("The {count} processes of {}", self.name)
    }

    fn add(&mut self, sums: [f64; 9], variances: [f64; 9]) {
        let own = self.sums.iter_mut().chain(&mut self.variances);
        (own.zip(sums.iter().chain(&variances))).for_each(|(sum, more)| *sum += more);
    }

    /// One sum of a group by function, over time.
    pub(super) fn points(&self, history: History<'_>, sum: ClassSum) -> Points {
        history.points(|sample| {
            let classes = sample.census.as_ref()?.classes.iter();
            let own = classes.filter(|class| class.name == self.name);
            Some(own.map(|class| class.sums[sum as usize]).sum())
        })
    }
}

impl Grouping {
    /// The groups of the latest census, the largest first.
    pub fn groups(self, history: History<'_>) -> Vec<Group<'_>> {
        let mut censuses = history.each(|sample| sample.census.as_ref()).rev();
        let Some((now, census)) = censuses.next() else {
            return Vec::new();
        };
        let mut groups = self.of_census(census);
        let last = censuses.next();
        let recent = censuses.take(2).take_while(|it| now - it.0 < 15 * SECOND);
        // The difference between two samples of other processes would be mere chance.
        let earlier = (recent.last().or(last)).filter(|it| it.1.one_in == census.one_in);
        let earlier = earlier.map(|(then, it)| (seconds((now - then).max(1)), self.of_census(it)));
        for group in &mut groups {
            let place = (group.supervisor, group.name);
            group.has_rates = census.has_rates;
            group.memory_growth = earlier.as_ref().map(|(span, groups)| {
                let before = groups.iter().find(|it| (it.supervisor, it.name) == place);
                let before = before.map_or(0.0, |it| it.sum(ClassSum::Memory));
                (group.sum(ClassSum::Memory) - before) / span
            });
        }
        groups
    }

    fn of_census(self, census: &Census) -> Vec<Group<'_>> {
        let classes = census.classes.iter();
        match self {
            Self::Function => add_up(classes, |it| &it.name),
            Self::Application => add_up(classes, |it| {
                it.application.as_deref().unwrap_or("(no application)")
            }),
            Self::Supervisor => {
                let mut supervisors = HashSet::new();
                let mut tree = subtree(&census.classes, None, 0, &mut supervisors);
                let outside = classes.filter(|class| match class.supervisor.as_deref() {
                    Some(name) => !supervisors.contains(name),
                    None => !class.is_supervisor,
                });
                tree.extend(add_up(outside, |_| "(not supervised)"));
                tree
            }
        }
    }
}

fn add_up<'a>(
    classes: impl Iterator<Item = &'a ProcessClass>,
    name_of: fn(&ProcessClass) -> &str,
) -> Vec<Group<'a>> {
    let mut groups = IndexMap::<&str, Group<'_>>::new();
    for class in classes {
        let group = groups.entry(name_of(class)).or_default();
        group.name = name_of(class);
        group.add(class.sums, class.variances.unwrap_or_default());
    }
    groups.sort_by(|_, a, _, b| b.sum(ClassSum::Memory).total_cmp(&a.sum(ClassSum::Memory)));
    groups.into_values().collect()
}

/// Supervisors of one name can stand in several places. Their children are shown under the first.
fn subtree<'a>(
    classes: &'a [ProcessClass],
    supervisor: Option<&'a str>,
    depth: usize,
    shown: &mut HashSet<&'a str>,
) -> Vec<Group<'a>> {
    let children = (classes.iter())
        .filter(|it| it.supervisor.as_deref() == supervisor && (depth > 0 || it.is_supervisor));
    let mut branches = Vec::new();
    for mut group in add_up(children.clone(), |it| &it.name) {
        (group.supervisor, group.depth) = (supervisor, depth);
        let supervises = (children.clone()).any(|it| it.is_supervisor && it.name == group.name);
        let mut below = match supervises && depth < DEEPEST && shown.insert(group.name) {
            true => subtree(classes, Some(group.name), depth + 1, shown),
            false => Vec::new(),
        };
        for child in below.iter().filter(|it| it.depth == depth + 1) {
            group.add(child.sums, child.variances);
        }
        below.insert(0, group);
        branches.push(below);
    }
    branches.sort_by(|a, b| (b[0].sum(ClassSum::Memory)).total_cmp(&a[0].sum(ClassSum::Memory)));
    branches.concat()
}
