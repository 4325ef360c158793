//! A process's command line, with its secrets masked. Every collector reads it here.

use std::fs::File;
use std::io::Read;

use crate::event::Pid;
use crate::secrets::Masker;

const SAMPLED_BYTES: usize = 512;
/// A compiler's command line names its file last.
const PROFILED_BYTES: usize = 4096;

/// The arguments with spaces between them. A zombie and a kernel thread have none.
pub fn read(path: &str) -> Option<String> {
    let text = masked_arguments(path, SAMPLED_BYTES).join(" ");
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The program and its arguments; none once the process has ended.
pub fn arguments(pid: Pid) -> Vec<String> {
    masked_arguments(&format!("/proc/{pid}/cmdline"), PROFILED_BYTES)
}

fn masked_arguments(path: &str, most_bytes: usize) -> Vec<String> {
    let mut bytes = vec![0; most_bytes + 1];
    let length = File::open(path).and_then(|mut file| file.read(&mut bytes));
    let text = String::from_utf8_lossy(&bytes[..length.unwrap_or(0).min(most_bytes)]);
    // A title is padded with zeros to the length of the arguments that it replaced.
    let ellipsis = if bytes[most_bytes] == 0 { "" } else { "…" };
    let text = text.trim_end_matches('\0').to_owned() + ellipsis;
    Masker::default().arguments(&Vec::from_iter(text.split_terminator('\0')))
}
