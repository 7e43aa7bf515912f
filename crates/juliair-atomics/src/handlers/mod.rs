//! The pass that lowers `julia.except_enter` to `setjmp` on a stack buffer.

mod nesting;

use juliair_core::dialect::{Behaviour, Fact, Intrinsic};
use juliair_core::ir::{Builder, Call, Function, Kind, List, TailKind, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use self::nesting::{Action, Depth};
use crate::pair::replace_by_pair;
use crate::setjmp::{Buffer, Setjmp};

const ENTER_HANDLER: &str = "ijl_enter_handler";

/// Lowers the exception handlers of Julia 1.10 to 1.12 to calls of the runtime and of `setjmp`,
/// with one stack buffer for each level of nesting. Later versions emit that code themselves.
///
/// In pipeline text it is `jl-lower-exc-handlers` or `LowerExcHandlers`.
///
/// ```
/// use juliair_atomics::inkwell::context::Context;
/// use juliair_atomics::{LowerExcHandlers, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_core::parse_module(&context, r#"
///     target triple = "x86_64-unknown-linux-gnu"
///     declare { i32, ptr } @julia.except_enter(ptr) returns_twice
///     declare void @ijl_pop_handler(ptr, i32)
///     define i32 @caught(ptr %task) {
///       %entered = call { i32, ptr } @julia.except_enter(ptr %task)
///       %caught = extractvalue { i32, ptr } %entered, 0
///       call void @ijl_pop_handler(ptr %task, i32 1)
///       ret i32 %caught
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(LowerExcHandlers::default()).run(&module)?;
/// assert!(module.to_string().contains("call i32 @__sigsetjmp("));
/// # Ok::<(), juliair_atomics::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct LowerExcHandlers {
    setjmp_savemask: Option<bool>,
}

impl LowerExcHandlers {
    /// Says whether `setjmp` takes a `savemask` argument. By default it does, except on Windows.
    #[must_use]
    pub fn with_setjmp_savemask(self, setjmp_savemask: bool) -> Self {
        Self { setjmp_savemask: Some(setjmp_savemask) }
    }
}

impl Pass for LowerExcHandlers {
    const INFO: PassInfo = PassInfo::new("jl-lower-exc-handlers", "Lower exception handlers to setjmp")
        .with_alias("LowerExcHandlers")
        .with_class_name("LowerExcHandlersPass")
        .with_options(&[OptionSpec::flag("setjmp-savemask", "setjmp takes a second argument")])
        .with_facts(&[Fact::HandlerSize, Fact::HandlerAlign, Fact::Setjmp])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { setjmp_savemask: options.flag("setjmp-savemask") })
    }
}

impl FunctionPass for LowerExcHandlers {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let intrinsic = cx.has(Behaviour::HAS_EXCEPT_ENTER).then(|| cx.module().intrinsic(Intrinsic::ExceptEnter));
        let Some(intrinsic) = intrinsic.flatten() else { return Ok(Changed::Nothing) };
        let events = find_events(cx, function, intrinsic)?;
        if events.is_empty() {
            return Ok(Changed::Nothing);
        }
        let depths = nesting::depths(function, &events)?;
        let Some(&(first, _)) = events.iter().find(|(_, action)| *action == Action::Enter) else {
            return Ok(Changed::Nothing);
        };
        let emitter = Emitter::new(cx, self.setjmp_savemask).map_err(|error| error.at(first.value()))?;

        // Where the depth depends on the path, any two handlers may be live at once.
        let shares_buffers = !depths.contains(&Depth::Varying);
        let mut by_depth: Vec<Option<Buffer<'ir>>> = vec![None; events.len()];
        let level = |depth: Depth| if let Depth::Exactly(level) = depth { level as usize } else { 0 };
        let entries = || events.iter().zip(&depths).filter(|((_, action), _)| *action == Action::Enter);
        let mut places: Vec<usize> = match shares_buffers {
            true => entries().map(|(_, &depth)| level(depth)).collect(),
            false => (0..entries().count()).collect(),
        };
        let buffer_of_entry = places.clone();
        places.sort_unstable();
        places.dedup();
        let start = Builder::at_start(function.entry().expect("the function has a body"));
        for &place in &places {
            by_depth[place] = Some(Buffer::new(start, emitter.size, emitter.alignment));
        }

        for (&(call, action), &depth) in events.iter().zip(&depths).filter(|_| shares_buffers) {
            if let (Action::Leave(count), Depth::Exactly(_)) = (action, depth) {
                emitter.release(call, &by_depth[level(depth) - count as usize..level(depth)]);
            }
        }
        for ((&(call, _), _), place) in entries().zip(buffer_of_entry) {
            emitter.enter(cx, call, by_depth[place].expect("each entry has a buffer"), shares_buffers);
        }
        cx.count("handlers lowered", entries().count());
        cx.count("handler buffers", places.len());
        Ok(Changed::Instructions)
    }
}

/// The calls that enter and leave handlers, in layout order.
fn find_events<'ir>(
    cx: &PassContext<'ir>,
    function: Function<'ir>,
    intrinsic: Function<'ir>,
) -> Result<Vec<(Call<'ir>, Action)>, Error> {
    let [lowered, pops @ ..] =
        [ENTER_HANDLER, "ijl_pop_handler", "ijl_pop_handler_noexcept"].map(|name| cx.module().function(name));
    let mut events = Vec::new();
    for (call, callee) in function.calls_made() {
        if callee == intrinsic {
            check_enter(cx, call)?;
            events.push((call, Action::Enter));
        } else if Some(callee) == lowered {
            events.push((call, Action::EnterLowered));
        } else if pops.contains(&Some(callee)) {
            let count = call.arguments().last().and_then(Value::as_u64).and_then(|count| count.try_into().ok());
            let count = count.ok_or_else(|| {
                Error::new(ErrorKind::HandlerNesting, "the number of exception handlers to leave is not a constant")
                    .at(call.value())
                    .with_remedy("pass a constant as the last argument")
            })?;
            events.push((call, Action::Leave(count)));
        }
    }
    Ok(events)
}

fn check_enter<'ir>(cx: &PassContext<'ir>, call: Call<'ir>) -> Result<(), Error> {
    call.check_intrinsic(Intrinsic::ExceptEnter)?;
    let module = cx.module();
    let (status, pointer) = (module.int_type(32), module.pointer_type(0));
    let result =
        if cx.has(Behaviour::EXCEPT_ENTER_RETURNS_BUFFER) { module.struct_type(&[status, pointer]) } else { status };
    let expected = result.function(&[pointer][..usize::from(cx.has(Behaviour::HANDLERS_TAKE_TASK))], false);
    if call.signature() == expected {
        return Ok(());
    }
    let message = format!("in Julia {}, `julia.except_enter` has the type `{expected}`", cx.dialect().version());
    Err(Error::new(ErrorKind::WrongDialect, message)
        .at(call.value())
        .with_remedy("name the Julia version that produced this IR, or correct the call"))
}

struct Emitter<'ir> {
    size: i64,
    alignment: i64,
    enter_handler: Declaration<'ir>,
    setjmp: Setjmp<'ir>,
}

impl<'ir> Emitter<'ir> {
    fn new(cx: &PassContext<'ir>, setjmp_savemask: Option<bool>) -> Result<Self, Error> {
        let module = cx.module();
        if cx.fact(Fact::Setjmp)?.to_string() == ENTER_HANDLER {
            let message = format!("`{ENTER_HANDLER}` cannot also be the `setjmp` function");
            return Err(Error::new(ErrorKind::Declaration, message).with_remedy("name the C library's"));
        }
        let parameters = &[module.pointer_type(0); 2][..=usize::from(cx.has(Behaviour::HANDLERS_TAKE_TASK))];
        Ok(Self {
            size: cx.integer_fact(Fact::HandlerSize)?,
            alignment: cx.integer_fact(Fact::HandlerAlign)?,
            enter_handler: Declaration::new(
                module,
                ENTER_HANDLER,
                module.void_type().function(parameters, false),
                |_| {},
            )?,
            setjmp: Setjmp::new(cx, setjmp_savemask)?,
        })
    }

    fn enter(&self, cx: &PassContext<'ir>, call: Call<'ir>, buffer: Buffer<'ir>, marks_lifetime: bool) {
        let at = Builder::before(call.inst());
        if marks_lifetime {
            at.with_location(None).lifetime_start(buffer.alloca, self.size);
        }
        let arguments: List<_> = call.arguments().chain([buffer.address]).collect();
        at.call(self.enter_handler.get(), &arguments);
        let status = self.setjmp.emit(at, buffer.address);
        if call.ty() == status.ty() {
            call.replace_uses_with(status);
            cx.erase(call.inst());
        } else {
            replace_by_pair(cx, call, [status, buffer.address]);
        }
    }

    /// Ends the lifetimes of the buffers whose handlers `call` leaves.
    fn release(&self, call: Call<'ir>, buffers: &[Option<Buffer<'ir>>]) {
        // Nothing may follow other calls, and a lifetime that does not end is merely longer.
        if call.kind() == Kind::Call && call.tail_kind() != TailKind::MustTail {
            let at = Builder::after(call.inst()).with_location(None);
            for buffer in buffers.iter().flatten() {
                at.lifetime_end(buffer.alloca, self.size);
            }
        }
    }
}
