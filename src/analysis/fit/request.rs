//! Fitting the series of one curve: a form for each, shared where that suits them, and then a knee.

use itertools::Itertools;

use super::cells::{self, Cell, Group};
use super::choice::{self, Series};
use super::models::Form;
use super::{Fit, Param, knee};
use crate::event::{Model, Weights};
use crate::units::Unit;

/// With fewer values of a param, every term in it fits equally well.
const LEAST_VALUES_FOR_LAW: usize = 3;
const LEAST_POINTS_FOR_LAW: usize = 6;

pub struct Request<'a> {
    /// One for a model, or two for a law.
    pub params: &'a [Param],
    pub y_unit: Unit,
    /// `None` lets the data choose.
    pub model: Option<Model>,
    pub weights: Weights,
}

/// What the last request worked out for each series, which holds for as long as its cells do.
pub type Memo = Vec<Worked>;

#[derive(Debug, Clone)]
pub struct Worked {
    series: Series,
    own_form: Result<Form, String>,
    fit: Option<(Form, Result<Fit, String>)>,
}

impl Request<'_> {
    /// A fit for each series of points, or why it has none.
    pub fn fit<'g>(
        &self,
        series: impl IntoIterator<Item = &'g Vec<&'g Group>>,
        memo: &mut Memo,
    ) -> Vec<Result<Fit, String>> {
        let mut earlier = std::mem::take(memo).into_iter();
        for cells in series.into_iter().map(|it| cells::pool(it, self.weights)) {
            let same = earlier.next().filter(|it| it.series.cells == cells);
            memo.push(same.unwrap_or_else(|| self.work_on(Series::new(cells))));
        }
        let mut forms = Vec::from_iter(memo.iter().map(|it| it.own_form.clone()));
        let formed = memo.iter().filter(|it| it.own_form.is_ok());
        let series = Vec::from_iter(formed.map(|it| &it.series));
        choice::share(&series, forms.iter_mut().flatten().collect());
        let fit = |(it, form): (&mut Worked, Result<Form, String>)| {
            let form = form?;
            it.fit.take_if(|(earlier, _)| *earlier != form);
            let anew = || (form.clone(), self.fit_form(&form, &it.series));
            it.fit.get_or_insert_with(anew).1.clone()
        };
        memo.iter_mut().zip(forms).map(fit).collect()
    }

    fn work_on(&self, series: Series) -> Worked {
        Worked {
            own_form: self.own_form(&series),
            series,
            fit: None,
        }
    }

    fn fit_form(&self, form: &Form, series: &Series) -> Result<Fit, String> {
        let mut fit = Fit::new(self, form, series).ok_or_else(|| match form.model {
            Some(model) => format!("these values do not determine a {} model", model.name()),
            None => "these values do not determine a law".to_owned(),
        })?;
        let sides = match (self.model, form.model) {
            // A law of scaling that was asked for is meant for the whole range.
            (Some(Model::Amdahl | Model::Gustafson | Model::Usl), _) | (_, None) => return Ok(fit),
            (Some(model), _) => vec![Form::of(model)],
            (None, _) => vec![Form::of(Model::Linear), Form::of(Model::Power)],
        };
        fit.knee = knee::find(self, series, form, &sides).map(Box::new);
        Ok(fit)
    }

    /// The form that a series would get if it were alone, or why it can have none.
    fn own_form(&self, series @ Series { cells, .. }: &Series) -> Result<Form, String> {
        if let [first, second] = self.params {
            return check_grid(cells, [first, second]).map(|()| choice::best_law(series));
        }
        let form = (self.model).map_or_else(|| choice::best_model(series, self.y_unit), Form::of);
        form.check(cells)?;
        match cells.iter().map(|it| it.mean).all_equal() && cells::scatter(cells).sum == 0.0 {
            true => Err("every y is the same".to_owned()),
            false => Ok(form),
        }
    }
}

fn check_grid(cells: &[Cell], [first, second]: [&Param; 2]) -> Result<(), String> {
    let values = |axis: usize| cells.iter().unique_by(|it| it.at[axis].to_bits()).count();
    let (points, across, along) = (cells.len(), values(0), values(1));
    match points >= LEAST_POINTS_FOR_LAW && across.min(along) >= LEAST_VALUES_FOR_LAW {
        true => Ok(()),
        false => Err(format!(
            "a law needs {LEAST_POINTS_FOR_LAW} points, with {LEAST_VALUES_FOR_LAW} values of each param, and has {points}, with {across} of {} and {along} of {}",
            first.name, second.name
        )),
    }
}
