//! One page that needs nothing else: story, charts, tables, host and scenario.

use std::io::{self, Write};

use askama::Template;
use indexmap::IndexSet;

use super::profile;
use super::report::{Part, Report};
use super::svg::Drawing;
use crate::analysis::answer::Answer;
use crate::analysis::curve::CurveResult;
use crate::analysis::figures;
use crate::analysis::tables::{self, Table};
use crate::plot::{Figure, Grid};
use crate::workload::listing::Listing;

#[derive(Template)]
#[template(path = "report.html", config = "assets/templates/askama.toml")]
struct Page<'a> {
    title: String,
    sections: Vec<Section<'a>>,
    story: IndexSet<&'a str>,
    overview: Option<Table>,
    charts: Vec<Chart>,
    timelines: Vec<Drawing>,
    listings: IndexSet<Listing>,
}

/// What is shown of one run alone.
struct Section<'a> {
    part: &'a Part<'a>,
    /// Follows each of its headings, to say which run that is about.
    suffix: String,
    answer: Answer,
    answer_chart: Option<Drawing>,
    facts: Vec<String>,
    tables: Vec<Table>,
    differences: Vec<String>,
    profiles: Vec<profile::Section>,
    /// The scenario's text, with the overrides written in.
    scenario: Option<&'a str>,
}

struct Chart {
    drawing: Drawing,
    residuals: Option<Drawing>,
    scaling: Vec<Drawing>,
    /// A map of the values, and for a law one of its residuals too.
    heat_maps: Vec<(&'static str, Grid)>,
}

impl Chart {
    fn new(curve: &CurveResult, figure: &Figure, with_residuals: bool) -> Self {
        let residuals = Some(figures::residuals(figure, curve))
            .filter(|residuals| with_residuals && !residuals.is_empty());
        let of_law = residuals.as_ref().filter(|_| curve.has_laws());
        let heat_maps = ([("", Some(figure)), ("residuals", of_law)].into_iter())
            .filter_map(|(title, figure)| Some((title, figure?.grid())))
            .filter(|(_, grid)| grid.rows.len() > 1 && (2..=12).contains(&grid.columns.len()));
        Self {
            drawing: Drawing::of(figure),
            residuals: residuals.as_ref().map(Drawing::of),
            scaling: Vec::from_iter(figures::scaling(figure, curve).map(|it| Drawing::of(&it))),
            heat_maps: heat_maps.collect(),
        }
    }
}

impl<'a> Section<'a> {
    fn new(part: &'a Part<'a>, report: &Report<'_>) -> Self {
        let header = &part.run.header;
        let answer = part.answer(report);
        Self {
            part,
            suffix: if report.is_of_several() {
                format!(": {}", part.label)
            } else {
                String::new()
            },
            facts: tables::facts(part.run, &part.results),
            answer_chart: answer.chart.as_ref().map(Drawing::of),
            answer,
            tables: report.tables(part),
            differences: Vec::from_iter(
                profile::differences(part.run)
                    .iter()
                    .map(|it| it.sentence()),
            ),
            profiles: profile::sections(part.run),
            scenario: header.source.as_ref().map(|source| source.text.as_str()),
        }
    }
}

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let parts = || report.parts.iter();
    let chart = |(curve, figure)| Chart::new(curve, &figure, !report.is_of_several());
    let page = Page {
        title: report.title(),
        sections: parts().map(|part| Section::new(part, report)).collect(),
        story: report.story(),
        overview: report.overview(),
        charts: report.charts().into_iter().map(chart).collect(),
        timelines: report.timelines().iter().map(Drawing::of).collect(),
        listings: report.listings(),
    };
    super::markup::write(&page, out)
}
