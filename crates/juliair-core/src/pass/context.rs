//! What a running pass can ask for, and do beyond its handles.

use std::cell::RefCell;

use juliair_dialect::{Behaviour, Dialect, Fact, FactValue, PoolClass, Runtime};

use super::kept_remark::RemarkKeeper;
use crate::Error;
use crate::analysis::{Dominators, Loops, Machine};
use crate::ir::{Block, Function, Global, Inst, List, Module};

handle! {
    /// `Scope` in `bridge/scope.h`.
    pub(crate) Scope
}

bridged! { impl Scope {
    fn erase(self, inst: Inst<'ir>) = jlir_scope_erase;
    fn erase_block(self, block: Block<'ir>) = jlir_scope_erase_block;
    fn erase_global(self, global: Global<'ir>) = jlir_scope_erase_global;
    fn dominators(self, function: Function<'ir>) -> Option<Dominators<'ir>> = jlir_scope_dominators;
    fn loops(self, function: Function<'ir>) -> Option<Loops<'ir>> = jlir_scope_loops;
}}

/// The services of one run of one pass.
pub struct PassContext<'ir> {
    pub(crate) scope: Scope<'ir>,
    pub(crate) machine: Option<Machine<'ir>>,
    pub(crate) keeper: Option<&'ir RemarkKeeper>,
    module: Module<'ir>,
    runtime: &'ir Runtime,
    counters: RefCell<List<(&'static str, u64)>>,
}

impl<'ir> PassContext<'ir> {
    pub(crate) fn new(scope: Scope<'ir>, module: Module<'ir>, runtime: &'ir Runtime) -> Self {
        Self { scope, machine: None, keeper: None, module, runtime, counters: RefCell::default() }
    }

    pub(crate) fn into_counters(self) -> List<(&'static str, u64)> {
        self.counters.into_inner()
    }

    /// The module that is being processed.
    #[inline]
    pub fn module(&self) -> Module<'ir> {
        self.module
    }

    /// The target machine that the pipeline runs with.
    pub fn machine(&self) -> Option<Machine<'ir>> {
        self.machine
    }

    /// The runtime, with the policies and facts that this occurrence of the pass was given.
    #[inline]
    pub fn runtime(&self) -> &'ir Runtime {
        self.runtime
    }

    /// The dialect, with the policies that this occurrence of the pass was given.
    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.runtime.dialect()
    }

    /// Whether something holds in the dialect.
    #[inline]
    pub fn has(&self, behaviour: Behaviour) -> bool {
        self.dialect().has(behaviour)
    }

    /// A fact about the runtime. Ask only when the IR needs it, and before changing anything.
    ///
    /// # Errors
    /// If it is not known for this module's target.
    pub fn fact(&self, fact: Fact) -> Result<&'ir FactValue, Error> {
        Ok(self.runtime.fact(fact, self.module.triple())?)
    }

    /// [`PassContext::fact`] for an offset, size, count or address.
    ///
    /// # Errors
    /// If it is not known for this module's target.
    pub fn integer_fact(&self, fact: Fact) -> Result<i64, Error> {
        Ok(self.runtime.integer(fact, self.module.triple())?)
    }

    /// The pool for objects of `size` bytes, or `None` if they are too large for any.
    ///
    /// # Errors
    /// If the pools are not known for this module's target.
    pub fn pool_class(&self, size: u64) -> Result<Option<PoolClass>, Error> {
        Ok(self.runtime.pool_class(size, self.module.triple())?)
    }

    /// Removes an instruction, and makes any remaining uses poison. Erasing twice does nothing.
    #[inline]
    pub fn erase(&self, inst: Inst<'ir>) {
        self.scope.erase(inst);
    }

    /// Removes a block and its instructions. No branch to it may remain when the pass ends.
    ///
    /// # Panics
    /// If its address is taken.
    pub fn erase_block(&self, block: Block<'ir>) {
        self.scope.erase_block(block);
    }

    /// Removes a global, from a module pass. It loses its name and body at once, and leaves the
    /// module when the pass ends; any remaining uses then become poison.
    pub fn erase_global(&self, global: Global<'ir>) {
        self.scope.erase_global(global);
    }

    /// A function's dominator tree. That of a function or loop pass's own function is LLVM's
    /// cached one, so ask before changing control flow; any other is computed on each call, as
    /// that one then is for a guarded pass.
    ///
    /// # Panics
    /// If the function is a declaration, or has a block without a terminator.
    #[track_caller]
    pub fn dominators(&self, function: Function<'ir>) -> Dominators<'ir> {
        self.scope.dominators(function).expect("a declaration has no dominators")
    }

    /// A function's loops; cached like [`PassContext::dominators`].
    ///
    /// # Panics
    /// As [`PassContext::dominators`].
    #[track_caller]
    pub fn loops(&self, function: Function<'ir>) -> Loops<'ir> {
        self.scope.loops(function).expect("a declaration has no loops")
    }

    /// Adds to one of the pass's counters in the run's [`Report`](super::Report).
    pub fn count(&self, what: &'static str, amount: usize) {
        if amount > 0 {
            add_to_counter(&mut self.counters.borrow_mut(), what, amount as u64);
        }
    }
}

pub(crate) fn add_to_counter(counters: &mut List<(&'static str, u64)>, what: &'static str, amount: u64) {
    match counters.iter_mut().find(|(name, _)| *name == what) {
        Some((_, total)) => *total += amount,
        None => counters.push((what, amount)),
    }
}
