//! Composing Rust passes and LLVM's into a pipeline.

use std::marker::PhantomData;
use std::ptr::NonNull;

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::target_machine::LLVMTargetMachineRef;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use juliair_dialect::Runtime;

use super::definition::is_guarded;
use super::inspect::OwnedScope;
use super::registry::Instance;
use super::resolve::{Resolved, Resolver};
use super::trust::isolated;
use super::{AnyPass, Clock, Registry, Report, session};
use crate::Error;
use crate::io::{LayoutLoan, LlvmInUse, TargetChoice, parse_module_for, verify_raw};
use crate::julia::check_dialect;

/// A pipeline of Rust passes and LLVM's, which runs as one run of LLVM's pass manager.
///
/// It can be run on any number of modules, from any thread. A mistake in building it is reported
/// when it runs, before anything changes.
#[derive(Clone)]
#[must_use]
pub struct PassManager {
    runtime: Runtime,
    registry: Registry,
    pub(super) instances: Vec<Instance>,
    pub(super) steps: Vec<Resolved>,
    pub(super) alias_analyses: Option<String>,
    pub(super) remark_filter: Option<String>,
    pub(super) clock: Clock,
    pub(super) remark_topics: Vec<String>,
    pub(super) debugging: session::Debugging,
    checks_dialect: bool,
    verifies_input: bool,
    mistake: Option<Error>,
}

impl PassManager {
    /// An empty pipeline for IR of `runtime`'s dialect.
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            runtime: runtime.clone(),
            registry: Registry::default(),
            instances: Vec::new(),
            steps: Vec::new(),
            alias_analyses: None,
            remark_filter: None,
            clock: Clock::default(),
            remark_topics: Vec::new(),
            debugging: session::Debugging::default(),
            checks_dialect: false,
            verifies_input: true,
            mistake: None,
        }
    }

    /// The runtime that passes are added for.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Sets the Rust passes that later calls of [`PassManager::add_text`] can name.
    pub fn with_registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Appends a module, function or loop pass.
    #[allow(clippy::should_implement_trait)] // `+` would not read as appending a pass.
    pub fn add<L>(self, pass: impl AnyPass<L>) -> Self {
        let runtime = self.runtime.clone();
        self.add_for(&runtime, pass)
    }

    /// Appends a pass with policies and facts of its own.
    pub fn add_for<L, P: AnyPass<L>>(self, runtime: &Runtime, pass: P) -> Self {
        let instance = Instance {
            info: P::INFO,
            is_guarded: is_guarded::<P>(),
            spelling: P::INFO.name().to_owned(),
            runtime: runtime.clone(),
            body: pass.erase(),
        };
        self.append(None, |resolver| resolver.instance(instance).map(Some))
    }

    /// Appends LLVM's passes, written as for `opt -passes`.
    pub fn add_llvm(self, text: &str) -> Self {
        self.add_text_from(&Registry::default(), text)
    }

    /// Appends a pipeline of LLVM's passes and the registry's, written as for `opt -passes`.
    /// Passes of different levels may stand side by side.
    pub fn add_text(self, text: &str) -> Self {
        self.append(None, |resolver| resolver.text(text))
    }

    /// [`PassManager::add_text`] with the passes of another registry.
    pub fn add_text_from(self, registry: &Registry, text: &str) -> Self {
        self.append(Some(registry), |resolver| resolver.text(text))
    }

    /// Chooses alias analyses, written as for `opt -aa-pipeline`, in place of LLVM's default
    /// ones. The target machine's own follow them.
    pub fn with_alias_analyses(self, names: &str) -> Self {
        Self { alias_analyses: Some(names.to_owned()), ..self }
    }

    /// Records optimisation remarks in [`Report::remarks`]: those of the passes whose names match
    /// the regular expression `filter`, or all if it is empty.
    pub fn recording_remarks(self, filter: &str) -> Self {
        Self { remark_filter: Some(filter.to_owned()), ..self }
    }

    /// Keeps as values, in [`Report::kept_remarks`], the remarks that Rust passes emit under the
    /// name `topic`, which is what `-pass-remarks` would select them by.
    pub fn keeping_remarks(mut self, topic: &str) -> Self {
        self.remark_topics.push(topic.to_owned());
        self
    }

    /// Chooses the clock of the [`Report`].
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Refuses, with [`ErrorKind::WrongDialect`](crate::ErrorKind::WrongDialect), a module that
    /// visibly is of another Julia version than the runtime. Without this, a pass leaves alone what
    /// its dialect does not have. A pipeline of LLVM's passes alone takes any module.
    pub fn checking_dialect(self) -> Self {
        Self { checks_dialect: true, ..self }
    }

    /// Prints each pass and analysis on standard error as it runs, like `opt -debug-pass-manager`.
    pub fn logging_passes(mut self) -> Self {
        self.debugging.logs_passes = true;
        self
    }

    /// Runs LLVM's verifier after each pass, like `opt -verify-each`. This is for debugging a
    /// pass: broken IR is a fatal error of LLVM's, which names the pass and ends the process.
    pub fn verifying_each(mut self) -> Self {
        self.debugging.verifies_each = true;
        self
    }

    /// The pipeline as LLVM prints it, with every manager and every option of LLVM's passes.
    /// LLVM 18 gives its passes' class names, unless its flag `-print-pipeline-passes` is set.
    ///
    /// # Errors
    /// If the pipeline is not valid, or has a pass that only a target machine provides.
    pub fn describe(&self) -> Result<String, Error> {
        let _in_use = LlvmInUse::begin();
        self.mistake.clone().map_or_else(|| session::print(self), Err)
    }

    /// Lets [`PassManager::run_raw`] skip the verification of the module, which its caller then vouches for. Safe
    /// code has [`PassManager::run_on_file`], which verifies only once.
    pub fn without_input_verification(self) -> Self {
        Self { verifies_input: false, ..self }
    }

    /// Verifies the module, and runs the pipeline. Like inkwell's `run_passes`, this invalidates the
    /// caller's handles to the module's values: look them up again afterwards.
    ///
    /// A pipeline that has a pass of your own runs on a new thread while the caller waits; see [`Pass`](super::Pass).
    ///
    /// # Errors
    /// If the module or the pipeline is not valid, or a pass fails. That pass leaves its function
    /// or module unchanged; what ran before stays, and later Rust passes and optional LLVM ones
    /// are skipped. A pass of your own that leaves invalid IR fails with
    /// [`ErrorKind::InvalidIr`](crate::ErrorKind::InvalidIr), and the module stays as it left it.
    ///
    /// # Panics
    /// If a pass panics, once LLVM's pass manager has returned. Also if the run changes the data
    /// layout while the caller still holds the result of inkwell's `get_data_layout`.
    pub fn run(&self, module: &Module<'_>) -> Result<Report, Error> {
        self.run_isolated(module, None, true)
    }

    /// [`PassManager::run`] with a target machine, whose costs guide passes such as the vectorisers.
    ///
    /// # Errors
    /// As [`PassManager::run`].
    pub fn run_for(&self, module: &Module<'_>, target: &TargetMachine) -> Result<Report, Error> {
        self.run_isolated(module, Some(target), true)
    }

    /// [`parse_module_for`], [`TargetChoice::apply`] and a run for that machine, as `opt` does them.
    ///
    /// # Errors
    /// As each of the three.
    pub fn run_on_file<'ctx>(
        &self,
        context: &'ctx Context,
        contents: impl AsRef<[u8]>,
        name: &str,
        target: &TargetChoice,
    ) -> Result<(Module<'ctx>, Report), Error> {
        let module = parse_module_for(context, contents, name, target)?;
        let machine = target.apply(&module)?;
        let report = self.run_isolated(&module, machine.as_ref(), false)?;
        Ok((module, report))
    }

    /// [`PassManager::run_for`] for users of other bindings, always on the caller's thread. `target` may be null.
    ///
    /// # Errors
    /// As [`PassManager::run`].
    ///
    /// # Safety
    /// `module` and any `target` must be live objects of the LLVM that this crate links. During the call, nothing
    /// else may use them or the module's context, the passes included but through their handles. After it, a pointer
    /// to the text of the data layout may dangle, as that of inkwell's `Module` would. The module must be valid if
    /// [`PassManager::without_input_verification`] was called.
    pub unsafe fn run_raw(&self, module: LLVMModuleRef, target: LLVMTargetMachineRef) -> Result<Report, Error> {
        let _in_use = LlvmInUse::begin();
        // SAFETY: the caller's promise.
        unsafe { self.run_here(module, target, self.verifies_input) }
    }

    fn run_isolated(
        &self,
        module: &Module<'_>,
        target: Option<&TargetMachine>,
        verifies: bool,
    ) -> Result<Report, Error> {
        let in_use = LlvmInUse::begin();
        let _layout = LayoutLoan::new(module);
        let (module, target) = (module.as_mut_ptr(), target.map_or(std::ptr::null_mut(), TargetMachine::as_mut_ptr));
        // SAFETY: both are live while they are borrowed, and the module is valid or about to be verified. Trusted
        // passes leave inkwell alone, and others run where it is out of reach.
        let run = || unsafe { self.run_here(module, target, verifies) };
        if !self.instances.iter().any(|instance| instance.is_guarded) {
            return run();
        }
        // SAFETY: only the two pointers are not `Send`, and LLVM's objects belong to no thread.
        unsafe { isolated(&in_use, run) }
    }

    /// # Safety
    /// As [`PassManager::run_raw`], and the module must be valid unless this `verifies`.
    unsafe fn run_here(
        &self,
        module: LLVMModuleRef,
        target: LLVMTargetMachineRef,
        verifies: bool,
    ) -> Result<Report, Error> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        // The caller may be a pass, whose guard is for another module.
        let _trusted = OwnedScope::guarding(&[]);
        // SAFETY: the caller's promise.
        unsafe {
            if verifies {
                verify_raw(module)?;
            }
            if self.checks_dialect && !self.instances.is_empty() {
                check_dialect(crate::ir::Module(NonNull::new_unchecked(module.cast()), PhantomData), &self.runtime)?;
            }
            session::run(self, module, target)
        }
    }

    fn append(
        mut self,
        registry: Option<&Registry>,
        resolve: impl FnOnce(&mut Resolver<'_>) -> Result<Option<Resolved>, Error>,
    ) -> Self {
        let registry = registry.unwrap_or(&self.registry);
        match resolve(&mut Resolver { registry, runtime: &self.runtime, instances: &mut self.instances }) {
            Ok(step) => self.steps.extend(step),
            Err(error) => self.mistake = self.mistake.or(Some(error)),
        }
        self
    }
}
