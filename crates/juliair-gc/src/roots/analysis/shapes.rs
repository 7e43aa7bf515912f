//! Where the collector's pointers lie in a type. Each is a *lane*, numbered in memory order.

use juliair_core::dialect::address_space;
use juliair_core::ir::{Builder, HandleMap, List, Type, TypeKind, Value};

/// What a type holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape {
    /// The pointers in Julia's address spaces. It saturates, and a scalable vector has one.
    pub(crate) lanes: u32,
    /// How many of them are tracked.
    pub(crate) tracked: u32,
}

impl Shape {
    const DATA: Self = Self { lanes: 0, tracked: 0 };

    fn repeated(self, count: u64) -> Self {
        let count = u32::try_from(count).unwrap_or(u32::MAX);
        Self { lanes: self.lanes.saturating_mul(count), tracked: self.tracked.saturating_mul(count) }
    }

    fn joined(self, other: Self) -> Self {
        Self { lanes: self.lanes.saturating_add(other.lanes), tracked: self.tracked.saturating_add(other.tracked) }
    }
}

/// The way from a value to one of its lanes.
pub(crate) struct LanePath {
    fields: List<u32>,
    element: Option<u32>,
    pub(crate) is_tracked: bool,
}

impl LanePath {
    /// Reads the lane out of `value`.
    pub(crate) fn extract<'ir>(&self, at: Builder<'ir>, value: Value<'ir>) -> Value<'ir> {
        let field = if self.fields.is_empty() { value } else { at.extract_value(value, &self.fields) };
        self.element.map_or(field, |index| at.extract_element(field, at.module().int(32, index.into())))
    }
}

/// The shapes of types, remembered.
#[derive(Default)]
pub(crate) struct Shapes<'ir>(HandleMap<Type<'ir>, Shape>);

impl<'ir> Shapes<'ir> {
    #[inline]
    pub(crate) fn of(&mut self, ty: Type<'ir>) -> Shape {
        match ty.kind() {
            TypeKind::Pointer => match ty.address_space() {
                Some(address_space::TRACKED) => Shape { lanes: 1, tracked: 1 },
                Some(space) if address_space::is_special(space) => Shape { lanes: 1, ..Shape::DATA },
                _ => Shape::DATA,
            },
            kind @ (TypeKind::Struct | TypeKind::Array | TypeKind::Vector | TypeKind::ScalableVector) => {
                self.of_composite(ty, kind)
            }
            _ => Shape::DATA,
        }
    }

    fn of_composite(&mut self, ty: Type<'ir>, kind: TypeKind) -> Shape {
        if let Some(&shape) = self.0.get(&ty) {
            return shape;
        }
        // A struct that contains itself ends here.
        self.0.insert(ty, Shape::DATA);
        let count = ty.element_count();
        let shape = match kind {
            TypeKind::Struct => (0..count).fold(Shape::default(), |all, index| all.joined(self.of_element(ty, index))),
            TypeKind::ScalableVector => self.of(ty.scalar()),
            _ => self.of_element(ty, 0).repeated(count),
        };
        self.0.insert(ty, shape);
        shape
    }

    fn of_element(&mut self, ty: Type<'ir>, index: u64) -> Shape {
        ty.element(index).map_or(Shape::default(), |element| self.of(element))
    }

    /// The first lane of the field of `ty` at `path`.
    pub(crate) fn first_lane(&mut self, mut ty: Type<'ir>, path: &[u32]) -> u32 {
        let mut lane = 0;
        for &index in path {
            lane += match ty.kind() {
                TypeKind::Struct => (0..index).map(|earlier| self.of_element(ty, earlier.into()).lanes).sum(),
                _ => self.of_element(ty, 0).lanes * index,
            };
            ty = ty.element(index.into()).expect("the path is an instruction's");
        }
        lane
    }

    /// The way to one of the lanes of `ty`.
    pub(crate) fn path(&mut self, mut ty: Type<'ir>, mut lane: u32) -> LanePath {
        let mut fields = List::new();
        loop {
            let mut index = 0;
            match ty.kind() {
                TypeKind::Struct => {
                    while let Some(later) = lane.checked_sub(self.of_element(ty, index.into()).lanes) {
                        (lane, index) = (later, index + 1);
                    }
                }
                TypeKind::Array => {
                    let stride = self.of_element(ty, 0).lanes;
                    (lane, index) = (lane % stride, lane / stride);
                }
                _ => {
                    let is_tracked = self.of(ty.scalar()).tracked > 0;
                    return LanePath { fields, element: ty.is_vector().then_some(lane), is_tracked };
                }
            }
            fields.push(index);
            ty = ty.element(index.into()).expect("the type has that lane");
        }
    }
}

/// Whether `ty` is a pointer in `space`, or a vector of them.
pub(crate) fn is_in(ty: Type<'_>, space: u32) -> bool {
    ty.scalar().address_space() == Some(space)
}
