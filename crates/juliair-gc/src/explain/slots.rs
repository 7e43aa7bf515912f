//! Whether the variables that Julia's code calls through hold only what their names say.

use juliair_core::ir::{Call, Global, HandleSet, Kind, LlvmIntrinsic, Module, Value};
use rustc_hash::FxHashMap;

use super::names::symbol;
use crate::contract::symbols::{c_function_of_stub, runtime_name};

pub(super) const GETTER_SLOT: &str = "jl_pgcstack_func_slot";
pub(super) const CLONE_SLOT_SUFFIX: &str = ".reloc_slot";

/// The libraries in which a C function of a known name is the known one.
const KNOWN_LIBRARIES: &[&str] = &["libc", "libm", "libopenlibm", "libjulia", "libjulia-internal", "libblastrampoline"];

/// What modules show of their slots.
#[derive(Clone, Debug, Default)]
pub(super) struct Slots {
    /// For each slot of which anything is shown, whether all of that agrees with the slot's name.
    verdicts: FxHashMap<String, bool>,
    /// An image is cut into parts anywhere, so a verdict may rest on what another module defines.
    conditions: Vec<(String, Condition)>,
    /// The constant strings that other modules can refer to.
    strings: FxHashMap<String, Vec<u8>>,
}

/// Each names a symbol first.
#[derive(Clone, Debug)]
enum Condition {
    NamesFunction(String, String),
    NamesKnownLibrary(String),
    IsTrustedCache(String),
}

impl Slots {
    pub(super) fn of(module: Module<'_>) -> Self {
        let mut variables = module.globals();
        variables.retain(|global| global.kind() == Kind::GlobalVariable);
        // A stub fills its slot from a cache, so the caches come first.
        variables.sort_by_key(|variable| variable.name_starts_with("jlplt_"));
        let mut slots = Self::default();
        for variable in variables {
            let (name, mut conditions) = (symbol(variable), Vec::new());
            let verdict = match c_function_of_stub(&name) {
                Some(function) => slots.holds_c_function(variable, function, &mut conditions),
                None if name == GETTER_SLOT || name.ends_with(CLONE_SLOT_SUFFIX) => is_left_to_loader(variable),
                None => None,
            };
            if let Some(is_trusted) = verdict {
                slots.add(&name, is_trusted && (conditions.is_empty() || !variable.has_local_linkage()));
            }
            if !variable.has_local_linkage() {
                slots.conditions.extend(conditions.into_iter().map(|condition| (name.clone(), condition)));
                slots.strings.extend(c_string(variable.value()).map(|text| (name, text)));
            }
        }
        slots
    }

    fn add(&mut self, slot: &str, is_trusted: bool) {
        *self.verdicts.entry(slot.to_owned()).or_insert(true) &= is_trusted;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.verdicts.iter().for_each(|(slot, &is_trusted)| self.add(slot, is_trusted));
        self.conditions.extend_from_slice(&other.conditions);
        for (symbol, text) in &other.strings {
            let known = self.strings.entry(symbol.clone()).or_insert_with(|| text.clone());
            if known != text {
                known.clear();
            }
        }
    }

    /// Without the verdicts on slots that other modules cannot refer to.
    pub(super) fn shared(mut self, module: Module<'_>) -> Self {
        self.verdicts.retain(|slot, _| module.global(slot).is_some_and(|global| !global.has_local_linkage()));
        self
    }

    /// Tries the conditions, once every module's slots are merged.
    pub(super) fn settle(&mut self) {
        let mut conditions = std::mem::take(&mut self.conditions);
        conditions.sort_by_key(|(slot, _)| slot.starts_with("jlplt_"));
        for (slot, condition) in conditions {
            let is_met = match condition {
                Condition::NamesFunction(string, name) => self.strings.get(&string) == Some(&name.into_bytes()),
                Condition::NamesKnownLibrary(string) => {
                    self.strings.get(&string).is_some_and(|it| is_known_library(it))
                }
                Condition::IsTrustedCache(cache) => !self.is_tainted(&cache),
            };
            if !is_met {
                self.add(&slot, false);
            }
        }
    }

    pub(super) fn is_tainted(&self, slot: &str) -> bool {
        self.verdicts.get(slot) == Some(&false)
    }

    /// Any library may have a `log`, so something must show which it is. The runtime's names are its own.
    pub(super) fn vouches_for(&self, slot: &str, function: &str) -> bool {
        self.verdicts.get(slot).copied().unwrap_or_else(|| runtime_name(function).is_some())
    }

    fn holds_c_function(&self, slot: Global<'_>, function: &str, conditions: &mut Vec<Condition>) -> Option<bool> {
        let Some(stored) = stored_values(slot) else { return Some(false) };
        let named = slot.variable_attribute("julia.fname");
        let library = slot.variable_attribute("julia.libname");
        let is_trusted = (named.is_empty() || named == function.as_bytes())
            && (library.is_empty() || is_known_library(library))
            && slot.initializer().is_none_or(|initial| self.leads_to(initial, function, conditions))
            && stored.iter().all(|&value| self.is_looked_up(value, function, conditions));
        (!is_trusted || !named.is_empty() || !stored.is_empty()).then_some(is_trusted)
    }

    /// Whether a slot's first value is none, an address from the JIT, or a stub that only finds and calls `function`.
    fn leads_to(&self, initial: Value<'_>, function: &str, conditions: &mut Vec<Condition>) -> bool {
        let Some(stub) = initial.strip_pointer_casts().as_function() else {
            return initial.is_null() || is_jit_address(initial);
        };
        let is_in_order = |call: Call<'_>| {
            lookup(call.value()).is_some()
                || call.llvm_intrinsic().is_some_and(|intrinsic| intrinsic != LlvmIntrinsic::Other)
                || self.is_looked_up(call.target(), function, conditions)
        };
        stub.name_starts_with(&format!("jlplt_{function}_"))
            && stub.instructions().filter_map(|inst| inst.as_call()).all(is_in_order)
    }

    fn is_looked_up(&self, value: Value<'_>, function: &str, conditions: &mut Vec<Condition>) -> bool {
        let is_function = |value: Value<'_>| match lookup(value) {
            Some(found) => found.finds(function, conditions),
            None => value.kind() == Kind::Load && self.is_cache(value.operand(0), function, conditions),
        };
        origins(value).is_some_and(|origins| origins.into_iter().all(is_function))
    }

    fn is_cache(&self, pointer: Value<'_>, function: &str, conditions: &mut Vec<Condition>) -> bool {
        let Some(cache) = pointer.as_global() else { return false };
        let name = symbol(cache);
        if !cache.has_local_linkage() {
            conditions.push(Condition::IsTrustedCache(name.clone()));
        }
        name.starts_with("ccall_") && c_function_of_stub(&name) == Some(function) && self.vouches_for(&name, function)
    }
}

/// `Some(false)` if anything but Julia's loader may fill the slot.
fn is_left_to_loader(slot: Global<'_>) -> Option<bool> {
    let is_placeholder = |initial: Value<'_>| {
        initial.is_null()
            || initial.is_named("jl_pgcstack_default_func")
            || initial.name().ends_with(".autoinit_trampoline")
    };
    let is_unwritten = stored_values(slot).is_some_and(|stored| stored.is_empty());
    if is_unwritten && slot.initializer().is_none_or(is_placeholder) { None } else { Some(false) }
}

/// What the module stores in a variable; `None` if its address goes anywhere but into the tables of Julia's loader.
fn stored_values(variable: Global<'_>) -> Option<Vec<Value<'_>>> {
    let (mut stored, mut constants, mut seen) = (Vec::new(), Vec::new(), HandleSet::default());
    for operand in variable.uses() {
        match (operand.user().kind(), operand.index()) {
            (Kind::Load, _) => {}
            (Kind::Store, 1) => stored.push(operand.user().operand(0)),
            _ => constants.push(operand.user()),
        }
    }
    while let Some(user) = constants.pop() {
        let is_table = || user.name_starts_with("jl_") || user.name_starts_with("llvm.");
        if user.kind().is_instruction() || user.kind().is_global() && !is_table() {
            return None;
        }
        if !user.kind().is_global() && seen.insert(user) {
            constants.extend(user.users());
        }
    }
    Some(stored)
}

/// The arguments of a call of `jl_load_and_lookup`.
pub(super) struct Lookup<'ir> {
    library: Value<'ir>,
    name: Value<'ir>,
}

pub(super) fn lookup(value: Value<'_>) -> Option<Lookup<'_>> {
    let call = value.as_call()?;
    if runtime_name(&call.callee()?.name()) != Some("load_and_lookup") {
        return None;
    }
    let mut arguments = call.arguments();
    Some(Lookup { library: arguments.next()?, name: arguments.next()? })
}

impl Lookup<'_> {
    pub(super) fn function(&self) -> Option<String> {
        String::from_utf8(c_string(self.name)?).ok()
    }

    pub(super) fn is_in_known_library(&self) -> bool {
        // Null stands for the process, and 1 to 3 for Julia's executable and libraries.
        self.library.is_null()
            || self.library.operator() == Kind::IntToPtr && matches!(self.library.operand(0).as_u64(), Some(1..=3))
            || c_string(self.library).is_some_and(|name| is_known_library(&name))
    }

    /// Whether it finds the known function of this name.
    fn finds(&self, function: &str, conditions: &mut Vec<Condition>) -> bool {
        let declared =
            |string: Value<'_>| string.strip_pointer_casts().as_global().filter(|it| it.is_declaration()).map(symbol);
        match declared(self.name) {
            Some(string) => conditions.push(Condition::NamesFunction(string, function.to_owned())),
            None if self.function().as_deref() != Some(function) => return false,
            None => {}
        }
        let Some(string) = declared(self.library) else { return self.is_in_known_library() };
        conditions.push(Condition::NamesKnownLibrary(string));
        true
    }
}

fn is_known_library(file: &[u8]) -> bool {
    let file = String::from_utf8_lossy(file);
    let (stem, extensions) = file.split_once('.').unwrap_or((&file, ""));
    let is_extension =
        |part: &str| ["so", "dylib", "dll"].contains(&part) || part.bytes().all(|it| it.is_ascii_digit());
    KNOWN_LIBRARIES.contains(&stem) && extensions.split('.').all(is_extension)
}

fn c_string(pointer: Value<'_>) -> Option<Vec<u8>> {
    const LONGEST: u32 = 256;
    let variable = pointer.strip_pointer_casts().as_global()?;
    let text = variable.initializer().filter(|_| variable.is_constant_variable() && !variable.is_interposable())?;
    let mut bytes = Vec::new();
    for index in 0..LONGEST {
        match u8::try_from(text.constant_element(index)?.as_u64()?).ok()? {
            0 => return Some(bytes),
            byte => bytes.push(byte),
        }
    }
    None
}

/// Whether a value is the alias by which `code_llvm` names the address of a C function.
pub(super) fn is_jit_address(value: Value<'_>) -> bool {
    value.kind() == Kind::GlobalAlias
        && value.operand(0).operator() == Kind::IntToPtr
        && c_function_of_stub(&value.name()).is_some()
}

/// The values of which this one may be a copy, unless they are many.
pub(super) fn origins(value: Value<'_>) -> Option<Vec<Value<'_>>> {
    const MOST_VALUES: usize = 64;
    let (mut values, mut followed, mut origins) = (vec![value], 0, Vec::new());
    while let Some(&value) = values.get(followed) {
        followed += 1;
        let is_fixed = |alias: Global<'_>| !alias.is_interposable() && !is_jit_address(value);
        let skipped = match value.operator() {
            Kind::Phi | Kind::BitCast | Kind::AddrSpaceCast | Kind::Freeze => 0,
            Kind::GlobalAlias if value.as_global().is_some_and(is_fixed) => 0,
            Kind::Select => 1,
            _ => {
                origins.push(value);
                continue;
            }
        };
        if values.len() > MOST_VALUES || value.operand_count() as usize > MOST_VALUES {
            return None;
        }
        for source in value.operands().skip(skipped) {
            if !values.contains(&source) {
                values.push(source);
            }
        }
    }
    Some(origins)
}
