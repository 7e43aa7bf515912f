//! Rust passes in the pass manager of another program, such as `opt` or `clang`.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use juliair_dialect::{Dialect, Runtime, Version};

use super::context::Scope;
use super::definition::Body;
use super::registry::Instance;
use super::resolve::Resolver;
use super::session::{Failure, PassDescription, execute, left_invalid};
use super::{Changed, Level, PassContext, PassInfo, Registry};
use crate::ffi::{Raise, Slice, raise};
use crate::ir::Module;
use crate::julia::check_dialect;
use crate::transform::layout;
use crate::{Error, ErrorKind};

/// `HostCallbacks` in `bridge/manager.cpp`. LLVM calls them one at a time.
#[repr(C)]
struct Callbacks {
    state: &'static mut State,
    run: for<'ir> extern "C" fn(&'ir mut State, usize, Scope<'ir>, Module<'ir>, NonNull<c_void>) -> Changed,
    raise: Raise,
    reject: extern "C" fn(&mut State, usize, Module<'_>, Slice<'_, u8>),
    resolve: for<'a> extern "C" fn(&'a mut State, Slice<'_, u8>, Level) -> Slice<'a, u8>,
    resolve_start: extern "C" fn(&mut State) -> Slice<'_, u8>,
    refuse: for<'a> extern "C" fn(&'a mut State, Slice<'_, u8>, Level) -> Slice<'a, u8>,
    describe: for<'a> extern "C" fn(&'a State, usize, &mut MaybeUninit<PassDescription<'a>>) -> bool,
}

struct State {
    registry: Registry,
    runtime: Result<Runtime, Error>,
    at_start: String,
    instances: Vec<Instance>,
    /// What LLVM is to parse next.
    resolved: String,
    has_failed: bool,
    checks_dialect: bool,
    /// The address of the module that was checked last.
    checked: usize,
}

bridged! { impl Module {
    fn emit_error(self, message: &str) = jlir_module_emit_error;
}}

/// Lets another program's pipeline text name the passes and pipelines of `registry`; the body of a
/// pass plugin. The pipeline `at_start` runs first in each of the program's default pipelines.
///
/// A pass that fails reports an error through LLVM's diagnostics, so the program fails too. So does
/// a mistake in a pass's options, and an `Err` for `runtime` once a pass needs it. What this
/// allocates is never freed. With `checks_dialect`, the first Rust pass to meet a module refuses it as
/// [`PassManager::checking_dialect`](super::PassManager::checking_dialect) does.
///
/// # Safety
/// `builder` must point to a live `llvm::PassBuilder` of the LLVM that this crate was built for.
/// It and the pipelines that it builds must be used by one thread at a time. The program's pipeline
/// cannot be stopped or moved to another thread, so the passes must leave valid IR, reach the module
/// only through their handles and, inside `cgscc(…)`, add no reference to a defined function.
pub unsafe fn extend_pass_builder(
    builder: NonNull<c_void>,
    registry: Registry,
    runtime: Result<Runtime, Error>,
    at_start: &str,
    checks_dialect: bool,
) {
    // C++ only hands the state back.
    #[allow(improper_ctypes)]
    unsafe extern "C" {
        fn jlir_host_new(builder: NonNull<c_void>, callbacks: Callbacks);
    }
    let (at_start, instances, resolved) = (at_start.to_owned(), Vec::new(), String::new());
    let state = Box::leak(Box::new(State {
        registry,
        runtime,
        at_start,
        instances,
        resolved,
        has_failed: false,
        checks_dialect,
        checked: 0,
    }));
    // SAFETY: the caller vouches for the builder, and the state lives for ever.
    unsafe { jlir_host_new(builder, Callbacks { state, run, raise, reject, resolve, resolve_start, refuse, describe }) }
}

impl State {
    fn answer(&mut self, text: &str, level: Level) -> Slice<'_, u8> {
        let Self { registry, runtime, instances, .. } = self;
        let runtime = runtime.as_ref().map_err(Error::clone);
        match runtime.and_then(|runtime| Resolver { registry, runtime, instances }.text_in(text, level)) {
            Ok(resolved) if level == Level::Module && !resolved.is_empty() => {
                self.resolved = self.with_layout_passes(&resolved);
            }
            Ok(resolved) => self.resolved = resolved,
            Err(error) => self.resolved = self.failing_pass(error, level),
        }
        Slice::new(self.resolved.as_bytes())
    }

    /// Surrounds module passes with what a [`PassManager`](super::PassManager) does to the data layout.
    fn with_layout_passes(&mut self, passes: &str) -> String {
        let runtime = self.runtime.clone().expect("the passes were resolved for it");
        let adopt = Body::Module(Arc::new(|module, cx| {
            let old = module.data_layout();
            layout::adopt(module, cx.dialect());
            Ok(if module.data_layout() == old { Changed::Nothing } else { Changed::ControlFlow })
        }));
        let pin = Body::Module(Arc::new(|module, cx| {
            Ok(if layout::pin(module, cx.dialect())? { Changed::ControlFlow } else { Changed::Nothing })
        }));
        let adopt = self.add(PassInfo::new("jl-adopt-layout", "Take the layout that the code is for"), &runtime, adopt);
        let pin = self.add(PassInfo::new("jl-pin-layout", "Spell out what a back end would move"), &runtime, pin);
        format!("module({adopt},{passes},{pin})")
    }

    /// Adds a required pass, and returns its placeholder.
    fn add(&mut self, info: PassInfo, runtime: &Runtime, body: Body) -> String {
        let (info, runtime) = (info.required(), runtime.clone());
        self.instances.push(Instance { info, is_guarded: false, spelling: info.name().to_owned(), runtime, body });
        format!("rust-pass-{}", self.instances.len() - 1)
    }

    fn check_dialect(&mut self, module: Module<'_>) -> Result<(), Error> {
        let address = module.0.addr().get();
        let is_new = std::mem::replace(&mut self.checked, address) != address;
        match &self.runtime {
            Ok(runtime) if self.checks_dialect && is_new => check_dialect(module, runtime),
            _ => Ok(()),
        }
    }

    /// Adds a pass that fails with `error`, and returns its placeholder.
    fn failing_pass(&mut self, error: Error, level: Level) -> String {
        let body = match level {
            Level::Module => Body::Module(Arc::new(move |_, _| Err(error.clone()))),
            Level::Function => Body::Function(Arc::new(move |_, _| Err(error.clone()))),
            Level::Loop => Body::Loop(Arc::new(move |_, _| Err(error.clone()))),
        };
        let any_runtime = Runtime::new(Dialect::new(Version::NEWEST));
        self.add(PassInfo::new("juliair", "Report a mistake in the pipeline"), &any_runtime, body)
    }
}

fn lossy(text: &Slice<'_, u8>) -> String {
    String::from_utf8_lossy(text.get().unwrap_or_default()).into_owned()
}

extern "C" fn resolve<'a>(state: &'a mut State, element: Slice<'_, u8>, level: Level) -> Slice<'a, u8> {
    let element = lossy(&element);
    let name = element.split('<').next().unwrap_or_default();
    let is_ours = state.registry.pass(name).is_some() || state.registry.pipeline(name).is_some();
    if is_ours { state.answer(&element, level) } else { Slice::null() }
}

extern "C" fn resolve_start(state: &mut State) -> Slice<'_, u8> {
    let text = state.at_start.clone();
    if text.is_empty() { Slice::null() } else { state.answer(&text, Level::Module) }
}

extern "C" fn refuse<'a>(state: &'a mut State, problem: Slice<'_, u8>, level: Level) -> Slice<'a, u8> {
    state.resolved = state.failing_pass(Error::new(ErrorKind::Pipeline, lossy(&problem)), level);
    Slice::new(state.resolved.as_bytes())
}

/// C++ keeps the description, whose text stays in place as instances are added.
extern "C" fn describe<'a>(state: &'a State, index: usize, out: &mut MaybeUninit<PassDescription<'a>>) -> bool {
    state.instances.get(index).map(|instance| out.write(PassDescription::of(instance))).is_some()
}

extern "C" fn run<'ir>(
    state: &'ir mut State,
    index: usize,
    scope: Scope<'ir>,
    module: Module<'ir>,
    unit: NonNull<c_void>,
) -> Changed {
    // A compiler goes on after an error.
    if state.has_failed {
        return Changed::Nothing;
    }
    if let Err(error) = state.check_dialect(module) {
        state.has_failed = true;
        module.emit_error(&error.to_string());
        return Changed::Nothing;
    }
    let instance = &state.instances[index];
    let outcome = if instance.body.level() != Level::Module && module.has_odd_references() {
        // Only a module pass may change the layout.
        let error = Error::new(ErrorKind::UnsupportedInput, "the data layout makes references unlike pointers")
            .with_remedy("remove its entries for address spaces 10 to 13, such as `p10:8:8`");
        Err(Failure::Error(error.in_pass(instance.info.name())))
    } else {
        execute(instance, &PassContext::new(scope, module, &instance.runtime), unit)
    };
    outcome.unwrap_or_else(|failure| {
        state.has_failed = true;
        module.emit_error(&match failure {
            Failure::Error(error) => error.to_string(),
            Failure::Panic(_) => format!("{}: the pass panicked", instance.info.name()),
        });
        Changed::ControlFlow
    })
}

extern "C" fn reject(state: &mut State, index: usize, module: Module<'_>, problem: Slice<'_, u8>) {
    if !std::mem::replace(&mut state.has_failed, true) {
        module.emit_error(&left_invalid(&state.instances[index], &problem).to_string());
    }
}
