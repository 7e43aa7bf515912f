//! A function's variables. Each always holds a valid value of its sort.

use super::composites::{AGGREGATE, DERIVED_VECTOR, VECTOR};
use super::scalable::{SCALABLE_OBJECTS, SCALABLE_POINTERS};
use super::{DERIVED, Emitter, LOADED, OBJECT};
use crate::feature::Feature;

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Object,
    /// Points at a node's first number.
    Derived,
    /// The same, in the address space of loaded pointers.
    Loaded,
    Vector,
    DerivedVector,
    Aggregate,
    ScalablePointers,
    ScalableObjects,
}

impl Sort {
    pub fn ty(self) -> &'static str {
        match self {
            Self::Object => OBJECT,
            Self::Derived => DERIVED,
            Self::Loaded => LOADED,
            Self::Vector => VECTOR,
            Self::DerivedVector => DERIVED_VECTOR,
            Self::Aggregate => AGGREGATE,
            Self::ScalablePointers => SCALABLE_POINTERS,
            Self::ScalableObjects => SCALABLE_OBJECTS,
        }
    }

    fn count(self) -> usize {
        if self == Self::Object { 5 } else { 2 }
    }

    fn variable(self, index: usize) -> String {
        let stem =
            ["object", "derived", "loaded", "vector", "pointers", "aggregate", "addresses", "objects"][self as usize];
        format!("%{stem}{index}")
    }
}

impl Emitter<'_> {
    fn sorts(&self) -> Vec<Sort> {
        let optional = [
            (Sort::Derived, Feature::Derived),
            (Sort::Loaded, Feature::Loaded),
            (Sort::Vector, Feature::Vectors),
            (Sort::DerivedVector, Feature::DerivedVectors),
            (Sort::Aggregate, Feature::Aggregates),
            (Sort::ScalablePointers, Feature::Scalable),
            (Sort::ScalableObjects, Feature::ScalableObjects),
        ];
        let chosen = optional.into_iter().filter(|(_, feature)| self.has(*feature)).map(|(sort, _)| sort);
        [Sort::Object].into_iter().chain(chosen).collect()
    }

    /// Declares the variables, and gives them values made of the arguments and of new objects.
    pub(super) fn declare_variables(&mut self, arguments: &[String]) {
        for sort in self.sorts() {
            for index in 0..sort.count() {
                let first = match sort {
                    Sort::Object if self.dice.one_in(2) => self.dice.pick(arguments),
                    Sort::Object => value!(self, "call {OBJECT} @make()"),
                    Sort::Derived | Sort::Loaded => self.new_interior_pointer(sort),
                    Sort::Vector => self.new_vector(),
                    Sort::DerivedVector => self.new_derived_vector(),
                    Sort::Aggregate => self.new_aggregate(),
                    Sort::ScalablePointers => self.new_scalable_pointers(),
                    Sort::ScalableObjects => self.new_scalable_objects(),
                };
                self.alloca(&sort.variable(index), sort.ty());
                emit!(self, "store {} {first}, ptr {}", sort.ty(), sort.variable(index));
            }
        }
    }

    /// Reads through some of the variables, so that their objects must have lived until now.
    pub(super) fn use_variables(&mut self) {
        for sort in self.sorts() {
            for _ in 0..self.dice.below(sort.count() + 1) {
                match sort {
                    Sort::Object => self.read_number(),
                    Sort::Derived | Sort::Loaded => self.read_interior(sort),
                    Sort::Vector => self.read_lane(),
                    Sort::DerivedVector => self.read_derived_lane(),
                    Sort::Aggregate => self.read_member(),
                    Sort::ScalablePointers | Sort::ScalableObjects => self.read_scalable(sort),
                }
            }
        }
    }

    /// The value of one of the variables of this sort.
    pub(super) fn read(&mut self, sort: Sort) -> String {
        let variable = sort.variable(self.dice.below(sort.count()));
        match sort {
            _ if !self.context.is_unreachable => value!(self, "load {}, ptr {variable}", sort.ty()),
            Sort::Object => value!(self, "call {OBJECT} @make()"),
            _ => self.dice.pick(&["poison", "undef", "zeroinitializer"]).to_owned(),
        }
    }

    pub(super) fn assign(&mut self, sort: Sort, value: &str) {
        let variable = sort.variable(self.dice.below(sort.count()));
        if !self.context.is_unreachable {
            emit!(self, "store {} {value}, ptr {variable}", sort.ty());
        }
    }

    pub(super) fn copy(&mut self) {
        let sort = self.dice.pick(&self.sorts());
        let mut value = self.read(sort);
        if self.dice.one_in(4) {
            value = value!(self, "freeze {} {value}", sort.ty());
        }
        self.assign(sort, &value);
    }

    pub(super) fn select(&mut self) {
        let sort = self.dice.pick(&self.sorts());
        let (ty, first, second) = (sort.ty(), self.read(sort), self.read(sort));
        let condition = if matches!(sort, Sort::Vector | Sort::DerivedVector) && self.dice.one_in(2) {
            format!("<2 x i1> {}", self.lane_conditions())
        } else {
            format!("i1 {}", self.condition())
        };
        let chosen = value!(self, "select {condition}, {ty} {first}, {ty} {second}");
        self.assign(sort, &chosen);
    }
}
