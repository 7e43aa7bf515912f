//! Making `tailcc` fast, for a collector that has an [argument area](crate::Collector::with_argument_area).
//!
//! Under `tailcc` a callee pops its arguments, and on x86 a word of padding even if it has none. That costs a small function
//! a quarter of its time. Under `fastcc` nothing is popped, but a tail call is a jump only if its arguments are in
//! registers. So `jl-pin-thread` first moves the others to the thread's state, and the state itself to a register that calls
//! preserve. The optimisers then still see `musttail`, and `jl-finish-calls` changes the convention last.

use juliair_core::ir::{Attr, Attributes, Builder, Call, Function, Module, Place, TailKind, Type, Value};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Options, Pass, PassContext, PassInfo};

use super::alignment;
use super::stack_arguments::{check_exit, relax};
use crate::contract::conventions::{
    FAST, FLOAT_REGISTERS, PLACING_ATTRIBUTES, TAIL, Target, is_float, is_integer, is_returned_in_registers,
    realigns_stack,
};
use crate::runtime::custom::expand::offset;
use crate::runtime::custom::thread::marked_parameter;

const WORD: u64 = 8;

pub(super) struct PinThread;
pub(super) struct FinishCalls;

fn require_area(options: &Options) -> Result<(), Error> {
    options.runtime().collector().and_then(|collector| collector.argument_area()).map(drop).ok_or_else(|| {
        Error::new(ErrorKind::Pipeline, "the pass is for a collector with an argument area")
            .with_remedy("leave it out, or say so in the collector's description")
    })
}

impl Pass for PinThread {
    const INFO: PassInfo =
        PassInfo::new("jl-pin-thread", "Pass the arguments of `tailcc` in registers and the thread's state").required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        require_area(options).map(|()| Self)
    }
}

impl Pass for FinishCalls {
    const INFO: PassInfo =
        PassInfo::new("jl-finish-calls", "Make `fastcc` of `tailcc`, whose arguments are in registers").required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        require_area(options).map(|()| Self)
    }
}

/// The functions and calls that have the convention.
fn with_convention(module: Module<'_>) -> (Vec<Function<'_>>, Vec<Call<'_>>) {
    let functions = module.functions();
    let calls = functions.iter().flat_map(|function| function.instructions()).filter_map(|inst| inst.as_call());
    let calls = calls.filter(|call| call.calling_convention() == TAIL).collect();
    (functions.into_iter().filter(|function| function.calling_convention() == TAIL).collect(), calls)
}

/// Where the arguments of one signature go.
#[derive(Default)]
struct Places {
    in_registers: Vec<u32>,
    /// Each with its offset in the thread's state.
    in_area: Vec<(u32, i64)>,
}

impl Places {
    fn of<'ir>(
        signature: Type<'ir>,
        attributes: Attributes<'ir>,
        target: Target,
        cx: &PassContext<'ir>,
    ) -> Result<Self, Error> {
        let refuse = |problem: &str, remedy: &str| {
            Err(Error::new(ErrorKind::UnsupportedInput, format!("under `tailcc`, this collector {problem}"))
                .with_remedy(remedy))
        };
        let (module, parameters) = (cx.module(), signature.parameters());
        if parameters.first() != Some(&module.pointer_type(0)) {
            return refuse("needs the thread's state as the first argument", "pass it, or use another convention");
        }
        let is_placed = |index| {
            let has = |attr| attributes.get(Place::Parameter(index), attr).is_some();
            PLACING_ATTRIBUTES.into_iter().any(|attr| has(attr) && (index, attr) != (0, Attr::SwiftSelf))
        };
        if signature.is_variadic() || (0..parameters.len() as u32).any(is_placed) {
            return refuse(
                "takes no variadic argument, nor one that an attribute places: `byval`, `sret`, `inalloca`, `preallocated`, \
                 `inreg`, `nest` or Swift's",
                "pass it as a value or a plain pointer",
            );
        }
        if !signature.result().is_some_and(is_returned_in_registers) {
            return refuse(
                "returns at most two scalars: pointers, integers of up to 64 bits, `float` or `double`",
                "pass a pointer to the result, or use another convention",
            );
        }
        let (start, bytes) =
            cx.runtime().collector().and_then(|it| it.argument_area()).expect("the pass has required it");
        let (mut integers, mut floats, mut used) = (target.integer_registers(), FLOAT_REGISTERS, 0_u64);
        let mut places = Self { in_registers: vec![0], in_area: Vec::new() };
        for (index, &ty) in (0..).zip(&parameters).skip(1) {
            let left = if is_float(ty) { Some(&mut floats) } else { is_integer(ty).then_some(&mut integers) };
            if let Some(left) = left.filter(|left| **left > 0) {
                *left -= 1;
                places.in_registers.push(index);
                continue;
            }
            places.in_area.push((index, (u64::from(start) + used).cast_signed()));
            used = used.saturating_add(module.alloc_size(ty).map_or(u64::MAX, |size| size.next_multiple_of(WORD)));
            if used > bytes.into() {
                return refuse(
                    &format!("has room for {bytes} bytes of arguments besides the registers"),
                    "pass the rest in an object",
                );
            }
        }
        Ok(places)
    }
}

impl ModulePass for PinThread {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let Ok(target) = Target::of(cx) else { return Ok(Changed::Nothing) };
        let (functions, calls) = with_convention(module);
        let of_function = |function: Function<'ir>| {
            let places = Places::of(function.signature(), function.attributes(), target, cx);
            places
                .and_then(|places| check_function(function).map(|()| (function, places)))
                .map_err(|error| error.in_function(function))
        };
        let of_call = |call: Call<'ir>| {
            Places::of(call.signature(), call.attributes(), target, cx)
                .map(|places| (call, places))
                .map_err(|error| error.at(call.value()))
        };
        let functions = functions.into_iter().map(of_function).collect::<Result<Vec<_>, _>>()?;
        let calls = calls.into_iter().map(of_call).collect::<Result<Vec<_>, _>>()?;
        if functions.is_empty() && calls.is_empty() {
            return Ok(Changed::Nothing);
        }
        for function in module
            .functions()
            .into_iter()
            .filter(|&it| marked_parameter(it).is_some() || it.calling_convention() == TAIL)
        {
            let index = marked_parameter(function).and_then(Value::parameter_index).unwrap_or(0);
            function.set_attributes(admit_writes(function.attributes(), index, module));
        }
        calls.iter().for_each(|(call, places)| pass(*call, places, cx));
        functions.iter().for_each(|(function, places)| receive(*function, places, cx));
        Ok(Changed::ControlFlow)
    }
}

fn check_function(function: Function<'_>) -> Result<(), Error> {
    let refuse = |problem, remedy| Err(Error::new(ErrorKind::UnsupportedInput, problem).with_remedy(remedy));
    if !function.is_declaration() && marked_parameter(function).and_then(Value::parameter_index) != Some(0) {
        return refuse(
            "under `tailcc`, this collector needs the thread's state as the first parameter",
            "put it first and mark it with `GcBuilder::mark_thread_parameter`, or use another convention",
        );
    }
    if !function.instructions().filter_map(|inst| inst.as_call()).any(is_jump) {
        return Ok(());
    }
    if realigns_stack(function) {
        return refuse(
            "a function that realigns its stack cannot make a guaranteed tail call",
            "move what needs that to a function that it calls: the attribute `alignstack` or `\"stackrealign\"`, an `alloca` \
             that is aligned to over 16 bytes, or a call that has such a vector on the stack",
        );
    }
    check_exit(function)
}

fn is_jump(call: Call<'_>) -> bool {
    call.tail_kind() == TailKind::MustTail
}

/// Whatever has the thread's state may now write arguments there.
fn admit_writes<'ir>(attributes: Attributes<'ir>, thread: u32, module: Module<'ir>) -> Attributes<'ir> {
    let of_thread = [Attr::ReadNone, Attr::ReadOnly, Attr::WriteOnly].map(|attr| (Place::Parameter(thread), attr));
    let promises =
        of_thread.into_iter().chain([(Place::Function, Attr::Memory), (Place::Function, Attr::Speculatable)]);
    promises.fold(attributes, |left, (place, attr)| left.without_kind(module, place, attr))
}

fn pass<'ir>(call: Call<'ir>, places: &Places, cx: &PassContext<'ir>) {
    let (module, at) = (cx.module(), Builder::before(call.inst()));
    // The back end makes a jump only if it sees that the register keeps its value.
    if is_jump(call) {
        call.set_operand(0, call.function().parameter(0).expect("a jump's function has its convention"));
        call.function().add_attributes(Place::Function, &[module.string_attribute("no-realign-stack", "")]);
    }
    let old = admit_writes(call.attributes(), 0, module).with(
        module,
        Place::Parameter(0),
        &[module.attribute(Attr::SwiftSelf)],
    );
    if places.in_area.is_empty() {
        return call.set_attributes(old);
    }
    for &(index, place) in &places.in_area {
        at.store(call.operand(index), offset(at, call.operand(0), place), WORD);
    }
    let arguments: Vec<_> = places.in_registers.iter().map(|&index| call.operand(index)).collect();
    let signature = call.ty().function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>(), false);
    let narrower = at.call_like(call, signature, call.target(), &arguments, |_| true);
    let kept = (0..).zip(&places.in_registers).map(|(new, &old)| (Place::Parameter(new), Place::Parameter(old)));
    let kept = kept.chain([Place::Function, Place::Return].map(|place| (place, place)));
    narrower.set_attributes(kept.fold(Attributes::default(), |new, (to, from)| new.with(module, to, &old.at(from))));
    narrower.copy_metadata(call.inst());
    narrower.take_name(call.value());
    call.replace_uses_with(narrower.value());
    cx.erase(call.inst());
}

fn receive<'ir>(function: Function<'ir>, places: &Places, cx: &PassContext<'ir>) {
    function.add_attributes(Place::Parameter(0), &[cx.module().attribute(Attr::SwiftSelf)]);
    if places.in_area.is_empty() {
        return;
    }
    if let Some(entry) = function.entry() {
        let (at, parameters) =
            (Builder::at_start(entry).with_location(None), function.parameters().collect::<Vec<_>>());
        for &(index, place) in &places.in_area {
            let parameter = parameters[index as usize];
            let received = at.load(parameter.ty(), offset(at, parameters[0], place), WORD);
            alignment::keep_that_of(received);
            parameter.replace_parameter_with(received.value());
        }
    }
    cx.replace_global(*function, *function.move_to_narrower(&places.in_registers));
}

impl ModulePass for FinishCalls {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if Target::of(cx).is_err() {
            return Ok(Changed::Nothing);
        }
        let (functions, calls) = with_convention(module);
        let mut jumped_to = Vec::new();
        for &call in &calls {
            call.set_calling_convention(FAST);
            if is_jump(call) {
                relax(call);
                jumped_to.extend(call.callee().map(|callee| *callee));
            }
        }
        functions.iter().for_each(|function| function.set_calling_convention(FAST));
        // A later optimiser might give them more arguments than there are registers.
        module.keep_as_they_are(&jumped_to);
        Ok(Changed::instructions_if(!functions.is_empty() || !calls.is_empty()))
    }
}
