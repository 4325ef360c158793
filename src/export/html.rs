//! One page that needs nothing else: story, charts, tables, host and scenario.

use std::io::{self, Write};

use askama::Template;

use super::profile;
use super::report::{Part, Report};
use super::svg::{Drawing, write_markup};
use crate::analysis::answer::Answer;
use crate::analysis::curve::CurveResult;
use crate::analysis::figures;
use crate::analysis::profile::difference;
use crate::analysis::tables;
use crate::plot::{Figure, Grid};

#[derive(Template)]
#[template(path = "report.html", config = "assets/templates/askama.toml")]
struct Page<'a> {
    report: &'a Report<'a>,
    /// Each run with its answer, and with what follows its headings to say which run they are about.
    sections: Vec<(&'a Part<'a>, Answer, String)>,
    charts: Vec<Chart>,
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

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let section = |part| match report.is_of_several() {
        true => (part, report.answer(part), format!(": {}", part.label)),
        false => (part, report.answer(part), String::new()),
    };
    let chart = |(curve, figure)| Chart::new(curve, &figure, !report.is_of_several());
    let page = Page {
        report,
        sections: report.parts.iter().map(section).collect(),
        charts: report.charts().into_iter().map(chart).collect(),
    };
    write_markup(&page, out)
}
