//! The uses of words that can be lowered. Pipeline text can run each pass alone, so each checks its own.

use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::dialect::{Collector, Intrinsic, Representation};
use juliair_core::ir::{Attr, Function, Inst, Kind, LlvmIntrinsic, Module, Place, Value};
use juliair_core::{Error, ErrorKind, Runtime};

use super::addresses::is_decodable_access;
use super::declare;
use crate::contract::pointers::PointerUse;
use crate::contract::references::is_gc_pointer;
use crate::contract::words::{WordOp, allocated_tag, representation};

/// Whose work a function is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WrittenBy {
    /// The front end's alone.
    FrontEnd,
    /// LLVM's too, which merges constant tags into variables, and strips the casts of some addresses.
    Optimisers,
}

/// Checks that the representation fits the module's target, and that each operation is only called, as it must be.
pub(crate) fn check_module(module: Module<'_>, collector: Option<&Collector>) -> Result<(), Error> {
    collector.map_or(Ok(()), |collector| check_target(module, collector))?;
    for operation in WordOp::ALL {
        let Some(function) = module.function(operation.name()) else { continue };
        declare(module, operation)?;
        if !function.is_declaration() {
            return Err(Error::new(
                ErrorKind::Declaration,
                format!("the name `{}` is juliair's own", operation.name()),
            )
            .with_remedy("give the function another name"));
        }
        let is_call = |user, index| WordOp::of(user) == Some(operation) && index + 1 == user.operand_count();
        if let Some(site) = function.uses().into_iter().find(|site| !is_call(site.user(), site.index())) {
            return Err(miscalled(operation, site.user(), module));
        }
    }
    Ok(())
}

pub(crate) fn check_target(module: Module<'_>, collector: &Collector) -> Result<(), Error> {
    collector.check_representation(module.pointer_size(0)).map_err(|error| {
        Error::new(ErrorKind::Target, error.to_string())
            .with_remedy("change the collector's description, or the module's data layout")
    })
}

fn miscalled<'ir>(operation: WordOp, user: Value<'ir>, module: Module<'ir>) -> Error {
    Error::new(ErrorKind::Intrinsic, format!("`{}` is not called by a plain `call` of its type", operation.name()))
        .at(user)
        .with_remedy(format!("only call it, as `{}`, without `musttail` or a bundle", operation.signature(module)))
}

/// Checks that the representation has what `operation` needs.
pub(crate) fn check_operation(operation: WordOp, representation: Representation) -> Result<(), Error> {
    let (lacks, remedy) = match operation {
        WordOp::Tag | WordOp::Box | WordOp::Unbox if representation.integer_tag().is_none() => {
            ("word tags", "choose others with `Collector::with_representation`, or the key `representation`")
        }
        WordOp::BoxFloat | WordOp::UnboxFloat if !representation.has_floats() => {
            ("immediate floats", "put the float in an object, or choose `Representation::NanBoxed`")
        }
        _ => return Ok(()),
    };
    let message = format!("`{}` needs {lacks}, which {representation} lack", operation.name());
    Err(Error::new(ErrorKind::UnsupportedInput, message).with_remedy(remedy))
}

/// Checks that a new object, or else an immediate, may have the word tag `tag`.
pub(crate) fn check_tag(tag: u64, is_object: bool, representation: Representation) -> Result<(), Error> {
    let fits = |tag: &u32| match is_object {
        true => representation.object_tags().contains(*tag),
        false => representation.is_immediate_tag(*tag),
    };
    if u32::try_from(tag).is_ok_and(|tag| fits(&tag)) {
        return Ok(());
    }
    let (kind, allowed): (_, Vec<_>) = (if is_object { "object" } else { "immediate" }, (0..16).filter(fits).collect());
    Err(Error::new(ErrorKind::Intrinsic, format!("no {kind} has the word tag {tag} among {representation}"))
        .with_remedy(format!("give it one of {allowed:?}")))
}

/// Checks a function's operations and, where objects have tags, its allocations and addresses.
pub(crate) fn check_function<'ir>(function: Function<'ir>, runtime: &Runtime, author: WrittenBy) -> Result<(), Error> {
    let (module, representation) = (function.module(), representation(runtime));
    for (call, callee) in function.calls_made() {
        let check_constant = |tag: Option<u64>, is_object| match tag {
            Some(tag) => check_tag(tag, is_object, representation),
            None if author == WrittenBy::Optimisers => Ok(()),
            None => Err(Error::new(ErrorKind::Intrinsic, "a word tag is not a constant")
                .with_remedy("branch to one call for each tag")),
        };
        let verdict = match WordOp::named(callee) {
            Some(operation) if WordOp::of(call.value()).is_none() => {
                return Err(miscalled(operation, call.value(), module));
            }
            Some(WordOp::Box) => check_operation(WordOp::Box, representation)
                .and_then(|()| check_constant(call.operand(1).as_u64(), false)),
            Some(operation) => check_operation(operation, representation),
            None if callee.intrinsic() == Some(Intrinsic::GcAllocObj) => {
                check_constant(allocated_tag(call, representation), true)
            }
            None => Ok(()),
        };
        verdict.map_err(|error| error.at(call.value()))?;
    }
    if representation.tags_objects() {
        for inst in function.instructions() {
            if let Some((problem, remedy)) = ignores_tag(inst, module, author) {
                let message = format!("{problem}, which would be wrong for {representation}");
                return Err(Error::new(ErrorKind::GcInvariant, message).at(inst.value()).with_remedy(remedy));
            }
        }
    }
    Ok(())
}

/// How `inst` takes a word for an address, or the reverse, and the remedy.
fn ignores_tag<'ir>(inst: Inst<'ir>, module: Module<'ir>, author: WrittenBy) -> Option<(&'static str, &'static str)> {
    let is_in = |value: Value<'ir>, space| value.ty().address_space() == Some(space);
    if inst.kind() == Kind::AddrSpaceCast {
        let source = inst.operand(0);
        if is_in(inst.value(), TRACKED) && !is_gc_pointer(source.ty()) && !source.kind().is_constant() {
            let remedy = "give the whole word, with its tag, to `GcBuilder::immediate` or `juliair.word_of`";
            return Some(("a plain pointer is cast to a reference", remedy));
        }
        if is_in(source, TRACKED) && is_in(inst.value(), DERIVED) && inst.ty().is_vector() {
            return Some(("a vector of references is cast to addresses", "cast each lane on its own"));
        }
    }
    for (index, operand) in (0..).zip(inst.operands()) {
        // LLVM folds casts of constants as they are made, and it no longer shows whether this one was of a word.
        if author == WrittenBy::FrontEnd && is_in(operand, DERIVED) && operand.kind() == Kind::ConstantExpr {
            return Some(("a constant points into an object", "use `GcBuilder::field_address` or `juliair.fields_of`"));
        }
        if is_in(operand, TRACKED)
            && is_address(inst, index, module)
            && (author == WrittenBy::FrontEnd || !is_decodable_access(inst, index))
        {
            let remedy = "use `GcBuilder::field_address`, or cast it to address space 11 first";
            return Some(("a reference is used as an address", remedy));
        }
    }
    None
}

fn is_address<'ir>(inst: Inst<'ir>, index: u32, module: Module<'ir>) -> bool {
    use PointerUse::{CopiesFrom, CopiesTo, Fills, Loads, Writes};
    let is_given_as_memory = inst.as_call().is_some_and(|call| {
        call.llvm_intrinsic() == Some(LlvmIntrinsic::Ptrmask)
            || call.intrinsic() == Some(Intrinsic::PointerFromObjref)
            || index < call.argument_count() && call.attribute(Place::Parameter(index), Attr::ByVal).is_some()
    });
    is_given_as_memory
        || matches!(inst.kind(), Kind::Gep | Kind::VaArg)
        || matches!(PointerUse::of(inst, index, module), Loads { .. } | Writes { .. } | Fills | CopiesTo | CopiesFrom)
}
