//! A node's processes, added up by function, by supervisor or by application.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::History;
use crate::analysis::growth::Points;
use crate::event::{Census, ClassSum, ProcessClass};
use crate::units::{SECOND, seconds};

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
    has_rates: bool,
}

impl Group<'_> {
    pub fn sum(&self, sum: ClassSum) -> f64 {
        self.sums[sum as usize]
    }

    /// A sum that the first pass cannot know.
    pub fn change(&self, sum: ClassSum) -> Option<f64> {
        self.has_rates.then(|| self.sum(sum))
    }

    fn add(&mut self, sums: [f64; 9]) {
        (self.sums.iter_mut().zip(sums)).for_each(|(sum, more)| *sum += more);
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
        let recent = censuses.take(3).enumerate();
        let earlier = recent.take_while(|(back, (then, _))| *back == 0 || now - then < 15 * SECOND);
        let earlier = earlier.last().map(|(_, (then, census))| {
            let groups = self.of_census(census).into_iter();
            let sizes = groups.map(|it| ((it.supervisor, it.name), it.sum(ClassSum::Memory)));
            (
                seconds((now - then).max(1)),
                IndexMap::<_, _>::from_iter(sizes),
            )
        });
        for group in &mut groups {
            group.has_rates = census.has_rates;
            group.memory_growth = earlier.as_ref().map(|(span, sizes)| {
                let before = sizes.get(&(group.supervisor, group.name));
                (group.sum(ClassSum::Memory) - before.unwrap_or(&0.0)) / span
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
        group.add(class.sums);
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
        (below.iter().filter(|it| it.depth == depth + 1)).for_each(|child| group.add(child.sums));
        below.insert(0, group);
        branches.push(below);
    }
    branches.sort_by(|a, b| (b[0].sum(ClassSum::Memory)).total_cmp(&a[0].sum(ClassSum::Memory)));
    branches.concat()
}
