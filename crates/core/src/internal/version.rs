//! Pulsar release numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Older than every release.
    pub const ANY: Self = Self(0, 0, 0);

    /// As a release is spoken of: `3.3`, or `4.0.7`.
    pub fn short(self) -> String {
        match self {
            Self(major, minor, 0) => format!("{major}.{minor}"),
            _ => self.to_string(),
        }
    }

    /// Reads the start of `4.0.8`, `3.0.10.0` or `2.11.0-vendor-SNAPSHOT`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim().split(['.', '-']).map(|part| part.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
    }

    /// Whether this release has a change, given the first release with it on each line.
    /// Every line after the last one listed has it; other lines do not.
    pub fn has(self, first_in: &[Self]) -> bool {
        let on_own_line = |first: &Self| (self.0, self.1) == (first.0, first.1) && self >= *first;
        first_in.last().is_none_or(|last| self >= *last) || first_in.iter().any(on_own_line)
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
