//! Takes bytes and variable-length numbers off the front of a slice.

pub type Problem = &'static str;

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, length: u64) -> Result<&'a [u8], Problem> {
        let parts = usize::try_from(length).ok().and_then(|length| self.0.split_at_checked(length));
        let (taken, rest) = parts.ok_or("it ends too early")?;
        self.0 = rest;
        Ok(taken)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Problem> {
        self.take(N as u64)?.try_into().map_err(|_| "it ends too early")
    }

    /// Seven bits to a byte, the lowest first, as in both Protocol Buffers and Avro.
    pub fn varint(&mut self) -> Result<u64, Problem> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err("a number in it is too long")
    }
}
