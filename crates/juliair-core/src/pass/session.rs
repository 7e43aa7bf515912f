//! One run of a pipeline: the calls into LLVM's pass manager, and its calls back.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;

use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::target_machine::LLVMTargetMachineRef;

use super::context::Scope;
use super::definition::Body;
use super::kept_remark::RemarkKeeper;
use super::registry::Instance;
use super::report::Recorder;
use super::{Changed, Level, PassContext, PassManager, Report};
use crate::analysis::{Loop, Machine};
use crate::ffi::{Raise, Slice, raise};
use crate::ir::{Function, Global, Module, Value};
use crate::transform::layout;
use crate::{Error, ErrorKind};

#[repr(C)]
pub(super) struct PassDescription<'run> {
    name: Slice<'static, u8>,
    class_name: Slice<'static, u8>,
    spelling: Slice<'run, u8>,
    level: Level,
    required: bool,
    guarded: bool,
}

/// What LLVM's instrumentation does around each pass.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Debugging {
    pub(super) logs_passes: bool,
    pub(super) verifies_each: bool,
}

#[repr(C)]
struct Callbacks<'run> {
    state: &'run State<'run>,
    run: for<'ir> extern "C" fn(&'ir State<'_>, usize, Scope<'ir>, Module<'ir>, NonNull<c_void>) -> Changed,
    raise: Raise,
    reject: extern "C" fn(&State<'_>, usize, Module<'_>, Slice<'_, u8>),
    enter: extern "C" fn(&State<'_>, Slice<'_, u8>),
    leave: extern "C" fn(&State<'_>, bool),
    has_failed: extern "C" fn(&State<'_>) -> bool,
}

struct State<'run> {
    instances: &'run [Instance],
    target: LLVMTargetMachineRef,
    recorder: RefCell<Recorder>,
    keeper: RemarkKeeper,
    failure: RefCell<Option<Failure>>,
}

impl<'run> State<'run> {
    fn new(manager: &'run PassManager, target: LLVMTargetMachineRef) -> Self {
        let recorder = RefCell::new(Recorder::new(manager.clock));
        Self {
            instances: &manager.instances,
            target,
            recorder,
            keeper: RemarkKeeper::new(&manager.remark_topics),
            failure: RefCell::default(),
        }
    }
}

impl<'run> PassDescription<'run> {
    pub(super) fn of(instance: &'run Instance) -> Self {
        Self {
            name: Slice::new(instance.info.name().as_bytes()),
            class_name: Slice::new(instance.info.class_name().as_bytes()),
            spelling: Slice::new(instance.spelling.as_bytes()),
            level: instance.body.level(),
            required: instance.info.is_required(),
            guarded: instance.is_guarded,
        }
    }
}

pub(super) enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

handle! {
    /// `Session` in `bridge/manager.cpp`.
    Session
}

bridged! { impl Session {
    fn add(self, pipeline: &str) => String = jlir_session_add;
    fn set_alias_analyses(self, names: &str) => String = jlir_session_set_alias_analyses;
    fn record_remarks(self, filter: &str) => String = jlir_session_record_remarks;
    fn remarks(self) => String = jlir_session_remarks;
    fn print(self) => String = jlir_session_print;
    fn run(self) = jlir_session_run;
    fn free(self) = jlir_session_free;
}}

/// # Safety
/// As [`PassManager::run_raw`].
pub(super) unsafe fn run(
    manager: &PassManager,
    module: LLVMModuleRef,
    target: LLVMTargetMachineRef,
) -> Result<Report, Error> {
    let state = State::new(manager, target);
    // SAFETY: the caller vouches for the module.
    let handle = Module(unsafe { NonNull::new_unchecked(module.cast()) }, PhantomData);
    let (dialect, mut upgraded) = (manager.runtime().dialect(), None);
    let run = |session: Session<'_>| {
        // LLVM's passes alone take any module, in which address space 10 may mean something else.
        if !manager.instances.is_empty() {
            upgraded = layout::adopt(handle, dialect);
        }
        session.run();
        session.remarks()
    };
    // SAFETY: the caller's promise.
    let remarks = unsafe { with_session(manager, &state, module, run) }?;
    match state.failure.take() {
        None => {
            let report = state.recorder.borrow_mut().finish(remarks, state.keeper.take());
            layout::pin(handle, dialect)?;
            if let Some(upgraded) = upgraded {
                layout::restate(handle, &upgraded);
            }
            Ok(report)
        }
        Some(Failure::Error(error)) => Err(error),
        Some(Failure::Panic(payload)) => panic::resume_unwind(payload),
    }
}

/// The pipeline as LLVM prints it.
pub(super) fn print(manager: &PassManager) -> Result<String, Error> {
    let context = inkwell::context::Context::create();
    let (module, state) = (context.create_module(""), State::new(manager, std::ptr::null_mut()));
    // SAFETY: the module is live, and of this thread's own context.
    unsafe { with_session(manager, &state, module.as_mut_ptr(), |session| session.print()) }
}

/// # Safety
/// As [`PassManager::run_raw`].
unsafe fn with_session<T>(
    manager: &PassManager,
    state: &State<'_>,
    module: LLVMModuleRef,
    action: impl FnOnce(Session<'_>) -> T,
) -> Result<T, Error> {
    // C++ only hands the state back.
    #[allow(improper_ctypes)]
    unsafe extern "C" {
        fn jlir_session_new<'run>(
            module: LLVMModuleRef,
            target: LLVMTargetMachineRef,
            callbacks: Callbacks<'run>,
            descriptions: Slice<'run, PassDescription<'run>>,
            debugging: Debugging,
        ) -> Session<'run>;
    }
    let descriptions: Vec<_> = manager.instances.iter().map(PassDescription::of).collect();
    let callbacks = Callbacks { state, run: run_pass, raise, reject, enter, leave, has_failed };
    // SAFETY: the caller vouches for the module and target; the rest outlives the session.
    let session =
        unsafe { jlir_session_new(module, state.target, callbacks, Slice::new(&descriptions), manager.debugging) };
    let outcome = build(session, manager).map(|()| action(session));
    session.free();
    outcome
}

fn build(session: Session<'_>, manager: &PassManager) -> Result<(), Error> {
    let check =
        |problem: String| if problem.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Pipeline, problem)) };
    if let Some(names) = &manager.alias_analyses {
        check(session.set_alias_analyses(names))?;
    }
    if let Some(filter) = &manager.remark_filter {
        check(session.record_remarks(filter))?;
    }
    for step in &manager.steps {
        if !step.inferred.as_ref().is_some_and(|text| session.add(text).is_empty()) {
            check(session.add(&step.explicit))?;
        }
    }
    Ok(())
}

/// `unit` is the module, function or loop that the pass's level calls for.
extern "C" fn run_pass<'ir>(
    state: &'ir State<'_>,
    index: usize,
    scope: Scope<'ir>,
    module: Module<'ir>,
    unit: NonNull<c_void>,
) -> Changed {
    if has_failed(state) {
        return Changed::Nothing;
    }
    let instance = &state.instances[index];
    let mut cx = PassContext::new(scope, module, &instance.runtime);
    cx.machine = NonNull::new(state.target.cast()).map(|raw| Machine(raw, PhantomData));
    cx.keeper = Some(&state.keeper);
    let outcome = execute(instance, &cx, unit);
    state.recorder.borrow_mut().describe_current(&instance.info, &cx.into_counters());
    outcome.unwrap_or_else(|failure| {
        state.failure.replace(Some(failure));
        Changed::ControlFlow
    })
}

pub(super) fn execute(instance: &Instance, cx: &PassContext<'_>, unit: NonNull<c_void>) -> Result<Changed, Failure> {
    // A panic must not unwind into LLVM.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| match &instance.body {
        Body::Module(run) => run(cx.module(), cx),
        Body::Function(run) => {
            let function = Function(Global(Value(unit, PhantomData)));
            run(function, cx).map_err(|error| error.in_function(function))
        }
        Body::Loop(run) => {
            let the_loop = Loop(unit, PhantomData);
            let function = the_loop.function();
            match run(the_loop, cx) {
                Ok(Changed::ControlFlow) => Err(Error::new(ErrorKind::Custom, "a loop pass changed control flow")
                    .with_remedy("make it a function pass, since LLVM's loop manager cannot follow such a change")),
                outcome => outcome,
            }
            .map_err(|error| error.in_function(function))
        }
    }));
    outcome.map_err(Failure::Panic)?.map_err(|error| Failure::Error(error.in_pass(instance.info.name())))
}

extern "C" fn reject(state: &State<'_>, index: usize, _: Module<'_>, problem: Slice<'_, u8>) {
    // A pass that failed halfway has said why.
    state.failure.borrow_mut().get_or_insert_with(|| Failure::Error(left_invalid(&state.instances[index], &problem)));
}

pub(super) fn left_invalid(instance: &Instance, problem: &Slice<'_, u8>) -> Error {
    let problem = String::from_utf8_lossy(problem.get().unwrap_or_default());
    Error::new(ErrorKind::InvalidIr, format!("the pass left IR that is not valid: {}", problem.trim_end()))
        .with_remedy("correct the pass; the module is as it left it")
        .in_pass(instance.info.name())
}

extern "C" fn enter(state: &State<'_>, name: Slice<'_, u8>) {
    state.recorder.borrow_mut().enter(name.get().unwrap_or_default());
}

extern "C" fn leave(state: &State<'_>, changed: bool) {
    state.recorder.borrow_mut().leave(changed);
}

extern "C" fn has_failed(state: &State<'_>) -> bool {
    state.failure.borrow().is_some()
}
