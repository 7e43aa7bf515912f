//! Accessing memory through the untracked pointer that a GC pointer was made from.

use juliair_core::dialect::address_space::is_special;
use juliair_core::ir::{Builder, Call, Function, HandleMap, Inst, Kind, List, LlvmIntrinsic, Module, Type, Value};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

use super::origins::{Origin, Origins, plainly_points_into_object, source_operands};

/// `jl-propagate-addrspaces`: where a load, store, atomic or memory intrinsic goes through a GC
/// address space to memory that is not the collector's, makes it use the untracked pointer. LLVM
/// can then see, for one, that the memory is a stack slot.
///
/// The pointer is traced through casts, GEPs, phis and selects. The old ones stay, for `dce`.
///
/// ```
/// use juliair_gc::{PassManager, PropagateAddrspaces, Runtime, inkwell::context::Context};
///
/// let context = Context::create();
/// let source = "define i64 @read(ptr %plain) {
///     %derived = addrspacecast ptr %plain to ptr addrspace(11)
///     %number = load i64, ptr addrspace(11) %derived
///     ret i64 %number
/// }";
/// let module = juliair_gc::parse_module(&context, source, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(PropagateAddrspaces::default()).run(&module)?;
/// assert!(module.to_string().contains("load i64, ptr %plain"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PropagateAddrspaces;

impl Pass for PropagateAddrspaces {
    const INFO: PassInfo =
        PassInfo::new("jl-propagate-addrspaces", "Access memory through the untracked pointer behind a GC pointer")
            .with_alias("PropagateJuliaAddrspaces")
            .with_class_name("PropagateJuliaAddrspacesPass")
            .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl FunctionPass for PropagateAddrspaces {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let candidates = candidates(function);
        if candidates.is_empty() {
            return Ok(Changed::Nothing);
        }
        let origins = Origins::solve(candidates.iter().map(|&(access, index)| access.operand(index)));
        let mut twins = Twins { module: cx.module(), origins, made: HandleMap::default(), unfinished: Vec::new() };
        let mut redirected = 0;
        for addresses in candidates.chunk_by(|first, second| first.0 == second.0) {
            redirected += twins.redirect(addresses[0].0, addresses.iter().map(|&(_, index)| index));
        }
        twins.finish();
        cx.count("addresses untracked", redirected);
        Ok(Changed::instructions_if(redirected > 0))
    }
}

/// Each access, with the operand that is its address, which may have an untracked origin.
fn candidates(function: Function<'_>) -> Vec<(Inst<'_>, u32)> {
    let mut candidates = Vec::new();
    for block in function.blocks() {
        for inst in block.instructions() {
            for index in address_operands(inst) {
                let address = inst.operand(index);
                if address.ty().address_space().is_some_and(is_special) && !plainly_points_into_object(address) {
                    candidates.push((inst, index));
                }
            }
        }
    }
    candidates
}

#[inline]
fn address_operands(inst: Inst<'_>) -> std::ops::Range<u32> {
    use LlvmIntrinsic::*;
    match inst.kind() {
        Kind::Load | Kind::AtomicRmw | Kind::CmpXchg => 0..1,
        Kind::Store => 1..2,
        Kind::Call => match inst.as_call().and_then(Call::llvm_intrinsic) {
            Some(Memset | MemsetInline) => 0..1,
            Some(Memcpy | MemcpyInline | Memmove) => 0..2,
            _ => 0..0,
        },
        _ => 0..0,
    }
}

/// Copies of GEPs, phis and selects that compute the same address in an ordinary space.
struct Twins<'ir> {
    module: Module<'ir>,
    origins: Origins<'ir>,
    /// By original and type: a pointer that is based only on null may be needed in several spaces.
    made: HandleMap<(Value<'ir>, Type<'ir>), Inst<'ir>>,
    /// Those that still have the operands of their originals, which come first.
    unfinished: Vec<(Value<'ir>, Inst<'ir>)>,
}

impl<'ir> Twins<'ir> {
    /// Replaces those of an access's addresses that are untracked, and counts them.
    fn redirect(&mut self, access: Inst<'ir>, addresses: impl Iterator<Item = u32>) -> usize {
        let changes: List<(u32, Type<'ir>)> =
            addresses.filter_map(|index| Some((index, self.untracked_type(access.operand(index))?))).collect();
        if let Some(call) = access.as_call().filter(|_| !changes.is_empty()) {
            let Some(callee) = self.intrinsic_for(call, &changes) else { return 0 };
            call.set_callee(callee);
        }
        for &(index, ty) in &changes {
            access.set_operand(index, self.twin(access.operand(index), ty));
        }
        changes.len()
    }

    fn untracked_type(&self, pointer: Value<'ir>) -> Option<Type<'ir>> {
        match self.origins.origin(pointer) {
            Origin::Untracked(space) => Some(self.module.pointer_type(space)),
            Origin::Null => Some(self.module.pointer_type(self.module.alloca_address_space())),
            Origin::Nothing | Origin::Unknown => None,
        }
    }

    /// The overload of a memory intrinsic for other pointers, unless its name is taken.
    fn intrinsic_for(&self, call: Call<'ir>, changes: &[(u32, Type<'ir>)]) -> Option<Function<'ir>> {
        const LENGTH: usize = 2;
        let mut parameters = call.signature().parameters();
        changes.iter().for_each(|&(index, ty)| parameters[index as usize] = ty);
        let pointers = address_operands(call.inst()).map(|index| parameters[index as usize]);
        let overloads: List<Type<'ir>> = pointers.chain([parameters[LENGTH]]).collect();
        let callee = self.module.llvm_intrinsic(call.llvm_intrinsic()?, &overloads)?;
        (callee.kind() == Kind::Function && callee.signature() == call.ty().function(&parameters, false))
            .then_some(callee)
    }

    fn twin(&mut self, pointer: Value<'ir>, ty: Type<'ir>) -> Value<'ir> {
        if self.origins.origin(pointer) == Origin::Nothing {
            return ty.poison();
        }
        let original = self.origins.uncast(pointer);
        let Some(inst) = original.as_inst().filter(|_| source_operands(original).is_some()) else {
            return if original.kind() == Kind::Null { ty.null() } else { original };
        };
        let twin = self.made.entry((original, ty)).or_insert_with(|| {
            let twin = Builder::before(inst).copy_as(inst, ty);
            self.unfinished.push((original, twin));
            twin
        });
        twin.value()
    }

    fn finish(mut self) {
        while let Some((original, twin)) = self.unfinished.pop() {
            for index in source_operands(original).unwrap_or_default() {
                twin.set_operand(index, self.twin(original.operand(index), twin.ty()));
            }
        }
    }
}
