//! The part of a function that is the code of a method which Julia has inlined there, as debug information tells it.

use std::hash::{DefaultHasher, Hash, Hasher};

use juliair_core::ir::{Call, Function, HandleSet, Location};
use rustc_hash::{FxHashMap, FxHashSet};

use super::allocators::Allocator;
use super::names::{frames, function_of, outermost_first, source_name};
use crate::contract::symbols::callee_name;

/// All the copies of one Julia function's methods in one function.
#[derive(Clone, Debug)]
pub(super) struct InlinedMethod {
    pub(super) name: String,
    /// A call that LLVM merges with another or moves keeps only its outer frames, perhaps without a line. These are
    /// the hashes of what the method's calls may then look like.
    blurred_calls: FxHashSet<u64>,
}

/// What tells one call from another, before lowering and after it.
pub(super) struct CallOrigin {
    /// The inlined functions, outermost first.
    names: Vec<String>,
    /// For the function itself and then each of those, the hashes of a call there: with its line, and with none.
    hashes: Vec<[u64; 2]>,
}

impl InlinedMethod {
    /// Reads a function before the pipeline.
    pub(super) fn all_in(function: Function<'_>, mut is_asked: impl FnMut(&str) -> bool) -> Vec<Self> {
        let (mut methods, mut numbers, mut seen) = (Vec::new(), FxHashMap::default(), HandleSet::default());
        for inst in function.instructions() {
            for frame in frames(inst).take_while(|&frame| frame.inlined_at().is_some() && seen.insert(frame)) {
                let name = function_of(frame);
                if !numbers.contains_key(&name) && is_asked(&name) {
                    numbers.insert(name.clone(), methods.len());
                    methods.push(Self { name, blurred_calls: FxHashSet::default() });
                }
            }
        }
        if methods.is_empty() {
            return methods;
        }
        for call in function.instructions().filter_map(|inst| inst.as_call()) {
            let CallOrigin { names, hashes } = CallOrigin::of(call);
            for (depth, name) in names.iter().enumerate() {
                if let Some(&number) = numbers.get(name) {
                    methods[number].blurred_calls.extend(hashes[..=depth].iter().flatten());
                }
            }
        }
        methods
    }

    /// Whether a call that the pipeline has left may be the method's.
    pub(super) fn may_own(&self, call: &CallOrigin) -> bool {
        call.names.contains(&self.name) || call.hashes.last().is_some_and(|[hash, _]| self.blurred_calls.contains(hash))
    }
}

impl CallOrigin {
    pub(super) fn of(call: Call<'_>) -> Self {
        let mut path = DefaultHasher::new();
        if Allocator::of(call).is_none() {
            callee_name(call).as_deref().map(source_name).hash(&mut path);
        }
        let at = |path: &DefaultHasher, line: u32| {
            [line, 0].map(|line| {
                let mut hasher = path.clone();
                line.hash(&mut hasher);
                hasher.finish()
            })
        };
        let mut frames = outermost_first(call.inst());
        let mut origin = Self { names: Vec::new(), hashes: vec![at(&path, frames.next().map_or(0, Location::line))] };
        for frame in frames {
            let name = function_of(frame);
            name.hash(&mut path);
            origin.hashes.push(at(&path, frame.line()));
            origin.names.push(name);
        }
        origin
    }
}
