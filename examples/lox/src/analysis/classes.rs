//! Gives each class declaration a shape: a slot for each field that its instances are seen to get, and the methods that
//! they are known to have.
//!
//! The slots are a guess. A field without one goes to a list of *extras* on its instance, which is slower but as right.

use std::collections::BTreeMap;

use super::bindings::{Bindings, Definition, Receiver};
use crate::syntax::ast::{ClassId, FunctionId, Program};

const MOST_SLOTS: usize = 256;

#[derive(Clone, Default)]
pub struct Shape<'s> {
    pub slots: Vec<&'s str>,
    pub methods: BTreeMap<&'s str, FunctionId>,
    /// Some superclass is known only at run time, so there may be further methods.
    pub is_open: bool,
}

/// A name that is assigned to as a field somewhere.
pub struct FieldName {
    pub number: usize,
    /// It may be assigned on an instance that has no slot for it.
    pub may_be_extra: bool,
}

pub struct Classes<'s> {
    pub shapes: Vec<Shape<'s>>,
    pub fields: BTreeMap<&'s str, FieldName>,
    /// The place of each method's name in the table that every class has.
    pub selectors: BTreeMap<&'s str, usize>,
    /// The class that `super` is, for each declaration where that is known.
    pub superclasses: Vec<Option<ClassId>>,
}

impl<'s> Classes<'s> {
    pub fn new(program: &Program<'s>, bindings: &Bindings<'s>) -> Self {
        let mut classes =
            Self { shapes: Vec::new(), fields: BTreeMap::new(), selectors: BTreeMap::new(), superclasses: Vec::new() };
        let mut own_fields = vec![Vec::new(); program.classes.len()];
        for store in &bindings.field_stores {
            let number = classes.fields.len();
            let field = classes.fields.entry(store.field).or_insert(FieldName { number, may_be_extra: false });
            field.may_be_extra |= !matches!(store.receiver, Receiver::This(_));
            if let Some(class) = likely_class(&store.receiver, bindings) {
                own_fields[class.0].push(store.field);
            }
        }
        for fields in own_fields {
            classes.add_shape(program, bindings, &fields);
        }
        // A method may then run on an instance that has none of its class's slots.
        if classes.shapes.iter().any(|shape| shape.is_open) {
            for field in classes.fields.values_mut() {
                field.may_be_extra = true;
            }
        }
        classes
    }

    /// Adds the shape of the next declaration.
    fn add_shape(&mut self, program: &Program<'s>, bindings: &Bindings, own_fields: &[&'s str]) {
        let class = &program.classes[self.shapes.len()];
        let superclass = match class.superclass.map(|it| bindings.constant(bindings.of(it.name).variable)) {
            Some(Definition::Class(superclass)) if superclass.0 < self.shapes.len() => Some(superclass),
            _ => None,
        };
        let mut shape = match superclass {
            Some(superclass) => self.shapes[superclass.0].clone(),
            None => Shape { is_open: class.superclass.is_some(), ..Shape::default() },
        };
        for field in own_fields {
            if shape.slots.contains(field) {
                continue;
            }
            if shape.slots.len() < MOST_SLOTS {
                shape.slots.push(field);
            } else {
                self.fields.entry(field).and_modify(|field| field.may_be_extra = true);
            }
        }
        for &method in &class.methods {
            let (name, next) = (program.functions[method.0].name, self.selectors.len());
            self.selectors.entry(name).or_insert(next);
            shape.methods.insert(name, method);
        }
        self.shapes.push(shape);
        self.superclasses.push(superclass);
    }

    /// The classes for which `answer` has one, grouped by it.
    pub fn group_by<T: Ord>(&self, answer: impl Fn(&Shape) -> Option<T>) -> BTreeMap<T, Vec<ClassId>> {
        let mut groups = BTreeMap::<T, Vec<ClassId>>::new();
        for (index, shape) in self.shapes.iter().enumerate() {
            if let Some(answer) = answer(shape) {
                groups.entry(answer).or_default().push(ClassId(index));
            }
        }
        groups
    }
}

fn likely_class(receiver: &Receiver, bindings: &Bindings) -> Option<ClassId> {
    match *receiver {
        Receiver::This(class) => Some(class),
        Receiver::Variable(variable) => {
            let Definition::ResultOf(callee) = bindings.variables[variable.0].definition? else { return None };
            let Definition::Class(class) = bindings.constant(callee) else { return None };
            Some(class)
        }
        Receiver::Other => None,
    }
}
