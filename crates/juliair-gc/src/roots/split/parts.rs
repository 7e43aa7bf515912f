//! Computing a stale value anew, from references that a reload makes good and from numbers.

use juliair_core::analysis::BlockId;
use juliair_core::dialect::address_space::TRACKED;
use juliair_core::ir::{Builder, Function, HandleMap, Inst, Kind, List, LlvmIntrinsic, Type, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use crate::contract::lanes::is_scalable;
use crate::contract::references::{holds_gc_pointer, is_gc_pointer, is_reference};
use crate::roots::analysis::epochs::{Epoch, StaleUse};
use crate::roots::analysis::objects::{Address, ObjectId, Objects};
use crate::roots::frames::{after_definition, unknown_object};

/// The longest chain of casts and offsets that is repeated. A longer one is measured once instead.
const MOST_STEPS: usize = 8;

pub(super) enum Recipe<'ir> {
    /// It is a plain reference.
    Reload,
    /// Run these casts and offsets again, the last first.
    Repeat(List<Inst<'ir>>),
    /// Put it together from its parts.
    Assemble,
}

impl<'ir> Recipe<'ir> {
    pub(super) fn of(mut value: Value<'ir>, objects: &Objects<'ir>) -> Self {
        let mut steps = List::new();
        while is_gc_pointer(value.ty()) || steps.is_empty() {
            if value.kind().is_constant() || is_reference(value.ty()) && is_whole(value, 0, objects) {
                break;
            }
            let is_mask = || value.as_call().and_then(|call| call.llvm_intrinsic()) == Some(LlvmIntrinsic::Ptrmask);
            let is_step = matches!(value.kind(), Kind::AddrSpaceCast | Kind::BitCast | Kind::Gep) || is_mask();
            // Casting a plain address again would make a reference of where its object used to be.
            let makes_object = || value.ty().address_space() == Some(TRACKED) && !is_gc_pointer(value.operand(0).ty());
            if !is_step || makes_object() || steps.len() == MOST_STEPS {
                return Self::Assemble;
            }
            steps.extend(value.as_inst());
            value = value.operand(0);
        }
        if steps.is_empty() { Self::Reload } else { Self::Repeat(steps) }
    }
}

/// Whether a tracked lane is sure to be null, an immediate or the start of an object.
fn is_whole<'ir>(value: Value<'ir>, lane: u32, objects: &Objects<'ir>) -> bool {
    let base = objects.base(value, lane);
    base.is_exact && objects[base.object].address == Address::Lane
}

/// # Errors
/// If the object of one of the lanes of `value` cannot be named.
pub(super) fn check_bases<'ir>(value: Value<'ir>, objects: &Objects<'ir>) -> Result<(), Error> {
    if is_scalable(value.ty()) && !value.ty().is_vector() {
        return Err(Error::new(
            ErrorKind::UnsupportedInput,
            "a struct of scalable vectors of GC pointers is live at a safepoint",
        )
        .at(value)
        .with_remedy("take the vectors out of it first"));
    }
    let mut bases = objects.known_bases(value).iter().map(|base| &objects[base.object]);
    bases.find(|object| object.address == Address::Unknown).map_or(Ok(()), |object| Err(unknown_object(object.value)))
}

/// The indices by which the user takes a fixed part out of the stale value.
pub(super) fn extracted_path(stale: &StaleUse<'_>) -> Option<List<u32>> {
    let user = stale.user;
    match user.kind() {
        Kind::ExtractValue => Some(user.indices()),
        Kind::ExtractElement => {
            let lane = user.operand(1).as_u64().filter(|&lane| lane < user.operand(0).ty().element_count())?;
            Some(List::from_slice(&[lane as u32]))
        }
        _ => None,
    }
}

/// What is kept of a value, right after its definition.
enum Part<'ir> {
    /// A reference, or something without GC pointers.
    Itself(Value<'ir>),
    /// A pointer so many bytes from a reference.
    Inside {
        reference: Value<'ir>,
        distance: Value<'ir>,
    },
    /// The same, where the reference is null if the pointer is to memory that never moves.
    MaybeInside {
        reference: Value<'ir>,
        distance: Value<'ir>,
    },
    /// The address of memory that never moves.
    Fixed(Value<'ir>),
    Elements(Vec<Part<'ir>>),
}

impl<'ir> Part<'ir> {
    fn assemble(&self, at: Builder<'ir>, ty: Type<'ir>) -> Value<'ir> {
        let module = at.module();
        match *self {
            Self::Itself(value) => value,
            Self::Inside { reference, distance } => {
                at.gep(module.int_type(8), at.cast(Kind::AddrSpaceCast, reference, ty.scalar()), &[distance])
            }
            // LLVM takes an offset from null to point nowhere.
            Self::MaybeInside { reference, distance } => {
                at.cast(Kind::IntToPtr, at.binary(Kind::Add, bits_in_each_lane(at, reference, ty), distance), ty)
            }
            Self::Fixed(address) => at.cast(Kind::IntToPtr, address, ty),
            Self::Elements(ref elements) => (0..).zip(elements).fold(ty.null(), |whole, (index, element): (u32, _)| {
                let element = element.assemble(at, ty.element(index.into()).expect("it has that element"));
                match ty.is_vector() {
                    true => at.insert_element(whole, element, module.int(32, index.into())),
                    false => at.insert_value(whole, element, &[index]),
                }
            }),
        }
    }
}

fn bits<'ir>(at: Builder<'ir>, pointer: Value<'ir>) -> Value<'ir> {
    at.cast(Kind::PtrToInt, pointer, pointer.ty().with_scalar(at.module().size_type()))
}

/// The address in `reference`, once for each lane of `ty`: a pointer, or a scalable vector of them.
fn bits_in_each_lane<'ir>(at: Builder<'ir>, reference: Value<'ir>, ty: Type<'ir>) -> Value<'ir> {
    let (module, zeros) = (at.module(), ty.with_scalar(at.module().size_type()).null());
    bits(at, if ty.is_vector() { at.gep(module.int_type(8), reference, &[zeros]) } else { reference })
}

pub(super) struct Rebuilder<'ir> {
    function: Function<'ir>,
    /// The reference of each object that is no scalar reference itself.
    references: HandleMap<u32, Value<'ir>>,
    parts: HandleMap<Value<'ir>, Part<'ir>>,
    rebuilt: HandleMap<(Value<'ir>, BlockId, Epoch), Value<'ir>>,
}

impl<'ir> Rebuilder<'ir> {
    /// `twins` has, by object, the reference that each merge of derived pointers picks.
    pub(super) fn new(function: Function<'ir>, twins: Vec<Option<Value<'ir>>>) -> Self {
        let references = (0..).zip(twins).filter_map(|(id, twin)| Some((id, twin?))).collect();
        Self { function, references, parts: HandleMap::default(), rebuilt: HandleMap::default() }
    }

    /// A scalar reference to an object, which is there wherever the object is.
    pub(super) fn reference(&mut self, id: ObjectId, objects: &mut Objects<'ir>) -> Value<'ir> {
        let (value, lane) = (objects[id].value, objects[id].lane);
        *self.references.entry(id.0).or_insert_with(|| {
            objects.shapes.path(value.ty(), lane).extract(after_definition(value, self.function), value)
        })
    }

    pub(super) fn refresh(&mut self, stale: StaleUse<'ir>, objects: &mut Objects<'ir>, cx: &PassContext<'ir>) {
        let (value, at) = (stale.value(), Builder::before(stale.before));
        let key = (value, stale.block, stale.epoch);
        let fresh = match (self.rebuilt.get(&key), Recipe::of(value, objects)) {
            (_, Recipe::Reload) => return,
            (Some(&known), _) => known,
            (None, Recipe::Repeat(steps)) => {
                let root = steps.last().expect("there is a step").operand(0);
                steps.iter().rev().fold(root, |pointer, &step| {
                    let again = at.copy(step);
                    again.set_operand(0, pointer);
                    again.value()
                })
            }
            (None, Recipe::Assemble) => {
                let part = self.parts_of(value, objects);
                if let Some(path) = extracted_path(&stale) {
                    return Self::refresh_extraction(stale.user, part, &path, cx);
                }
                part.assemble(at, value.ty())
            }
        };
        self.rebuilt.insert(key, fresh);
        stale.user.set_operand(stale.index, fresh);
    }

    /// Builds only what `user` takes out. It stays, as other values may be known by it.
    fn refresh_extraction(user: Inst<'ir>, mut part: &Part<'ir>, mut path: &[u32], cx: &PassContext<'ir>) {
        let (at, whole) = (Builder::before(user), user.operand(0).ty());
        let (mut ty, mut taken) = (whole, List::new());
        while let (Part::Elements(elements), [index, rest @ ..]) = (part, path) {
            ty = ty.element((*index).into()).expect("it has that element");
            taken.push(*index);
            (part, path) = (&elements[*index as usize], rest);
        }
        let piece = part.assemble(at, ty);
        let holder = match whole.is_vector() {
            true => at.insert_element(whole.null(), piece, cx.module().int(32, taken[0].into())),
            false => at.insert_value(whole.null(), piece, &taken),
        };
        user.set_operand(0, holder);
    }

    fn parts_of(&mut self, value: Value<'ir>, objects: &mut Objects<'ir>) -> &Part<'ir> {
        if !self.parts.contains_key(&value) {
            let at = after_definition(value, self.function);
            let mut lane = 0;
            let part = self.take_apart(at, value, (value, &mut lane), objects);
            self.parts.insert(value, part);
        }
        &self.parts[&value]
    }

    /// `piece` is the part of `whole` that starts at `lane`. The verifier limits how deep this recurses.
    fn take_apart(
        &mut self,
        at: Builder<'ir>,
        piece: Value<'ir>,
        (whole, lane): (Value<'ir>, &mut u32),
        objects: &mut Objects<'ir>,
    ) -> Part<'ir> {
        let ty = piece.ty();
        if !holds_gc_pointer(ty) {
            return Part::Itself(piece);
        }
        // All lanes of a scalable vector have one object.
        if !ty.is_pointer() && !is_scalable(ty) {
            let element = |index: u32| match ty.is_vector() {
                true => at.extract_element(piece, at.module().int(32, index.into())),
                false => at.extract_value(piece, &[index]),
            };
            let elements = (0..ty.element_count() as u32).map(element);
            return Part::Elements(elements.map(|it| self.take_apart(at, it, (whole, &mut *lane), objects)).collect());
        }
        let own = std::mem::replace(lane, *lane + 1);
        let object = objects.base(whole, own).object;
        if is_reference(ty) && is_whole(whole, own, objects) {
            return Part::Itself(piece);
        }
        // The object of a lane that nothing asks for need not be known.
        if !object.is_defined() || objects[object].address == Address::Unknown {
            return Part::Fixed(bits(at, piece));
        }
        let reference = self.reference(object, objects);
        let distance = at.binary(Kind::Sub, bits(at, piece), bits_in_each_lane(at, reference, ty));
        match objects[object].address {
            Address::Lane => Part::Inside { reference, distance },
            _ => Part::MaybeInside { reference, distance },
        }
    }
}
