//! The pass that replaces the getters of the GC stack by the code that finds it.

mod adoption;
mod lookup;
mod target;

use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Behaviour, Fact, Intrinsic};
use juliair_core::ir::{
    Attr, Builder, Call, Function, HandleMap, Inst, Kind, List, Metadata, MetadataKind, Module, Place, Value,
};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, OptionSpec, Options, Pass, PassContext, PassInfo};

use self::adoption::{Adoption, exits_to_c};
use self::lookup::Lookup;

/// Replaces `julia.get_pgcstack` by the code that finds the current task's GC stack. With
/// `julia.get_pgcstack_or_new`, in functions that C may call, that code also adopts a foreign
/// thread and switches the thread's GC state.
///
/// In pipeline text it is `jl-lower-ptls` or `LowerPTLSPass`. The default is JIT mode.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{LowerPtls, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     target triple = "x86_64-unknown-linux-gnu"
///     declare ptr @julia.get_pgcstack()
///     define ptr @stack() {
///       %stack = call ptr @julia.get_pgcstack()
///       ret ptr %stack
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(LowerPtls::default().with_imaging(true)).run(&module)?;
/// assert!(module.to_string().contains("load i64, ptr @jl_tls_offset"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct LowerPtls {
    imaging: bool,
    tls_getters: bool,
}

impl LowerPtls {
    /// Lowers for a system or package image, whose loader fills in the variables that are read.
    #[must_use]
    pub fn with_imaging(self, imaging: bool) -> Self {
        Self { imaging, ..self }
    }

    /// Makes JIT code call the runtime's getter even where it could read the thread pointer.
    #[must_use]
    pub fn with_tls_getters(self, tls_getters: bool) -> Self {
        Self { tls_getters, ..self }
    }
}

impl Pass for LowerPtls {
    const INFO: PassInfo = PassInfo::new("jl-lower-ptls", "Lower the getters of the current task's GC stack")
        .with_alias("LowerPTLSPass")
        .with_class_name("LowerPTLSPass")
        .with_options(&[
            OptionSpec::flag("imaging", "lower for an image instead of a running process"),
            OptionSpec::flag("tls-getters", "in JIT mode, always call the runtime's getter"),
        ])
        .with_facts(&[
            Fact::TaskGcstack,
            Fact::TaskPtls,
            Fact::TlsSafepoint,
            Fact::TlsGcState,
            Fact::TlsElfSupport,
            Fact::TlsOffset,
            Fact::PgcstackGetter,
            Fact::PgcstackKey,
        ])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        let flag = |name| options.flag(name).unwrap_or(false);
        Ok(Self { imaging: flag("imaging"), tls_getters: flag("tls-getters") })
    }
}

impl ModulePass for LowerPtls {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let getters: List<_> = [Intrinsic::GetPgcstack, Intrinsic::GetPgcstackOrNew]
            .into_iter()
            .filter_map(|intrinsic| Some((module.intrinsic(intrinsic)?, intrinsic)))
            .collect();
        if getters.is_empty() {
            return Ok(Changed::Nothing);
        }
        let sites = Sites::find(cx, &getters)?;
        let mut searches = sites.searching.iter().flat_map(|(_, searches)| searches);
        let lookup = match searches.clone().next() {
            Some(first) => Some(Lookup::plan(cx, self).map_err(|error| error.at(first.call.value()))?),
            None => None,
        };
        let adoption = match searches.find(|search| search.exits.is_some()) {
            Some(first) => Some(Adoption::plan(cx).map_err(|error| error.at(first.call.value()))?),
            None => None,
        };

        for &(call, parameter) in &sites.passed {
            if let Some(parameter) = parameter {
                if cx.has(Behaviour::NAMES_LOWERED_VALUES) && call.has_name() {
                    parameter.take_name(call.value());
                }
                call.replace_uses_with(parameter);
            }
            cx.erase(call.inst());
        }
        let mut changed = Changed::Instructions;
        if let Some(lookup) = lookup {
            let lookup = lookup.declare(cx);
            for (_, searches) in &sites.searching {
                if lookup.branches() || searches.iter().any(|search| search.exits.is_some()) {
                    if cx.has(Behaviour::ALLOCAS_PRECEDE_GETTER) {
                        searches[0].call.hoist_static_allocas();
                    }
                    changed = Changed::ControlFlow;
                }
                // Backwards, a split moves each instruction once, and exits undo entries in order.
                for Search { call, exits } in searches.iter().rev() {
                    let mut gc_stack = lookup.emit(cx, *call);
                    if let (Some(adoption), Some(exits)) = (&adoption, exits) {
                        gc_stack = adoption.emit(cx, *call, gc_stack, exits);
                    }
                    let at = Builder::before(call.inst());
                    call.replace_uses_with(at.cast(Kind::AddrSpaceCast, gc_stack, call.ty()));
                    cx.erase(call.inst());
                }
                cx.count("lookups emitted", searches.len());
            }
        }
        getters.iter().for_each(|&(getter, _)| cx.erase_global(*getter));
        Ok(changed)
    }
}

/// A call that has to look for the GC stack.
struct Search<'ir> {
    call: Call<'ir>,
    /// If it may meet a foreign thread, the places where the GC state is restored.
    exits: Option<Vec<Inst<'ir>>>,
}

/// Every call of a getter in a module.
#[derive(Default)]
struct Sites<'ir> {
    /// Calls that a parameter answers, or whose answer nothing needs.
    passed: Vec<(Call<'ir>, Option<Value<'ir>>)>,
    /// The others by function, each after those that dominate it.
    searching: Vec<(Function<'ir>, Vec<Search<'ir>>)>,
}

impl<'ir> Sites<'ir> {
    fn find(cx: &PassContext<'ir>, getters: &[(Function<'ir>, Intrinsic)]) -> Result<Self, Error> {
        let mut sites = Self::default();
        let mut positions: HandleMap<Function<'ir>, usize> = HandleMap::default();
        for &(getter, intrinsic) in getters {
            for site in getter.uses() {
                let call = site.user().as_call().filter(|call| site.index() + 1 == call.operand_count());
                let call = call.filter(|call| call.kind() == Kind::Call).ok_or_else(|| {
                    Error::new(
                        ErrorKind::LowerPtls,
                        format!("`{}` is used other than by a `call` of it", intrinsic.name()),
                    )
                    .at(site.user())
                    .with_remedy("call it directly, or wrap it in a function of your own")
                })?;
                call.check_intrinsic(intrinsic)?;
                let function = call.function();
                let parameter = gc_stack_parameter(cx, function).filter(|parameter| parameter.ty() == call.ty());
                if parameter.is_some() || !call.is_used() {
                    sites.passed.push((call, parameter.filter(|_| call.is_used())));
                    continue;
                }
                let exits = (intrinsic == Intrinsic::GetPgcstackOrNew).then(|| exits_to_c(cx, call)).transpose()?;
                let position = *positions.entry(function).or_insert_with(|| {
                    sites.searching.push((function, Vec::new()));
                    sites.searching.len() - 1
                });
                sites.searching[position].1.push(Search { call, exits });
            }
        }
        for (function, searches) in sites.searching.iter_mut().filter(|(_, searches)| searches.len() > 1) {
            sort_by_dominance(*function, searches);
        }
        Ok(sites)
    }
}

fn sort_by_dominance<'ir>(function: Function<'ir>, searches: &mut [Search<'ir>]) {
    let cfg = Cfg::new(function);
    let layout: HandleMap<Call<'ir>, usize> = function.calls_made().map(|(call, _)| call).zip(0..).collect();
    searches.sort_by_cached_key(|search| {
        (cfg.id(search.call.block()).map_or(usize::MAX, |id| id.index()), layout[&search.call])
    });
}

fn gc_stack_parameter<'ir>(cx: &PassContext<'ir>, function: Function<'ir>) -> Option<Value<'ir>> {
    if cx.has(Behaviour::GCSTACK_ATTRIBUTE) {
        return function.gc_stack_parameter(cx);
    }
    let attributes = function.attributes();
    let is_self = |&index: &u32| attributes.get(Place::Parameter(index), Attr::SwiftSelf).is_some();
    function.parameter((0..function.parameter_count()).find(is_self)?)
}

/// The weights of a branch whose condition usually holds.
fn likely(module: Module<'_>) -> Metadata<'_> {
    module.branch_weights(9, 1)
}

/// Before `next`, branches on `condition` to two new blocks that both go on to it. Returns their
/// terminators, that for a true condition first.
fn split_into_diamond<'ir>(
    cx: &PassContext<'ir>,
    next: Inst<'ir>,
    condition: Value<'ir>,
    weights: Metadata<'ir>,
) -> [Inst<'ir>; 2] {
    let head = next.block();
    let join = next.split_block("");
    let sides = [(); 2].map(|()| head.function().add_block("", Some(join)));
    let onward = head.terminator();
    let branch = Builder::before(onward).branch_if(condition, sides[0], sides[1]);
    branch.set_metadata(MetadataKind::PROF, Some(weights));
    cx.erase(onward);
    sides.map(|side| Builder::at_end(side).with_location(next.location()).branch(join))
}
