//! The cause of a node's death, from the last things it printed.

pub fn diagnose(output: &str, has_booted: bool) -> Option<String> {
    let lines = || output.lines().map(|line| line.trim().trim_end_matches('.'));
    let is_of_memory =
        |it: &&str| it.contains("Cannot allocate") || it.contains("Cannot reallocate");
    if let Some(line) = lines().find(is_of_memory) {
        return Some(format!(
            "the Erlang VM ran out of memory ({line}); use a smaller size"
        ));
    }
    let first = crate::text::clip(lines().find(|line| !line.is_empty())?, 120);
    (!has_booted).then(|| format!("erl did not start ({first}); check the workload's `flags`"))
}
