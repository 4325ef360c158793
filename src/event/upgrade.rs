//! Rewrites the records of earlier releases as today's, so that nothing above the reader knows them.
//!
//! A resumed recording mixes releases, and the parts of a Slurm array have no header. So a step
//! goes by the shape of a record, and leaves one of today's as it is.

use std::collections::HashMap;

use super::{Bounds, Event, Header, Pid, Record, RunKind, Sample};

#[derive(Default)]
pub struct Upgrade {
    /// Each leg's current trial, in a recording of 0.1.0.
    unbounded_trials: Option<HashMap<u32, UnboundedTrial>>,
}

impl Upgrade {
    pub fn of(header: &mut Header) -> Self {
        // Before 0.3, only the scenario's name told the kind of run.
        if let ("0.1.0" | "0.2.0", Some(source)) = (&*header.spawnscope, &mut header.source) {
            let mut named = [RunKind::Exec, RunKind::Bench].into_iter();
            source.kind = (named.find(|kind| kind.name() == source.name)).unwrap_or(source.kind);
        }
        Self {
            unbounded_trials: (header.spawnscope == "0.1.0").then(HashMap::new),
        }
    }

    pub fn record(&mut self, mut record: Record) -> Record {
        if let Event::Warning(warning) = &record.event
            && let Some(why) = warning.strip_prefix("there is no view inside the node: ")
        {
            record.event = Event::NodeRefused(why.to_owned());
        }
        if let Some(trials) = &mut self.unbounded_trials {
            let trial = trials.entry(record.leg).or_default();
            trial.add_bounds(&mut record.event);
        }
        record
    }
}

/// The samples of 0.1.0 do not bound the true use between PSS passes. A pass stands until the sum
/// of RES has moved by 5%; from then on the true use is unknown.
#[derive(Default)]
struct UnboundedTrial {
    resident_kib: HashMap<Pid, u64>,
    resident_kib_at_pass: Option<u64>,
    is_of_later_release: bool,
}

impl UnboundedTrial {
    fn add_bounds(&mut self, event: &mut Event) {
        match event {
            Event::TrialStart(_) => *self = Self::default(),
            _ if self.is_of_later_release => {}
            Event::Pss(pass) if pass.pss.is_some() => self.resident_kib_at_pass = Some(self.sum()),
            Event::Sample(sample) if sample.true_use.is_some() => self.is_of_later_release = true,
            Event::Sample(sample) => {
                self.follow(sample);
                let now = self.sum();
                let has_moved = |then: &mut u64| now.abs_diff(*then) > *then / 20;
                sample.true_use = (self.resident_kib_at_pass.take_if(has_moved)).map(|_| Bounds {
                    low: 0,
                    high: Bounds::UNKNOWN,
                });
            }
            _ => {}
        }
    }

    fn follow(&mut self, sample: &Sample) {
        if sample.full {
            self.resident_kib.clear();
        }
        for pid in &sample.gone {
            self.resident_kib.remove(pid);
        }
        for (pid, memory) in &sample.memory {
            self.resident_kib
                .insert(*pid, memory.unwrap_or_default().resident());
        }
    }

    fn sum(&self) -> u64 {
        (self.resident_kib.values().copied()).fold(0, u64::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Line, Reader};

    #[test]
    fn a_pass_of_the_first_release_stands_only_while_res_does() {
        let header = crate::testing::FORK_RECORDING
            .split(|&byte| byte == b'\n')
            .next();
        let mut text = String::from_utf8_lossy(header.unwrap()).into_owned() + "\n";
        let sample = |kib| format!(r#"{{"sample":{{"memory":[[7,[{kib},0,0,0,0,0,0,0,0]]]}}}}"#);
        let pass = r#"{"pss":{"pss":900}}"#.to_owned();
        for event in [sample(1000), pass, sample(1040), sample(1060)] {
            text += &format!("{{\"leg\":0,\"t\":1,\"e\":{event}}}\n");
        }
        let mut reader = Reader::new(text.as_bytes());
        reader.header().unwrap();
        let mut highs = Vec::new();
        while let Some(Line::Record(record)) = reader.next_line().unwrap() {
            if let Event::Sample(sample) = record.event {
                highs.push(sample.true_use.map(|bounds| bounds.high));
            }
        }
        assert_eq!(highs, [None, None, Some(Bounds::UNKNOWN)]);
    }
}
