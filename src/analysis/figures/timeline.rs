//! Each host's CPU and memory over the whole run.

use crate::analysis::run::{Frame, Run};
use crate::event::Usage;
use crate::plot::{Axis, Band, Figure, Ink, Scale, Scaling, Trace};
use crate::units::{KIB, Micros, Unit, seconds};

const STEPS: u64 = 320;
/// The hosts of a pool all do the same, and there may be hundreds.
const MOST_POOLED_HOSTS: usize = 4;

type Line = Vec<(f64, f64)>;

pub fn timelines(run: &Run) -> Vec<Figure> {
    let hosts = (0..run.hosts.len()).filter(|host| *host < MOST_POOLED_HOSTS || !run.is_pooled());
    let step = (run.end / STEPS).max(100_000);
    let figures = hosts.filter_map(|host| Timeline { run, host, step }.figures());
    figures.flatten().collect()
}

struct Timeline<'a> {
    run: &'a Run,
    host: usize,
    step: Micros,
}

impl Timeline<'_> {
    fn figures(&self) -> Option<[Figure; 2]> {
        let rss = self.memory(|frame| Some(frame.resident));
        rss.iter().filter(|(_, bytes)| *bytes > 0.0).nth(1)?;
        let cpu = [
            ("user", self.cpu(|it| it.user)),
            ("system", self.cpu(|it| it.system)),
        ];
        let memory = [
            ("true use (PSS)", self.memory(Frame::pss)),
            ("naive sum (RES)", rss),
        ];
        Some([
            self.figure("CPU during the run (100% is one core)", Unit::Percent, cpu),
            self.figure("memory during the run", Unit::Bytes, memory),
        ])
    }

    fn cpu(&self, part: fn(Usage) -> Micros) -> Line {
        let at = |index: u64| self.run.usage_at(self.host, index * self.step);
        let percent =
            |index| 100.0 * part(at(index).since(at(index - 1))) as f64 / self.step as f64;
        let indices = 1..=self.run.end.div_ceil(self.step);
        Vec::from_iter(indices.map(|index| (seconds(index * self.step), percent(index))))
    }

    /// Each step of time keeps its highest reading, so that no peak is lost.
    fn memory(&self, kib: fn(&Frame) -> Option<u64>) -> Line {
        let readings = Vec::from_iter(self.run.trials_on(self.host).flat_map(|trial| {
            let frames = trial.measured().frames.all().iter();
            let sizes = frames.filter_map(|(time, frame)| Some((*time, kib(frame)?)));
            sizes.chain(trial.end.map(|end| (end, 0)))
        }));
        let steps = readings.chunk_by(|a, b| a.0 / self.step == b.0 / self.step);
        let peaks = steps.filter_map(|step| step.iter().max_by_key(|(_, kib)| *kib));
        Vec::from_iter(peaks.map(|(time, kib)| (seconds(*time), *kib as f64 * KIB as f64)))
    }

    fn figure(&self, title: &str, unit: Unit, lines: [(&str, Line); 2]) -> Figure {
        let title = match &self.run.hosts[..] {
            [_] => title.to_owned(),
            hosts => format!("{title} on {}", hosts[self.host].name),
        };
        let x = Scale::linear(0.0, seconds(self.run.end + self.step));
        let ys = lines.iter().flat_map(|(_, line)| line).map(|(_, y)| *y);
        let y = Axis::new("", unit, Scale::around(ys, Scaling::Linear, true));
        let traces = (lines.into_iter().enumerate())
            .map(|(rank, (label, line))| Trace::line(label, Ink::Series(rank), line));
        let trials = self.run.trials_on(self.host);
        let phases = trials.flat_map(|it| it.phase_spans(self.run.end));
        let bands = phases.map(|phase| Band {
            name: phase.name.to_owned(),
            from: seconds(phase.from),
            to: seconds(phase.to),
        });
        let x = Axis::new("time", Unit::Seconds, x);
        let mut figure = Figure::new(&title, x, y, traces.collect());
        figure.bands.extend(bands);
        figure
    }
}
