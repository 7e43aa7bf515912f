//! The rules of the GC address spaces, on which root placement relies.

use juliair_core::dialect::address_space::{CALLEE_ROOTED, DERIVED, LOADED, TRACKED, is_special};
use juliair_core::dialect::{Behaviour, Dialect, Intrinsic};
use juliair_core::ir::{Call, Function, HandleMap, HandleSet, Inst, Kind, List, Module, Type, TypeKind, Value};
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

/// `jl-gc-invariant-verifier`: checks that a function uses the GC address spaces in a way that
/// lets every derived pointer be traced to its object.
///
/// It fails with [`ErrorKind::GcInvariant`], whose [`Error::findings`] list all of the function's
/// violations in order.
///
/// ```
/// use juliair_gc::{GcInvariantVerifier, PassManager, Runtime, inkwell::context::Context};
///
/// let context = Context::create();
/// let source = "define void @leak(ptr addrspace(11) %field, ptr %out) {
///     store ptr addrspace(11) %field, ptr %out
///     ret void
/// }";
/// let module = juliair_gc::parse_module(&context, source, "example")?;
/// let error = PassManager::new(&Runtime::julia("1.12")?).add(GcInvariantVerifier::default()).run(&module).unwrap_err();
/// assert_eq!(error.function(), Some("leak"));
/// assert_eq!(error.findings()[0].message(), "Illegal store of decayed value");
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct GcInvariantVerifier {
    strong: bool,
}

impl GcInvariantVerifier {
    /// Whether to reject GEPs of tracked pointers too, which a front end should not emit but
    /// LLVM's optimisations may introduce.
    #[must_use]
    pub fn with_strong(self, strong: bool) -> Self {
        Self { strong }
    }
}

impl Pass for GcInvariantVerifier {
    const INFO: PassInfo = PassInfo::new("jl-gc-invariant-verifier", "Check the rules of the GC address spaces")
        .with_alias("GCInvariantVerifier")
        .with_class_name("GCInvariantVerifierPass")
        .with_options(&[OptionSpec::flag("strong", "Also reject GEPs of tracked pointers")])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { strong: options.flag("strong").unwrap_or(false) })
    }
}

impl FunctionPass for GcInvariantVerifier {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let mut inspection = Inspection {
            module: cx.module(),
            dialect: cx.dialect(),
            strong: self.strong,
            violations: Vec::new(),
            spaces_in: HandleMap::default(),
        };
        function.instructions().for_each(|inst| inspection.instruction(inst));
        if inspection.violations.is_empty() {
            return Ok(Changed::Nothing);
        }
        let words = |rule: Violation| {
            let for_builder = rule.in_builders_words().filter(|_| cx.has(Behaviour::SPEAKS_OF_THE_BUILDER));
            for_builder.unwrap_or((rule.message(), rule.remedy()))
        };
        let mut remedies: Vec<&str> = Vec::new();
        for &(_, rule) in &inspection.violations {
            if !remedies.contains(&words(rule).1) {
                remedies.push(words(rule).1);
            }
        }
        let findings = inspection.violations.iter().map(|&(inst, rule)| (inst.value(), words(rule).0.to_owned()));
        Err(Error::new(ErrorKind::GcInvariant, "GC invariants are violated")
            .with_findings(findings)
            .with_remedy(remedies.join("; ")))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Violation {
    CastOfLoaded,
    CastFromTracked,
    CastFromDecayed,
    StoresDecayed,
    StoresToCalleeRooted,
    LoadsDecayed,
    LoadsFromCalleeRooted,
    ReturnsUntracked,
    GepOfTracked,
    FromInteger,
    ToInteger,
    Unknown,
    JlcallArgument,
    ObjectBarrier,
    BarrierName,
    BarrierArity,
    BarrierParent,
    BarrierSlot,
    BarrierChild,
    BarrierNullSlot,
}

impl Violation {
    /// Julia's diagnostics, which its tests and its users' searches match.
    fn message(self) -> &'static str {
        match self {
            Self::CastOfLoaded => "Illegal address space cast involving loaded ptr",
            Self::CastFromTracked => "Illegal address space cast from tracked ptr",
            Self::CastFromDecayed => "Illegal address space cast from decayed ptr",
            Self::StoresDecayed => "Illegal store of decayed value",
            Self::StoresToCalleeRooted => "Illegal store to callee rooted value",
            Self::LoadsDecayed => "Illegal load of gc relevant value",
            Self::LoadsFromCalleeRooted => "Illegal load of callee rooted value",
            Self::ReturnsUntracked => "Only gc tracked values may be directly returned",
            Self::GepOfTracked => "GC tracked values may not appear in GEP expressions",
            Self::FromInteger => "Illegal inttoptr",
            Self::ToInteger => "Illegal ptrtoint",
            Self::Unknown => "GC pointer in an unknown instruction",
            Self::JlcallArgument => "Invalid derived pointer in jlcall",
            Self::ObjectBarrier => "Object write barrier is not permitted with field-precise barriers",
            Self::BarrierName => "Unknown field write barrier address space",
            Self::BarrierArity => "Field write barrier must be (parent, slot, child) plus (slot, child) pairs",
            Self::BarrierParent => "Field write barrier requires a tracked parent",
            Self::BarrierSlot => "Field write barrier slot address space must match its declaration",
            Self::BarrierChild => "Field write barrier requires tracked children",
            Self::BarrierNullSlot => "Field write barrier requires non-null slots",
        }
    }

    /// The message and remedy for a front end that uses [`GcBuilder`](crate::GcBuilder), if it can make this mistake.
    fn in_builders_words(self) -> Option<(&'static str, &'static str)> {
        let keep_object = "keep the object and the offset, and call `GcBuilder::field_address` where the field is used";
        let take_address = "call `GcBuilder::raw_address` on the object, between `preserve` and `release`";
        Some(match self {
            Self::StoresDecayed => ("a pointer into an object is stored", keep_object),
            Self::LoadsDecayed => ("a pointer into an object is loaded from memory", keep_object),
            Self::ReturnsUntracked => ("a pointer into an object is returned", keep_object),
            Self::CastFromTracked => ("an object is cast to a plain pointer", take_address),
            Self::CastFromDecayed => ("a pointer into an object is cast to another kind of pointer", take_address),
            Self::ToInteger | Self::Unknown => ("an object is converted to a number", "use `GcBuilder::bits_of`"),
            Self::FromInteger => ("a number is converted to a reference", "use `GcBuilder::immediate`"),
            _ => return None,
        })
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::CastOfLoaded => {
                "get a pointer of address space 13 by a load or `julia.gc_loaded`, and do not cast it"
            }
            Self::CastFromTracked | Self::CastFromDecayed | Self::ToInteger | Self::Unknown => {
                "cast a GC pointer only from address space 10 to 11 or 12, and take its address with \
                 `julia.pointer_from_objref` inside a preserve region"
            }
            Self::StoresDecayed | Self::LoadsDecayed | Self::ReturnsUntracked | Self::JlcallArgument => {
                "store, return or pass the object itself (address space 10), and derive the pointer where it is used"
            }
            Self::StoresToCalleeRooted | Self::LoadsFromCalleeRooted => "use address space 12 only for arguments",
            Self::GepOfTracked => "cast the object to address space 11 before the GEP",
            Self::FromInteger => {
                "keep the object in address space 10, or get it from a call that returns it there: optimised code \
                 may not root one that is cast from an integer or a plain pointer"
            }
            Self::ObjectBarrier
            | Self::BarrierName
            | Self::BarrierArity
            | Self::BarrierParent
            | Self::BarrierSlot
            | Self::BarrierChild
            | Self::BarrierNullSlot => {
                "call `julia.field_write_barrier.p11` or `.p13` with the parent, then each slot's address and its child"
            }
        }
    }
}

struct Inspection<'ir> {
    module: Module<'ir>,
    dialect: Dialect,
    strong: bool,
    violations: Vec<(Inst<'ir>, Violation)>,
    /// The GC address spaces of the pointers in each aggregate that was seen.
    spaces_in: HandleMap<Type<'ir>, List<u32>>,
}

impl<'ir> Inspection<'ir> {
    #[inline]
    fn forbid(&mut self, inst: Inst<'ir>, violation: Violation, is_present: bool) {
        if is_present {
            self.violations.push((inst, violation));
        }
    }

    /// Whether `value` is or holds a pointer of a space that `is_meant` accepts.
    #[inline(always)]
    fn holds(&mut self, value: Value<'ir>, is_meant: impl Fn(u32) -> bool) -> bool {
        let ty = value.ty();
        match ty.kind() {
            TypeKind::Pointer | TypeKind::Vector | TypeKind::ScalableVector => ty.address_space().is_some_and(is_meant),
            TypeKind::Struct | TypeKind::Array => self.spaces_in(ty).iter().copied().any(is_meant),
            _ => false,
        }
    }

    #[cold]
    fn spaces_in(&mut self, aggregate: Type<'ir>) -> &[u32] {
        self.spaces_in.entry(aggregate).or_insert_with(|| gc_spaces_in(aggregate))
    }

    #[inline]
    fn instruction(&mut self, inst: Inst<'ir>) {
        use Violation::*;
        let is_gc = |value: Value<'ir>| value.ty().address_space().is_some_and(is_special);
        match inst.kind() {
            Kind::AddrSpaceCast => self.cast(inst),
            Kind::Load => self.access(inst, inst.value(), 0, [LoadsDecayed, LoadsFromCalleeRooted]),
            Kind::Store => self.access(inst, inst.operand(0), 1, [StoresDecayed, StoresToCalleeRooted]),
            Kind::AtomicRmw | Kind::CmpXchg => {
                self.access(inst, inst.operand(1), 0, [StoresDecayed, StoresToCalleeRooted]);
            }
            Kind::Ret => {
                let is_untracked = |space| matches!(space, DERIVED | CALLEE_ROOTED | LOADED);
                let is_present = inst.try_operand(0).is_some_and(|result| self.holds(result, is_untracked));
                self.forbid(inst, ReturnsUntracked, is_present);
            }
            Kind::Gep if self.strong => self.forbid(inst, GepOfTracked, inst.ty().address_space() == Some(TRACKED)),
            Kind::IntToPtr => self.forbid(inst, FromInteger, is_gc(inst.value())),
            Kind::PtrToInt => self.forbid(inst, ToInteger, is_gc(inst.operand(0))),
            Kind::VaArg => self.access(inst, inst.value(), 0, [LoadsDecayed, LoadsFromCalleeRooted]),
            Kind::OtherInstruction => self.unknown(inst),
            kind if kind.is_call() => inst.as_call().into_iter().for_each(|call| self.call(call)),
            _ => {}
        }
    }

    /// Root placement cannot follow a GC pointer through an instruction that it does not know.
    #[cold]
    fn unknown(&mut self, inst: Inst<'ir>) {
        let has_gc_pointer = inst.operands().chain([inst.value()]).any(|value| self.holds(value, is_special));
        // `ptrtoaddr` is the one such instruction so far.
        let yields_integer = inst.ty().scalar().kind() == TypeKind::Integer;
        self.forbid(inst, if yields_integer { Violation::ToInteger } else { Violation::Unknown }, has_gc_pointer);
    }

    fn cast(&mut self, inst: Inst<'ir>) {
        let (from, to) = (inst.operand(0).ty().address_space(), inst.ty().address_space());
        let involves_loaded = from == Some(LOADED) || to == Some(LOADED) && from != Some(0);
        self.forbid(inst, Violation::CastOfLoaded, involves_loaded);
        self.forbid(inst, Violation::CastFromTracked, from == Some(TRACKED) && !is_decayed(to));
        self.forbid(inst, Violation::CastFromDecayed, is_decayed(from));
    }

    #[inline(always)]
    fn access(
        &mut self,
        inst: Inst<'ir>,
        contents: Value<'ir>,
        address: u32,
        [of_contents, of_address]: [Violation; 2],
    ) {
        let moves_decayed = self.holds(contents, |space| is_decayed(Some(space)));
        self.forbid(inst, of_contents, moves_decayed);
        self.forbid(inst, of_address, inst.operand(address).ty().address_space() == Some(CALLEE_ROOTED));
    }

    fn call(&mut self, call: Call<'ir>) {
        let Some(callee) = call.callee().filter(|callee| callee.name_starts_with("julia.")) else { return };
        let checks_barriers = self.dialect.has(Behaviour::VERIFIES_BARRIERS);
        match callee.intrinsic() {
            Some(Intrinsic::Call | Intrinsic::Call2 | Intrinsic::Call3) => self.jlcall(call),
            Some(Intrinsic::ObjectWriteBarrier) if checks_barriers => {
                self.forbid(call.inst(), Violation::ObjectBarrier, self.dialect.gc_barrier().is_field_precise());
            }
            Some(Intrinsic::FieldWriteBarrier) if checks_barriers => self.field_barrier(call, DERIVED),
            Some(Intrinsic::LoadedFieldWriteBarrier) if checks_barriers => self.field_barrier(call, LOADED),
            None if checks_barriers => {
                self.forbid(call.inst(), Violation::BarrierName, callee.name_starts_with("julia.field_write_barrier."));
            }
            _ => {}
        }
    }

    fn jlcall(&mut self, call: Call<'ir>) {
        let unchecked = if self.dialect.has(Behaviour::VERIFIES_ONLY_VARIADIC_JLCALL_ARGUMENTS) {
            call.signature().parameters().len()
        } else {
            0
        };
        let [plain, tracked] = [0, TRACKED].map(|space| self.module.pointer_type(space));
        for (position, argument) in call.arguments().enumerate().skip(unchecked) {
            let expected = if position == 0 { plain } else { tracked };
            self.forbid(call.inst(), Violation::JlcallArgument, argument.ty() != expected);
        }
    }

    fn field_barrier(&mut self, call: Call<'ir>, slot_space: u32) {
        let is_outside =
            |value: Value<'ir>, space| !value.ty().is_pointer() || value.ty().address_space() != Some(space);
        let (inst, count) = (call.inst(), call.argument_count());
        self.forbid(inst, Violation::BarrierArity, count < 3 || count % 2 == 0);
        for (position, argument) in call.arguments().enumerate() {
            if position == 0 {
                self.forbid(inst, Violation::BarrierParent, is_outside(argument, TRACKED));
            } else if position % 2 == 0 {
                self.forbid(inst, Violation::BarrierChild, is_outside(argument, TRACKED));
            } else {
                self.forbid(inst, Violation::BarrierSlot, is_outside(argument, slot_space));
                self.forbid(inst, Violation::BarrierNullSlot, argument.strip_pointer_casts().kind() == Kind::Null);
            }
        }
    }
}

/// Whether a pointer of this space may be valid without being the start of a rooted object.
fn is_decayed(space: Option<u32>) -> bool {
    matches!(space, Some(DERIVED | CALLEE_ROOTED))
}

fn gc_spaces_in(aggregate: Type<'_>) -> List<u32> {
    let (mut spaces, mut seen, mut pending) = (List::new(), HandleSet::default(), vec![aggregate]);
    while let Some(ty) = pending.pop() {
        match ty.kind() {
            _ if !seen.insert(ty) => {}
            TypeKind::Struct => pending.extend((0..ty.element_count()).filter_map(|index| ty.element(index))),
            TypeKind::Array => pending.extend(ty.element(0)),
            _ => spaces.extend(ty.address_space().filter(|&space| is_special(space))),
        }
    }
    spaces
}
