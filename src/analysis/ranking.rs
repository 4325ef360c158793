//! The answer of a scenario with `rank`: the best point against each of the others, in a sentence.

use indexmap::IndexMap;

use super::point::PointResult;
use super::run::{Run, Trial};
use crate::catalogue::metrics::{
    ALLOCATED, Better, MAX_RSS, MINOR_FAULTS, Metric, PEAK_BINARY, PEAK_PSS, PEAK_RSS, WALL,
};
use crate::event::{Measurement, Outcome, Params, Point};
use crate::stats::{Ratio, Sample};
use crate::units::{Unit, metric_label};

/// A smaller difference in memory is not worth a word, however sure it is.
const LEAST_MEMORY_RATIO: f64 = 1.1;
/// From this ratio on, two amounts of memory say more than their ratio does.
const LEAST_RATIO_FOR_AMOUNTS: f64 = 1000.0;
/// Among more points than this, the best is set only against the second and the worst.
const MOST_RIVALS: usize = 6;
/// A tree is as good as its largest process if the rest has no more bytes than a shell.
const SHELL_BYTES: f64 = 2e6;
const PAGE_BYTES: f64 = 4096.0;
/// The measures of memory, from the best on, each with its name in a sentence.
const MEMORY: [(Metric, &str); 3] = [
    (ALLOCATED, "what a call allocates on the heap"),
    (PEAK_PSS, "peak PSS"),
    (MAX_RSS, "max RSS"),
];

#[derive(Debug, Clone, serde::Serialize)]
pub struct Lead {
    host: String,
    metric: String,
    best: Point,
    other: Point,
    /// The higher over the lower. Its interval allows for the number of points that were ranked.
    ratio: f64,
    ci95: Option<[f64; 2]>,
    clear: bool,
    pub sentence: String,
}

pub fn leads(run: &Run, points: &[PointResult]) -> Vec<Lead> {
    let outline = run.outline();
    if !outline.is_ranked {
        return Vec::new();
    }
    let metric = Metric::named(outline.curves.first().map_or(WALL.name, |curve| &curve.y));
    // The trials that survive a timeout are the fast ones, so a point with failures is left out.
    let is_sound = |point: &&PointResult| {
        (point.stats(run, metric.name)).is_some_and(|stats| stats.min > 0.0)
            && !point.outcomes(run).any(Outcome::is_failure)
    };
    let mut groups: IndexMap<_, Vec<&PointResult>> = IndexMap::new();
    for point in points.iter().filter(is_sound) {
        let shared = outline.rivalry(point.point);
        groups.entry((point.host, shared)).or_default().push(point);
    }
    let mut leads = Vec::new();
    for ((host, shared), members) in groups {
        let entrants = members.iter().map(|it| Entrant::of(run, it, metric.name));
        let shared = outline.describe(&Params::from_iter(shared));
        for mut lead in rank(run.pool_name(host), metric, entrants.collect()) {
            if !shared.is_empty() {
                lead.sentence = format!("at {shared}, {}", lead.sentence);
            }
            if run.pools() > 1 {
                lead.sentence = format!("on {}, {}", run.hosts[host].name, lead.sentence);
            }
            leads.push(lead);
        }
    }
    leads
}

/// A point in a ranking.
#[derive(Default)]
struct Entrant {
    point: Point,
    name: String,
    sample: Sample,
    is_reference: bool,
    /// A sample for each of [`MEMORY`], if every trial has it and it stands for the whole.
    memory: [Option<Sample>; 3],
    /// The least and the most that the peak PSS of any trial can have been.
    peak_pss: Option<(f64, Option<f64>)>,
    /// A bound on the memory of processes that no sample saw, which took a fault for each page.
    faulted_bytes: f64,
}

impl Entrant {
    fn of(run: &Run, result: &PointResult, metric: &str) -> Self {
        let (outline, trials) = (run.outline(), result.ok_trials(run).count());
        let point = &outline.points[result.point];
        let complete = |(metric, _): (Metric, _)| {
            let is_whole = result.ok_trials(run).all(|it| is_whole(metric, it));
            Some(result.sample(run, metric.name)).filter(|it| is_whole && it.values.len() == trials)
        };
        let peaks = result
            .ok_trials(run)
            .map(|it| it.measurement(PEAK_PSS.name).ends());
        let peaks =
            peaks.reduce(|a, b| Some((a?.0.min(b?.0), a?.1.zip(b?.1).map(|(a, b)| a.max(b)))));
        Self {
            point: point.clone(),
            name: match outline.has_several_workloads() {
                true => point.workload.clone(),
                false => outline.label(point),
            },
            sample: result.sample(run, metric),
            is_reference: outline.reference.as_ref() == Some(&point.workload),
            memory: MEMORY.map(complete),
            peak_pss: peaks.flatten(),
            faulted_bytes: (result.stats(run, MINOR_FAULTS.name))
                .map_or(0.0, |it| it.max * PAGE_BYTES),
        }
    }
}

/// Whether a measure of memory leaves out little of what the trial used.
fn is_whole(measure: Metric, trial: &Trial) -> bool {
    let of = |metric: Metric| trial.metric(metric.name).unwrap_or_default();
    match measure {
        _ if measure == MAX_RSS => of(PEAK_RSS) <= LEAST_MEMORY_RATIO * of(MAX_RSS) + SHELL_BYTES,
        _ if measure == ALLOCATED => of(PEAK_BINARY) == 0.0,
        _ => true,
    }
}

fn rank(host: &str, metric: Metric<'_>, mut entrants: Vec<Entrant>) -> Vec<Lead> {
    // The bits of numbers above zero are in the numbers' own order.
    entrants.sort_by_cached_key(|it| it.sample.geometric_mean().map(f64::to_bits));
    if metric.better == Better::Higher {
        entrants.reverse();
    }
    let ranked = entrants.len();
    let reference = entrants.iter().position(|it| it.is_reference);
    let is_rival = |index: &usize| match reference {
        Some(reference) => *index != reference,
        None => *index > 0 && (ranked <= MOST_RIVALS || [1, ranked - 1].contains(index)),
    };
    let lead = |rival: usize| {
        let base = reference.unwrap_or(0);
        let (best, other) = (&entrants[base.min(rival)], &entrants[base.max(rival)]);
        let ratio = match metric.better {
            Better::Higher => best.sample.against(&other.sample, metric.unit()),
            _ => other.sample.against(&best.sample, metric.unit()),
        };
        let ratio = ratio?.in_ranking(ranked);
        Some(Lead {
            metric: metric.name.to_owned(),
            host: host.to_owned(),
            best: best.point.clone(),
            other: other.point.clone(),
            ratio: ratio.value(),
            ci95: ratio.ci95(),
            clear: ratio.is_surely_above_one() == Some(true),
            sentence: sentence(metric, best, other, ratio),
        })
    };
    (0..ranked).filter(is_rival).filter_map(lead).collect()
}

fn sentence(metric: Metric<'_>, best: &Entrant, other: &Entrant, ratio: Ratio) -> String {
    let (winner, loser, label) = (&best.name, &other.name, metric_label(metric.name));
    let memory = memory(best, other).filter(|_| metric.unit() != Unit::Bytes);
    match ratio.is_surely_above_one() {
        None => format!("there are too few trials to tell {winner} from {loser}; each needs two"),
        Some(false) => format!(
            "there is no difference to be seen in {label} between {winner} and {loser}: the ratio is {}{}",
            ratio.describe(""),
            (memory.map(|(_, amount)| format!("; {winner} uses {amount}"))).unwrap_or_default()
        ),
        Some(true) => {
            let lead = match metric.better {
                _ if metric == WALL => format!("is {}", ratio.describe(" faster")),
                Better::Higher => format!("has {}", ratio.describe(&format!(" higher {label}"))),
                _ => format!("has {}", ratio.describe(&format!(" lower {label}"))),
            };
            let memory = memory.map(|(joint, amount)| format!(" {joint} uses {amount}"));
            format!("{winner} {lead} than {loser}{}", memory.unwrap_or_default())
        }
    }
}

/// "and" with "2.10× less memory (2.05 to 2.15), by peak PSS", or "but" with "… more memory".
fn memory(best: &Entrant, other: &Entrant) -> Option<(&'static str, String)> {
    let mut measures = best.memory.iter().zip(&other.memory).zip(MEMORY);
    let found = measures.find_map(|((ours, theirs), (metric, words))| {
        let (ours, theirs) = (ours.as_ref()?, theirs.as_ref()?);
        let [own, others] = [ours, theirs].map(Sample::geometric_mean);
        let (smaller, larger) = if own < others {
            (best, others)
        } else {
            (other, own)
        };
        (metric != MAX_RSS || smaller.faulted_bytes < larger?).then_some((ours, theirs, words))
    });
    let Some((ours, theirs, measure)) = found else {
        return memory_by_ranges([best.peak_pss?, other.peak_pss?]);
    };
    let (joint, word, ratio) = match theirs.against(ours, Unit::Bytes)? {
        ratio if ratio.value() > 1.0 => ("and", " less memory", ratio),
        _ => ("but", " more memory", ours.against(theirs, Unit::Bytes)?),
    };
    let amount = match ratio.value() < LEAST_RATIO_FOR_AMOUNTS {
        true => ratio.describe(word),
        false => {
            let [ours, theirs] =
                [ours, theirs].map(|it| Unit::Bytes.format_optional(it.geometric_mean()));
            format!("far{word} ({ours} against {theirs})")
        }
    };
    (ratio.value() >= LEAST_MEMORY_RATIO && ratio.is_surely_above_one()?)
        .then(|| (joint, format!("{amount}, by {measure}")))
}

/// As [`memory`], for two peaks that are known only as ranges.
fn memory_by_ranges(peaks: [(f64, Option<f64>); 2]) -> Option<(&'static str, String)> {
    let is_less =
        |own: usize| (peaks[own].1).is_some_and(|it| LEAST_MEMORY_RATIO * it <= peaks[1 - own].0);
    let (joint, word) = [("and", "less"), ("but", "more")][(0..2).find(|it| is_less(*it))?];
    let [ours, theirs] =
        peaks.map(|(low, high)| Measurement::Range { low, high }.format(Unit::Bytes));
    Some((
        joint,
        format!("{word} memory ({ours} against {theirs}), by peak PSS"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Five trials around `centre`, whose logarithms have a standard deviation of 0.158.
    fn entrant(name: &str, centre: f64) -> Entrant {
        let values = [-0.2, -0.1, 0.0, 0.1, 0.2].map(|it: f64| centre * it.exp());
        let mut sample = Sample::new(values);
        sample.rounds.extend(0..5);
        Entrant {
            name: name.to_owned(),
            sample,
            ..Entrant::default()
        }
    }

    fn sentences(metric: &str, entrants: Vec<Entrant>) -> Vec<String> {
        let leads = rank("", Metric::named(metric), entrants).into_iter();
        leads.map(|lead| lead.sentence).collect()
    }

    #[test]
    fn the_best_is_the_lowest_cost_or_the_highest_rate() {
        // The error of the ratio's logarithm is 0.1, and t(0.975, 8) = 2.306.
        let two = || vec![entrant("a", 4.0), entrant("b", 2.0)];
        assert_eq!(
            sentences("wall_s", two()),
            ["b is 2.00× faster (1.59 to 2.52) than a"]
        );
        assert_eq!(
            sentences("hits_per_s", two()),
            ["a has 2.00× higher hits per s (1.59 to 2.52) than b"]
        );
    }

    #[test]
    fn the_interval_shown_is_the_one_that_decided() {
        let of = |count: usize| {
            let all = [("a", 1.0), ("b", 1.3), ("c", 9.0)].map(|(name, it)| entrant(name, it));
            sentences("wall_s", all.into_iter().take(count).collect()).remove(0)
        };
        assert_eq!(of(2), "a is 1.30× faster (1.03 to 1.64) than b");
        // Among three pairs, t(1 − 0.025/3, 8) = 3.016.
        assert!(
            of(3).starts_with("there is no difference") && of(3).ends_with("1.30× (0.962 to 1.76)")
        );
    }

    #[test]
    fn ranges_of_memory_are_compared_only_if_they_lie_apart() {
        let with = |low| memory_by_ranges([(low, None), (50.0, Some(60.0))]).map(|it| it.1);
        assert_eq!(with(55.0), None);
        assert_eq!(
            with(90.0).unwrap(),
            "more memory (≥ 90 B against 50 to 60 B), by peak PSS"
        );
    }

    #[test]
    fn memory_is_a_ratio_or_two_amounts_and_only_if_it_differs() {
        let with = |ours: f64, theirs: f64| {
            let [best, other] = [ours, theirs].map(|bytes| Entrant {
                memory: [None, Some(Sample::new([bytes; 2])), None],
                ..entrant("", 1.0)
            });
            memory(&best, &other).map(|(joint, amount)| format!("{joint} {amount}"))
        };
        assert_eq!(with(100.0, 105.0), None);
        assert_eq!(
            with(200.0, 100.0).unwrap(),
            "but 2.00× more memory (2.00 to 2.00), by peak PSS"
        );
        assert_eq!(
            with(16.5, 3.5e8).unwrap(),
            "and far less memory (16.5 B against 334 MiB), by peak PSS"
        );
    }
}
