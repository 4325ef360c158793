//! Refusing a scenario whose points would be too many or too large, before any is made.

use super::Workload;
use crate::event::{Params, Value, WORKLOAD};
use crate::scenario::Settings;
use crate::scenario::checking::limits::{LARGEST_EXPANSION, LARGEST_POINT_LIST, MOST_TRIALS};
use crate::scenario::expansion::sweep;
use crate::scenario::expansion::template::{self, Piece};
use crate::scenario::text::{Node, Read, Section, Shape};

/// Roughly what a point needs in memory for a param or a string, besides its text.
const ITEM_BYTES: usize = 128;
/// The quotes and punctuation around a param in a recording.
const JSON_BYTES: usize = 6;
const TOO_LARGE: &str = "with their params put in, the workloads come to over 256 MiB, which is the limit; sweep fewer values, or move long text into a file";

/// Every workload gets a copy of the shared params.
pub fn check_sharing(top: &Section<'_>, workloads: usize, shared: &sweep::Sweeps) -> Read<()> {
    let each: usize = shared.keys().map(|name| name.len() + ITEM_BYTES).sum();
    match each.saturating_mul(workloads) {
        ..=LARGEST_EXPANSION => Ok(()),
        _ => top.place("params").refuse(TOO_LARGE),
    }
}

pub fn count_points(top: &Section<'_>, all: &[Workload<'_>], settings: &Settings) -> Read<usize> {
    let points_of = |workload: &Workload<'_>| sweep::combination_count(&workload.sweeps);
    let points = all.iter().map(points_of).fold(0, usize::saturating_add);
    let trials = points
        .saturating_mul(settings.repeats.max(1) as usize)
        .saturating_add(all.len() * settings.warmup.saturating_sub(1) as usize);
    if trials > MOST_TRIALS {
        let trials = match trials {
            usize::MAX => "too many".to_owned(),
            _ => trials.to_string(),
        };
        return top.place("params").refuse(format!("this makes {trials} trials, and the limit is 100,000; sweep fewer values, or use fewer repeats"));
    }
    let (mut expansion, mut point_list) = (0, 0);
    for workload in all {
        expansion += points_of(workload) * workload.point_bytes();
        point_list += points_of(workload) * workload.params_bytes(JSON_BYTES);
        let place = workload.section.place(workload.kind);
        if expansion > LARGEST_EXPANSION {
            return place.refuse(TOO_LARGE);
        }
        if point_list > LARGEST_POINT_LIST {
            return place.refuse("the params of all points come to over 32 MiB, which is the limit; sweep fewer values, or move long text into a file");
        }
    }
    Ok(points)
}

impl Workload<'_> {
    /// The label and params of an average point, with `overhead` for each param.
    fn params_bytes(&self, overhead: usize) -> usize {
        let params = (self.sweeps.iter()).map(|(name, it)| name.len() + it.mean_length + overhead);
        self.label.len() + params.sum::<usize>()
    }

    /// The memory that an average point takes.
    fn point_bytes(&self) -> usize {
        let lengths = self.placeholder_lengths();
        let text_bytes = |node: &Node| match &node.shape {
            Shape::Scalar(Value::Text(text)) => expanded_length(text, &lengths),
            Shape::Table(fields) => fields.iter().map(|field| field.key.len()).sum(),
            _ => node.written.as_ref().map_or(0, String::len),
        };
        let nodes = self.nodes(&["params"]).into_iter();
        let of_nodes = nodes.map(|node| ITEM_BYTES / 2 + text_bytes(node));
        self.params_bytes(ITEM_BYTES) + of_nodes.sum::<usize>()
    }

    /// Each placeholder's name, with the mean length of what replaces it as its value.
    pub(super) fn placeholder_lengths(&self) -> Params {
        (self.sweeps.iter())
            .map(|(name, sweep)| (name.as_str(), sweep.mean_length))
            .chain([(WORKLOAD, self.label.len())])
            .map(|(name, length)| (name.to_owned(), Value::Int(length as i64)))
            .collect()
    }
}

/// `lengths` is from [`Workload::placeholder_lengths`].
pub fn expanded_length(text: &str, lengths: &Params) -> usize {
    let length = |piece: Piece<'_>| match piece {
        Piece::Literal(text) => text.len(),
        Piece::Placeholder(length) => length.number().unwrap_or_default() as usize,
    };
    let pieces = template::pieces(text, lengths);
    pieces.into_iter().map(length).sum()
}
