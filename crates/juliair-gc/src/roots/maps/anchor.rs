//! Anchors: entries of the frame chain that say where a walk by return addresses starts.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Attributes, Builder, Call, Function, HandleMap, Kind, Module, Place, Type, Value};
use juliair_core::julia::Declaration;

use crate::contract::calls::is_required_tail_call;
use crate::contract::conventions::{PRESERVE_MOST, Target};
use crate::runtime::custom::expand::offset;

const WORD: u64 = 8;
/// An anchor's first word.
const ANCHOR: i64 = 2;
const ANCHOR_WITH_MAPPED_CALLER: i64 = 3;

/// The address of the thread's chain, at the very start of `function`.
pub(super) fn chain<'ir>(function: Function<'ir>, getter: &Declaration<'ir>) -> Call<'ir> {
    let entry = function.entry().expect("the function has a body");
    let first = entry.first().expect("a block has a terminator");
    first
        .as_call()
        .filter(|call| call.intrinsic() == Some(Intrinsic::GetPgcstack))
        .unwrap_or_else(|| Builder::before(first).with_location(None).call(getter.get(), &[]))
}

/// Links an anchor for as long as `function` runs. It goes below the function's own frame.
pub(super) fn anchor_function<'ir>(function: Function<'ir>, popped_bytes: u32, chain: Call<'ir>, target: Target) {
    let previous = link(Builder::after(chain.inst()).with_location(None), ANCHOR, popped_bytes, chain.value(), target);
    let exits =
        function.blocks().map(|block| block.terminator()).filter(|end| matches!(end.kind(), Kind::Ret | Kind::Resume));
    for exit in exits {
        let jump = std::iter::successors(exit.previous(), |inst| inst.previous())
            .take(2)
            .find(|&it| is_required_tail_call(it));
        Builder::before(jump.unwrap_or(exit)).store(previous, chain.value(), WORD);
    }
}

/// Returns what the chain was before.
fn link<'ir>(at: Builder<'ir>, flags: i64, popped_bytes: u32, chain: Value<'ir>, target: Target) -> Value<'ir> {
    let module = at.module();
    let raw = module.pointer_type(0);
    let ask = |name| at.call(nullary_intrinsic(module, name, raw), &[]).value();
    let anchor = at.alloca(raw.array(4), None).named("anchor");
    let (previous, return_address) = (at.load(raw, chain, WORD).value(), ask("llvm.addressofreturnaddress.p0"));
    let arguments = match target {
        Target::X86 => at.offset_bytes(return_address, WORD.cast_signed()),
        Target::AArch64 => ask("llvm.sponentry.p0"),
    };
    let words =
        [module.size_type().constant(flags), previous, return_address, at.offset_bytes(arguments, popped_bytes.into())];
    for (word, bytes) in words.into_iter().zip((0..).step_by(WORD as usize)) {
        at.store(word, offset(at, anchor, bytes), WORD);
    }
    at.store(anchor, chain, WORD);
    previous
}

/// LLVM gives a declaration of one of its intrinsics the attributes.
pub(super) fn nullary_intrinsic<'ir>(module: Module<'ir>, name: &str, result: Type<'ir>) -> Function<'ir> {
    module.function(name).unwrap_or_else(|| module.add_function(name, result.function(&[], false)))
}

/// What the calls that share a thunk have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Callee<'ir> {
    /// `None` if the thunk takes it as its last argument.
    function: Option<Function<'ir>>,
    signature: Type<'ir>,
    convention: u32,
    attributes: Attributes<'ir>,
    /// The thunk's own.
    thunk_signature: Type<'ir>,
    thunk_convention: u32,
}

/// The functions that link an anchor round one call. Their own calls have records, so their callers need link nothing.
pub(super) struct Thunks<'a, 'ir> {
    cx: &'a PassContext<'ir>,
    target: Target,
    made: HandleMap<Callee<'ir>, Function<'ir>>,
}

impl<'a, 'ir> Thunks<'a, 'ir> {
    pub(super) fn new(cx: &'a PassContext<'ir>, target: Target) -> Self {
        Self { cx, target, made: HandleMap::default() }
    }

    /// Replaces `call` by one through a thunk. That of a call which `is_rare` saves the registers, so that the usual path
    /// can keep its values in any.
    pub(super) fn reroute(&mut self, call: Call<'ir>, chain: Value<'ir>, is_rare: bool) -> Call<'ir> {
        let function = call.callee();
        let mut arguments: Vec<_> = call.arguments().chain([chain]).collect();
        arguments.extend(function.is_none().then(|| call.target()));
        let thunk_signature = call.ty().function(&arguments.iter().map(|it| it.ty()).collect::<Vec<_>>(), false);
        // The unwinder passes a landing pad its exception in registers that this convention would promise to keep.
        let thunk_convention = if is_rare && call.kind() == Kind::Call { PRESERVE_MOST } else { 0 };
        let (signature, convention, attributes) = (call.signature(), call.calling_convention(), call.attributes());
        let callee = Callee { function, signature, convention, attributes, thunk_signature, thunk_convention };
        let thunk = *self.made.entry(callee).or_insert_with(|| define(callee, self.target, self.cx));

        let rerouted =
            Builder::before(call.inst()).call_like(call, thunk_signature, thunk.value(), &arguments, |_| false);
        rerouted.set_calling_convention(thunk_convention);
        rerouted.take_name(call.value());
        call.replace_uses_with(rerouted.value());
        self.cx.erase(call.inst());
        rerouted
    }
}

fn define<'ir>(callee: Callee<'ir>, target: Target, cx: &PassContext<'ir>) -> Function<'ir> {
    let module = cx.module();
    let name = callee.function.map_or_else(|| b"indirect".to_vec(), |function| function.name_bytes());
    let thunk = module.add_function([b"juliair.anchored.", &name[..]].concat(), callee.thunk_signature);
    thunk.make_internal();
    thunk.set_calling_convention(callee.thunk_convention);
    thunk.add_attributes(Place::Function, &[module.attribute(Attr::NoInline)]);
    let at = Builder::at_end(thunk.add_block("", None));

    let mut arguments: Vec<_> = thunk.parameters().collect();
    let mut last = || arguments.pop().expect("the thunk takes it");
    let (code, chain) = (callee.function.map_or_else(&mut last, |function| function.value()), last());
    let previous = link(at, ANCHOR_WITH_MAPPED_CALLER, 0, chain, target);
    let call = at.call_indirect(callee.signature, code, &arguments);
    call.set_calling_convention(callee.convention);
    call.set_attributes(callee.attributes.without_kind(module, Place::Function, Attr::AlwaysInline));
    at.store(previous, chain, WORD);
    at.ret(Some(call.value()).filter(|result| !result.ty().is_void()));
    thunk
}
