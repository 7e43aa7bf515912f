//! Where a call goes, through the stubs and slots that Julia's code generator and our passes put in between.

use juliair_core::PassContext;
use juliair_core::dialect::{Fact, FactValue};
use juliair_core::ir::{Call, Function, Global, HandleMap, Kind, Value};

use super::harmless;
use super::names::{c_function_of_stub, call_target, method_of_slot, runtime_name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Callee {
    /// The definition of this index in the caller's module.
    Local(usize),
    /// Any other module may define it.
    Declared(String),
    /// A function or one of its clones, as the loader chooses for the CPU.
    Multiversioned(String),
    /// A C function that `ccall` looks up in a library.
    Foreign(String),
    /// A method that is compiled into another image, by its Julia name.
    InOtherImage(String),
    /// Defined here, but the linker may prefer another definition.
    Replaceable(String),
    Address,
    Assembly,
    Unknown,
}

pub(super) struct Callees<'ir> {
    definitions: HandleMap<Function<'ir>, usize>,
    /// The address of the runtime's getter of the GC stack, if lowering was given one.
    getter: Option<i64>,
}

impl<'ir> Callees<'ir> {
    pub(super) fn new(definitions: &[Function<'ir>], cx: &PassContext<'ir>) -> Self {
        let getter = match cx.runtime().known_fact(Fact::PgcstackGetter, cx.module().triple()) {
            Some(&FactValue::Integer(address)) => Some(address),
            _ => None,
        };
        Self { definitions: definitions.iter().copied().zip(0..).collect(), getter }
    }

    /// Everything that a call may run, but for intrinsics and assembly that cannot allocate.
    pub(super) fn of(&self, call: Call<'ir>) -> Vec<Callee> {
        const MOST_VALUES: usize = 64;
        let (mut values, mut followed, mut callees) = (vec![call_target(call)], 0, Vec::new());
        let mut has_looked_up = false;
        while let Some(&value) = values.get(followed) {
            followed += 1;
            if values.len() > MOST_VALUES || value.operand_count() as usize > MOST_VALUES && value.as_phi().is_some() {
                return vec![Callee::Unknown];
            }
            let sources = sources(value);
            if sources.is_empty() && is_lookup(value) {
                has_looked_up = true;
            } else if sources.is_empty() {
                callees.extend(self.callee(value).filter(|callee| !callees.contains(callee)));
            }
            for source in sources {
                if !values.contains(&source) {
                    values.push(source);
                }
            }
        }
        // A `ccall` without a stub takes its function from a cache, which has the name, or else looks it up.
        if has_looked_up && !matches!(callees[..], [Callee::Foreign(_)]) {
            callees.push(Callee::Unknown);
        }
        callees
    }

    fn callee(&self, value: Value<'ir>) -> Option<Callee> {
        if let Some(function) = value.as_function() {
            return match self.definitions.get(&function) {
                Some(_) if function.is_interposable() => Some(Callee::Replaceable(function.name())),
                Some(&index) => Some(Callee::Local(index)),
                None => (!harmless::is_intrinsic(function)).then(|| Callee::Declared(function.name())),
            };
        }
        match value.operator() {
            Kind::InlineAsm => (!harmless::is_assembly(&value.assembly())).then_some(Callee::Assembly),
            Kind::GlobalAlias => Some(c_function_of_stub(&value.name()).map_or(Callee::Unknown, foreign)),
            Kind::Load => value.operand(0).strip_pointer_casts().as_global().map_or(Some(Callee::Unknown), in_slot),
            Kind::IntToPtr => match value.operand(0).as_i64() {
                Some(address) => (Some(address) != self.getter).then_some(Callee::Address),
                None => Some(Callee::Unknown),
            },
            _ => Some(Callee::Unknown),
        }
    }
}

/// The values of which this one is a copy.
fn sources(value: Value<'_>) -> Vec<Value<'_>> {
    match value.operator() {
        Kind::Phi | Kind::BitCast | Kind::AddrSpaceCast | Kind::Freeze => value.operands().collect(),
        Kind::Select => value.operands().skip(1).collect(),
        Kind::GlobalAlias => {
            let is_opaque = value.as_global().is_some_and(Global::is_interposable);
            if is_opaque || c_function_of_stub(&value.name()).is_some() { Vec::new() } else { vec![value.operand(0)] }
        }
        _ => Vec::new(),
    }
}

fn is_lookup(value: Value<'_>) -> bool {
    let callee = value.as_call().and_then(Call::callee);
    callee.is_some_and(|callee| runtime_name(&callee.name()) == Some("load_and_lookup"))
}

fn in_slot(slot: Global<'_>) -> Option<Callee> {
    let name = slot.name();
    if name == "jl_pgcstack_func_slot" {
        return None;
    }
    let multiversioned = name.strip_suffix(".reloc_slot").map(|original| Callee::Multiversioned(original.to_owned()));
    let known = multiversioned.or_else(|| c_function_of_stub(&name).map(foreign));
    Some(known.or_else(|| method_of_slot(&name).map(Callee::InOtherImage)).unwrap_or(Callee::Unknown))
}

fn foreign(symbol: &str) -> Callee {
    Callee::Foreign(symbol.to_owned())
}
