//! Which objects are the same one.
//!
//! Lowering roots a phi or select of derived pointers through a second one, of their bases. Value
//! numbering shows that the two pick the same object. It starts from the guess that all are equal,
//! which loops need, and is repeated until no guess is refuted.

use juliair_core::analysis::Cfg;
use juliair_core::ir::{HandleMap, List};
use juliair_core::{Error, ErrorKind};

use super::objects::{Definition, Object, Objects, Selector};

/// Each round follows one more back edge. Real code takes a handful.
const MOST_ROUNDS: usize = 1000;
const UNSEEN: Object = Object(u32::MAX);

/// For each object, the first that is always the same one, or else [`Object::PERMANENT`] or
/// [`Object::CALLERS`] if it always is such a one. A leader dominates its followers.
pub(super) fn leaders(objects: &Objects<'_>, cfg: &Cfg<'_>) -> Result<Vec<Object>, Error> {
    let mut leaders = vec![UNSEEN; objects.nodes.len()];
    let mut choices = HandleMap::default();
    for _ in 0..MOST_ROUNDS {
        choices.clear();
        let guesses = leaders.clone();
        for (itself, node) in (0..).map(Object).zip(&objects.nodes) {
            let leader = match &node.definition {
                Definition::Field(owner) if !leaders[owner.index()].is_mortal() => leaders[owner.index()],
                Definition::Opaque | Definition::Allocation { .. } | Definition::Field(_) => itself,
                Definition::Choice(selector, inputs) => {
                    // A back edge always carries a guess. Were one phi to learn its input a round before its
                    // twin, they would part, and a loop would keep them apart.
                    let is_back_edge =
                        |index: usize| *selector == Selector::Edge && cfg.predecessors(node.block)[index] >= node.block;
                    let inputs = objects.inputs[inputs.clone()].iter().enumerate();
                    let inputs = inputs
                        .map(|(index, input)| if is_back_edge(index) { &guesses } else { &leaders }[input.index()]);
                    let seen = inputs.clone().filter(|&input| input != UNSEEN);
                    match (seen.clone().min(), seen.max()) {
                        (least, Some(most)) if least == Some(most) || !most.is_mortal() => most,
                        _ => {
                            // Lowering may put null for an input that needs no root.
                            let inputs: List<_> = inputs.map(|input| input.max(Object::CALLERS)).collect();
                            *choices.entry((node.block, *selector, inputs)).or_insert(itself)
                        }
                    }
                }
            };
            leaders[itself.index()] = leader;
        }
        if leaders == guesses {
            return Ok(leaders);
        }
    }
    let message = format!("the root checker follows a GC pointer round at most {MOST_ROUNDS} back edges in a row");
    Err(Error::new(ErrorKind::UnsupportedInput, message).with_remedy("split the function"))
}
