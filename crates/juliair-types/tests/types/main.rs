//! What needs LLVM alone. The figures for x86-64 are those of real Julia.

mod description;
mod emission;
mod fuzzing;
mod layout;
mod lowering;
mod source;
mod syntax;

use juliair_types::inkwell::context::Context;
use juliair_types::{Boxed, Dialect, Lowering, Target, Type, Types};

fn types(julia: &str) -> Types {
    types_for(julia, "x86_64-linux-gnu")
}

fn types_for(julia: &str, triple: &str) -> Types {
    Types::new(Dialect::new(julia.parse().unwrap()), Target::from_triple(triple).unwrap())
}

fn llvm(types: &Types, ty: Type<'_>) -> String {
    let context = Context::create();
    let lowered = Lowering::new(types, &context).julia_type(ty, Boxed::Allow).unwrap();
    lowered.map_or("void".to_owned(), |lowered| lowered.print_to_string().to_string())
}

/// The size, the alignment and the fields' offsets.
#[track_caller]
fn shape(types: &Types, text: &str) -> (u64, u64, Vec<u64>) {
    let layout = types.parse(text).unwrap().layout().unwrap();
    (layout.size(), layout.alignment(), layout.fields().map(|field| field.offset()).collect())
}
