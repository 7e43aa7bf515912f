//! Scalable vectors of pointers. The passes see them as they are, and only the result gets a fixed length to run with.

use super::variables::Sort;
use super::{DERIVED, Emitter, OBJECT, mangled};
use crate::runtime::node::{MUTABLE_FIELDS, NUMBERS};

/// Each lane points at a number of one node.
pub const SCALABLE_POINTERS: &str = "<vscale x 2 x ptr addrspace(11)>";
pub const SCALABLE_OBJECTS: &str = "<vscale x 2 x ptr addrspace(10)>";
const INTEGERS: &str = "<vscale x 2 x i64>";
const MASK: &str = "<vscale x 2 x i1>";

impl Emitter<'_> {
    fn splat(&mut self, element: &str, scalar: &str) -> String {
        let ty = format!("<vscale x 2 x {element}>");
        let first = value!(self, "insertelement {ty} poison, {element} {scalar}, i64 0");
        value!(self, "shufflevector {ty} {first}, {ty} poison, <vscale x 2 x i32> zeroinitializer")
    }

    /// 0 or 1 in each lane, as the program's input says.
    fn lane_bits(&mut self) -> String {
        let (input, steps) =
            (self.input_below(256), self.call_intrinsic(INTEGERS, "experimental.stepvector.nxv2i64", &[]));
        let (inputs, ones) = (self.splat("i64", &input), self.splat("i64", "1"));
        let shifted = value!(self, "lshr {INTEGERS} {inputs}, {steps}");
        value!(self, "and {INTEGERS} {shifted}, {ones}")
    }

    fn scalable_mask(&mut self) -> String {
        let bits = self.lane_bits();
        format!("{MASK} {}", value!(self, "trunc {INTEGERS} {bits} to {MASK}"))
    }

    /// The address of one of two neighbouring words in each lane.
    fn neighbours(&mut self, object: &str, offset: usize) -> String {
        let (first, bits) = (self.field(object, offset), self.lane_bits());
        value!(self, "getelementptr inbounds i64, {DERIVED} {first}, {INTEGERS} {bits}")
    }

    pub(super) fn new_scalable_pointers(&mut self) -> String {
        let object = self.object_or_new();
        if !self.dice.one_in(3) {
            return self.neighbours(&object, NUMBERS[0]);
        }
        let number = self.field(&object, NUMBERS[1]);
        self.splat(DERIVED, &number)
    }

    fn scalable_gather(&mut self, ty: &str, addresses: &str, others: &str) -> String {
        let addresses = format!("{SCALABLE_POINTERS} {addresses}");
        let arguments = [addresses, "i32 8".to_owned(), self.scalable_mask(), format!("{ty} {others}")];
        self.call_intrinsic(ty, &format!("masked.gather.{}.nxv2p11", mangled(ty)), &arguments)
    }

    fn note_numbers_at(&mut self, addresses: &str) {
        let numbers = self.scalable_gather(INTEGERS, addresses, "zeroinitializer");
        let sum = self.call_intrinsic("i64", "vector.reduce.add.nxv2i64", &[format!("{INTEGERS} {numbers}")]);
        self.note(&sum);
    }

    fn note_numbers_of(&mut self, objects: &str) {
        let starts = value!(self, "addrspacecast {SCALABLE_OBJECTS} {objects} to {SCALABLE_POINTERS}");
        let addresses = value!(self, "getelementptr inbounds i8, {SCALABLE_POINTERS} {starts}, i64 {}", NUMBERS[0]);
        self.note_numbers_at(&addresses);
    }

    /// The first lane, or the last, which lies beyond the vector's least length.
    fn scalable_lane(&mut self) -> String {
        if self.dice.one_in(2) {
            return "0".to_owned();
        }
        let scale = self.call_intrinsic("i64", "vscale.i64", &[]);
        let length = value!(self, "shl i64 {scale}, 1");
        value!(self, "sub i64 {length}, 1")
    }

    pub(super) fn read_scalable(&mut self, sort: Sort) {
        let vector = self.read(sort);
        if self.dice.one_in(2) {
            return if sort == Sort::ScalableObjects {
                self.note_numbers_of(&vector)
            } else {
                self.note_numbers_at(&vector)
            };
        }
        let lane = self.scalable_lane();
        let pointer = value!(self, "extractelement {} {vector}, i64 {lane}", sort.ty());
        if self.dice.one_in(2) {
            self.safepoint();
        }
        if sort == Sort::ScalableObjects { self.note_number_of(&pointer) } else { self.note_at(DERIVED, &pointer) }
    }

    /// A vector whose lanes have different objects meets no safepoint here.
    pub(super) fn scalable(&mut self) {
        match self.dice.below(8) {
            0 | 1 => {
                let pointers = self.new_scalable_pointers();
                self.assign(Sort::ScalablePointers, &pointers);
            }
            2 => {
                let (first, second) = (self.read(Sort::ScalablePointers), self.new_scalable_pointers());
                let mask = self.scalable_mask();
                let mixed = value!(self, "select {mask}, {SCALABLE_POINTERS} {first}, {SCALABLE_POINTERS} {second}");
                self.note_numbers_at(&mixed);
            }
            3 => {
                let children = self.gathered_children();
                self.note_numbers_of(&children);
            }
            4 if self.may_write() => {
                let (pointers, numbers) = (self.read(Sort::ScalablePointers), self.lane_bits());
                let (numbers, pointers) = (format!("{INTEGERS} {numbers}"), format!("{SCALABLE_POINTERS} {pointers}"));
                let arguments = [numbers, pointers, "i32 8".to_owned(), self.scalable_mask()];
                self.call_intrinsic("void", "masked.scatter.nxv2i64.nxv2p11", &arguments);
            }
            5 => self.vectorisable_loop(),
            _ => self.read_scalable(Sort::ScalablePointers),
        }
    }

    fn gathered_children(&mut self) -> String {
        let (parent, other) = (self.object_or_new(), self.object_or_new());
        let (fields, others) = (self.neighbours(&parent, MUTABLE_FIELDS[0]), self.splat(OBJECT, &other));
        self.scalable_gather(SCALABLE_OBJECTS, &fields, &others)
    }

    /// Sums numbers of a node or of its children, at indices that only a gather can serve.
    fn vectorisable_loop(&mut self) {
        let (node, is_indirect, last) = (self.object_or_new(), self.dice.one_in(2), self.input_below(24));
        let table = self.field(&node, if is_indirect { MUTABLE_FIELDS[0] } else { NUMBERS[0] });
        let [before, head, after, next, total] =
            [self.block.clone(), self.fresh("kernel"), self.fresh("summed"), self.fresh("%v"), self.fresh("%v")];
        self.continue_in(&head);
        let turn = value!(self, "phi i64 [ 0, %{before} ], [ {next}, %{head} ]");
        let sum = value!(self, "phi i64 [ 0, %{before} ], [ {total}, %{head} ]");
        let pattern = self.dice.below(1 << 24);
        let bits = value!(self, "lshr i64 {pattern}, {turn}");
        let index = value!(self, "and i64 {bits}, 1");
        let mut address = value!(self, "getelementptr inbounds i64, {DERIVED} {table}, i64 {index}");
        if is_indirect {
            let child = value!(self, "load {OBJECT}, {DERIVED} {address}, align 8");
            address = self.field(&child, NUMBERS[0]);
        }
        let number = value!(self, "load i64, {DERIVED} {address}, align 8");
        emit!(self, "{total} = add i64 {sum}, {number}");
        emit!(self, "{next} = add nuw nsw i64 {turn}, 1");
        let goes_on = value!(self, "icmp ult i64 {turn}, {last}");
        emit!(self, "br i1 {goes_on}, label %{head}, label %{after}, !llvm.loop !13");
        self.start_block(&after);
        self.note(&total);
    }

    /// One that lives across a safepoint has the same object in every lane, as no slots could hold others.
    pub(super) fn new_scalable_objects(&mut self) -> String {
        let object = self.object_or_new();
        self.splat(OBJECT, &object)
    }

    pub(super) fn scalable_objects(&mut self) {
        if self.dice.one_in(3) {
            return self.read_scalable(Sort::ScalableObjects);
        }
        let objects = self.new_scalable_objects();
        self.assign(Sort::ScalableObjects, &objects);
    }
}
