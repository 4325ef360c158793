//! What an export is made of: one run or several, and what was picked from them.

use indexmap::IndexSet;
use itertools::Itertools;

use super::Redacted;
use crate::analysis::answer::Answer;
use crate::analysis::curve::CurveResult;
use crate::analysis::figures::{self, Backdrop};
use crate::analysis::point::PointResult;
use crate::analysis::tables::{self, Table};
use crate::analysis::{Results, Run, difference};
use crate::catalogue::metrics::{PEAK_PSS, WALL};
use crate::event::Curve;
use crate::plot::{Figure, Scaling};
use crate::text;
use crate::units::{Unit, metric_label};
use crate::workload::listing::Listing;

pub struct Report<'a> {
    /// The runs, of which there is at least one.
    pub parts: Vec<Part<'a>>,
    backdrops: &'a [Backdrop],
    /// An index into all of the report's curves.
    chart: Option<usize>,
    /// If there are any, one table of them replaces all others.
    pub metrics: Vec<String>,
    pub has_source: bool,
    /// A table to write in place of the whole report.
    pub only_table: Option<Table>,
}

pub struct Part<'a> {
    /// What tells this run from the others; empty if it is the only one.
    pub label: String,
    pub run: &'a Redacted,
    pub results: Results,
}

impl<'a> Part<'a> {
    fn of(run: &'a Redacted) -> Self {
        Self {
            label: String::new(),
            run,
            results: Results::of(run),
        }
    }
}

impl<'a> Report<'a> {
    /// The charts show `backdrops` as faint series.
    pub fn of(run: &'a Redacted, backdrops: &'a [Backdrop]) -> Self {
        Self {
            parts: vec![Part::of(run)],
            backdrops,
            chart: None,
            metrics: Vec::new(),
            has_source: false,
            only_table: None,
        }
    }

    /// Each further run comes, as the first does, with the name to use if nothing else differs.
    pub fn of_several(first: &'a (Redacted, String), others: &'a [(Redacted, String)]) -> Self {
        let mut report = Self::of(&first.0, &[]);
        if others.is_empty() {
            return report;
        }
        let all = [first].into_iter().chain(others);
        let headers = Vec::from_iter(all.map(|(run, name)| (&*run.header, name.clone())));
        (report.parts).extend(others.iter().map(|(run, _)| Part::of(run)));
        for (part, label) in report.parts.iter_mut().zip(difference::labels(&headers)) {
            part.label = label;
        }
        report
    }

    pub fn is_of_several(&self) -> bool {
        self.parts.len() > 1
    }

    pub fn answer(&self, part: &Part<'_>) -> Answer {
        let mut answer = Answer::of(part.run, &part.results, self.backdrops);
        answer.chart.take_if(|_| self.whole_run().is_none());
        answer
    }

    pub fn title(&self) -> String {
        let titles = self.parts.iter().map(|part| &part.run.outline().title);
        titles.unique().join("; ")
    }

    /// The paragraphs of the scenarios' `about`, each only once.
    pub fn story(&self) -> IndexSet<&'a str> {
        let about = self.parts.iter().map(|part| &part.run.outline().about);
        let paragraphs = about.flat_map(|about| about.split("\n\n"));
        paragraphs.filter(|text| !text.is_empty()).collect()
    }

    /// Every curve, with the index of the first run that has it.
    fn all_curves(&self) -> Vec<(usize, &CurveResult)> {
        let mut all: Vec<(usize, &CurveResult)> = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            let earlier = all.len();
            for curve in &part.results.curves {
                if !all[..earlier].iter().any(|(_, other)| other.is_like(curve)) {
                    all.push((index, curve));
                }
            }
        }
        all
    }

    /// `typed` is a chart's number, or the metric that it shows.
    pub fn pick_chart(&mut self, typed: &str) -> Result<(), String> {
        let curves = Vec::from_iter(self.all_curves().into_iter().map(|(_, it)| &it.curve));
        let found = (0..curves.len()).find(|index| typed.parse() == Ok(index + 1));
        let Some(found) = found.or(curves.iter().position(|curve| curve.y == typed)) else {
            let entry =
                |(number, it): (u32, &&Curve)| format!("{number} for {} over {}", it.y, it.x);
            return Err(match &*(1..).zip(&curves).map(entry).join(", ") {
                "" => "this recording has no curve to pick; leave out --chart".to_owned(),
                all => {
                    format!("there is no chart `{typed}`; give its metric, or its number: {all}")
                }
            });
        };
        self.chart = Some(found);
        Ok(())
    }

    pub fn pick_metrics(&mut self, metrics: Vec<String>) -> Result<(), String> {
        let known = self
            .parts
            .iter()
            .flat_map(|it| it.results.metric_names(it.run));
        let known: IndexSet<&str> = known.collect();
        if let Some(unknown) = metrics.iter().find(|it| !known.contains(it.as_str())) {
            let cure = text::suggestion(unknown, known);
            return Err(format!("no ok trial has the metric `{unknown}`; {cure}"));
        }
        self.metrics = metrics;
        Ok(())
    }

    /// The curves that were picked, each with its figure, in which every run that has it appears.
    pub fn charts(&self) -> Vec<(&CurveResult, Figure)> {
        let picked = (self.all_curves().into_iter().enumerate())
            .filter(|(index, _)| self.chart.is_none_or(|chart| chart == *index));
        Vec::from_iter(picked.map(|(_, (first, curve))| (curve, self.figure(first, curve))))
    }

    fn figure(&self, first: usize, curve: &CurveResult) -> Figure {
        let inks = |curve: &CurveResult| curve.series.last().map_or(0, |series| series.rank + 1);
        let mut next_ink = inks(curve);
        let later = self.parts[first + 1..].iter().filter_map(|part| {
            let twin = part.results.curves.iter().find(|it| it.is_like(curve))?;
            next_ink += inks(twin);
            Some(Backdrop {
                label: part.label.clone(),
                name: part.label.clone(),
                header: part.run.header.clone(),
                curves: vec![twin.clone()],
                first_ink: Some(next_ink - inks(twin)),
            })
        });
        let backdrops = Vec::from_iter(later.chain(self.backdrops.iter().cloned()));
        let Part { label, run, .. } = &self.parts[first];
        let mut named = curve.clone();
        let labels = (named.series.iter_mut().map(|series| &mut series.label))
            .chain(named.fits.iter_mut().map(|fit| &mut fit.label));
        labels.for_each(|own| *own = text::spaced([label, own]));
        figures::curve(run, &named, &backdrops, [Scaling::Auto; 2])
    }

    /// `None` where a picked chart stands alone, or several runs share their charts.
    pub fn whole_run(&self) -> Option<&'a Redacted> {
        (self.chart.is_none() && !self.is_of_several()).then(|| self.parts[0].run)
    }

    pub fn timelines(&self) -> Vec<Figure> {
        (self.whole_run()).map_or_else(Vec::new, |run| figures::timelines(run))
    }

    /// Every point of every run, with the run's label, its own, and its number of ok trials.
    pub fn points(&self) -> impl Iterator<Item = (&Run, &PointResult, Vec<String>)> {
        self.parts.iter().flat_map(|part| {
            let run: &Run = part.run;
            part.results.points.iter().map(move |it| {
                let count = it.ok_trials(run).count().to_string();
                (run, it, vec![part.label.clone(), it.label(run), count])
            })
        })
    }

    /// The picked metrics side by side. With none picked, several runs get those that they plot.
    pub fn overview(&self) -> Option<Table> {
        let mut metrics: IndexSet<&str> = self.metrics.iter().map(String::as_str).collect();
        if metrics.is_empty() && self.is_of_several() {
            metrics.extend(self.all_curves().iter().map(|(_, it)| it.curve.y.as_str()));
            metrics.extend([WALL.name, PEAK_PSS.name]);
        }
        metrics.first()?;
        let mut rows = Vec::new();
        for (run, point, mut row) in self.points() {
            row.extend(metrics.iter().map(|metric| match point.stats(run, metric) {
                Some(stats) => tables::mean_with_margin(&stats, Unit::of_metric(metric)),
                None => point.median(run, metric).format(Unit::of_metric(metric)),
            }));
            rows.push(row);
        }
        let mut columns = Vec::from(["run", "point", ">n"].map(str::to_owned));
        columns.extend(metrics.iter().map(|it| format!(">{}", metric_label(it))));
        Some(Table::new("means with their 95% intervals", &columns, rows))
    }

    pub fn tables(&self, part: &Part<'_>) -> Vec<Table> {
        match self.metrics.is_empty() {
            true => tables::all(part.run, &part.results),
            false => Vec::new(),
        }
    }

    /// Code that several runs share is listed once.
    pub fn listings(&self) -> IndexSet<Listing> {
        let parts = self.parts.iter().filter(|_| self.has_source);
        parts.flat_map(|part| part.run.listings()).collect()
    }
}
