//! Whose code may run without the checks that keep the safe API sound, and the thread that all other code gets.

use std::{panic, thread};

use crate::io::LlvmInUse;

/// These crates' passes are tested to keep LLVM's preconditions, to say what they change and to leave valid IR.
const OWN_CRATES: [&str; 6] =
    ["juliair_atomics", "juliair_core", "juliair_gc", "juliair_multiversion", "juliair_pipeline", "juliair_types"];

/// Some of LLVM's passes recurse. Only the pages that are used cost anything.
const STACK_BYTES: usize = 64 << 20;

/// Whether one of juliair's crates defines the type. They forbid `unsafe`, and any mark that they could set in safe
/// code, others could set too.
pub(crate) fn is_own<T>() -> bool {
    std::any::type_name::<T>().split_once("::").is_some_and(|(name, _)| OWN_CRATES.contains(&name))
}

/// Runs `work` on a new thread, and waits for it.
///
/// inkwell frees and rewrites IR through shared references, but its handles cannot leave their thread. So code that is
/// `Send`, and runs where the caller's thread-local variables are out of reach, has the module's context to itself.
///
/// # Safety
/// Whatever `work` captures or returns that is not `Send` must be usable from another thread while this one waits.
pub(crate) unsafe fn isolated<T>(in_use: &LlvmInUse, work: impl FnOnce() -> T) -> T {
    struct Lent<T>(T);
    // SAFETY: the caller's promise.
    unsafe impl<T> Send for Lent<T> {}
    impl<T> Lent<T> {
        /// A closure that named the field would capture it alone.
        fn take(self) -> T {
            self.0
        }
    }

    let work = Lent(work);
    let mut builder = thread::Builder::new().stack_size(STACK_BYTES);
    if let Some(name) = thread::current().name() {
        builder = builder.name(name.to_owned());
    }
    let permit = in_use.permit();
    thread::scope(|scope| {
        let worker = builder.spawn_scoped(scope, move || Lent(permit.cover(work.take())));
        match worker.expect("cannot start a thread").join() {
            Ok(outcome) => outcome.take(),
            Err(payload) => panic::resume_unwind(payload),
        }
    })
}
