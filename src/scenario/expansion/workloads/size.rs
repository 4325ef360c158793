//! Refusing a scenario whose points would be too many or too large, before any is made.

use super::Workload;
use crate::event::{Params, Value, WORKLOAD};
use crate::scenario::checking::limits::{LARGEST_EXPANSION, LARGEST_POINT_LIST, MOST_TRIALS};
use crate::scenario::expansion::sweep;
use crate::scenario::expansion::template::{self, Piece};
use crate::scenario::text::document::{Node, Section, Shape};
use crate::scenario::{Settings, keys};

/// Roughly what a point needs in memory for a param or a string, besides its text.
const ITEM_BYTES: usize = 128;
/// The quotes and punctuation around a param in a recording.
const JSON_BYTES: usize = 6;
const TOO_LARGE: &str = "with their params put in, the workloads come to over 256 MiB, which is the limit; sweep fewer values, or move long text into a file";

/// Whether every workload can be given the shared params. If not, a mistake is added.
pub fn can_share(top: &Section<'_>, workloads: usize, shared: &sweep::Sweeps) -> bool {
    let each: usize = shared.keys().map(|name| name.len() + ITEM_BYTES).sum();
    let fits = each.saturating_mul(workloads) <= LARGEST_EXPANSION;
    if !fits {
        top.complain("params", TOO_LARGE);
    }
    fits
}

/// The number of points, if they are within the limits. If not, a mistake is added.
pub fn count_points(
    top: &Section<'_>,
    workloads: &[Workload<'_>],
    settings: &Settings,
) -> Option<usize> {
    let points_of = |workload: &Workload<'_>| sweep::combination_count(&workload.sweeps);
    let points = workloads
        .iter()
        .map(points_of)
        .fold(0, usize::saturating_add);
    let trials = points
        .saturating_mul(settings.repeats.max(1) as usize)
        .saturating_add(workloads.len() * settings.warmup.saturating_sub(1) as usize);
    if trials > MOST_TRIALS {
        let trials = if trials == usize::MAX {
            "too many".to_owned()
        } else {
            trials.to_string()
        };
        top.complain("params", format!("this makes {trials} trials, and the limit is 100,000; sweep fewer values, or use fewer repeats"));
        return None;
    }
    let (mut expansion, mut point_list) = (0, 0);
    for workload in workloads {
        expansion += points_of(workload) * workload.point_bytes(settings);
        point_list += points_of(workload) * workload.params_bytes(JSON_BYTES);
        let message = match () {
            () if expansion > LARGEST_EXPANSION => TOO_LARGE,
            () if point_list > LARGEST_POINT_LIST => {
                "the params of all points come to over 32 MiB, which is the limit; sweep fewer values, or move long text into a file"
            }
            () => continue,
        };
        workload.section.complain(workload.kind, message);
        return None;
    }
    Some(points)
}

impl Workload<'_> {
    /// The label and params of an average point, with `overhead` for each param.
    fn params_bytes(&self, overhead: usize) -> usize {
        let params = self
            .sweeps
            .iter()
            .map(|(name, sweep)| name.len() + sweep.mean_length + overhead);
        self.label.len() + params.sum::<usize>()
    }

    /// The memory that an average point takes.
    fn point_bytes(&self, settings: &Settings) -> usize {
        let lengths = self.placeholder_lengths();
        let nodes = keys::WORKLOAD
            .iter()
            .filter(|key| key.name != "params")
            .filter_map(|key| self.section.node(key.name))
            .chain(settings.shell_lines());
        self.params_bytes(ITEM_BYTES) + nodes.map(|node| node_bytes(node, &lengths)).sum::<usize>()
    }

    /// Each placeholder's name, with the mean length of what replaces it as its value.
    pub(super) fn placeholder_lengths(&self) -> Params {
        let lengths = self
            .sweeps
            .iter()
            .map(|(name, sweep)| (name.as_str(), sweep.mean_length));
        lengths
            .chain([(WORKLOAD, self.label.len())])
            .map(|(name, length)| (name.to_owned(), Value::Int(length as i64)))
            .collect()
    }
}

fn node_bytes(node: &Node, lengths: &Params) -> usize {
    let content = match &node.shape {
        Shape::Scalar(Value::Text(text)) => expanded_length(text, lengths),
        Shape::Scalar(_) => 0,
        Shape::Spelled(_, written) => written.len(),
        Shape::List(items) => items.iter().map(|item| node_bytes(item, lengths)).sum(),
        Shape::Table(fields) => fields
            .iter()
            .map(|field| field.key.len() + node_bytes(&field.node, lengths))
            .sum(),
    };
    ITEM_BYTES / 2 + content
}

/// `lengths` is from [`Workload::placeholder_lengths`].
pub fn expanded_length(text: &str, lengths: &Params) -> usize {
    let length = |piece: Piece<'_>| match piece {
        Piece::Literal(text) => text.len(),
        Piece::Placeholder(length) => length.number().unwrap_or_default() as usize,
    };
    template::pieces(text, lengths)
        .into_iter()
        .map(length)
        .sum()
}
