//! Intrinsics that take the lanes of a vector of pointers from several operands.

use super::composites::DERIVED_VECTOR;
use super::objects::IMMUTABLE_TAGS;
use super::variables::Sort;
use super::{DERIVED, Emitter, LOADED, OBJECT, mangled};
use crate::feature::Feature;
use crate::runtime::node::{IMMUTABLE_FIELD, MUTABLE_FIELDS, NUMBERS, OWN_ADDRESS};

impl Emitter<'_> {
    fn pair_of(&mut self, ty: &str, [first, second]: [String; 2]) -> String {
        let half = value!(self, "insertelement <2 x {ty}> poison, {ty} {first}, i64 0");
        value!(self, "insertelement <2 x {ty}> {half}, {ty} {second}, i64 1")
    }

    /// Loads objects or loaded pointers from fields. The lanes that are off have other owners than those fields.
    pub(super) fn gather(&mut self) {
        let offset = self.dice.pick(&[MUTABLE_FIELDS[1], IMMUTABLE_FIELD, OWN_ADDRESS]);
        let offset =
            if offset == OWN_ADDRESS && !self.has(Feature::LoadedGathers) { MUTABLE_FIELDS[0] } else { offset };
        let element = if offset == OWN_ADDRESS { LOADED } else { OBJECT };
        let others = [(); 2].map(|()| if element == LOADED { self.loaded_pointer() } else { self.object_or_new() });
        let (ty, others) = (format!("<2 x {element}>"), self.pair_of(element, others));
        let fields = [(); 2].map(|()| {
            let parent = if element == LOADED { value!(self, "call {OBJECT} @make()") } else { self.object_or_new() };
            self.field(&parent, offset)
        });
        let (name, addresses, mask) = match self.dice.below(4) {
            0 => (format!("load.{}.p11", mangled(&ty)), format!("{DERIVED} {}", fields[0]), self.mask(false)),
            choice => {
                let addresses = match choice {
                    1 => value!(self, "getelementptr i8, {DERIVED} {}, <2 x i64> zeroinitializer", fields[0]),
                    _ => self.pair_of(DERIVED, fields),
                };
                (format!("gather.{}.v2p11", mangled(&ty)), format!("{DERIVED_VECTOR} {addresses}"), self.mask(true))
            }
        };
        let arguments = [addresses, "i32 8".to_owned(), mask, format!("{ty} {others}")];
        let lanes = self.call_intrinsic(&ty, &format!("masked.{name}"), &arguments);
        if offset == IMMUTABLE_FIELD {
            self.attach(IMMUTABLE_TAGS);
        }
        if element == OBJECT {
            return self.keep_lanes(Sort::Vector, &lanes);
        }
        self.safepoint();
        for lane in 0..2 {
            let start = value!(self, "extractelement {ty} {lanes}, i64 {lane}");
            let number = value!(self, "getelementptr inbounds i8, {LOADED} {start}, i64 {}", NUMBERS[0]);
            self.note_at(LOADED, &number);
            if self.sometimes(Feature::Loaded, 2) {
                self.assign(Sort::Loaded, &number);
            }
        }
    }

    fn has_variables_of(&self, sort: Sort) -> bool {
        self.has(if sort == Sort::Vector { Feature::Vectors } else { Feature::DerivedVectors })
    }

    fn some_lanes(&mut self, sort: Sort) -> String {
        let lanes = match sort {
            _ if self.has_variables_of(sort) && self.dice.one_in(2) => self.read(sort),
            Sort::Vector => self.new_vector(),
            _ => self.new_derived_vector(),
        };
        format!("{} {lanes}", sort.ty())
    }

    /// Assigns a vector to a variable, or reads through it after a safepoint.
    fn keep_lanes(&mut self, sort: Sort, lanes: &str) {
        if self.has_variables_of(sort) && self.dice.one_in(2) {
            return self.assign(sort, lanes);
        }
        self.safepoint();
        for lane in 0..2 {
            let pointer = value!(self, "extractelement {} {lanes}, i64 {lane}", sort.ty());
            if sort == Sort::Vector { self.note_number_of(&pointer) } else { self.note_at(DERIVED, &pointer) }
        }
    }

    /// The names with `experimental` are LLVM 18's, which later versions still read.
    pub(super) fn lane_intrinsic(&mut self) {
        let sort = self.dice.pick(&[Sort::Vector, Sort::DerivedVector]);
        let (ty, first) = (sort.ty(), self.some_lanes(sort));
        let lanes = match self.dice.below(6) {
            0 => self.call_intrinsic(ty, &format!("experimental.vector.reverse.{}", mangled(ty)), &[first]),
            1 => {
                let arguments = [first, self.some_lanes(sort), format!("i32 {}", self.dice.pick(&[-1, 1]))];
                self.call_intrinsic(ty, &format!("experimental.vector.splice.{}", mangled(ty)), &arguments)
            }
            _ => return self.through_wide_vector(sort, first),
        };
        self.keep_lanes(sort, &lanes);
    }

    /// Puts two lanes among four, and takes two out again.
    fn through_wide_vector(&mut self, mut sort: Sort, narrow: String) {
        let widened = |sort: Sort| sort.ty().replace("<2", "<4");
        let (wide_ty, mut half) = (widened(sort), self.dice.pick(&[0, 2]));
        let insert = format!("vector.insert.{}.{}", mangled(&wide_ty), mangled(sort.ty()));
        let is_whole = !self.dice.one_in(3);
        let mut wide = if is_whole && self.dice.one_in(3) {
            let arguments = [narrow, self.some_lanes(sort)];
            self.call_intrinsic(&wide_ty, &format!("experimental.vector.interleave2.{}", mangled(&wide_ty)), &arguments)
        } else {
            let blank = self.dice.pick(&["poison", "undef", "zeroinitializer"]);
            let arguments = [format!("{wide_ty} {blank}"), narrow, format!("i64 {half}")];
            let wide = self.call_intrinsic(&wide_ty, &insert, &arguments);
            if is_whole {
                let arguments = [format!("{wide_ty} {wide}"), self.some_lanes(sort), format!("i64 {}", 2 - half)];
                half = self.dice.pick(&[0, 2]);
                self.call_intrinsic(&wide_ty, &insert, &arguments)
            } else {
                wide
            }
        };
        if self.dice.one_in(2) {
            self.safepoint();
        }
        if sort == Sort::Vector && self.dice.one_in(3) {
            sort = Sort::DerivedVector;
            let starts = value!(self, "addrspacecast {wide_ty} {wide} to {}", widened(sort));
            wide = value!(self, "getelementptr i8, {} {starts}, i64 {}", widened(sort), NUMBERS[0]);
        }
        let (ty, wide_name, wide) = (sort.ty(), mangled(&widened(sort)), format!("{} {wide}", widened(sort)));
        let lanes = if is_whole && self.dice.one_in(3) {
            let name = format!("experimental.vector.deinterleave2.{wide_name}");
            let both = self.call_intrinsic(&format!("{{ {ty}, {ty} }}"), &name, &[wide]);
            value!(self, "extractvalue {{ {ty}, {ty} }} {both}, {}", half / 2)
        } else {
            let name = format!("vector.extract.{}.{wide_name}", mangled(ty));
            self.call_intrinsic(ty, &name, &[wide, format!("i64 {half}")])
        };
        self.keep_lanes(sort, &lanes);
    }
}
