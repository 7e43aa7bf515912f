//! The answer of the analysis: what must survive each safepoint.

use std::fmt;

use juliair_core::ir::{Function, Value};
use juliair_core::{Error, PassContext};

use super::demand::Demand;
use super::holders::refine;
use super::objects::ObjectId;
use super::scan::Scan;
use super::sets::Set;
use super::stack::StackRoots;

/// The objects that must survive each safepoint of a function, and the stack memory that holds references. It says
/// nothing of how the collector is told, and describes the function as it was when the analysis ran.
///
/// It prints as the pass `jl-print-root-plan` shows it.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{RootPlan, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     declare ptr addrspace(10) @make()
///     define ptr addrspace(10) @first_of_two() {
///       %first = call ptr addrspace(10) @make()
///       %second = call ptr addrspace(10) @make()
///       ret ptr addrspace(10) %first
///     }"#, "example")?;
/// let plan = juliair_gc::pass::inspect(&module, &Runtime::julia("1.12")?, |cx| {
///     RootPlan::of(cx.module().function("first_of_two").unwrap(), cx).map(|plan| plan.unwrap().to_string())
/// })?;
/// assert!(plan.ends_with("%second = call ptr addrspace(10) @make()\n    keep %first\n"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
pub struct RootPlan<'ir> {
    pub(crate) scan: Scan<'ir>,
    pub(crate) demand: Demand,
    pub(crate) stack: StackRoots<'ir>,
}

/// Whether an object in a preserve region needs a root although another keeps it alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PreservePolicy {
    AlwaysRooted,
    RootedUnlessHeld,
}

impl<'ir> RootPlan<'ir> {
    /// Analyses `function`. `None` if it is a declaration.
    ///
    /// # Errors
    /// If it calls a GC intrinsic wrongly, or has references in stack memory that cannot be followed.
    pub fn of(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Option<Self>, Error> {
        let plan = |_| match cx.runtime().reloads_roots() {
            true => Self::for_reloading(Scan::of_values(function)?, cx),
            false => Self::new(Scan::new(function)?, PreservePolicy::AlwaysRooted, cx),
        };
        function.entry().map(plan).transpose()
    }

    /// The plan for a collector that updates its roots, from [`Scan::of_values`].
    ///
    /// # Errors
    /// If references lie in stack memory that cannot be described to the collector.
    pub(crate) fn for_reloading(mut scan: Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let stack = StackRoots::updated_in_place(&mut scan, cx)?;
        Ok(Self { demand: Demand::of_live(&scan), scan, stack })
    }

    /// # Errors
    /// If references in stack memory cannot be followed.
    pub(crate) fn new(mut scan: Scan<'ir>, preserved: PreservePolicy, cx: &PassContext<'ir>) -> Result<Self, Error> {
        refine(&mut scan, cx);
        let mut stack = StackRoots::new(&mut scan, cx)?;
        stack.undefined.find_outgoing(&scan, cx);
        Ok(Self { demand: Demand::new(&scan, cx, preserved), scan, stack })
    }

    /// The plan of a function during which the collector never runs.
    pub(crate) fn without_collections(mut scan: Scan<'ir>, cx: &PassContext<'ir>) -> Self {
        refine(&mut scan, cx);
        let mut stack = StackRoots::only_cleared(&scan, cx);
        stack.undefined.find_outgoing(&scan, cx);
        Self { demand: Demand::nothing(&scan), scan, stack }
    }

    /// Whether there is anything to show the collector.
    pub(crate) fn has_roots(&self) -> bool {
        self.demand.at_safepoint.iter().any(|set| !set.is_empty()) || self.stack.has_roots()
    }

    /// By id, each object's instruction as the IR prints it, with its lane if that yields several.
    pub(crate) fn object_names(&self) -> Vec<String> {
        let objects: Vec<_> = self.scan.objects.defined().map(|id| &self.scan.objects[id]).collect();
        let values = names(&objects.iter().map(|object| object.value).collect::<Vec<_>>());
        let mut names = vec![String::new(); ObjectId::CALLERS.index() + 1];
        for (object, name) in std::iter::zip(objects, values) {
            names.push(if object.value.ty().is_pointer() { name } else { format!("{name}.{}", object.lane) });
        }
        names
    }
}

fn names(values: &[Value<'_>]) -> Vec<String> {
    let name = |(value, text): (&Value<'_>, String)| match value.has_name() {
        true => format!("%{}", value.name()),
        false => text.split(' ').find(|word| word.starts_with('%')).unwrap_or_default().to_owned(),
    };
    std::iter::zip(values, Value::print_all(values)).map(name).collect()
}

/// Each safepoint lists only how it differs from the one above, so that the text stays about linear.
impl fmt::Display for RootPlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "roots of @{}", self.scan.function.name())?;
        let stack = &self.stack;
        let arrays = names(&stack.arrays.iter().map(|array| array.base).collect::<Vec<_>>());
        for (array, name) in std::iter::zip(&stack.arrays, arrays) {
            writeln!(f, "  stack memory {name}: {} references, and nothing else", array.words)?;
        }
        let mirrors = names(&stack.mirrors.iter().map(|mirror| mirror.base).collect::<Vec<_>>());
        for (mirror, name) in std::iter::zip(&stack.mirrors, mirrors) {
            writeln!(f, "  stack memory {name}: references at {:?}, among other data", mirror.offsets)?;
        }
        let exposed = names(&stack.exposed.iter().map(|memory| memory.base).collect::<Vec<_>>());
        for (memory, name) in std::iter::zip(&stack.exposed, exposed) {
            writeln!(f, "  stack memory {name}: {}", memory.references)?;
        }
        for write in Value::print_all(&stack.shadows.iter().map(|shadow| shadow.write.value()).collect::<Vec<_>>()) {
            writeln!(f, "  stack memory keeps what is stored by {write}")?;
        }

        let objects = self.object_names();
        let calls: Vec<_> = self.scan.safepoints.iter().map(|safepoint| safepoint.call.value()).collect();
        let mut above = Set::EMPTY;
        for (call, &demanded) in std::iter::zip(Value::print_all(&calls), &self.demand.at_safepoint) {
            writeln!(f, "  {call}")?;
            for (heading, set, other) in [("keep", demanded, above), ("release", above, demanded)] {
                let mut listed = Vec::new();
                self.demand.sets.each_not_in(set, other, |id| listed.push(objects[id as usize].as_str()));
                if !listed.is_empty() {
                    writeln!(f, "    {heading} {}", listed.join(", "))?;
                }
            }
            above = demanded;
        }
        Ok(())
    }
}
