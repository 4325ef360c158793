use proptest::prelude::*;

use super::*;
use crate::event::{Activity, Event, Identity, Line, Memory, Reader, Record, Sample};
use crate::export::{Disclosure, Format, Redacted};
use crate::testing::{self, FORK_RECORDING};

fn in_one_trial(samples: impl Iterator<Item = Sample>) -> Run {
    let mut run = Run::new(testing::replay(FORK_RECORDING).header, Keep::Bounded);
    let start = Event::TrialStart(Slot {
        repeat: Some(0),
        ..Slot::default()
    });
    for (tick, event) in (0..).zip([start].into_iter().chain(samples.map(Event::Sample))) {
        let mut record = Record::new(0, tick * 100_000, event);
        record.trial = Some(0);
        run.read(Line::Record(record));
    }
    run
}

fn seen(pid: i32, parent: i32, started: u64) -> Identity {
    Identity {
        pid,
        parent,
        started,
        ..Identity::default()
    }
}

fn used(cpu: Micros) -> Activity {
    Activity {
        cpu,
        ..Activity::default()
    }
}

#[test]
fn a_reused_pid_is_a_new_process() {
    let sample = |(started, cpu)| Sample {
        seen: vec![seen(7, 0, started)],
        cpu: vec![(7, used(cpu))],
        ..Sample::default()
    };
    let run = in_one_trial([(1, 900), (2, 5)].into_iter().map(sample));
    let lives = Vec::from_iter(run.trials[0].processes.iter().map(|it| (it.cpu, it.ended)));
    let expected = [(Some((900, 0)), Some(200_000)), (Some((5, 0)), None)];
    assert_eq!(lives, expected);
}

#[test]
fn a_long_run_is_thinned_and_keeps_its_peak() {
    let run = in_one_trial((1..=80_000).map(|tick| {
        let memory = Memory {
            anon: if tick == 777 { 9000 } else { 100 + tick % 7 },
            ..Memory::default()
        };
        Sample {
            seen: Vec::from_iter((1..=8).filter(|_| tick == 1).map(|pid| seen(pid, 0, 1))),
            cpu: (1..=8).map(|pid| (pid, used(tick))).collect(),
            memory: vec![(1, Some(memory))],
            ..Sample::default()
        }
    }));
    let weight = run.weight();
    assert!(weight < thinning::MOST_WEIGHT * 5 / 4, "{weight}");
    let peak = run.trials[0].processes[0].readings.at(77_700_000).unwrap();
    assert_eq!((peak.memory.unwrap().anon, peak.activity.cpu), (9000, 777));
}

#[test]
fn a_forking_server_costs_bounded_memory_and_keeps_its_live_tree() {
    const SERVER: i32 = 1;
    const WORKER: i32 = 1_000_000;
    let born = |pid, parent| seen(pid, parent, 1);
    let run = in_one_trial((2..200_000).map(|request| Sample {
        seen: match request {
            2 => vec![born(SERVER, 0), born(request, SERVER)],
            500 => vec![born(WORKER, SERVER), born(request, WORKER)],
            _ => vec![born(request, if request < 500 { SERVER } else { WORKER })],
        },
        gone: match request {
            2 => vec![],
            185_000 => vec![SERVER, request - 1],
            _ => vec![request - 1],
        },
        cpu: vec![(WORKER, used(request as u64))],
        ..Sample::default()
    }));
    let trial = &run.trials[0];
    assert!(trial.processes.len() < 3 * thinning::MOST_ENDED_PROCESSES);
    assert_eq!(trial.processes.len() + trial.forgotten, 200_000);
    let worker = trial.process(499).unwrap();
    assert_eq!((worker.pid, worker.cpu), (WORKER, Some((199_999, 0))));
    let parent_of = |process: &Process| trial.processes[process.parent.unwrap()].pid;
    assert_eq!(parent_of(worker), SERVER);
    assert_eq!(parent_of(trial.processes.last().unwrap()), WORKER);
}

proptest! {
    #![proptest_config(testing::seeded(48))]

    #[test]
    fn a_cut_and_damaged_recording_opens_and_exports(cut: prop::sample::Index, damage in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(b"0199,\n\"{-e".to_vec())), 0..40)) {
        let body = FORK_RECORDING.iter().position(|&byte| byte == b'\n').unwrap() + 1;
        let mut bytes = FORK_RECORDING[..=body + cut.index(FORK_RECORDING.len() - body)].to_vec();
        for (place, byte) in &damage {
            let at = body + place.index(bytes.len() - body);
            bytes[at] = *byte;
        }
        let run = testing::replay(&bytes);
        let mut reader = Reader::new(&bytes[body..]);
        let lines = std::iter::from_fn(|| reader.next_line().unwrap());
        let results = lines.filter(|line| matches!(line, Line::Record(Record { event: Event::TrialEnd(result), .. }) if result.slot.point < run.outline().points.len()));
        prop_assert!(run.finished + run.surplus.repeated_lines >= results.count());
        let run = Redacted::new(run, Disclosure::default());
        for format in [Format::Json, Format::Html, Format::Samples, Format::Perfetto] {
            prop_assert!(format.write(&crate::export::Report::of(&run, &[]), &mut std::io::sink()).is_ok());
        }
    }
}
