//! Reading the lists that Julia's code generator leaves in a module, and writing the tables that
//! its loader reads. `docs/passes/multiversioning.md` has their format.

use juliair_core::dialect::Behaviour;
use juliair_core::ir::{Function, Global, HandleMap, Kind, Module, Type, TypeKind, Value};
use juliair_core::{Error, PassContext};

use super::cloning::Versions;
use super::plan::Plan;
use super::slots::Slots;
use super::target::leader;
use super::{problem, require_free_name};
use crate::constants::is_live;

/// On a count, marks a group's leader; on an index, a function that is relocated.
const TAG: u32 = 1 << 31;

const FROM_JULIA: &str = "use a module that Julia emitted for an image, or the option `external` for a reduced one";

/// One of the code generator's lists, which the loader's tables replace.
struct List<'ir> {
    variable: Global<'ir>,
    entries: Vec<Global<'ir>>,
    /// The position of each entry in the whole image.
    positions: Global<'ir>,
}

pub(super) struct ImageTables<'ir> {
    functions: List<'ir>,
    /// Only tables of offsets include the variables.
    variables: Option<List<'ir>>,
    indices: HandleMap<Global<'ir>, u32>,
    /// What tells this module's tables from those of the image's other parts.
    suffix: &'ir str,
}

impl<'ir> ImageTables<'ir> {
    /// `None` if a list is missing, and `external` tolerates that.
    pub(super) fn read(external: bool, cx: &PassContext<'ir>) -> Result<Option<Self>, Error> {
        let module = cx.module();
        let holds_offsets = cx.has(Behaviour::IMAGE_TABLES_HOLD_OFFSETS);
        let Some(functions) = List::read(module, "jl_fvar", Kind::Function, external)? else { return Ok(None) };
        let variables = holds_offsets.then(|| List::read(module, "jl_gvar", Kind::GlobalVariable, external));
        let variables = match variables.transpose()? {
            Some(None) => return Ok(None),
            variables => variables.flatten(),
        };
        if module.pointer_size(0) < 4 {
            return Err(problem("an image needs pointers of at least 32 bits", "correct the module's data layout"));
        }
        let suffix = module.flag("julia.mv.suffix").map_or(Some(""), |flag| flag.as_string());
        let suffix = suffix.ok_or_else(|| problem("the `julia.mv.suffix` flag is not a string", FROM_JULIA))?;
        let created: &[&str] = match holds_offsets {
            true => &["jl_fvar_base", "jl_fvar_offsets", "jl_gvar_base", "jl_gvar_offsets", "jl_clone_offsets"],
            false => &["jl_fvar_count", "jl_fvar_ptrs", "jl_clone_ptrs"],
        };
        let renamed = [Some(&functions), variables.as_ref()].into_iter().flatten().filter(|_| !suffix.is_empty());
        let created = created.iter().chain(&["jl_clone_slots", "jl_clone_idxs"]).map(|&name| name.to_owned());
        for name in created.chain(renamed.map(|list| list.positions.name())) {
            require_free_name(module, &(name + suffix))?;
        }
        let indices = functions.entries.iter().copied().zip(0..).collect();
        Ok(Some(Self { functions, variables, indices, suffix }))
    }

    /// Whether a global is the list of functions, which is erased.
    pub(super) fn replaces(&self, global: Global<'ir>) -> bool {
        global == self.functions.variable
    }

    pub(super) fn index_of(&self, function: Function<'ir>) -> Option<u32> {
        self.indices.get(&function).copied()
    }

    /// The index of a function that the loader must relocate.
    pub(super) fn require_index(&self, function: Function<'ir>) -> Result<u32, Error> {
        self.index_of(function).ok_or_else(|| {
            problem(
                "the image loader must relocate this function, but `jl_fvars` does not list it",
                "define it in this module, and add it to `jl_fvars` and `jl_fvar_idxs`",
            )
            .in_function(function)
        })
    }
}

impl<'ir> List<'ir> {
    fn read(module: Module<'ir>, stem: &str, kind: Kind, external: bool) -> Result<Option<Self>, Error> {
        let array = |name: &str| {
            let variable = module.global(name).filter(|global| global.contents_type().kind() == TypeKind::Array);
            variable.and_then(|variable| Some((variable, variable.initializer()?)))
        };
        let name = format!("{stem}s");
        let Some((variable, initial)) = array(&name) else {
            return if external {
                Ok(None)
            } else {
                Err(problem(format!("the module has no array `{name}`"), FROM_JULIA))
            };
        };
        if let Some(user) = variable.users().find(|&user| is_live(user)) {
            return Err(
                problem(format!("`{name}` is used, but multiversioning replaces it"), "remove that use").at(user)
            );
        }
        // An array that is all null or undefined has no operands.
        let entries: Vec<_> = initial
            .operands()
            .filter_map(|entry| entry.strip_pointer_casts().as_global())
            .filter(|entry| entry.kind() == kind && !entry.is_declaration() && entry.ty() == module.pointer_type(0))
            .collect();
        if !external && entries.len() as u64 != initial.ty().element_count() {
            let what = if kind == Kind::Function { "function" } else { "variable" };
            return Err(problem(format!("an entry of `{name}` is not a {what} that this module defines"), FROM_JULIA));
        }
        let fits =
            |ty: Type<'ir>| ty.element(0) == Some(module.int_type(32)) && ty.element_count() >= entries.len() as u64;
        match array(&format!("{stem}_idxs")).filter(|(_, initial)| fits(initial.ty())) {
            _ if external && entries.is_empty() && kind == Kind::Function => Ok(None),
            Some((positions, _)) => Ok(Some(Self { variable, entries, positions })),
            None => Err(problem(
                format!("the module has no array `{stem}_idxs` with an `i32` for each entry of `{name}`"),
                "add it, with the position of each entry in the whole image",
            )),
        }
    }
}

pub(super) fn emit<'ir>(plan: &Plan<'_, 'ir>, versions: &Versions<'ir>, slots: &Slots<'ir>, cx: &PassContext<'ir>) {
    let (module, tables) = (cx.module(), &plan.tables);
    let writer = Writer { module, suffix: tables.suffix };
    let functions: Vec<_> = tables.functions.entries.iter().filter_map(|entry| entry.as_function()).collect();
    let bases = match &tables.variables {
        Some(variables) => Some([writer.offsets("jl_fvar", &tables.functions), writer.offsets("jl_gvar", variables)]),
        None => {
            writer.define("jl_fvar_count", module.size_type().constant(functions.len() as i64), true);
            writer.define("jl_fvar_ptrs", writer.pointers(&functions), false);
            None
        }
    };
    for list in [Some(&tables.functions), tables.variables.as_ref()].into_iter().flatten() {
        list.positions.set_name(list.positions.name() + tables.suffix);
        cx.erase_global(list.variable);
    }

    // The loader walks these beside each target's indices, so both are sorted.
    let in_variables = plan.relocations.in_variables.iter().map(|place| (place.index, place.variable, place.offset));
    let in_slots =
        plan.slotted.iter().filter_map(|&function| Some((tables.index_of(function)?, slots.of(function)?, 0)));
    let mut places: Vec<_> = in_variables.chain(in_slots).collect();
    places.sort_by_key(|&(index, ..)| index);
    let table = writer.declare("jl_clone_slots", module.int_type(32).array(1 + 2 * places.len() as u64));
    let data_base = bases.map_or(table, |[_, data]| data);
    let mut words = vec![writer.word(places.len() as u32)];
    let mut is_relocated = vec![false; functions.len()];
    for (index, variable, offset) in places {
        words.extend([writer.word(index), writer.distance(variable, offset, data_base)]);
        is_relocated[index as usize] = true;
    }
    table.set_initializer(writer.words(&words), true);

    let (indices, clones) = describe_targets(plan, versions, &functions, &is_relocated);
    let indices: Vec<_> = indices.into_iter().map(|number| writer.word(number)).collect();
    writer.define("jl_clone_idxs", writer.words(&indices), true);
    match bases {
        Some([text, _]) => {
            let offsets: Vec<_> = clones.iter().map(|&clone| writer.distance(*clone, 0, text)).collect();
            writer.define("jl_clone_offsets", writer.words(&offsets), true)
        }
        None => writer.define("jl_clone_ptrs", writer.pointers(&clones), true),
    };
}

/// The contents of `jl_clone_idxs`, and the versions that go with them. Every target lists every
/// relocated function, cloned for it or not: the loader fills only what the chosen target lists.
fn describe_targets<'ir>(
    plan: &Plan<'_, 'ir>,
    versions: &Versions<'ir>,
    functions: &[Function<'ir>],
    is_relocated: &[bool],
) -> (Vec<u32>, Vec<Function<'ir>>) {
    let (mut numbers, mut clones) = (Vec::new(), Vec::new());
    for target in 0..plan.targets.len() {
        let leader = leader(plan.targets, target);
        let mut indices = Vec::new();
        for ((index, &function), &is_relocated) in (0..).zip(functions).zip(is_relocated) {
            let own = versions.clone_for(function, target);
            if leader == target {
                indices.extend(is_relocated.then_some(index));
                clones.extend(own);
            } else if is_relocated || own.is_some() {
                indices.push(if is_relocated { index | TAG } else { index });
                clones.push(own.unwrap_or_else(|| versions.of_leader(function, leader)));
            }
        }
        let count = indices.len() as u32;
        numbers.extend_from_slice(&if leader == target { vec![count | TAG] } else { vec![count, leader as u32] });
        numbers.extend(indices);
    }
    (numbers, clones)
}

/// Defines the hidden globals of one part of an image.
struct Writer<'ir> {
    module: Module<'ir>,
    suffix: &'ir str,
}

impl<'ir> Writer<'ir> {
    fn declare(&self, name: &str, contents: Type<'ir>) -> Global<'ir> {
        let variable = self.module.add_variable(&format!("{name}{}", self.suffix), contents);
        variable.hide();
        variable
    }

    fn define(&self, name: &str, initial: Value<'ir>, constant: bool) -> Global<'ir> {
        let variable = self.declare(name, initial.ty());
        variable.set_initializer(initial, constant);
        variable
    }

    /// Defines a base, and the count and offsets of a list's entries; returns the base.
    fn offsets(&self, stem: &str, list: &List<'ir>) -> Global<'ir> {
        let (name, size) = (format!("{stem}_base"), self.module.size_type());
        let base = match list.entries.first() {
            Some(&first) => {
                self.module.add_alias(&(name + self.suffix), size, first).hide();
                first
            }
            None => self.define(&name, size.null(), true),
        };
        let offsets = list.entries.iter().skip(1).map(|&entry| self.distance(entry, 0, base));
        let start =
            [list.entries.len() as u32, 0].into_iter().take(1 + list.entries.len()).map(|number| self.word(number));
        self.define(&format!("{stem}_offsets"), self.words(&start.chain(offsets).collect::<Vec<_>>()), true);
        base
    }

    fn word(&self, number: u32) -> Value<'ir> {
        self.module.int(32, number.into())
    }

    fn words(&self, words: &[Value<'ir>]) -> Value<'ir> {
        array(self.module.int_type(32), words)
    }

    fn pointers(&self, functions: &[Function<'ir>]) -> Value<'ir> {
        array(self.module.pointer_type(0), &functions.iter().map(|function| function.value()).collect::<Vec<_>>())
    }

    /// The bytes from `base` to `offset` bytes into `global`, as 32 bits that the linker computes.
    fn distance(&self, global: Global<'ir>, offset: u64, base: Global<'ir>) -> Value<'ir> {
        let size = self.module.size_type();
        let address = |global: Global<'ir>| global.constant_cast(Kind::PtrToInt, size);
        address(global)
            .and_then(|start| start.constant_binary(Kind::Add, size.constant(offset.cast_signed())))
            .and_then(|place| place.constant_binary(Kind::Sub, address(base)?))
            .and_then(|distance| distance.constant_cast(Kind::Trunc, self.module.int_type(32)))
            .expect("addresses of at least 32 bits can be subtracted")
    }
}

fn array<'ir>(element: Type<'ir>, elements: &[Value<'ir>]) -> Value<'ir> {
    element.array(elements.len() as u64).constant_aggregate(elements).expect("the elements have the array's type")
}
