//! What LLVM keeps for the whole process, for drivers such as `jlopt`.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, Once, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::ffi::{Output, Sink, Slice};
use crate::{Error, ErrorKind};

unsafe extern "C" {
    safe fn jlir_option_arity(name: Slice<'_, u8>) -> u8;
    fn jlir_options_set(arguments: Slice<'_, *const c_char>, problem: Sink<'_, u8>) -> bool;
    fn jlir_option_reset(name: Slice<'_, u8>);
    safe fn jlir_stream_was_closed(descriptor: u32) -> bool;
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    fn jlir_exit_on_fatal_error(program: *const c_char);
}

/// Held by each [`LlvmOptions`] for its whole life.
static OPTIONS: RwLock<()> = RwLock::new(());
/// Written while options change, and read while this crate calls LLVM. It says whether calls must take turns.
static IN_USE: RwLock<bool> = RwLock::new(false);
static TURN: Mutex<()> = Mutex::new(());

/// How the options start that make LLVM count, time or print in global variables.
const STATEFUL_OPTIONS: [&str; 8] =
    ["debug", "opt-bisect", "opt-disable", "pass-remarks", "print-", "stats", "time-", "track-memory"];

thread_local! {
    /// Whether this thread, or one that waits for it, holds `IN_USE`.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Keeps LLVM's options from changing. Each call from safe code into LLVM holds one.
pub(crate) struct LlvmInUse(Option<(RwLockReadGuard<'static, bool>, Option<MutexGuard<'static, ()>>)>);

impl LlvmInUse {
    pub(crate) fn begin() -> Self {
        if IS_INSIDE.replace(true) {
            return Self(None);
        }
        let takes_turns = IN_USE.read().unwrap_or_else(PoisonError::into_inner);
        let turn = takes_turns.then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner));
        Self(Some((takes_turns, turn)))
    }

    pub(crate) fn permit(&self) -> Permit<'_> {
        Permit(PhantomData)
    }
}

impl Drop for LlvmInUse {
    fn drop(&mut self) {
        if self.0.is_some() {
            IS_INSIDE.set(false);
        }
    }
}

/// Lets another thread work under this one's [`LlvmInUse`].
pub(crate) struct Permit<'a>(PhantomData<&'a ()>);

impl Permit<'_> {
    /// Runs `work`, which must be all that this thread does.
    pub(crate) fn cover<T>(self, work: impl FnOnce() -> T) -> T {
        IS_INSIDE.set(true);
        work()
    }
}

/// Whether the process is ending, which destroys LLVM's options under any thread that still runs.
static IS_EXITING: Mutex<bool> = Mutex::new(false);

extern "C" fn note_exit() {
    // An option such as `-help` exits while it is being set.
    if !IS_INSIDE.get() {
        *IS_EXITING.lock().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

/// Runs `change` on LLVM's options while nothing else of this crate's uses them, unless the process is ending.
fn change_options<T>(takes_turns: bool, change: impl FnOnce() -> T) -> Option<T> {
    static WATCH_EXIT: Once = Once::new();
    WATCH_EXIT.call_once(|| _ = atexit(note_exit));
    let mut in_use = IN_USE.write().unwrap_or_else(PoisonError::into_inner);
    *in_use = takes_turns;
    let is_exiting = IS_EXITING.lock().unwrap_or_else(PoisonError::into_inner);
    if *is_exiting {
        return None;
    }
    IS_INSIDE.set(true);
    let outcome = change();
    IS_INSIDE.set(false);
    Some(outcome)
}

/// LLVM's own command-line options, such as `-print-before`, set for as long as this value lives.
///
/// LLVM keeps them in global variables. So [`LlvmOptions::set`] waits until no other value of this
/// type lives, unless neither sets anything. Setting and dropping also wait for the parsing, runs and
/// inspections of other threads, but cannot wait for what those do through inkwell itself. Under
/// options that count, time or print, runs take turns. LLVM cannot undo a few options, such as
/// `-pass-remarks`.
pub struct LlvmOptions {
    names: Vec<String>,
    _lock: Result<RwLockReadGuard<'static, ()>, RwLockWriteGuard<'static, ()>>,
}

impl LlvmOptions {
    /// Whether LLVM's option of this name, without dashes, needs a value; `None` if there is none.
    pub fn needs_value(name: &str) -> Option<bool> {
        let _in_use = LlvmInUse::begin();
        match jlir_option_arity(Slice::new(name.as_bytes())) {
            0 => None,
            arity => Some(arity == 2),
        }
    }

    /// Sets options, each written `-name` or `-name=value`.
    ///
    /// # Errors
    /// [`ErrorKind::Option`] if LLVM rejects one, or this is called from a pass or an inspection.
    pub fn set(arguments: &[String]) -> Result<Self, Error> {
        if arguments.is_empty() {
            return Ok(Self { names: Vec::new(), _lock: Ok(OPTIONS.read().unwrap_or_else(PoisonError::into_inner)) });
        }
        if IS_INSIDE.get() {
            return Err(Error::new(ErrorKind::Option, "LLVM's options cannot change while it runs")
                .with_remedy("set them before the run"));
        }
        let name_of = |argument: &String| argument.trim_start_matches('-').split('=').next().map(str::to_owned);
        let options = Self {
            names: arguments.iter().filter_map(name_of).collect(),
            _lock: Err(OPTIONS.write().unwrap_or_else(PoisonError::into_inner)),
        };
        let takes_turns = options.names.iter().any(|name| STATEFUL_OPTIONS.iter().any(|start| name.starts_with(start)));
        // SAFETY: `change_options` keeps other callers out.
        let outcome = change_options(takes_turns, || arguments.iter().try_for_each(|it| unsafe { set_option(it) }));
        outcome.unwrap_or_else(|| Err(Error::new(ErrorKind::Option, "the process is ending")))?;
        Ok(options)
    }
}

/// # Safety
/// No other thread may use LLVM's options.
unsafe fn set_option(argument: &str) -> Result<(), Error> {
    let invalid = |why: &str| Error::new(ErrorKind::Option, format!("LLVM rejects `{argument}`{why}"));
    let text = CString::new(argument).map_err(|_| invalid(": it holds a null character"))?;
    let mut problem = String::new();
    // SAFETY: the strings outlive the call, and the caller keeps others out.
    if !unsafe { jlir_options_set(Slice::new(&[c"LLVM".as_ptr(), text.as_ptr()]), problem.sink()) } {
        // LLVM explains a bad value on standard error instead.
        return Err(invalid(&problem.lines().next().map(|why| format!(": {why}")).unwrap_or_default()));
    }
    Ok(())
}

impl Drop for LlvmOptions {
    fn drop(&mut self) {
        if self.names.is_empty() {
            return;
        }
        change_options(false, || {
            for name in &self.names {
                // SAFETY: `change_options` keeps other callers out.
                unsafe { jlir_option_reset(Slice::new(name.as_bytes())) }
            }
        });
    }
}

/// Makes LLVM's fatal errors print `program: …` and exit with status 1, where they would abort.
/// They remain for what cannot be checked beforehand, such as a function's unknown `target-cpu`.
pub fn exit_on_fatal_llvm_error(program: &'static CStr) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _alone = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the name lives as long as the process.
    unsafe { jlir_exit_on_fatal_error(program.as_ptr()) }
}

/// Whether the process started with this standard stream closed, or open only the other way. Rust's own streams take
/// that for an empty input and a successful write. Always false on Windows.
pub fn stream_was_closed(descriptor: u32) -> bool {
    jlir_stream_was_closed(descriptor)
}
