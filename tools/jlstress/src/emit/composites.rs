//! Statements on vectors and aggregates that hold pointers.

use super::places::{Home, Place};
use super::variables::Sort;
use super::{DERIVED, Emitter, OBJECT};
use crate::feature::Feature;
use crate::runtime::layout::NODE;
use crate::runtime::node::{MUTABLE_FIELDS, NUMBERS};

pub const VECTOR: &str = "<2 x ptr addrspace(10)>";
pub const DERIVED_VECTOR: &str = "<2 x ptr addrspace(11)>";
pub const AGGREGATE: &str = "{ ptr addrspace(10), i64, [2 x ptr addrspace(10)] }";
const PAIR: &str = "[2 x ptr addrspace(10)]";
/// The indices of the aggregate's objects.
const MEMBERS: [&str; 3] = ["0", "2, 0", "2, 1"];

impl Emitter<'_> {
    fn lane(&mut self) -> String {
        if self.sometimes(Feature::VariableLanes, 2) { self.input_below(2) } else { self.dice.below(2).to_string() }
    }

    pub(super) fn lane_conditions(&mut self) -> String {
        let (first, second) = (self.condition(), self.condition());
        let half = value!(self, "insertelement <2 x i1> poison, i1 {first}, i64 0");
        value!(self, "insertelement <2 x i1> {half}, i1 {second}, i64 1")
    }

    pub(super) fn new_vector(&mut self) -> String {
        let first = self.object_or_new();
        let half = value!(self, "insertelement {VECTOR} poison, {OBJECT} {first}, i64 0");
        let second = self.object_or_new();
        value!(self, "insertelement {VECTOR} {half}, {OBJECT} {second}, i64 1")
    }

    /// Takes an object out of `vector`.
    pub(super) fn take_lane(&mut self, vector: &str) {
        let lane = self.lane();
        let object = value!(self, "extractelement {VECTOR} {vector}, i64 {lane}");
        self.take(&object);
    }

    pub(super) fn read_lane(&mut self) {
        let (vector, lane) = (self.read(Sort::Vector), self.lane());
        let object = value!(self, "extractelement {VECTOR} {vector}, i64 {lane}");
        self.note_number_of(&object);
    }

    fn shuffle(&mut self, sort: Sort) -> String {
        let (ty, first, second) = (sort.ty(), self.read(sort), self.read(sort));
        let (low, high) = (self.dice.below(4), self.dice.below(4));
        value!(self, "shufflevector {ty} {first}, {ty} {second}, <2 x i32> <i32 {low}, i32 {high}>")
    }

    pub(super) fn vector(&mut self) {
        let vector = match self.dice.below(8) {
            0 => self.new_vector(),
            1 => {
                let (object, vector, lane) = (self.object_or_new(), self.read(Sort::Vector), self.lane());
                value!(self, "insertelement {VECTOR} {vector}, {OBJECT} {object}, i64 {lane}")
            }
            2 => self.shuffle(Sort::Vector),
            3 => {
                let parent = self.owner();
                let fields = self.field(&parent, MUTABLE_FIELDS[0]);
                if self.dice.one_in(2) {
                    value!(self, "load {VECTOR}, {DERIVED} {fields}, align 8")
                } else {
                    let (mask, others) = (self.lane_conditions(), self.read(Sort::Vector));
                    let arguments = format!("{DERIVED} {fields}, i32 8, <2 x i1> {mask}, {VECTOR} {others}");
                    value!(self, "call {VECTOR} @llvm.masked.load.v2p10.p11({arguments})")
                }
            }
            4 if self.has(Feature::Barriers) && self.may_write() => return self.store_vector(),
            _ => {
                let vector = self.read(Sort::Vector);
                return self.take_lane(&vector);
            }
        };
        self.assign(Sort::Vector, &vector);
    }

    fn store_vector(&mut self) {
        let (parent, vector) = (self.owner(), self.read(Sort::Vector));
        let [first_field, second_field] = MUTABLE_FIELDS.map(|offset| self.field(&parent, offset));
        self.barriers_ahead(&Place::new(parent.clone(), Home::Heap, &NODE), 0..2, |emitter, lane| {
            value!(emitter, "extractelement {VECTOR} {vector}, i64 {lane}")
        });
        emit!(self, "store {VECTOR} {vector}, {DERIVED} {first_field}, align 8");
        let [first, second] = [0, 1].map(|lane| value!(self, "extractelement {VECTOR} {vector}, i64 {lane}"));
        self.barrier(&parent, &[(&first_field, &first), (&second_field, &second)]);
    }

    /// Each lane points at a number.
    pub(super) fn new_derived_vector(&mut self) -> String {
        let offsets = format!("<2 x i64> <i64 {}, i64 {}>", NUMBERS[0], NUMBERS[1]);
        if self.dice.one_in(3) {
            let object = self.object_or_new();
            let start = self.field(&object, 0);
            return value!(self, "getelementptr inbounds i8, {DERIVED} {start}, {offsets}");
        }
        let objects = self.new_vector();
        let starts = value!(self, "addrspacecast {VECTOR} {objects} to {DERIVED_VECTOR}");
        value!(self, "getelementptr inbounds i8, {DERIVED_VECTOR} {starts}, {offsets}")
    }

    pub(super) fn read_derived_lane(&mut self) {
        let (pointers, lane) = (self.read(Sort::DerivedVector), self.lane());
        if self.dice.one_in(3) {
            let mask = self.lane_conditions();
            let arguments = format!("{DERIVED_VECTOR} {pointers}, i32 8, <2 x i1> {mask}, <2 x i64> zeroinitializer");
            let numbers = value!(self, "call <2 x i64> @llvm.masked.gather.v2i64.v2p11({arguments})");
            let number = value!(self, "extractelement <2 x i64> {numbers}, i64 {lane}");
            return self.note(&number);
        }
        let address = value!(self, "extractelement {DERIVED_VECTOR} {pointers}, i64 {lane}");
        if self.dice.one_in(2) {
            self.safepoint();
        }
        self.note_at(DERIVED, &address);
    }

    pub(super) fn derived_vector(&mut self) {
        let pointers = match self.dice.below(5) {
            0 => self.new_derived_vector(),
            1 => {
                let address = self.new_interior_pointer(Sort::Derived);
                let (pointers, lane) = (self.read(Sort::DerivedVector), self.lane());
                value!(self, "insertelement {DERIVED_VECTOR} {pointers}, {DERIVED} {address}, i64 {lane}")
            }
            2 => self.shuffle(Sort::DerivedVector),
            _ => return self.read_derived_lane(),
        };
        self.assign(Sort::DerivedVector, &pointers);
    }

    pub(super) fn new_aggregate(&mut self) -> String {
        MEMBERS.iter().fold("zeroinitializer".to_owned(), |aggregate, member| {
            let object = self.object_or_new();
            value!(self, "insertvalue {AGGREGATE} {aggregate}, {OBJECT} {object}, {member}")
        })
    }

    pub(super) fn member_of(&mut self, aggregate: &str) -> String {
        if self.dice.one_in(4) {
            let (pair, index) = (value!(self, "extractvalue {AGGREGATE} {aggregate}, 2"), self.dice.below(2));
            return value!(self, "extractvalue {PAIR} {pair}, {index}");
        }
        let member = self.dice.pick(&MEMBERS);
        value!(self, "extractvalue {AGGREGATE} {aggregate}, {member}")
    }

    pub(super) fn read_member(&mut self) {
        let aggregate = self.read(Sort::Aggregate);
        let object = self.member_of(&aggregate);
        self.note_number_of(&object);
    }

    pub(super) fn aggregate(&mut self) {
        let old = self.read(Sort::Aggregate);
        let new = match self.dice.below(7) {
            0 => self.new_aggregate(),
            1 => {
                let (object, member) = (self.object_or_new(), self.dice.pick(&MEMBERS));
                value!(self, "insertvalue {AGGREGATE} {old}, {OBJECT} {object}, {member}")
            }
            2 => {
                let other = self.read(Sort::Aggregate);
                let pair = value!(self, "extractvalue {AGGREGATE} {other}, 2");
                value!(self, "insertvalue {AGGREGATE} {old}, {PAIR} {pair}, 2")
            }
            3 => {
                let parent = self.owner();
                let fields = self.field(&parent, MUTABLE_FIELDS[0]);
                let pair = value!(self, "load {PAIR}, {DERIVED} {fields}, align 8");
                value!(self, "insertvalue {AGGREGATE} {old}, {PAIR} {pair}, 2")
            }
            _ => {
                let object = self.member_of(&old);
                return self.take(&object);
            }
        };
        self.assign(Sort::Aggregate, &new);
    }
}
