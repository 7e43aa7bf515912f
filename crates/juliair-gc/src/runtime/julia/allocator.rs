//! Calls of the runtime's allocators.
//!
//! Any of them may collect, and the collector reads every reachable object and every frame. So an
//! allocator's attributes must allow it to read all memory, or LLVM deletes the stores that only
//! the collector would have read.

use juliair_core::dialect::{Behaviour, Dialect, PoolClass, address_space};
use juliair_core::ir::{
    Attr, Attribute, Attributes, Builder, Call, Function, HandleMap, Kind, List, MemoryEffects, Module, Place, Type,
    Value,
};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext};

/// LLVM's number for `allockind("alloc")`.
const ALLOC_KIND_ALLOC: u64 = 1;

/// Where an object's memory comes from.
#[derive(Clone, Copy)]
enum Source {
    Pool {
        bytes: u64,
        class: PoolClass,
    },
    Big {
        bytes: u64,
    },
    /// The runtime chooses, by a size that is known only then.
    Dynamic,
}

/// One call of `julia.gc_alloc_bytes`, with what will replace it.
#[derive(Clone, Copy)]
pub(super) struct AllocatorCall {
    source: Source,
    is_reset_safe: bool,
}

impl AllocatorCall {
    /// Its allocator's place in [`Allocators::functions`].
    fn index(self) -> usize {
        let source = match self.source {
            Source::Pool { .. } => 0,
            Source::Big { .. } => 1,
            Source::Dynamic => 2,
        };
        source + 3 * usize::from(self.is_reset_safe)
    }

    /// What is declared along with its allocator: Julia's output has the big one wherever it has the pools'.
    fn companion(self) -> Option<Self> {
        let Source::Pool { bytes, .. } = self.source else { return None };
        Some(Self { source: Source::Big { bytes }, ..self })
    }

    fn function_name(self, dialect: Dialect) -> &'static str {
        let is_instrumented = dialect.has(Behaviour::INSTRUMENTED_ALLOCATORS);
        match (self.source, self.is_reset_safe) {
            (Source::Pool { .. }, true) => "ijl_gc_small_alloc_reset_safe",
            (Source::Pool { .. }, false) if dialect.has(Behaviour::SMALL_ALLOCATOR) => "ijl_gc_small_alloc",
            (Source::Pool { .. }, false) if is_instrumented => "ijl_gc_pool_alloc_instrumented",
            (Source::Pool { .. }, false) => "ijl_gc_pool_alloc",
            (Source::Big { .. }, true) => "ijl_gc_big_alloc_reset_safe",
            (Source::Big { .. }, false) if is_instrumented => "ijl_gc_big_alloc_instrumented",
            (Source::Big { .. }, false) => "ijl_gc_big_alloc",
            (Source::Dynamic, true) => "ijl_gc_alloc_typed_reset_safe",
            (Source::Dynamic, false) => "ijl_gc_alloc_typed",
        }
    }

    fn size_parameter(self) -> u32 {
        if matches!(self.source, Source::Pool { .. }) { 2 } else { 1 }
    }
}

/// The allocators that one function needs.
pub(super) struct Allocators<'ir> {
    module: Module<'ir>,
    dialect: Dialect,
    omits_tag: bool,
    functions: [Option<Declaration<'ir>>; 6],
    /// The attributes of a call, by those of its allocator, the result's alignment and its size. Most are repeated.
    described: HandleMap<(Attributes<'ir>, Option<u64>, u64), Attributes<'ir>>,
}

impl<'ir> Allocators<'ir> {
    pub(super) fn new(cx: &PassContext<'ir>, omits_tag: bool) -> Self {
        Self {
            module: cx.module(),
            dialect: cx.dialect(),
            omits_tag,
            functions: Default::default(),
            described: HandleMap::default(),
        }
    }

    /// Chooses the allocator for a checked call of `julia.gc_alloc_bytes`. Changes nothing.
    pub(super) fn plan(
        &mut self,
        cx: &PassContext<'ir>,
        call: Call<'ir>,
        is_reset_safe: bool,
    ) -> Result<AllocatorCall, Error> {
        let takes_tag = self.dialect.has(Behaviour::ALLOC_BYTES_TAKES_TAG);
        if (call.argument_count() == 3) != takes_tag {
            let (version, verb) = (self.dialect.version(), if takes_tag { "takes" } else { "does not take" });
            let message = format!("in Julia {version}, `julia.gc_alloc_bytes` {verb} the type tag as a third argument");
            return Err(Error::new(ErrorKind::WrongDialect, message)
                .at(call.value())
                .with_remedy("name the Julia version that produced this IR"));
        }
        // The runtime reports a size that overflows with its header; a constant must not wrap.
        let largest = u64::MAX >> (65 - 8 * self.word_bytes().min(8));
        let source = match call.operand(1).as_u64().filter(|&bytes| bytes <= largest) {
            None => Source::Dynamic,
            Some(bytes) => match cx.pool_class(bytes).map_err(|error| error.at(call.value()))? {
                Some(class) if u64::from(class.cell_size()) < bytes + self.word_bytes() => {
                    let message = format!(
                        "the runtime's pool for {bytes} bytes has cells of {}, too small for them and a tag",
                        class.cell_size()
                    );
                    return Err(Error::new(ErrorKind::Runtime, message)
                        .at(call.value())
                        .with_remedy("use a profile that `jlopt --probe-julia` made for the module's target"));
                }
                Some(class) => Source::Pool { bytes, class },
                None => Source::Big { bytes },
            },
        };
        let allocation = AllocatorCall { source, is_reset_safe };
        for declared in [allocation].into_iter().chain(allocation.companion()) {
            if self.functions[declared.index()].is_none() {
                let (name, signature) = (declared.function_name(self.dialect), self.signature(declared.source));
                self.functions[declared.index()] = Some(Declaration::new(self.module, name, signature, |_| {})?);
            }
        }
        Ok(allocation)
    }

    fn declare(&self, allocation: AllocatorCall) -> Function<'ir> {
        let function = self.functions[allocation.index()].as_ref().expect("the allocation was planned").get();
        if function.attributes() == Attributes::default() {
            function.set_attributes(self.attributes(allocation));
        }
        if allocation.is_reset_safe {
            admit_writes_to_task(function);
        }
        function
    }

    /// Emits the runtime call before `call`, and returns the object.
    pub(super) fn emit(&mut self, call: Call<'ir>, allocation: AllocatorCall) -> Value<'ir> {
        let function = self.declare(allocation);
        if let Some(companion) = allocation.companion() {
            self.declare(companion);
        }
        let at = Builder::before(call.inst());
        let object = at.call(function, &self.arguments(at, call, allocation.source));
        let key @ (declared, alignment, bytes) =
            (function.attributes(), self.result_alignment(call), self.dereferenceable_bytes(allocation.source));
        match self.described.get(&key) {
            Some(&attributes) => object.set_attributes(attributes),
            None => {
                object.set_attributes(declared.with(self.module, Place::Return, &self.result_facts(alignment, bytes)));
                // An earlier declaration may be Julia's own, which claims too much.
                let_collector_read(object, function);
                if function.attributes() == declared {
                    self.described.insert(key, object.attributes());
                }
            }
        }
        at.cast(Kind::AddrSpaceCast, object.value(), call.ty())
    }

    fn word_bytes(&self) -> u64 {
        self.module.pointer_size(0).into()
    }

    fn signature(&self, source: Source) -> Type<'ir> {
        let (pointer, word, int) = (self.module.pointer_type(0), self.module.size_type(), self.module.int_type(32));
        let mut parameters: List<Type<'ir>> = List::from_slice(&[pointer]);
        match source {
            Source::Pool { .. } => parameters.extend([int, int]),
            Source::Big { .. } | Source::Dynamic => parameters.push(word),
        }
        if self.dialect.has(Behaviour::ALLOC_BYTES_TAKES_TAG) {
            parameters.push(word);
        } else if matches!(source, Source::Dynamic) {
            parameters.push(pointer);
        }
        self.module.pointer_type(address_space::TRACKED).function(&parameters, false)
    }

    fn attributes(&self, allocation: AllocatorCall) -> Attributes<'ir> {
        let module = self.module;
        // To LLVM a write of `allocsize` bytes overwrites all of the allocation, and so would kill the tag's store.
        let counts_tag = match allocation.source {
            Source::Dynamic => !self.dialect.has(Behaviour::ALLOC_BYTES_TAKES_TAG),
            _ => !self.omits_tag,
        };
        let mut of_function: List<Attribute<'ir>> = List::new();
        if counts_tag {
            of_function.push(module.alloc_size_attribute(allocation.size_parameter()));
        }
        if self.dialect.has(Behaviour::DESCRIBES_ALLOCATORS) {
            of_function.extend([
                module.attribute(Attr::NoUnwind),
                module.attribute(Attr::WillReturn),
                module.number_attribute(Attr::AllocKind, ALLOC_KIND_ALLOC),
                module.memory_attribute(MemoryEffects::READ | MemoryEffects::INACCESSIBLE),
            ]);
        }
        let of_result = [module.attribute(Attr::NoAlias), module.attribute(Attr::NonNull)];
        Attributes::default().with(module, Place::Function, &of_function).with(module, Place::Return, &of_result)
    }

    fn arguments(&self, at: Builder<'ir>, call: Call<'ir>, source: Source) -> List<Value<'ir>> {
        let (module, word) = (self.module, self.module.size_type());
        let tag = (call.argument_count() == 3).then(|| call.operand(2));
        let mut arguments: List<Value<'ir>> = List::from_slice(&[at.to_address_space(call.operand(0), 0)]);
        let omitted = if self.omits_tag { self.word_bytes() } else { 0 };
        match source {
            Source::Pool { class, .. } => {
                // The allocator steps through its pool by this, so no other size will do.
                let size = u64::from(class.cell_size()) - omitted;
                arguments.extend([module.int(32, class.offset().into()), module.int(32, size.cast_signed())]);
            }
            Source::Big { bytes } => {
                let size = bytes + self.word_bytes() - omitted;
                arguments.push(word.constant(size.cast_signed()));
            }
            Source::Dynamic => {
                let bytes = at.resize_unsigned(call.operand(1), word);
                if tag.is_some() {
                    arguments.push(bytes);
                } else {
                    let with_tag = at.binary(Kind::Add, bytes, word.constant(self.word_bytes().cast_signed()));
                    arguments.extend([with_tag, module.pointer_type(0).null()]);
                }
            }
        }
        arguments.extend(tag.map(|tag| match tag.ty().is_pointer() {
            true => at.cast(Kind::PtrToInt, tag, word),
            false => at.resize_unsigned(tag, word),
        }));
        arguments
    }

    fn result_alignment(&self, call: Call<'ir>) -> Option<u64> {
        let asked = || call.attribute(Place::Return, Attr::Align).map_or(0, Attribute::number);
        self.dialect.has(Behaviour::DESCRIBES_ALLOCATORS).then(|| asked().max(self.word_bytes()))
    }

    fn dereferenceable_bytes(&self, source: Source) -> u64 {
        match source {
            Source::Pool { class, .. } if self.dialect.has(Behaviour::CELLS_ARE_DEREFERENCEABLE) => {
                class.cell_size().into()
            }
            Source::Pool { bytes, .. } | Source::Big { bytes } => bytes,
            Source::Dynamic => self.word_bytes(),
        }
    }

    fn result_facts(&self, alignment: Option<u64>, bytes: u64) -> List<Attribute<'ir>> {
        let mut facts = List::new();
        if let Some(alignment) = alignment {
            facts.push(self.module.number_attribute(Attr::Align, alignment));
        }
        if bytes > 0 {
            facts.push(self.module.number_attribute(Attr::Dereferenceable, bytes));
        }
        facts
    }
}

/// Whether `call` allocates an object, as far as its type and effects tell, and yet claims not to
/// read some memory.
pub(crate) fn hides_collector_reads(call: Call<'_>) -> bool {
    call.ty().address_space() == Some(address_space::TRACKED) && {
        let effects = call.memory_effects();
        effects.contains(MemoryEffects::WRITE_INACCESSIBLE) && !effects.contains(MemoryEffects::READ)
    }
}

/// Allows `call` and its callee to read all memory. LLVM believes the stricter of the two.
pub(super) fn let_collector_read<'ir>(call: Call<'ir>, callee: Function<'ir>) {
    call.set_attributes(with_collector_reads(call.attributes(), call));
    callee.set_attributes(with_collector_reads(callee.attributes(), call));
}

/// The attributes of `call` or of its callee, allowed to read all memory.
pub(crate) fn with_collector_reads<'ir>(attributes: Attributes<'ir>, call: Call<'ir>) -> Attributes<'ir> {
    let (module, effects) = (call.function().module(), attributes.memory_effects());
    match effects.contains(MemoryEffects::READ) {
        true => attributes,
        false => attributes.with(module, Place::Function, &[module.memory_attribute(effects | MemoryEffects::READ)]),
    }
}

/// Drops the memory effects of a reset-safe function of the runtime, which closes and reopens the
/// region in the task.
pub(super) fn admit_writes_to_task(function: Function<'_>) {
    let attributes = function.attributes();
    if let Some(effects) = attributes.get(Place::Function, Attr::Memory) {
        function.set_attributes(attributes.without(function.module(), Place::Function, effects));
    }
}
