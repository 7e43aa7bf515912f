//! Root placement's analyses, for other passes and tools.

use juliair_core::ir::{Call, Function, HandleMap, Inst, Value};
use juliair_core::{Error, PassContext};

use super::demand::Demand;
use super::holders::refine;
use super::objects::ObjectId;
use super::plan::PreservePolicy;
use super::scan::Scan;
use super::sets::Set;

/// An object, named by the instruction that first yields it: a call, a load, a cast to a tracked
/// pointer, or a phi or select, which picks one as the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GcObject<'ir> {
    definition: Inst<'ir>,
    lane: u32,
}

impl<'ir> GcObject<'ir> {
    fn new(scan: &Scan<'ir>, id: ObjectId) -> Option<Self> {
        let object = &scan.objects[id];
        Some(Self { definition: object.value.as_inst()?, lane: object.lane })
    }

    /// The instruction.
    pub fn definition(self) -> Inst<'ir> {
        self.definition
    }

    /// Which of the GC pointers in the instruction's result it is, in memory order; 0 for a scalar.
    pub fn lane(self) -> u32 {
        self.lane
    }
}

/// Which object each GC pointer of a function points into, through casts, offsets, vectors and
/// aggregates. It describes the function as it was when the analysis ran.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{BasePointers, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     declare ptr addrspace(10) @make()
///     define ptr addrspace(11) @field() {
///       %object = call ptr addrspace(10) @make()
///       %start = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
///       %field = getelementptr i8, ptr addrspace(11) %start, i64 8
///       ret ptr addrspace(11) %field
///     }"#, "example")?;
/// let base = juliair_gc::pass::inspect(&module, &Runtime::julia("1.12")?, |cx| {
///     let function = cx.module().function("field").unwrap();
///     let field = function.instructions().find(|inst| inst.is_named("field")).unwrap();
///     BasePointers::of(function).map(|bases| bases.object(field.value(), 0).unwrap().definition().name())
/// })?;
/// assert_eq!(base, "object");
/// # Ok::<(), juliair_gc::Error>(())
/// ```
pub struct BasePointers<'ir>(Option<Scan<'ir>>);

impl<'ir> BasePointers<'ir> {
    /// Analyses `function`.
    ///
    /// # Errors
    /// If it calls a GC intrinsic wrongly.
    pub fn of(function: Function<'ir>) -> Result<Self, Error> {
        function.entry().map(|_| Scan::new(function)).transpose().map(Self)
    }

    /// The object that the GC pointer `lane` of `value` points into. `None` if that is a constant,
    /// an argument or unmanaged memory, if `value` is unreachable, or if it has no such lane.
    pub fn object(&self, value: Value<'ir>, lane: u32) -> Option<GcObject<'ir>> {
        let scan = self.0.as_ref()?;
        GcObject::new(scan, scan.objects.known_bases(value).get(lane as usize)?.object)
    }
}

/// The safepoints of a function, and the objects that must survive each. It describes the function
/// as it was when the analysis ran.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{Liveness, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     declare ptr addrspace(10) @make()
///     define ptr addrspace(10) @first_of_two() {
///       %first = call ptr addrspace(10) @make()
///       %second = call ptr addrspace(10) @make()
///       ret ptr addrspace(10) %first
///     }"#, "example")?;
/// juliair_gc::pass::inspect(&module, &Runtime::julia("1.12")?, |cx| {
///     let liveness = Liveness::of(cx.module().function("first_of_two").unwrap(), cx)?;
///     let counts: Vec<usize> = liveness.safepoints().map(|call| liveness.rooted_at(call).len()).collect();
///     assert_eq!(counts, [0, 1]);
///     Ok::<(), juliair_gc::Error>(())
/// })?;
/// # Ok::<(), juliair_gc::Error>(())
/// ```
pub struct Liveness<'ir> {
    analysed: Option<(Scan<'ir>, Demand)>,
    indices: HandleMap<Call<'ir>, usize>,
}

impl<'ir> Liveness<'ir> {
    /// Analyses `function`.
    ///
    /// # Errors
    /// As [`BasePointers::of`].
    pub fn of(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let analysed = BasePointers::of(function)?.0.map(|mut scan| {
            refine(&mut scan, cx);
            let demand = Demand::new(&scan, cx, PreservePolicy::AlwaysRooted);
            (scan, demand)
        });
        let mut liveness = Self { analysed, indices: HandleMap::default() };
        liveness.indices = liveness.safepoints().zip(0..).collect();
        Ok(liveness)
    }

    /// The reachable calls during which the collector may run, in reverse postorder.
    pub fn safepoints(&self) -> impl Iterator<Item = Call<'ir>> {
        self.analysed.iter().flat_map(|(scan, _)| &scan.safepoints).map(|safepoint| safepoint.call)
    }

    /// The objects that are used during or after `safepoint`, less those that a global or the
    /// caller keeps alive. Empty for any other call.
    pub fn live_at(&self, safepoint: Call<'ir>) -> Vec<GcObject<'ir>> {
        self.objects(safepoint, |demand| &demand.live)
    }

    /// The objects that need a root at `safepoint`: the live and the preserved, less those
    /// that the callee roots or that are immutable fields of others. Empty for any other call.
    pub fn rooted_at(&self, safepoint: Call<'ir>) -> Vec<GcObject<'ir>> {
        self.objects(safepoint, |demand| &demand.at_safepoint)
    }

    fn objects(&self, safepoint: Call<'ir>, sets: fn(&Demand) -> &[Set]) -> Vec<GcObject<'ir>> {
        let mut objects = Vec::new();
        if let (Some((scan, demand)), Some(&index)) = (&self.analysed, self.indices.get(&safepoint)) {
            let set = sets(demand)[index];
            demand.sets.each_not_in(set, Set::EMPTY, |id| objects.extend(GcObject::new(scan, ObjectId(id))));
        }
        objects
    }
}
