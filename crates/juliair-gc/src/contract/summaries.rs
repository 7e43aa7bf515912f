//! What a function promises its callers, and the attribute that carries this from one module to another.

use juliair_core::ir::{Function, Place};
use juliair_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

use super::references::holds_gc_pointer;

/// The function attributes whose value is a [`Claim`], as JSON. Lowering takes the one and leaves the other, so that it
/// does not hold a function that is already lowered to what its earlier form promised.
pub(crate) const IMPORTED: &str = "gc-summary";
pub(crate) const EXPORTED: &str = "gc-exported-summary";

/// What any call of a function may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FunctionSummary {
    /// Whether the collector may run: the function reaches an allocation, a poll or unknown code.
    pub may_collect: bool,
    /// Whether it reaches an allocation or unknown code.
    pub may_allocate: bool,
    /// Where the object that it returns comes from.
    pub result: ResultOrigin,
    /// One for each parameter; `None` for one whose type has no GC pointer.
    pub parameters: Vec<Option<ParameterEscape>>,
}

/// Where a function's result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResultOrigin {
    /// If it is an object, the call has made it and nothing else refers to it.
    Fresh,
    /// That is so on some paths.
    SometimesFresh,
    /// Anywhere.
    Unknown,
}

/// How far an argument escapes: for each destination, the fewest loads from the argument to a reference that may get
/// there. So `Some(0)` is the object itself, `Some(1)` an object that it holds, and `None` nothing that it leads to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ParameterEscape {
    /// To memory or unknown code, on a path that may return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_heap: Option<u8>,
    /// The same on a path that cannot return, as into an exception.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_exception: Option<u8>,
    /// To the function's result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_result: Option<u8>,
}

impl ParameterEscape {
    /// Longer chains of loads count as this long.
    pub const MOST_LOADS: u8 = 3;
    pub(crate) const EVERYWHERE: Self = Self { to_heap: Some(0), to_exception: Some(0), to_result: Some(0) };

    /// Whether, once a call has returned, neither the heap nor its result has the object or what is up to `loads` loads
    /// away from it.
    pub fn stays_within(self, loads: u8) -> bool {
        [self.to_heap, self.to_result].into_iter().flatten().all(|fewest| fewest > loads)
    }
}

impl FunctionSummary {
    /// A summary of `function` in which each parameter escapes so.
    pub(crate) fn uniform(function: Function<'_>, is_harmless: bool) -> Self {
        let escape = if is_harmless { ParameterEscape::default() } else { ParameterEscape::EVERYWHERE };
        Self {
            may_collect: !is_harmless,
            may_allocate: !is_harmless,
            result: if is_harmless { ResultOrigin::Fresh } else { ResultOrigin::Unknown },
            parameters: function.parameters().map(|it| holds_gc_pointer(it.ty()).then_some(escape)).collect(),
        }
    }
}

/// A summary with the type of the function that it is of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    pub(crate) signature: String,
    pub(crate) summary: FunctionSummary,
}

impl Claim {
    pub(crate) fn new(function: Function<'_>, summary: FunctionSummary) -> Self {
        Self { signature: spell_signature(function), summary }
    }

    /// What the attribute `key` of `function` says, whatever type the function has by now.
    pub(crate) fn read(function: Function<'_>, key: &str) -> Result<Option<Self>, Error> {
        let parsed = function.string_attribute(key).map(serde_json::from_str);
        parsed.transpose().map_err(|problem| {
            Error::new(ErrorKind::Summary, format!("the attribute `\"{key}\"` is not a summary: {problem}"))
                .in_function(function)
                .with_remedy("remove the attribute, and import the summaries again")
        })
    }

    /// The summary that was imported for `function`.
    pub(crate) fn of(function: Function<'_>) -> Result<Option<FunctionSummary>, Error> {
        Self::read(function, IMPORTED)?.map(|claim| claim.check_fit(function).map(|()| claim.summary)).transpose()
    }

    pub(crate) fn check_fit(&self, function: Function<'_>) -> Result<(), Error> {
        let signature = spell_signature(function);
        let (expected, found) = (function.parameter_count() as usize, self.summary.parameters.len());
        let problem = if signature != self.signature {
            format!("the function has the type `{signature}`, and its summary is for `{}`", self.signature)
        } else if expected != found {
            format!("the summary has {found} entries in `parameters`, and the function needs {expected}")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Summary, problem)
            .in_function(function)
            .with_remedy("correct the declaration, or save the summaries of the module that defines it again"))
    }

    pub(crate) fn write(&self, function: Function<'_>, key: &str) {
        let json = serde_json::to_string(self).expect("a summary always serialises");
        function.add_attributes(Place::Function, &[function.module().string_attribute(key, &json)]);
    }

    pub(crate) fn remove(function: Function<'_>) {
        for claim in
            [IMPORTED, EXPORTED].into_iter().filter_map(|key| function.attributes().get_string(Place::Function, key))
        {
            function.set_attributes(function.attributes().without(function.module(), Place::Function, claim));
        }
    }
}

/// As LLVM prints it, with `ref` for a reference. A lowered module then names no address space that it has lost.
fn spell_signature(function: Function<'_>) -> String {
    function.signature().to_string().replace("ptr addrspace(10)", "ref").replace(" addrspace(", "(")
}
