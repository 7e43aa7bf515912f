//! Running a stretch of code on numbers, to see what it does to a model of the heap.
//!
//! It knows the few instructions that barriers are made of. Any other, and any read of memory that the model lacks,
//! ends the run.

use juliair_core::dialect::{Intrinsic, Representation};
use juliair_core::ir::{Block, Call, HandleMap, Inst, IntPredicate, Kind, List, LlvmIntrinsic, Module, Value};

use super::words::decode;

/// The most bytes that one `memset` or `memmove` of the model covers.
const LONGEST_RUN: u64 = 64;

/// What the collector can observe.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Effect {
    /// A call of the barrier's function, with these arguments.
    Call(List<u64>),
    /// A store of a byte or a word.
    Store { address: u64, value: u64 },
}

pub(super) struct Machine<'a, 'ir> {
    pub(super) module: Module<'ir>,
    pub(super) representation: Representation,
    /// The one function that may be called.
    pub(super) hook: Option<&'a str>,
    /// The address of the frame chain.
    pub(super) chain: u64,
    pub(super) values: HandleMap<Value<'ir>, u64>,
    /// A byte or a word at each address. No two overlap.
    pub(super) memory: HandleMap<u64, u64>,
    pub(super) effects: Vec<Effect>,
}

impl<'ir> Machine<'_, 'ir> {
    /// Runs from `inst` up to `end`, in at most `steps` instructions.
    pub(super) fn run(&mut self, mut inst: Inst<'ir>, end: Inst<'ir>, steps: usize) -> Option<()> {
        for _ in 0..steps {
            if inst == end {
                return Some(());
            }
            if inst.kind() == Kind::Br {
                let successors = inst.block().successors();
                let is_second = successors.len() == 2 && self.value(inst.operand(0))? == 0;
                inst = self.enter(successors[usize::from(is_second)], inst.block())?;
                continue;
            }
            match inst.kind() {
                Kind::Store => self.store(self.value(inst.operand(1))?, self.value(inst.operand(0))?),
                Kind::Call => self.call(inst.as_call()?)?,
                _ => {
                    let result = self.compute(inst)? & self.mask(inst.value());
                    self.values.insert(inst.value(), result);
                }
            }
            inst = inst.next()?;
        }
        None
    }

    fn enter(&mut self, block: Block<'ir>, from: Block<'ir>) -> Option<Inst<'ir>> {
        let mut chosen = Vec::new();
        for phi in block.phis() {
            chosen.push((phi.value(), self.value(phi.incoming().find(|incoming| incoming.1 == from)?.0)?));
        }
        self.values.extend(chosen);
        block.insertion_point()
    }

    fn compute(&self, inst: Inst<'ir>) -> Option<u64> {
        let operand = |index| self.value(inst.operand(index));
        Some(match inst.kind() {
            Kind::AddrSpaceCast | Kind::PtrToInt | Kind::IntToPtr | Kind::Trunc | Kind::ZExt => operand(0)?,
            Kind::Gep if inst.operand_count() == 2 => {
                // A constant index may be narrower than a word.
                let index = inst.operand(1).as_i64().map(i64::cast_unsigned).or_else(|| operand(1))?;
                operand(0)?.wrapping_add(index.wrapping_mul(self.module.alloc_size(inst.gep_source_type()?)?))
            }
            Kind::Add => operand(0)?.wrapping_add(operand(1)?),
            Kind::Sub => operand(0)?.wrapping_sub(operand(1)?),
            Kind::Mul => operand(0)?.wrapping_mul(operand(1)?),
            Kind::And => operand(0)? & operand(1)?,
            Kind::Or => operand(0)? | operand(1)?,
            Kind::Xor => operand(0)? ^ operand(1)?,
            Kind::Shl => operand(0)? << self.shift(inst)?,
            Kind::LShr => operand(0)? >> self.shift(inst)?,
            Kind::Select => operand(if operand(0)? == 0 { 2 } else { 1 })?,
            Kind::ICmp => {
                let order = operand(0)?.cmp(&operand(1)?);
                u64::from(match inst.int_predicate()? {
                    IntPredicate::Eq => order.is_eq(),
                    IntPredicate::Ne => order.is_ne(),
                    IntPredicate::Ult => order.is_lt(),
                    IntPredicate::Ule => order.is_le(),
                    IntPredicate::Ugt => order.is_gt(),
                    IntPredicate::Uge => order.is_ge(),
                    _ => return None,
                })
            }
            Kind::Load => *self.memory.get(&operand(0)?)?,
            _ => return None,
        })
    }

    /// A shift by the whole width or more is poison.
    fn shift(&self, inst: Inst<'ir>) -> Option<u64> {
        self.value(inst.operand(1)).filter(|&shift| shift < self.mask(inst.value()).count_ones().into())
    }

    fn call(&mut self, call: Call<'ir>) -> Option<()> {
        let arguments: List<u64> = call.arguments().map(|argument| self.value(argument)).collect::<Option<_>>()?;
        if let Some(result) = arguments.first().and_then(|&word| decode(call, word, self.representation)) {
            self.values.insert(call.value(), result);
            return Some(());
        }
        match (call.llvm_intrinsic(), &arguments[..]) {
            (Some(LlvmIntrinsic::Memset), &[to, byte, length @ ..=LONGEST_RUN, _]) => {
                (0..length).for_each(|offset| self.store(to.wrapping_add(offset) & self.word_mask(), byte));
            }
            (Some(LlvmIntrinsic::Memmove), &[to, from, length @ ..=LONGEST_RUN, _]) => {
                let word = u64::from(self.module.pointer_size(0));
                let read = |offset| Some((offset, *self.memory.get(&from.wrapping_add(offset))?));
                let words: Vec<_> = (0..length).step_by(word as usize).map(read).collect::<Option<_>>()?;
                words.into_iter().for_each(|(offset, value)| self.store(to.wrapping_add(offset), value));
                return length.is_multiple_of(word).then_some(());
            }
            _ if call.target().is_named(self.hook?) => self.effects.push(Effect::Call(arguments)),
            _ => return None,
        }
        Some(())
    }

    fn store(&mut self, address: u64, value: u64) {
        self.memory.insert(address, value);
        self.effects.push(Effect::Store { address, value });
    }

    fn value(&self, value: Value<'ir>) -> Option<u64> {
        if value.is_null() || value.kind() == Kind::ConstantExpr && value.strip_pointer_casts().is_null() {
            return Some(0);
        }
        let is_chain = || value.as_call().and_then(Call::intrinsic) == Some(Intrinsic::GetPgcstack);
        value.as_u64().or_else(|| self.values.get(&value).copied()).or_else(|| is_chain().then_some(self.chain))
    }

    /// The bits that `value` has.
    fn mask(&self, value: Value<'ir>) -> u64 {
        value.ty().int_width().map_or(self.word_mask(), |width| u64::MAX >> 64_u32.saturating_sub(width))
    }

    pub(super) fn word_mask(&self) -> u64 {
        u64::MAX >> 64_u32.saturating_sub(8 * self.module.pointer_size(0))
    }
}
