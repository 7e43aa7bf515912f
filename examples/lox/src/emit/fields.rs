//! Instances and their fields.
//!
//! An access is a `switch` on the instance's tag, with a case for each slot that the field has in some shape. That is an
//! inline cache which the compiler has filled, and it folds away where the allocation is in sight.

use std::collections::BTreeMap;

use anyhow::Result;
use inkwell::IntPredicate;
use inkwell::values::IntValue;
use juliair_heap::Kind;

use super::{Emitter, Value};
use crate::heap;
use crate::syntax::ast::ClassId;

impl<'ctx> Emitter<'_, 'ctx> {
    fn instance_kind(&self, class: ClassId) -> Kind {
        heap::instance(class, self.classes.shapes[class.0].slots.len())
    }

    pub fn allocate_instance(&self, id: ClassId, class: Value<'ctx>) -> Result<Value<'ctx>> {
        let instance = self.gc.allocate_object(self.instance_kind(id))?;
        self.gc.store(instance, heap::INSTANCE_CLASS, class)?;
        for slot in 0..self.classes.shapes[id.0].slots.len() {
            self.gc.store(instance, heap::instance_slot(slot), self.absent()?)?;
        }
        Ok(instance)
    }

    /// Emits `case` for each group of classes, and `otherwise` for the instances of any other.
    pub fn switch_on_shape<T>(
        &self,
        instance: Value<'ctx>,
        groups: BTreeMap<T, Vec<ClassId>>,
        case: impl Fn(T) -> Result<Value<'ctx>>,
        otherwise: impl FnOnce() -> Result<Value<'ctx>>,
    ) -> Result<Value<'ctx>> {
        let tags = |classes: Vec<ClassId>| classes.into_iter().map(|class| self.instance_kind(class).tag()).collect();
        let cases = groups.into_iter().map(|(answer, classes)| (tags(classes), answer)).collect();
        self.switch(self.gc.tag_of(instance)?, cases, case, otherwise)
    }

    fn slots_of(&self, name: &str) -> BTreeMap<usize, Vec<ClassId>> {
        self.classes.group_by(|shape| shape.slots.iter().position(|&slot| slot == name))
    }

    /// The field's value, or `ABSENT`.
    pub fn find_field(&self, instance: Value<'ctx>, name: &str) -> Result<Value<'ctx>> {
        let Some(field) = self.classes.fields.get(name) else { return self.absent() };
        let from_slot = |slot| self.load(instance, heap::instance_slot(slot));
        self.switch_on_shape(instance, self.slots_of(name), from_slot, || {
            if !field.may_be_extra {
                return self.absent();
            }
            self.out_of_line("extra.get", &[instance.into(), self.number(field.number).into()], |parameters| {
                let (instance, name) = (parameters[0].into_pointer_value(), parameters[1].into_int_value());
                self.return_if_extra(instance, name, |extra| self.load(extra, heap::EXTRA_VALUE))?;
                self.absent()
            })
        })
    }

    pub fn set_field(&self, instance: Value<'ctx>, name: &str, value: Value<'ctx>) -> Result<()> {
        let field = &self.classes.fields[name];
        let to_slot = |slot| Ok(self.gc.store(instance, heap::instance_slot(slot), value).map(|()| value)?);
        self.switch_on_shape(instance, self.slots_of(name), to_slot, || {
            if !field.may_be_extra {
                return self.unreachable();
            }
            let arguments = [instance.into(), self.number(field.number).into(), value.into()];
            self.out_of_line("extra.set", &arguments, |parameters| {
                let (instance, name) = (parameters[0].into_pointer_value(), parameters[1].into_int_value());
                self.set_extra(instance, name, parameters[2].into_pointer_value())
            })
        })?;
        Ok(())
    }

    fn set_extra(&self, instance: Value<'ctx>, name: IntValue<'ctx>, value: Value<'ctx>) -> Result<Value<'ctx>> {
        self.return_if_extra(instance, name, |extra| {
            Ok(self.gc.store(extra, heap::EXTRA_VALUE, value).map(|()| value)?)
        })?;
        let extra = self.gc.allocate_object(heap::EXTRA)?;
        self.gc.store(extra, heap::EXTRA_NAME, name)?;
        self.gc.store(extra, heap::EXTRA_VALUE, value)?;
        self.gc.store(extra, heap::EXTRA_NEXT, self.load(instance, heap::INSTANCE_EXTRAS)?)?;
        self.gc.store(instance, heap::INSTANCE_EXTRAS, extra)?;
        Ok(value)
    }

    /// Searches the instance's extras. If one has this name, the function returns what `found` makes of it.
    fn return_if_extra(
        &self,
        instance: Value<'ctx>,
        name: IntValue<'ctx>,
        found: impl FnOnce(Value<'ctx>) -> Result<Value<'ctx>>,
    ) -> Result<()> {
        let [search, compare, hit, end] = ["search", "compare", "hit", "end"].map(|name| self.block(name));
        let (first, start) = (self.load(instance, heap::INSTANCE_EXTRAS)?, self.current_block());
        self.builder.build_unconditional_branch(search)?;

        self.builder.position_at_end(search);
        let cursor = self.builder.build_phi(self.gc.tracked_type(), "extra")?;
        let extra = cursor.as_basic_value().into_pointer_value();
        self.builder.build_conditional_branch(self.gc.is_object(extra)?, compare, end)?;

        self.builder.position_at_end(compare);
        cursor.add_incoming(&[(&first, start), (&self.load_immutable(extra, heap::EXTRA_NEXT)?, compare)]);
        let its_name = self.gc.load_immutable(self.gc.word_type(), extra, heap::EXTRA_NAME)?.into_int_value();
        let is_same = self.builder.build_int_compare(IntPredicate::EQ, its_name, name, "")?;
        self.builder.build_conditional_branch(is_same, hit, search)?;

        self.builder.position_at_end(hit);
        self.builder.build_return(Some(&found(extra)?))?;
        self.builder.position_at_end(end);
        Ok(())
    }
}
