//! The table of a module's global roots and constant objects, in the format that `juliair_runtime::Globals` walks.
//!
//! A constructor hands it to the runtime. It is made before any optimiser runs: once the runtime has a variable's
//! address, LLVM can neither remove it nor take its contents for unchanged.

use juliair_core::dialect::address_space::TRACKED;
use juliair_core::dialect::{Collector, Representation};
use juliair_core::ir::{Global, HandleSet, Kind, Module, TypeKind, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use crate::contract::references::{is_reference, reference_offsets};
use crate::runtime::custom::constructors::Constructor;
use crate::runtime::custom::expand::offset;

/// The metadata of a variable whose references are roots.
pub(super) const ROOT: &str = "gc.root";
/// The metadata of a variable that is the cell of a constant object.
pub(super) const CONSTANT: &str = "gc.constant";
const TABLE: &str = "juliair.globals";
/// The references of one variable, unless it has nothing else.
const MOST_SCATTERED: usize = 1 << 20;

/// References that follow one another in a variable.
struct Run<'ir> {
    variable: Global<'ir>,
    offset: i64,
    count: i64,
}

pub(super) struct GlobalTable<'ir> {
    runs: Vec<Run<'ir>>,
    constants: Vec<Global<'ir>>,
    header_bytes: i64,
    constructor: Constructor<'ir>,
}

impl<'ir> GlobalTable<'ir> {
    /// `None` if the module needs no table.
    ///
    /// # Errors
    /// If a marked variable cannot be what it is marked as.
    pub(super) fn find(module: Module<'ir>, collector: &Collector) -> Result<Option<Self>, Error> {
        let [root, constant] = [ROOT, CONSTANT].map(|name| module.metadata_kind(name));
        let header_bytes = i64::from(collector.header_words() * module.pointer_size(0));
        let (globals, mut runs, mut constants) = (module.globals(), Vec::new(), Vec::new());
        let listed = already_listed(&globals);
        let is_defined = |global: &Global<'ir>| global.kind() == Kind::GlobalVariable && !global.is_declaration();
        for variable in globals.into_iter().filter(is_defined).filter(|it| !listed.contains(&it.value())) {
            if variable.metadata(root).is_some() {
                check_root(variable, collector)?;
                add_runs(variable, &mut runs)?;
            }
            if variable.metadata(constant).is_some() {
                check_constant(variable, header_bytes, collector.representation())?;
                constants.push(variable);
            }
        }
        let Some(name) = collector.globals().filter(|_| !runs.is_empty() || !constants.is_empty()) else {
            return Ok(None);
        };
        Ok(Some(Self { runs, constants, header_bytes, constructor: Constructor::new(module, name)? }))
    }

    pub(super) fn emit(self, cx: &PassContext<'ir>) {
        let module = cx.module();
        let (raw, word) = (module.pointer_type(0), module.size_type());
        let table = |at| {
            let count = |count: usize| word.constant(count as i64);
            let mut words = vec![raw.null(), count(self.runs.len()), count(self.constants.len())];
            for run in &self.runs {
                words.extend([offset(at, run.variable.value(), run.offset), word.constant(run.count)]);
            }
            words.extend(self.constants.iter().map(|cell| offset(at, cell.value(), self.header_bytes)));
            let ty = module.struct_type(&words.iter().map(|word| word.ty()).collect::<Vec<_>>());
            let table = module.add_variable(TABLE, ty);
            table.set_initializer(ty.constant_aggregate(&words).expect("offsets from variables are constants"), false);
            table.make_internal();
            table.value()
        };
        self.constructor.emit("juliair.add_globals", table, cx);
        cx.count("global roots", self.runs.iter().map(|run| run.count as usize).sum());
        cx.count("constant objects", self.constants.len());
    }
}

/// The variables in the tables of an earlier run, on this module or on one that was linked into it.
fn already_listed<'ir>(globals: &[Global<'ir>]) -> HandleSet<Value<'ir>> {
    let tables = globals.iter().filter(|global| global.name_starts_with(TABLE)).filter_map(|it| it.initializer());
    let entries = tables.flat_map(Value::operands).filter(|entry| entry.ty().is_pointer());
    entries.map(Value::underlying_object).collect()
}

fn refuse(variable: Global<'_>, role: &str, problem: &str, remedy: &str) -> Error {
    Error::new(ErrorKind::GcInvariant, format!("the {role} `{}` {problem}", variable.name())).with_remedy(remedy)
}

fn check_place(variable: Global<'_>, role: &str) -> Result<(), Error> {
    let module = variable.module();
    let (problem, remedy) = if variable.is_thread_local() || variable.ty().address_space() != Some(0) {
        ("is thread-local, or in another address space than 0", "make it a plain variable, or report it yourself")
    } else if variable.name_starts_with("llvm.") {
        ("is LLVM's own", "do not mark it")
    } else if variable.pointer_alignment(module) < module.pointer_size(0).into() {
        ("is not aligned to a word", "give it that alignment")
    } else if module.pointer_size(TRACKED) != module.pointer_size(0) {
        ("is in a module whose references are not as large as pointers", "give them that size in the data layout")
    } else {
        return Ok(());
    };
    Err(refuse(variable, role, problem, remedy))
}

fn check_root(variable: Global<'_>, collector: &Collector) -> Result<(), Error> {
    let (problem, remedy) = if collector.globals().is_none() {
        (
            "would be hidden from the collector",
            "name the function that takes a module's table with `Collector::with_globals`",
        )
    } else if variable.is_constant_variable() {
        ("is `constant`, so the collector could not update it", "make it a variable, or do not mark it")
    } else {
        return check_place(variable, "global root");
    };
    Err(refuse(variable, "global root", problem, remedy))
}

/// What leaves the low bits of a word's tag free.
pub(super) fn cell_alignment(representation: Representation, word_bytes: u32) -> u32 {
    if representation.has_floats() { word_bytes } else { word_bytes.max(1 << representation.tag_width()) }
}

fn check_constant(cell: Global<'_>, header_bytes: i64, representation: Representation) -> Result<(), Error> {
    let alignment = cell_alignment(representation, cell.module().pointer_size(0));
    let (problem, remedy) = if !cell.is_constant_variable() {
        ("is not `constant`, and no collector would see what is stored in it", "make it so, or allocate the object")
    } else if cell.module().alloc_size(cell.contents_type()).is_none_or(|size| size <= header_bytes.cast_unsigned()) {
        ("is no larger than a header", "give it the header and then at least one byte")
    } else if cell.pointer_alignment(cell.module()) < alignment.into() {
        ("is not aligned as cells are", "align it to a word, and so that the bits of a word tag are free")
    } else {
        return check_place(cell, "constant object");
    };
    Err(refuse(cell, "constant object", problem, remedy))
}

fn add_runs<'ir>(variable: Global<'ir>, runs: &mut Vec<Run<'ir>>) -> Result<(), Error> {
    let (module, ty) = (variable.module(), variable.contents_type());
    let word = i64::from(module.pointer_size(0));
    let refuse = |problem, remedy| Err(refuse(variable, "global root", problem, remedy));
    let inner = std::iter::successors(Some(ty), |ty| ty.element(0).filter(|_| ty.kind() == TypeKind::Array)).last();
    if let Some(bytes) = module.alloc_size(ty).filter(|_| inner.is_some_and(is_reference)) {
        runs.push(Run { variable, offset: 0, count: (bytes / word.cast_unsigned()).cast_signed() });
        return Ok(());
    }
    let Some(offsets) = reference_offsets(ty, 1, module, MOST_SCATTERED) else {
        return refuse("has too many references among other data", "keep them in an array of their own");
    };
    if offsets.is_empty() {
        return refuse("has no reference in its type", "give each the type `ptr addrspace(10)`, or do not mark it");
    }
    if offsets.iter().any(|offset| offset % word != 0) {
        return refuse("has a reference that is not aligned to a word", "do not pack its struct");
    }
    for run in offsets.chunk_by(|last, next| last + word == *next) {
        runs.push(Run { variable, offset: run[0], count: run.len() as i64 });
    }
    Ok(())
}
