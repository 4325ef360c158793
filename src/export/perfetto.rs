//! Trace Event JSON: a lane of trials and phases for each host, and a lane with counters for each process.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::analysis::Run;
use crate::analysis::lanes::{picture::words, rows};
use crate::analysis::run::{Frame, Process, Role, Trial};
use crate::event::{Columns, LaneState, Nanos, Timeline, Usage};
use crate::units::{Micros, kib_in_bytes as bytes};

/// Larger than any pid. Each host's pids are offset by a multiple of this, so that they cannot collide.
const PID_RANGE: i64 = 10_000_000;

struct Trace<W> {
    out: W,
    separator: &'static str,
    /// The last id that was given to a timeline or an arrow.
    last_id: i64,
}

pub fn write(run: &Run, out: impl Write) -> io::Result<()> {
    let mut trace = Trace {
        out,
        separator: "",
        last_id: 0,
    };
    write!(trace.out, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[")?;
    for (index, host) in run.hosts.iter().enumerate() {
        let (offset, lane) = (PID_RANGE * index as i64, PID_RANGE * (index as i64 + 1) - 1);
        trace.name(lane, &format!("{} on {}", run.outline().title, host.name))?;
        for trial in run.trials_on(index) {
            let end = trial.end.unwrap_or(run.end);
            trace.trial(run, trial, lane, end)?;
            let timeline = (trial.profile.as_ref()).and_then(|it| it.timeline.as_ref()?.unpack());
            if let Some(timeline) = timeline {
                let label = run.label(run.pool_of(trial.host), trial.slot.point);
                trace.timeline(&label, &timeline, trial)?;
            }
            for process in &trial.processes {
                let pid = offset + i64::from(process.pid);
                trace.process(process, &trial.roles[process.role], pid, end)?;
            }
        }
    }
    writeln!(trace.out, "\n]}}")
}

impl<W: Write> Trace<W> {
    fn event(&mut self, event: Value) -> io::Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",");
        write!(self.out, "{separator}\n{event}")
    }

    fn name(&mut self, pid: i64, name: &str) -> io::Result<()> {
        let args = json!({ "name": name });
        self.event(json!({ "ph": "M", "name": "process_name", "pid": pid, "args": args }))
    }

    fn slice(&mut self, pid: i64, name: &str, span: [Micros; 2], args: Value) -> io::Result<()> {
        let [from, to] = span;
        self.event(json!({
            "ph": "X", "name": name, "pid": pid, "tid": pid,
            "ts": from, "dur": to.saturating_sub(from), "args": args,
        }))
    }

    fn counter(&mut self, pid: i64, name: &str, time: Micros, args: Value) -> io::Result<()> {
        self.event(json!({ "ph": "C", "name": name, "pid": pid, "ts": time, "args": args }))
    }

    fn size(&mut self, pid: i64, name: &str, time: Micros, kib: u64) -> io::Result<()> {
        self.counter(pid, name, time, json!({ "bytes": bytes(kib) }))
    }

    fn trial(&mut self, run: &Run, trial: &Trial, lane: i64, end: Micros) -> io::Result<()> {
        let mut name = run.outline().label(run.point(trial));
        if trial.slot.repeat.is_none() {
            name += &format!(" ({})", trial.slot.untimed_name());
        }
        let metrics =
            (trial.result.as_ref()).map(|result| Columns::from_iter(result.metrics.iter()).metrics);
        let args = json!({ "outcome": trial.outcome(), "metrics": metrics });
        self.slice(lane, &name, [trial.start, end], args)?;
        for phase in trial.phase_spans(end) {
            self.slice(lane, phase.name, [phase.from, phase.to], json!({}))?;
        }
        (trial.roles.iter()).try_for_each(|role| self.totals(role, lane, trial.start))
    }

    /// A process of its own, with a thread for each lane and an arrow for each wake-up and message.
    fn timeline(&mut self, label: &str, timeline: &Timeline, trial: &Trial) -> io::Result<()> {
        self.last_id += 1;
        let pid = i64::from(i32::MAX) - self.last_id;
        self.name(pid, &format!("timeline of {label}"))?;
        let origin = (trial.load_span().map(|[from, _]| from))
            .or_else(|| trial.phase_spans(Micros::MAX).next().map(|it| it.from))
            .unwrap_or(trial.start);
        let at = |time: Nanos| origin as f64 + time as f64 / 1e3;
        let mut arrows = Vec::new();
        for it in &timeline.messages {
            let tag = timeline.name(it.tag).unwrap_or("message");
            arrows.push((tag, [(it.from, it.sent), (it.to, it.arrived)]));
        }
        for (index, lane) in timeline.lanes.iter().enumerate() {
            let (tid, name) = (index + 1, rows::label(lane));
            self.event(json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": name } }))?;
            let born = |parent| ("start", [(parent, lane.start), (index, lane.start)]);
            arrows.extend(lane.parent.map(born));
            for (start, interval) in lane.since(0).filter(|(start, it)| *start < it.end) {
                let (state, function) = (words(interval.state), timeline.name(interval.name));
                self.event(json!({
                    "ph": "X", "pid": pid, "tid": tid, "cat": state,
                    "name": function.filter(|_| !interval.state.is_wait()).unwrap_or(state),
                    "ts": at(start), "dur": (interval.end - start) as f64 / 1e3,
                    "args": { "function": function },
                }))?;
                if let Some(waker) = interval
                    .waker
                    .filter(|_| interval.state != LaneState::Receive)
                {
                    arrows.push(("wake", [waker as usize, index].map(|it| (it, interval.end))));
                }
            }
        }
        for (name, ends) in arrows {
            self.last_id += 1;
            for (phase, (index, time)) in ["s", "f"].into_iter().zip(ends) {
                // An arrow's end belongs to the slice around it.
                let time = time.min(timeline.lanes[index].end().saturating_sub(1));
                self.event(json!({
                    "ph": phase, "bp": "e", "cat": "arrow", "name": name, "id": self.last_id,
                    "pid": pid, "tid": index + 1, "ts": at(time),
                }))?;
            }
        }
        Ok(())
    }

    /// The counters of a role that is not measured have its name, and end with it.
    fn totals(&mut self, role: &Role, lane: i64, start: Micros) -> io::Result<()> {
        let [cpu, resident, true_use] =
            ["CPU %", "sum of RES", "sum of PSS"].map(|name| role.qualify(name));
        let (mut since, mut before) = (start, Usage::default());
        for &(time, frame) in role.frames.all() {
            let used = frame.total.since(before);
            let [user, system] = [used.user, used.system]
                .map(|part| 100.0 * part as f64 / time.saturating_sub(since).max(1) as f64);
            self.counter(lane, &cpu, since, json!({ "user": user, "system": system }))?;
            self.size(lane, &resident, time, frame.resident)?;
            (since, before) = (time, frame.total);
        }
        for (time, pss) in role.frames.filter_map(Frame::pss) {
            self.size(lane, &true_use, time, pss)?;
        }
        if role.name.is_some() {
            self.counter(lane, &cpu, since, json!({ "user": 0, "system": 0 }))?;
            self.size(lane, &resident, since + 1, 0)?;
            self.size(lane, &true_use, since + 1, 0)?;
        }
        Ok(())
    }

    fn process(&mut self, process: &Process, role: &Role, pid: i64, end: Micros) -> io::Result<()> {
        let end = process.died().unwrap_or(end);
        self.name(pid, &role.qualify(&process.label(end)))?;
        let args = json!({
            "ppid": process.parent_pid,
            "exit": process.exit,
            "role": role.name,
            "command": process.command(end),
        });
        self.slice(pid, &process.name, [process.born, end], args)?;
        let memories = process.readings.filter_map(|reading| reading.memory);
        for (time, memory) in memories.chain(process.peak.map(|_| (end, Default::default()))) {
            let [anon, shmem, file] = [memory.anon, memory.shmem, memory.file].map(bytes);
            let args = json!({ "RSan": anon, "RSsh": shmem, "RSfd": file });
            self.counter(pid, "bytes", time, args)?;
        }
        let shares = process.shares.filter_map(|share| Some(share.as_ref()?.pss));
        (shares.chain(process.peak_pss.map(|_| (end, 0))))
            .try_for_each(|(time, pss)| self.size(pid, "PSS", time, pss))
    }
}
