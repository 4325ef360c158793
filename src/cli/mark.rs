//! `mark`.

use super::{Ending, say};
use crate::failure::{Failure, Result, cause};
use crate::measure::mark::{self, Answer};

/// Outside a trial it does nothing, so that a script with marks also runs unmeasured.
pub fn main(name: &str) -> Result<Ending> {
    let answer = mark::request(name).map_err(|error| {
        Failure::Missing(format!(
            "cannot reach the run to mark {name}: {}; call it from a workload that is still being measured, in the same network namespace",
            cause(&error)
        ))
    })?;
    match answer {
        Answer::Marked => {}
        Answer::NotInTrial => say("note: this is not inside a workload, so nothing was marked"),
        Answer::Refused(reason) => {
            return Err(Failure::Input(format!("cannot mark {name}: {reason}")));
        }
    }
    Ok(Ending::Well)
}
