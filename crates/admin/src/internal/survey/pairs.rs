//! A sieve for searches: which pairs of neighbouring bytes a name has in lower case, folded into 64 bits.

#[derive(Clone, Copy, Debug, Default)]
pub struct Pairs(u64);

impl Pairs {
    pub fn of(name: &str) -> Self {
        if name.is_ascii() { Self::of_bytes(name) } else { Self::of_bytes(&name.to_lowercase()) }
    }

    fn of_bytes(name: &str) -> Self {
        let lower = || name.bytes().map(|byte| u32::from(byte.to_ascii_lowercase()));
        let bit = |(first, second): (u32, u32)| {
            1 << ((first << 8 | second).wrapping_mul(0x9e37_79b1) >> 26)
        };
        Self(lower().zip(lower().skip(1)).map(bit).fold(0, |all, bit| all | bit))
    }

    /// A name that lacks one of a word's pairs cannot contain the word.
    pub fn may_contain(self, word: Self) -> bool {
        self.0 & word.0 == word.0
    }
}

impl FromIterator<Self> for Pairs {
    fn from_iter<I: IntoIterator<Item = Self>>(names: I) -> Self {
        Self(names.into_iter().fold(0, |all, own| all | own.0))
    }
}
