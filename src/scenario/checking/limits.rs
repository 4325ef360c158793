//! How large a scenario may be. Each limit is checked before the memory that it guards is taken.

pub const MOST_TRIALS: usize = 100_000;
/// The limit for one `params` table.
pub const MOST_PARAMS: usize = 1_000;
/// The limit for all ranges together: above that on trials, since `--set` may leave ranges out.
pub const MOST_RANGE_VALUES: usize = 500_000;
/// The commands and params of all points, with placeholders replaced.
pub const LARGEST_EXPANSION: usize = 256 << 20;
/// The params of all points. They go into a recording's first line, which must stay readable.
pub const LARGEST_POINT_LIST: usize = 32 << 20;
/// Linux starts no program with a longer argument (`MAX_ARG_STRLEN`).
pub const LONGEST_SHELL_LINE: usize = 128 << 10;
