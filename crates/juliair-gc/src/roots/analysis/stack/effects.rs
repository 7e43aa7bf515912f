//! What the accesses to some stack memory do to the references in it.

use juliair_core::dialect::Behaviour;
use std::ops::Range;

use juliair_core::ir::{Attr, Call, Inst, Kind, Place, Type};
use juliair_core::{Error, ErrorKind, PassContext};

use super::areas::Access;
use crate::contract::copies::{Bytes, copied_by, copied_from, is_poison_for_reference};
use crate::contract::lanes::is_scalable;
use crate::contract::parameters::{
    CalleeWrite, RETURN_ROOTS, Returned, Signature, Writes, is_loaded_word, may_read, may_return_references,
};
use crate::contract::pointers::PointerUse;
use crate::contract::references::holds_reference;

/// The bytes of an area that an instruction may touch; `None` for any.
pub(super) type Span = Option<Range<i64>>;

pub(super) fn overlap(left: &Span, right: &Span) -> bool {
    left.as_ref().zip(right.as_ref()).is_none_or(|(left, right)| left.start < right.end && right.start < left.end)
}

/// A write of a value that has references.
pub(super) struct Store<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) address: u32,
    pub(super) value: u32,
    pub(super) span: Span,
    /// Whether it surely replaces all that it wrote before at the same address.
    pub(super) is_plain: bool,
}

/// A write of bytes that no value of the function stands for, and that may be references.
pub(super) struct Copy<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) span: Span,
    pub(super) bytes: Bytes,
    /// Whether a collection may come between the write and the end of the instruction, with nothing to keep them.
    pub(super) is_unkept: bool,
}

/// A read that may take references out.
pub(super) struct Read<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) span: Span,
    /// The type, if it is a load of references and no copy or call.
    pub(super) loaded: Option<Type<'ir>>,
}

#[derive(Default)]
pub(super) struct Effects<'ir> {
    /// The most roots that a callee returns here.
    pub(super) returned_roots: Option<u64>,
    pub(super) has_data_beside_roots: bool,
    /// A computed number is stored, which must not reach the frame whatever the type of the memory is.
    pub(super) stores_number: bool,
    pub(super) stores: Vec<Store<'ir>>,
    pub(super) copies: Vec<Copy<'ir>>,
    pub(super) reads: Vec<Read<'ir>>,
    /// The bytes that are given a constant number other than 0, as Julia gives the unused places of references.
    pub(super) poisoned: Vec<Range<i64>>,
    /// The bytes that are accessed as numbers.
    pub(super) data: Vec<Span>,
    /// The writes that surely fill their bytes.
    pub(super) fills: Vec<(Inst<'ir>, Range<i64>)>,
    pub(super) lifetime_markers: Vec<Inst<'ir>>,
    pub(super) escape: Option<Inst<'ir>>,
    catches: bool,
}

impl<'ir> Effects<'ir> {
    /// # Errors
    /// If a call's attribute for returned roots is malformed.
    pub(super) fn of(accesses: &[Access<'ir>], catches: bool, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let mut effects = Self { catches, ..Self::default() };
        accesses.iter().try_for_each(|access| effects.add(access, cx))?;
        Ok(effects)
    }

    fn add(&mut self, access: &Access<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
        let Access { inst, operand, used, offset } = *access;
        let span = used.bytes(inst, offset, cx.module());
        if let (PointerUse::Writes { is_plain: true, .. } | PointerUse::Fills | PointerUse::CopiesTo, Some(bytes)) =
            (used, &span)
        {
            self.fills.push((inst, bytes.clone()));
        }
        match used {
            PointerUse::Loads { ty, .. } if holds_reference(ty) => {
                self.reads.push(Read { inst, span, loaded: Some(ty) })
            }
            PointerUse::Loads { .. } => self.data.push(span),
            PointerUse::Writes { value, is_plain, also_reads } => {
                let (written, ty) = (inst.operand(value), inst.operand(value).ty());
                if also_reads && holds_reference(ty) {
                    self.reads.push(Read { inst, span: span.clone(), loaded: Some(ty) });
                }
                if holds_reference(ty) && is_scalable(ty) {
                    self.add_copy(inst, span, Bytes::References);
                } else if holds_reference(ty) {
                    self.stores.push(Store { inst, address: operand, value, span, is_plain });
                } else if is_loaded_word(written, cx.module()) {
                    let bytes = copied_from(written.operand(0), inst.function(), cx);
                    self.add_copy(inst, span, bytes.min(Bytes::ReferencesIfTypedOrLoaded));
                } else if !written.is_null() {
                    let is_computed = !written.kind().is_constant() && written.kind() != Kind::PtrToInt;
                    self.stores_number |= is_computed && ty.scalar().address_space().is_none();
                    self.poisoned.extend(span.clone().filter(|_| is_poison_for_reference(written, cx)));
                    self.data.push(span);
                }
            }
            PointerUse::CopiesTo => self.add_copy(inst, span, copied_by(inst, cx)),
            PointerUse::CopiesFrom => self.reads.push(Read { inst, span, loaded: None }),
            PointerUse::Passes { may_write } => {
                self.add_call(inst.as_call().expect("only a call is passed anything"), access, may_write, cx)?;
            }
            PointerUse::Lifetime => self.lifetime_markers.push(inst),
            PointerUse::Escapes => self.escape = self.escape.or(Some(inst)),
            _ => {}
        }
        Ok(())
    }

    fn add_copy(&mut self, inst: Inst<'ir>, span: Span, bytes: Bytes) {
        if bytes != Bytes::Harmless {
            self.copies.push(Copy { inst, span, bytes, is_unkept: false });
        }
    }

    fn add_call(
        &mut self,
        call: Call<'ir>,
        access: &Access<'ir>,
        may_write: bool,
        cx: &PassContext<'ir>,
    ) -> Result<(), Error> {
        let (inst, index, signature) = (call.inst(), access.operand, Signature::Call(call));
        if signature.string_attribute(index, RETURN_ROOTS).is_some_and(|count| count.string().parse::<u64>().is_err()) {
            return Err(Error::new(ErrorKind::Intrinsic, format!("`\"{RETURN_ROOTS}\"` is not a number"))
                .at(call.value())
                .with_remedy("give it the number of roots that the callee returns there"));
        }
        let shifted = |span: &Span| {
            let (span, offset) = span.as_ref().zip(access.offset)?;
            Some(span.start.checked_add(offset)?..span.end.checked_add(offset)?)
        };
        let result = call.attribute(Place::Parameter(index), Attr::StructRet).and_then(|sret| sret.ty());
        let result_span = result.and_then(|ty| Some(0..cx.module().store_size(ty)?.try_into().ok()?));
        self.fills.extend(shifted(&result_span).map(|bytes| (inst, bytes)));
        if may_read(call, index) {
            self.reads.push(Read { inst, span: None, loaded: None });
        }
        match signature.returned(index, cx) {
            Some(Returned::Roots(count)) => self.returned_roots = self.returned_roots.max(Some(count)),
            Some(Returned::DataBesideRoots) => self.has_data_beside_roots = true,
            // Nothing can read what C code writes before it throws, unless the function catches.
            None if !self.catches
                && cx.has(Behaviour::FOREIGN_CODE_KEEPS_WHAT_IT_WRITES)
                && call.attribute(Place::Function, Attr::NoReturn).is_some()
                && call.callee().is_some_and(|it| it.is_declaration()) => {}
            None if may_write && result.is_none_or(|ty| may_return_references(ty, cx)) => {
                let writes = Writes::by_call(call, index, cx);
                for CalleeWrite { span, bytes, is_unkept } in writes.of_references(cx) {
                    self.copies.push(Copy { inst, span: shifted(&span), bytes, is_unkept });
                }
                self.data.extend(writes.data.iter().map(shifted));
                self.escape = self.escape.or(writes.escapes.then_some(inst));
            }
            None => {}
        }
        Ok(())
    }
}
