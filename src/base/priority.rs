//! Lowers the priority of the calling thread, and of those that it starts. A refusal by the system is ignored.

/// Below requests and the user's programs.
pub fn background() {
    // On other systems than Linux, this would lower the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}

/// Only idle CPU time. This can't be undone, so the thread must take no lock that others wait for.
pub fn idle() {
    // SAFETY: both calls change the calling thread alone, and zeroes are a valid `sched_param`.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_IDLE, &std::mem::zeroed());
    }
    #[cfg(target_os = "macos")]
    unsafe {
        libc::setpriority(libc::PRIO_DARWIN_THREAD, 0, libc::PRIO_DARWIN_BG);
    }
}
