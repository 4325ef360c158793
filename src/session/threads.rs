//! Starting threads and taking locks, without a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use crate::failure::{Failure, Result};

pub fn in_background(work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = std::thread::Builder::new().spawn(work);
    thread.map_err(|error| Failure::cannot("start a thread", &error, "raise `ulimit -u`"))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
