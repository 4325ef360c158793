//! An amount of memory that is known to lie between two sizes.

use serde::{Deserialize, Serialize};

use super::Measurement;
use crate::units::KIB;

/// Both ends are in KiB.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub low: u64,
    pub high: u64,
}

impl Bounds {
    /// The `high` of what has no known limit. JSON readers that use doubles can still hold it.
    pub const UNKNOWN: u64 = 1 << 52;
    /// Other users of the same libraries move a small PSS by this much anyway.
    pub const SLACK: u64 = 1024;
    /// Thousandths of `low`. Bounds that are further apart are worth a PSS pass.
    pub const PASS_WANTED: u64 = 15;
    /// Thousandths of `low`: how far from the truth a figure may be.
    const TIGHT: u64 = 30;

    pub fn exactly(size: u64) -> Self {
        Self {
            low: size,
            high: size,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            low: self.low.saturating_add(other.low),
            high: self.high.saturating_add(other.high),
        }
    }

    /// The bounds of whichever of the two amounts is larger.
    pub fn larger(self, other: Self) -> Self {
        Self {
            low: self.low.max(other.low),
            high: self.high.max(other.high),
        }
    }

    pub fn is_within(self, thousandths: u64) -> bool {
        let allowed = (self.low.saturating_mul(thousandths) / 1000).max(Self::SLACK);
        self.high.saturating_sub(self.low) <= allowed
    }

    /// Whether `low` may be shown as the figure itself, and not as a range.
    pub fn is_tight(self) -> bool {
        self.is_within(Self::TIGHT)
    }
}

impl From<Bounds> for Measurement {
    fn from(bounds: Bounds) -> Self {
        match bounds {
            Bounds { high: 0, .. } => Self::default(),
            Bounds { low: 1.., .. } if bounds.is_tight() => Self::Exact(bytes(bounds.low)),
            Bounds { low, high } => Self::Range {
                low: bytes(low),
                high: (high < Bounds::UNKNOWN).then_some(bytes(high)),
            },
        }
    }
}

fn bytes(kib: u64) -> f64 {
    kib as f64 * KIB as f64
}
