mod look;
pub use look::{Look, spell_in_ascii};
pub fn run(watch: Option<crate::watch::Watch>) -> crate::failure::Result<(Option<crate::watch::Watch>, Option<i32>)> {
    Ok((watch, None))
}
