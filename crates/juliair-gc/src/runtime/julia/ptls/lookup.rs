//! The ways to find the current task's GC stack: at an offset from the thread pointer, or by
//! calling the runtime's getter.

use std::cell::OnceCell;

use juliair_core::dialect::{Behaviour, Fact, FactValue};
use juliair_core::ir::{
    Attr, Attributes, Builder, Call, Function, HandleSet, IntPredicate, Kind, MemoryEffects, Metadata, MetadataKind,
    Module, Place, Type, Value,
};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext};

use super::LowerPtls;
use super::target::{Target, ThreadPointer};

/// The `tls_offset` of a process whose thread-local storage code cannot read directly.
const NO_OFFSET: i64 = -1;
const X86_CLOBBERS: &str = "~{dirflag},~{fpsr},~{flags}";

/// The way that one module finds the GC stack.
pub(super) enum Lookup<'ir> {
    /// At a constant offset from the thread pointer.
    ThreadLocal { thread_pointer: ThreadPointer, offset: i64 },
    /// From the getter at an address of the process, which may take a key.
    GetterAt { address: i64, key: Option<i64> },
    /// From a getter that the linker finds.
    Getter(Declaration<'ir>),
    /// As variables say that are filled in when the code is loaded: at their offset from the thread
    /// pointer if there is one, and else from their getter.
    Variables { thread_pointer: Option<ThreadPointer>, is_image: bool },
}

impl<'ir> Lookup<'ir> {
    /// Chooses the way, and checks the names that it needs. Changes nothing.
    pub(super) fn plan(cx: &PassContext<'ir>, pass: &LowerPtls) -> Result<Self, Error> {
        let module = cx.module();
        let target = Target::of(module);
        if pass.imaging || cx.has(Behaviour::JIT_READS_TLS_VARIABLES) {
            variables(cx).into_iter().try_for_each(|(name, ty)| check_variable(module, name, ty))?;
            let may_read = pass.imaging || !pass.tls_getters;
            let thread_pointer = (may_read && has_elf_tls(cx, target)?).then(|| thread_pointer(target)).transpose()?;
            return Ok(Self::Variables { thread_pointer, is_image: pass.imaging });
        }
        // These facts belong to one process. Without them, calling the getter by name is right.
        let known = |fact| match cx.runtime().known_fact(fact, module.triple()) {
            Some(&FactValue::Integer(number)) => Some(number),
            _ => None,
        };
        if let Some(offset) = known(Fact::TlsOffset).filter(|&offset| offset != NO_OFFSET && !pass.tls_getters) {
            if !target.lacks_elf() {
                return Ok(Self::ThreadLocal { thread_pointer: thread_pointer(target)?, offset });
            }
            if let Some(thread_pointer) = target.pthread_keys().filter(|_| cx.has(Behaviour::DARWIN_HAS_TLS_OFFSET)) {
                return Ok(Self::ThreadLocal { thread_pointer, offset });
            }
        }
        if let Some(address) = known(Fact::PgcstackGetter) {
            let key = target.is_darwin().then(|| cx.integer_fact(Fact::PgcstackKey)).transpose()?;
            return Ok(Self::GetterAt { address, key });
        }
        declare_getter(module, "ijl_get_pgcstack").map(Self::Getter)
    }

    /// Adds the variables that the lookup reads to the module.
    pub(super) fn declare(self, cx: &PassContext<'ir>) -> LookupEmitter<'ir> {
        let module = cx.module();
        let variables = match self {
            Self::Variables { is_image, .. } => Some(variables(cx).map(|(name, ty)| {
                let variable = module.global(name).unwrap_or_else(|| module.add_variable(name, ty));
                if is_image && variable.is_declaration() {
                    variable.hide();
                }
                variable.value()
            })),
            _ => None,
        };
        let reads_on_x86 = match self {
            Self::ThreadLocal { thread_pointer, .. } | Self::Variables { thread_pointer: Some(thread_pointer), .. } => {
                thread_pointer.add.is_some()
            }
            _ => false,
        };
        LookupEmitter {
            lookup: self,
            module,
            variables,
            calling_setjmp: if reads_on_x86 { functions_calling_setjmp(module) } else { HandleSet::default() },
            takes_key: variables.is_some() && Target::of(module).is_darwin(),
            constant: OnceCell::new(),
            reader: OnceCell::new(),
            getter_attributes: OnceCell::new(),
            likely: OnceCell::new(),
            offset_is_inbounds: cx.has(Behaviour::INBOUNDS_THREAD_OFFSET),
        }
    }
}

/// Declares `name` as a function that returns the GC stack.
pub(super) fn declare_getter<'ir>(module: Module<'ir>, name: &'static str) -> Result<Declaration<'ir>, Error> {
    Declaration::new(module, name, module.pointer_type(0).function(&[], false), |_| {}).map_err(|error| {
        Error::new(ErrorKind::LowerPtls, error.message()).with_remedy("correct or remove that declaration")
    })
}

/// The getter, its key and the offset.
fn variables<'ir>(cx: &PassContext<'ir>) -> [(&'static str, Type<'ir>); 3] {
    let (pointer, word) = (cx.module().pointer_type(0), cx.module().size_type());
    let offset = if cx.has(Behaviour::IMAGE_TLS_OFFSET_VARIABLE) { "jl_image_tls_offset" } else { "jl_tls_offset" };
    [("jl_pgcstack_func_slot", pointer), ("jl_pgcstack_key_slot", word), (offset, word)]
}

fn check_variable<'ir>(module: Module<'ir>, name: &str, ty: Type<'ir>) -> Result<(), Error> {
    match module.global(name) {
        Some(global)
            if global.kind() != Kind::GlobalVariable || global.contents_type() != ty || global.is_thread_local() =>
        {
            Err(Error::new(
                ErrorKind::LowerPtls,
                format!("`{name}` must be a variable of type `{ty}` that is not thread-local"),
            )
            .with_remedy("correct or remove the module's declaration of it"))
        }
        _ => Ok(()),
    }
}

fn has_elf_tls(cx: &PassContext<'_>, target: Target<'_>) -> Result<bool, Error> {
    Ok(!target.lacks_elf() && *cx.fact(Fact::TlsElfSupport)? == FactValue::Flag(true))
}

fn thread_pointer(target: Target<'_>) -> Result<ThreadPointer, Error> {
    target.thread_pointer().ok_or_else(|| {
        Error::new(ErrorKind::LowerPtls, format!("the thread pointer of `{}` cannot be read", target.architecture))
            .with_remedy("call the getter instead, with the pass options `tls-elf-support=no;tls-offset=-1`")
    })
}

fn functions_calling_setjmp(module: Module<'_>) -> HandleSet<Function<'_>> {
    let setjmps = module.functions().into_iter().filter(|function| function.has_attribute(Attr::ReturnsTwice));
    setjmps.flat_map(Function::calls).map(|call| call.function()).collect()
}

/// A [`Lookup`] whose variables exist.
pub(super) struct LookupEmitter<'ir> {
    lookup: Lookup<'ir>,
    module: Module<'ir>,
    variables: Option<[Value<'ir>; 3]>,
    calling_setjmp: HandleSet<Function<'ir>>,
    takes_key: bool,
    // What every lookup has in common, which LLVM would hash anew for each.
    /// The `tbaa` and `invariant.load` of a variable.
    constant: OnceCell<[Metadata<'ir>; 2]>,
    /// The assembly that reads the thread pointer, with its signature.
    reader: OnceCell<(Type<'ir>, Value<'ir>)>,
    getter_attributes: OnceCell<Attributes<'ir>>,
    likely: OnceCell<Metadata<'ir>>,
    offset_is_inbounds: bool,
}

impl<'ir> LookupEmitter<'ir> {
    /// Whether the lookup splits the block that it is in.
    pub(super) fn branches(&self) -> bool {
        matches!(self.lookup, Lookup::Variables { thread_pointer: Some(_), .. })
    }

    /// Emits the lookup before `call`, and returns the GC stack.
    pub(super) fn emit(&self, cx: &PassContext<'ir>, call: Call<'ir>) -> Value<'ir> {
        let (at, word) = (Builder::before(call.inst()), self.module.size_type());
        match self.lookup {
            Lookup::ThreadLocal { thread_pointer, offset } => {
                self.read_thread_local(at, call, thread_pointer, word.constant(offset))
            }
            Lookup::GetterAt { address, key } => {
                let getter = at.cast(Kind::IntToPtr, word.constant(address), self.module.pointer_type(0));
                self.call_getter(at, call, getter, key.map(|key| word.constant(key)))
            }
            Lookup::Getter(ref getter) => self.call_getter(at, call, getter.get().value(), None),
            Lookup::Variables { thread_pointer: None, .. } => self.call_loaded_getter(at, call),
            Lookup::Variables { thread_pointer: Some(thread_pointer), .. } => {
                self.choose_at_run_time(cx, call, thread_pointer)
            }
        }
    }

    fn choose_at_run_time(&self, cx: &PassContext<'ir>, call: Call<'ir>, thread_pointer: ThreadPointer) -> Value<'ir> {
        let [_, _, offset] = self.variables.expect("the variables were declared");
        let (at, word) = (Builder::before(call.inst()), self.module.size_type());
        let offset = self.load_constant(at, word, offset);
        let absent = if cx.has(Behaviour::IMAGE_TLS_OFFSET_VARIABLE) { NO_OFFSET } else { 0 };
        let has_offset = at.icmp(IntPredicate::Ne, offset, word.constant(absent));
        let weights = *self.likely.get_or_init(|| super::likely(self.module));
        let [fast, slow] = super::split_into_diamond(cx, call.inst(), has_offset, weights);
        let read = self.read_thread_local(Builder::before(fast), call, thread_pointer, offset);
        let called = self.call_loaded_getter(Builder::before(slow), call);
        let gc_stack = Builder::before(call.inst()).phi(read.ty());
        gc_stack.add_incoming(read, fast.block());
        gc_stack.add_incoming(called, slow.block());
        gc_stack.named("pgcstack")
    }

    fn read_thread_local(
        &self,
        at: Builder<'ir>,
        call: Call<'ir>,
        thread_pointer: ThreadPointer,
        offset: Value<'ir>,
    ) -> Value<'ir> {
        let pointer = self.module.pointer_type(0);
        let declare = |code: &str, constraints: &str, inputs: &[Value<'ir>]| {
            let types: Vec<_> = inputs.iter().map(|input| input.ty()).collect();
            let signature = pointer.function(&types, false);
            (signature, signature.inline_asm(code, constraints, false).expect("the constraints fit the signature"))
        };
        let assemble = |code: &str, constraints: &str, inputs: &[Value<'ir>]| {
            let (signature, assembly) = declare(code, constraints, inputs);
            at.call_indirect(signature, assembly, inputs)
        };
        let ThreadPointer { read, add } = thread_pointer;
        // LLVM's x86 back-end may keep the sum in a register that `longjmp` does not restore, so
        // functions that call `setjmp` hide the addition from it.
        let address = match (add.filter(|_| self.calling_setjmp.contains(&call.function())), offset.as_i64()) {
            (Some(add), Some(offset)) if i32::try_from(offset).is_ok() => {
                assemble(&format!("{read};\n{add} $${offset}, $0"), &format!("=r,{X86_CLOBBERS}"), &[])
                    .named("tls_ppgcstack")
            }
            (Some(add), _) => assemble(&format!("{read};\n{add} $1, $0"), &format!("=&r,r,{X86_CLOBBERS}"), &[offset])
                .named("tls_ppgcstack"),
            (None, _) => {
                let (signature, reader) = *self.reader.get_or_init(|| declare(read, "=r", &[]));
                let (base, byte) =
                    (at.call_indirect(signature, reader, &[]).named("thread_ptr"), self.module.int_type(8));
                let gep = if self.offset_is_inbounds { Builder::inbounds_gep } else { Builder::gep };
                gep(at, byte, base, &[offset]).named("tls_ppgcstack")
            }
        };
        at.load(pointer, address, self.module.pointer_size(0).into()).named("tls_pgcstack")
    }

    fn call_loaded_getter(&self, at: Builder<'ir>, call: Call<'ir>) -> Value<'ir> {
        let [getter, key, _] = self.variables.expect("the variables were declared");
        let getter = self.load_constant(at, self.module.pointer_type(0), getter);
        let key = self.takes_key.then(|| self.load_constant(at, self.module.size_type(), key));
        self.call_getter(at, call, getter, key)
    }

    fn call_getter(
        &self,
        at: Builder<'ir>,
        call: Call<'ir>,
        getter: Value<'ir>,
        key: Option<Value<'ir>>,
    ) -> Value<'ir> {
        let module = self.module;
        let signature = module.pointer_type(0).function(key.map(Value::ty).as_slice(), false);
        let gc_stack = at.call_indirect(signature, getter, key.as_slice());
        // The GC stack is the task's, so it stays the same even if the task moves to another thread.
        gc_stack.set_attributes(*self.getter_attributes.get_or_init(|| {
            let pure = [module.attribute(Attr::NoUnwind), module.memory_attribute(MemoryEffects::empty())];
            Attributes::default().with(module, Place::Function, &pure)
        }));
        gc_stack.take_name(call.value());
        gc_stack.value()
    }

    fn load_constant(&self, at: Builder<'ir>, ty: Type<'ir>, variable: Value<'ir>) -> Value<'ir> {
        let load = at.load(ty, variable, 0);
        let [tbaa, invariant] = *self
            .constant
            .get_or_init(|| [self.module.julia_tbaa(&["jtbaa_const"], true), self.module.metadata_node(&[])]);
        load.set_metadata(MetadataKind::TBAA, Some(tbaa));
        load.set_metadata(MetadataKind::INVARIANT_LOAD, Some(invariant));
        load.value()
    }
}
