//! What LLVM keeps for the whole process, for drivers such as `jlopt`.

use std::ffi::{CStr, CString, c_char};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::ffi::{Output, Sink, Slice};
use crate::{Error, ErrorKind};

unsafe extern "C" {
    safe fn jlir_option_arity(name: Slice<'_, u8>) -> u8;
    fn jlir_options_set(arguments: Slice<'_, *const c_char>, problem: Sink<'_, u8>) -> bool;
    fn jlir_option_reset(name: Slice<'_, u8>);
    fn jlir_exit_on_fatal_error(program: *const c_char);
}

static OPTIONS: RwLock<()> = RwLock::new(());

/// LLVM's own command-line options, such as `-print-before`, set for as long as this value lives.
///
/// LLVM keeps them in global variables. So [`LlvmOptions::set`] waits until no other value of this
/// type lives, unless neither sets anything; and threads that use LLVM without holding one must
/// not run meanwhile. LLVM cannot undo a few options, such as `-pass-remarks`.
pub struct LlvmOptions {
    names: Vec<String>,
    _lock: Result<RwLockReadGuard<'static, ()>, RwLockWriteGuard<'static, ()>>,
}

impl LlvmOptions {
    /// Whether LLVM's option of this name, without dashes, needs a value; `None` if there is none.
    pub fn needs_value(name: &str) -> Option<bool> {
        match jlir_option_arity(Slice::new(name.as_bytes())) {
            0 => None,
            arity => Some(arity == 2),
        }
    }

    /// Sets options, each written `-name` or `-name=value`.
    ///
    /// # Errors
    /// [`ErrorKind::Option`] if LLVM rejects one.
    pub fn set(arguments: &[String]) -> Result<Self, Error> {
        if arguments.is_empty() {
            return Ok(Self { names: Vec::new(), _lock: Ok(OPTIONS.read().unwrap_or_else(PoisonError::into_inner)) });
        }
        let name_of = |argument: &String| argument.trim_start_matches('-').split('=').next().map(str::to_owned);
        let options = Self {
            names: arguments.iter().filter_map(name_of).collect(),
            _lock: Err(OPTIONS.write().unwrap_or_else(PoisonError::into_inner)),
        };
        for argument in arguments {
            let invalid = |why: &str| Error::new(ErrorKind::Option, format!("LLVM rejects `{argument}`{why}"));
            let text = CString::new(argument.as_str()).map_err(|_| invalid(": it holds a null character"))?;
            let mut problem = String::new();
            // SAFETY: the strings outlive the call, and the lock keeps other setters out.
            if !unsafe { jlir_options_set(Slice::new(&[c"LLVM".as_ptr(), text.as_ptr()]), problem.sink()) } {
                // LLVM explains a bad value on standard error instead.
                return Err(invalid(&problem.lines().next().map(|why| format!(": {why}")).unwrap_or_default()));
            }
        }
        Ok(options)
    }
}

impl Drop for LlvmOptions {
    fn drop(&mut self) {
        for name in &self.names {
            // SAFETY: the lock is still held.
            unsafe { jlir_option_reset(Slice::new(name.as_bytes())) }
        }
    }
}

/// Makes LLVM's fatal errors print `program: …` and exit with status 1, where they would abort.
/// They remain for what cannot be checked beforehand, such as a function's unknown `target-cpu`.
pub fn exit_on_fatal_llvm_error(program: &'static CStr) {
    // SAFETY: the name lives as long as the process.
    unsafe { jlir_exit_on_fatal_error(program.as_ptr()) }
}
