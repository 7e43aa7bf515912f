//! Why an allocation is still there.

use juliair_core::PassContext;
use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Call, HandleMap, Inst, Kind, Place, TypeKind, Value};

use super::allocators::Allocator;
use super::error_paths::ErrorPaths;
use super::names::source_name;
use crate::contract::symbols::{callee_name, runtime_name};
use crate::escape::Obstacles;
use crate::escape::{EscapeAnalysis, EscapeReason};

pub(super) struct Reasons<'a, 'ir> {
    cfg: &'a Cfg<'ir>,
    paths: &'a ErrorPaths<'ir>,
    obstacles: Obstacles<'a, 'ir>,
    /// Many objects may be stored in one `alloca`.
    escapes_of_allocas: HandleMap<Inst<'ir>, Option<Escape<'ir>>>,
}

type Escape<'ir> = (Inst<'ir>, EscapeReason);

impl<'a, 'ir> Reasons<'a, 'ir> {
    pub(super) fn new(cfg: &'a Cfg<'ir>, paths: &'a ErrorPaths<'ir>, cx: &'a PassContext<'ir>) -> Self {
        let obstacles = Obstacles::new(cfg.block(BlockId::ENTRY).function(), cx);
        Self { cfg, paths, obstacles, escapes_of_allocas: HandleMap::default() }
    }

    /// The reason in words, and the use to blame, if there is one.
    pub(super) fn of(&mut self, call: Call<'ir>, allocator: &Allocator) -> (String, Option<Inst<'ir>>) {
        if matches!(allocator, Allocator::Runtime { .. } | Allocator::Nameless) {
            return (allocator.plain_reason(), None);
        }
        let Some(escape) = self.escape(call.inst()) else {
            let is_box = matches!(allocator, Allocator::Box { .. });
            return (if is_box { allocator.plain_reason() } else { self.obstacles.of(call).to_owned() }, None);
        };
        const CAPTURED: &str = "it holds a variable that a closure captures and that may be assigned afterwards";
        match (allocator.holds_captured_variable(call), self.escape_of_holder(escape)) {
            (true, Some(outer)) => (format!("{CAPTURED}, and the closure {}", passed(outer.0)), Some(outer.0)),
            (true, None) => (format!("{CAPTURED}, and {}", sentence(escape)), Some(escape.0)),
            (false, Some(outer)) => (format!("it is in a struct that {}", passed(outer.0)), Some(outer.0)),
            (false, None) => (sentence(escape), Some(escape.0)),
        }
    }

    /// The first escape on a path that can return, or else the first of all. Meeting other values, or becoming part of
    /// one, is to blame only if nothing else happens to the result, and a comparison only if nothing else but that.
    fn escape(&self, object: Inst<'ir>) -> Option<Escape<'ir>> {
        // Many allocations may flow into one web of phis.
        const MOST_MERGES: usize = 32;
        let (mut values, mut escapes, mut followed) = (vec![object], Vec::new(), 0);
        while let Some(&value) = values.get(followed) {
            followed += 1;
            for (user, reason) in EscapeAnalysis::of(value).escapes() {
                let Some(block) = self.cfg.id(user.block()).filter(|_| !takes_other_field(user)) else { continue };
                let passes_on = reason == EscapeReason::Merged || repacks(user);
                let is_compared = reason == EscapeReason::Compared;
                escapes.push(((self.paths.only_throws(block), passes_on, is_compared, block), (user, reason)));
                if passes_on && values.len() <= MOST_MERGES && !values.contains(&user) {
                    values.push(user);
                }
            }
        }
        escapes.into_iter().min_by_key(|&(rank, _)| rank).map(|(_, escape)| escape)
    }

    /// The call that is given the struct on the stack in which an object is stored.
    fn escape_of_holder(&mut self, (store, reason): Escape<'ir>) -> Option<Escape<'ir>> {
        let place = (reason == EscapeReason::Stored).then(|| stored_into(store))??;
        let alloca = place.as_inst().filter(|place| place.kind() == Kind::Alloca)?;
        if !self.escapes_of_allocas.contains_key(&alloca) {
            let escape = self.escape(alloca).filter(|(user, _)| user.as_call().is_some());
            self.escapes_of_allocas.insert(alloca, escape);
        }
        self.escapes_of_allocas[&alloca]
    }
}

fn repacks(inst: Inst<'_>) -> bool {
    use Kind::*;
    matches!(inst.kind(), InsertValue | ExtractValue | InsertElement | ExtractElement | ShuffleVector | Freeze)
}

/// Whether an instruction reads a number that shares a struct with the object, as a union's selector does.
fn takes_other_field(inst: Inst<'_>) -> bool {
    let may_hold_object = matches!(inst.ty().kind(), TypeKind::Pointer | TypeKind::Struct | TypeKind::Array);
    inst.kind() == Kind::ExtractValue && !may_hold_object && !inst.ty().is_vector()
}

fn sentence((user, reason): Escape<'_>) -> String {
    let words = match reason {
        EscapeReason::Passed | EscapeReason::Thrown => user.as_call().and_then(passing),
        EscapeReason::Stored => stored_into(user).and_then(|place| storing(user, place)),
        _ if repacks(user) => Some("is part of a struct or vector in registers".to_owned()),
        _ => None,
    };
    words.map_or_else(|| reason.to_string(), |words| format!("it {words}"))
}

fn passed(call: Inst<'_>) -> String {
    call.as_call().and_then(passing).unwrap_or_else(|| "is passed to a function that was not inlined".to_owned())
}

fn passing(call: Call<'_>) -> Option<String> {
    let symbol = callee_name(call)?;
    Some(match (runtime_name(&symbol), Allocator::of(call)) {
        (_, Some(holder)) => format!("is put in a new {}", holder.object()),
        (Some("throw"), _) => "is thrown".to_owned(),
        (Some("apply_generic"), _) => "is an argument of a call whose method is chosen at run time".to_owned(),
        (Some("invoke"), _) => "is an argument of a method that takes its arguments boxed".to_owned(),
        (Some(name), _) => match name.strip_prefix("f_") {
            Some(builtin) => format!("is passed to the builtin `{builtin}`"),
            None => format!("is passed to the runtime's `{symbol}`"),
        },
        (None, _) => format!("is passed to `{}`, which was not inlined", source_name(&symbol)),
    })
}

fn stored_into(store: Inst<'_>) -> Option<Value<'_>> {
    let operand = match store.kind() {
        Kind::Store => 1,
        Kind::AtomicRmw | Kind::CmpXchg => 0,
        _ => return None,
    };
    Some(store.operand(operand).underlying_object())
}

fn storing<'ir>(store: Inst<'ir>, place: Value<'ir>) -> Option<String> {
    Some(match place.as_call() {
        Some(call) if call.intrinsic() == Some(Intrinsic::GcLoaded) => "is stored in an array".to_owned(),
        Some(call) => format!("is stored in a new {}, which is on the heap", Allocator::of(call)?.object()),
        None if place.kind() == Kind::Alloca => "is stored in a struct or argument list on the stack".to_owned(),
        None if is_result(store, place.parameter_index()?) => "is returned".to_owned(),
        None => return None,
    })
}

/// Whether a parameter is the memory for the result, or that for the result's references, which follows it.
fn is_result(inst: Inst<'_>, parameter: u32) -> bool {
    let attributes = inst.function().attributes();
    let has = |index, attr| attributes.get(Place::Parameter(index), attr).is_some();
    has(parameter, Attr::StructRet)
        || parameter == 1 && has(0, Attr::StructRet) && has(1, Attr::NoAlias)
        || attributes.get_string(Place::Parameter(parameter), "julia.return_roots").is_some()
}
