//! Returns the memory that the daemon has freed to the system.

/// Trims after each burst of work. glibc would otherwise keep a catch-up's peak for good.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn return_memory_after(work: std::sync::Arc<crate::base::notifier::Notifier>) {
    use std::time::Duration;

    // SAFETY: these only set limits. Fixing them stops glibc from raising them to many megabytes for each thread.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 10);
    }
    _ = std::thread::Builder::new().name("trim".into()).spawn(move || {
        loop {
            let seen = work.version();
            std::thread::sleep(Duration::from_secs(2));
            // SAFETY: it touches only free memory, under the allocator's own locks.
            unsafe { libc::malloc_trim(0) };
            work.wait(seen, Duration::from_secs(60));
        }
    });
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_memory_after(_: std::sync::Arc<crate::base::notifier::Notifier>) {}
