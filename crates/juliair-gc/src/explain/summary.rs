//! The calls that are left in a module's functions, as plain data that outlives the module.

use juliair_core::inkwell::module::Module;
use juliair_core::ir::{self, Global, Kind};
use juliair_core::{Report, Runtime, inspect};

use super::body::{Body, Effect, is_exported};
use super::callees::{CallTarget, CallTargets};
use super::input::{AllocationInput, is_code};
use super::names::{original_of_clone, symbol};
use super::remarks::{self, Remarks};
use super::slots::Slots;

/// What the functions of one module allocate and call, for an [`AllocationAnalysis`](crate::AllocationAnalysis).
///
/// It holds nothing of LLVM's, so it can outlive the module and move to another thread.
#[derive(Clone, Debug)]
pub struct AllocationSummary {
    /// The functions come first, so that [`CallTarget::Local`] counts them.
    pub(super) bodies: Vec<Body>,
    /// What the module may define for others, without code that can be judged.
    pub(super) opaque_symbols: Vec<String>,
    pub(super) shared_slots: Slots,
}

impl AllocationSummary {
    /// The remarks that give allocations their types and reasons; see
    /// [`PassManager::keeping_remarks`](crate::PassManager::keeping_remarks).
    pub const REMARKS: &str = remarks::TOPIC;

    /// Reads a valid module as a pipeline has left it. `report` is that run's; without [`Self::REMARKS`] in it the
    /// same allocations are found, but with no types, reasons or frame sizes.
    ///
    /// [`AllocationInput::summary`] knows more: the methods that are inlined, and the libraries of `code_llvm`'s `ccall`s.
    pub fn of(module: &Module<'_>, report: &Report, runtime: &Runtime) -> Self {
        Self::with_input(&AllocationInput::default(), module, report, runtime)
    }

    pub(super) fn with_input(input: &AllocationInput, module: &Module<'_>, report: &Report, runtime: &Runtime) -> Self {
        let mut remarks = Remarks::by_function(report);
        inspect(module, runtime, |cx| {
            let module = cx.module();
            let mut slots = Slots::of(module);
            slots.merge(&input.slots);
            let mut functions = module.functions();
            functions.retain(|function| !function.is_declaration());
            let callees = CallTargets::new(&functions, &slots, cx);
            let (mut bodies, mut parts) = (Vec::new(), Vec::new());
            for function in functions {
                let remarks = remarks.remove(function.name().as_str()).unwrap_or_default();
                let (body, calls) = Body::new(function, &callees, &remarks, input.keeps_frames);
                let methods = input.inlined.get(&body.symbol);
                if let Some(methods) = methods.or_else(|| input.inlined.get(original_of_clone(&body.symbol)?)) {
                    parts.extend(body.inlined_parts(function, &calls, methods));
                }
                bodies.push(body);
            }
            for alias in module.globals().into_iter().filter(|&it| it.as_function().is_none() && is_code(it)) {
                let is_chosen_later = alias.kind() == Kind::GlobalIfunc;
                let targets =
                    if is_chosen_later { vec![CallTarget::Unknown] } else { callees.of_value(alias.operand(0)) };
                bodies.push(Body { is_exported: is_exported(alias), ..Body::calling(symbol(alias), targets) });
            }
            bodies.append(&mut parts);
            Self { bodies, opaque_symbols: opaque_symbols(module), shared_slots: slots.shared(module) }
        })
    }

    /// Takes in another summary of the same module, of whose functions only some get a verdict.
    pub(super) fn append(&mut self, other: Self, is_listed: impl Fn(&str) -> bool) {
        let first = self.bodies.len();
        for mut body in other.bodies {
            for site in &mut body.sites {
                if let Effect::Calls(CallTarget::Local(index)) = &mut site.effect {
                    *index += first;
                }
            }
            self.bodies.push(Body { is_listed: is_listed(&body.symbol), is_exported: false, ..body });
        }
    }
}

fn opaque_symbols(module: ir::Module<'_>) -> Vec<String> {
    let is_opaque = |&global: &Global<'_>| {
        !global.is_declaration() && !global.has_local_linkage() && (global.is_interposable() || !is_code(global))
    };
    let mut symbols: Vec<_> = module.globals().into_iter().filter(is_opaque).map(symbol).collect();
    let assembly = module.assembly();
    symbols.extend(assembly.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').map(str::to_owned));
    symbols
}
