//! Large buffers that last for one request.

const LARGE: usize = 512 << 10;
const OWN_MAPPING: usize = 32 << 20;

/// glibc takes a smaller buffer than `OWN_MAPPING` from its heaps, one for each thread, where large
/// ones that come and go leave holes as large as the survey. One of that size goes back to the
/// system, and costs only what is filled.
#[inline]
pub fn make_room<T>(buffer: &mut Vec<T>, more: usize) {
    let item = size_of::<T>().max(1);
    if (buffer.len() + more) * item > LARGE && buffer.capacity() * item < OWN_MAPPING {
        buffer.reserve_exact(OWN_MAPPING.div_ceil(item));
    }
}
