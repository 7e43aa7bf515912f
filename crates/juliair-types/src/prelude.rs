//! The types that are known from the start.

use juliair_core::dialect::{Behaviour, Dialect};

use crate::Target;
use crate::error::Result;
use crate::model::{Form, Node, Store};
use crate::syntax::Parser;

/// Mutable types whose fields change between versions, so that only a description gives them.
const DECLARED_ONLY: [(&str, &str); 6] = [
    ("Core", "TypeName"),
    ("Core", "Task"),
    ("Core", "Method"),
    ("Core", "MethodInstance"),
    ("Base", "Regex"),
    ("Base", "IOStream"),
];

/// The built-in names that source must qualify or import.
const UNEXPORTED: [(&str, &[&str]); 2] = [
    (
        "Core",
        &[
            "BFloat16",
            "Box",
            "CPU",
            "LLVMPtr",
            "MethodInstance",
            "SimpleVector",
            "TypeName",
            "TypeofBottom",
            "TypeofVararg",
        ],
    ),
    ("Base", &["Cmode_t", "OneTo", "RefValue", "Slice"]),
];

pub(crate) fn store(dialect: Dialect, target: Target) -> Store {
    build(dialect, target).expect("the built-in definitions are valid for every dialect and target")
}

fn build(dialect: Dialect, target: Target) -> Result<Store> {
    let mut store = Store::new(dialect, target)?;
    for (module, name) in DECLARED_ONLY {
        let definition = store.declare(module, name, Form::Mutable, &[])?;
        store.bind_name(module, name, store[definition].family)?;
    }
    let cpu = store.intern(Node::OtherValue("Core.CPU".into()))?;
    store.bind_name("Core", "CPU", cpu)?;
    let has_memory = dialect.has(Behaviour::HAS_MEMORY_TYPES);
    let parts = [
        (true, include_str!("../julia/prelude/core.jl")),
        (dialect.has(Behaviour::HAS_BFLOAT16), "module Core; primitive type BFloat16 <: AbstractFloat 16 end; end"),
        (has_memory, include_str!("../julia/prelude/memory.jl")),
        (!has_memory, include_str!("../julia/prelude/opaque-array.jl")),
        (true, include_str!("../julia/prelude/base.jl")),
    ];
    let bits = (8 * target.pointer_size()).to_string();
    for (_, source) in parts.into_iter().filter(|&(applies, _)| applies) {
        Parser::new(&mut store, &source.replace("WORD_SIZE", &bits))?.program()?;
    }
    for (alias, name) in target.c_types() {
        store.bind_name("Base", alias, store.look_up("Core", name)?)?;
    }
    for (module, names) in UNEXPORTED {
        for name in names {
            store.names.set_exported(module, name, false);
        }
    }
    Ok(store)
}
