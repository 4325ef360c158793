//! What an untimed step has left running, such as a server that `prepare` starts and `conclude` stops.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;

use super::launched::Launched;
use crate::measure::keeper::{Keeper, Keepers, Report};
use crate::sys::descriptors;

pub struct Leftovers(Keeper);

impl Leftovers {
    pub(super) fn new(Launched { keeper, ends, .. }: Launched) -> Self {
        let _ = std::thread::Builder::new().spawn(|| discard(ends.output));
        Self(keeper)
    }

    /// Whatever is still there gets the grace that any leftover process does.
    pub fn end(mut self, keepers: &mut Keepers) {
        self.0.kill();
        while let Some(reports) = self.0.reports() {
            if matches!(reports.last(), Some(Report::Done(_))) {
                return keepers.give_back(self.0);
            }
        }
    }
}

/// Reads until the last writer has gone, so that none waits for room.
fn discard(mut output: PipeReader) {
    while io::copy(&mut output, &mut io::sink())
        .is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock)
    {
        descriptors::readable(&[Some(output.as_fd())], None);
    }
}
