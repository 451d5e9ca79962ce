//! Has large buffers mapped one by one, so that the system gets them back when they are freed.
//! Kept in an allocator's heaps, brokers' reports leave holes of a third of the survey or more.

/// glibc's own default.
const LARGE: usize = 128 << 10;

/// glibc raises its limit once a large buffer is freed, unless the limit has been set.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "mallopt takes two numbers, and the allocator's own lock")]
pub fn give_large_buffers_back() {
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE as libc::c_int) };
}

/// musl maps large buffers already, but has one lock for all threads, so small ones are mimalloc's.
#[cfg(target_env = "musl")]
mod musl {
    use super::LARGE;
    use mimalloc::MiMalloc;
    use std::alloc::{GlobalAlloc, Layout, System};

    struct BySize;

    #[global_allocator]
    static ALLOCATOR: BySize = BySize;

    #[expect(unsafe_code, reason = "a block's size, which every call gives, tells whose it is")]
    unsafe impl GlobalAlloc for BySize {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            match layout.size() {
                LARGE.. => unsafe { System.alloc(layout) },
                _ => unsafe { MiMalloc.alloc(layout) },
            }
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            match layout.size() {
                LARGE.. => unsafe { System.alloc_zeroed(layout) },
                _ => unsafe { MiMalloc.alloc_zeroed(layout) },
            }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            match layout.size() {
                LARGE.. => unsafe { System.dealloc(block, layout) },
                _ => unsafe { MiMalloc.dealloc(block, layout) },
            }
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            match (layout.size() >= LARGE, size >= LARGE) {
                (true, true) => unsafe { System.realloc(block, layout, size) },
                (false, false) => unsafe { MiMalloc.realloc(block, layout, size) },
                _ => unsafe {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                },
            }
        }
    }
}
