//! Finds, binds and calls methods. A field hides a method of its name.

use anyhow::Result;

use super::calls::Site;
use super::{Emitter, Value};
use crate::heap;
use crate::syntax::Token;

/// A call of a method with more definitions than this goes through the class's table, and is not inlined.
const MOST_DIRECT_TARGETS: usize = 3;

impl<'ctx> Emitter<'_, 'ctx> {
    /// The method's closure, or `ABSENT`.
    pub fn find_method(&self, class: Value<'ctx>, name: &str) -> Result<Value<'ctx>> {
        let Some(&selector) = self.classes.selectors.get(name) else { return self.absent() };
        self.load_immutable(class, self.gc.element_offset(heap::ANY_CLASS, selector as u64)?)
    }

    pub fn require_method(&self, class: Value<'ctx>, name: Token) -> Result<Value<'ctx>> {
        let method = self.find_method(class, name.text)?;
        self.require(self.is_present(method)?, &undefined(name), self.number(name.line))?;
        Ok(method)
    }

    pub fn bind(&self, method: Value<'ctx>, instance: Value<'ctx>) -> Result<Value<'ctx>> {
        let bound = self.gc.allocate_object(heap::BOUND_METHOD)?;
        self.gc.store(bound, heap::BOUND_CLOSURE, method)?;
        self.gc.store(bound, heap::BOUND_RECEIVER, instance)?;
        Ok(bound)
    }

    /// `instance.name`.
    pub fn get_property(&self, instance: Value<'ctx>, name: Token) -> Result<Value<'ctx>> {
        let field = self.find_field(instance, name.text)?;
        if !self.classes.selectors.contains_key(name.text) {
            self.require(self.is_present(field)?, &undefined(name), self.number(name.line))?;
            return Ok(field);
        }
        let bind = || self.bind(self.require_method(self.class_of(instance)?, name)?, instance);
        self.choose(self.is_present(field)?, || Ok(field), bind)
    }

    /// `instance.name(arguments)`, which binds no method.
    pub fn invoke(&self, instance: Value<'ctx>, name: Token, site: Site<'_, 'ctx>) -> Result<Value<'ctx>> {
        if !self.classes.fields.contains_key(name.text) {
            return self.call_method(instance, name, site);
        }
        let field = self.find_field(instance, name.text)?;
        self.choose(self.is_present(field)?, || self.call_value(field, site), || self.call_method(instance, name, site))
    }

    fn call_method(&self, instance: Value<'ctx>, name: Token, site: Site<'_, 'ctx>) -> Result<Value<'ctx>> {
        let by_table = || self.call_closure(self.require_method(self.class_of(instance)?, name)?, Some(instance), site);
        let targets = self.classes.group_by(|shape| shape.methods.get(name.text).copied());
        if targets.len() > MOST_DIRECT_TARGETS {
            return by_table();
        }
        let closure = || self.find_method(self.class_of(instance)?, name.text);
        let directly = |method| self.call_known(method, closure, Some(instance), site);
        self.switch_on_shape(instance, targets, directly, || {
            if self.classes.shapes.iter().any(|shape| shape.is_open) {
                return by_table();
            }
            self.fail(&undefined(name), self.number(name.line))
        })
    }

    fn class_of(&self, instance: Value<'ctx>) -> Result<Value<'ctx>> {
        self.load_immutable(instance, heap::INSTANCE_CLASS)
    }
}

fn undefined(property: Token) -> String {
    format!("Undefined property '{}'.", property.text)
}
