//! The page that a safepoint poll reads. As in Julia, the read faults, and the signal's handler collects.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use super::heap::Address;

pub struct Page {
    memory: *mut c_void,
    is_armed: bool,
}

impl Page {
    pub fn new() -> Self {
        // SAFETY: the mapping is new, and the handler has the signature that `SA_SIGINFO` asks for.
        let memory = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
            libc::mmap(ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
        };
        assert_ne!(memory, libc::MAP_FAILED, "cannot map the safepoint page");
        Self { memory, is_armed: true }
    }

    pub fn address(&self) -> Address {
        self.memory.expose_provenance() as Address
    }

    /// Makes the next poll collect. The ones after it do not, until the program calls the runtime.
    pub fn arm(&mut self) {
        self.set_armed(true);
    }

    fn set_armed(&mut self, is_armed: bool) {
        if mem::replace(&mut self.is_armed, is_armed) != is_armed {
            // SAFETY: the page is ours, and only polls read it.
            unsafe { libc::mprotect(self.memory, 1, if is_armed { libc::PROT_NONE } else { libc::PROT_READ }) };
        }
    }
}

/// Compiled code is never inside the allocator or the runtime when it polls, so the handler may use both.
extern "C" fn on_fault(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid description of the fault.
    let address = unsafe { (*info).si_addr() };
    if super::MACHINE.with(|machine| machine.try_borrow().is_ok_and(|machine| machine.page.memory == address)) {
        return super::with(|machine| {
            machine.safepoint(&mut [])?;
            machine.page.set_armed(false);
            Ok(())
        });
    }
    // SAFETY: this restores the default action, which the access meets when it is retried.
    unsafe { libc::signal(libc::SIGSEGV, libc::SIG_DFL) };
}
