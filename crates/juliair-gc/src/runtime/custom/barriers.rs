//! The code of each of a custom runtime's write barriers.

use juliair_core::dialect::{Intrinsic, WriteBarrier};
use juliair_core::ir::{Builder, Call, IntPredicate, Kind, Value};
use juliair_core::julia::Declaration;

use super::expand::Expander;
use crate::contract::barriers::{StoredReference, stored_references};

const MARKED: i64 = 1;
const OLD_AND_MARKED: i64 = 3;

impl<'ir> Expander<'_, 'ir> {
    pub(super) fn barrier(&self, call: Call<'ir>, intrinsic: Intrinsic) {
        let Some(hook) = &self.hooks.barrier else { return };
        let parent = call.operand(0);
        for StoredReference { slot, child } in stored_references(call, intrinsic) {
            match (self.hooks.collector.barrier(), slot) {
                (WriteBarrier::Generational(_), _) => self.remember_if_older(call, hook, parent, child),
                (_, Some(slot)) => {
                    let at = Builder::before(call.inst());
                    self.call_hook(at, hook, &[self.untagged(at, parent), slot, child]);
                }
                _ => unreachable!("a barrier without a slot has been refused"),
            }
        }
    }

    fn remember_if_older(&self, call: Call<'ir>, hook: &Declaration<'ir>, parent: Value<'ir>, child: Value<'ir>) {
        if child.is_null() || child == parent {
            return;
        }
        let has = |at: Builder<'ir>, word: Value<'ir>, mask: i64, expected: i64| {
            at.icmp(
                IntPredicate::Eq,
                at.binary(Kind::And, word, word.ty().constant(mask)),
                word.ty().constant(expected),
            )
        };
        let at = Builder::before(call.inst());
        let is_old = has(at, self.load_tag(at, parent), OLD_AND_MARKED, OLD_AND_MARKED);
        let [next, _] = self.fork(call.inst(), is_old, ["old_parent", ""]);

        // Null and immediates have no tag.
        let is_object = self.is_object(Builder::before(next), child);
        let [next, _] = self.fork(next, is_object, ["child_object", ""]);

        let at = Builder::before(next);
        let [next, _] = self.fork(next, has(at, self.load_tag(at, child), MARKED, 0), ["young_child", ""]);
        let at = Builder::before(next);
        self.call_hook(at, hook, &[self.untagged(at, parent)]);
    }
}
