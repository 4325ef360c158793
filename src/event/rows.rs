//! What the rows of numbers have in common. Each macro must be given every field of its struct.

/// Writes the struct as an array. The derived `Deserialize` reads one, so the order is the struct's.
macro_rules! serialize_as_array {
    ($row:ident: $($field:ident),+) => {
        impl serde::Serialize for $row {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                let Self { $($field),+ } = self;
                ($($field),+).serialize(to)
            }
        }
    };
}

/// Gives a struct of `u64`s `combine` and a saturating `+`, which work field by field.
macro_rules! fieldwise {
    ($row:ident: $($field:ident),+) => {
        impl $row {
            pub fn combine(self, other: Self, with: impl Fn(u64, u64) -> u64) -> Self {
                Self { $($field: with(self.$field, other.$field)),+ }
            }
        }

        impl std::ops::Add for $row {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                self.combine(other, u64::saturating_add)
            }
        }
    };
}

pub(super) use {fieldwise, serialize_as_array};
