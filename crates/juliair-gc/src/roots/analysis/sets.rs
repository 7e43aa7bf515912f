//! Sets of small numbers that share structure.
//!
//! Liveness keeps a set for each block and safepoint, and neighbours differ little. Each set is a
//! trie of bit words, so a copy is free and comparing two costs only as much as they differ. Up to
//! 64 members, a set is one word and allocates nothing.

const WORD_BITS: u32 = 6;
const FAN_BITS: u32 = 2;
const FAN: usize = 1 << FAN_BITS;

/// A set in some [`Sets`]: its bits if the trie has no nodes, or else the index of its top node.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Set(u64);

impl Set {
    pub(crate) const EMPTY: Self = Self(0);

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// A set that is being built, whose newest nodes change in place. So it cannot be copied, and only
/// [`Sets::keep`] gives a [`Set`] of it.
#[derive(Default)]
pub(crate) struct Draft(u64);

impl From<Set> for Draft {
    fn from(set: Set) -> Self {
        Self(set.0)
    }
}

/// The storage of sets with one universe.
pub(crate) struct Sets {
    /// Node 0 is the empty one, and no other node is empty.
    nodes: Vec<[u64; FAN]>,
    height: u32,
    /// Later nodes belong to drafts.
    kept: usize,
}

impl Sets {
    /// Storage for subsets of `0..universe`.
    pub(crate) fn new(universe: usize) -> Self {
        let bits = universe.next_power_of_two().ilog2();
        let height = bits.saturating_sub(WORD_BITS).div_ceil(FAN_BITS);
        Self { nodes: if height == 0 { Vec::new() } else { vec![[0; FAN]] }, height, kept: 1 }
    }

    /// What `draft` holds now. It may go on changing.
    pub(crate) fn keep(&mut self, draft: &Draft) -> Set {
        self.kept = self.nodes.len();
        Set(draft.0)
    }

    pub(crate) fn contains(&self, set: Set, member: u32) -> bool {
        let word = (1..=self.height).rev().fold(set.0, |node, level| self.nodes[node as usize][branch(member, level)]);
        word & bit(member) != 0
    }

    #[inline]
    pub(crate) fn set(&mut self, draft: &mut Draft, member: u32, is_member: bool) {
        if self.contains(Set(draft.0), member) != is_member {
            draft.0 = self.flip(draft.0, self.height, member);
        }
    }

    pub(crate) fn without(&mut self, set: Set, members: impl IntoIterator<Item = u32>) -> Set {
        let mut draft = Draft::from(set);
        members.into_iter().for_each(|member| self.set(&mut draft, member, false));
        self.keep(&draft)
    }

    fn flip(&mut self, node: u64, level: u32, member: u32) -> u64 {
        if level == 0 {
            return node ^ bit(member);
        }
        let mut children = self.nodes[node as usize];
        let child = &mut children[branch(member, level)];
        *child = self.flip(*child, level - 1, member);
        if node as usize >= self.kept && children != [0; FAN] {
            self.nodes[node as usize] = children;
            return node;
        }
        self.add_node(children)
    }

    fn add_node(&mut self, children: [u64; FAN]) -> u64 {
        if children == [0; FAN] {
            return 0;
        }
        self.nodes.push(children);
        self.nodes.len() as u64 - 1
    }

    pub(crate) fn unite(&mut self, draft: &mut Draft, other: Set) {
        draft.0 = self.combine::<true>(draft.0, other.0, self.height);
    }

    pub(crate) fn intersect(&mut self, draft: &mut Draft, other: Set) {
        draft.0 = self.combine::<false>(draft.0, other.0, self.height);
    }

    /// The members that all of `sets` have; `None` if there is no set.
    pub(crate) fn common(&mut self, mut sets: impl Iterator<Item = Set>) -> Option<Set> {
        let mut draft = Draft::from(sets.next()?);
        sets.for_each(|set| self.intersect(&mut draft, set));
        Some(self.keep(&draft))
    }

    fn combine<const UNION: bool>(&mut self, left: u64, right: u64, level: u32) -> u64 {
        if level == 0 || left == right || left == 0 || right == 0 {
            return if UNION { left | right } else { left & right };
        }
        let (lefts, rights) = (self.nodes[left as usize], self.nodes[right as usize]);
        let children = std::array::from_fn(|index| self.combine::<UNION>(lefts[index], rights[index], level - 1));
        match children {
            _ if children == lefts => left,
            _ if children == rights => right,
            _ => self.add_node(children),
        }
    }

    pub(crate) fn are_equal(&self, left: Set, right: Set) -> bool {
        self.are_equal_nodes(left.0, right.0, self.height)
    }

    fn are_equal_nodes(&self, left: u64, right: u64, level: u32) -> bool {
        left == right
            || level > 0
                && std::iter::zip(self.nodes[left as usize], self.nodes[right as usize])
                    .all(|(left, right)| self.are_equal_nodes(left, right, level - 1))
    }

    /// Visits, in ascending order, the members of `set` that `other` lacks.
    pub(crate) fn each_not_in(&self, set: Set, other: Set, mut visit: impl FnMut(u32)) {
        self.visit_difference(set.0, other.0, self.height, 0, &mut visit);
    }

    /// The number of members of `set` that `other` lacks, found in time that `most` bounds; `None` if it is over that.
    pub(crate) fn count_not_in(&self, set: Set, other: Set, most: usize) -> Option<usize> {
        self.count_difference(set.0, other.0, self.height, most)
    }

    fn count_difference(&self, node: u64, other: u64, level: u32, most: usize) -> Option<usize> {
        if level == 0 || node == other || node == 0 {
            return Some((node & !other).count_ones() as usize).filter(|&count| count <= most);
        }
        std::iter::zip(self.nodes[node as usize], self.nodes[other as usize])
            .try_fold(0, |sum, (child, other)| Some(sum + self.count_difference(child, other, level - 1, most - sum)?))
    }

    fn visit_difference(&self, node: u64, other: u64, level: u32, first: u32, visit: &mut impl FnMut(u32)) {
        if level == 0 {
            let mut word = node & !other;
            while word != 0 {
                visit(first + word.trailing_zeros());
                word &= word - 1;
            }
        } else if node != other && node != 0 {
            for index in 0..FAN {
                let [child, other] = [node, other].map(|parent| self.nodes[parent as usize][index]);
                self.visit_difference(child, other, level - 1, first + ((index as u32) << shift(level)), visit);
            }
        }
    }
}

fn shift(level: u32) -> u32 {
    WORD_BITS + (level - 1) * FAN_BITS
}

fn branch(member: u32, level: u32) -> usize {
    (member >> shift(level)) as usize % FAN
}

fn bit(member: u32) -> u64 {
    1 << (member % u64::BITS)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn kept_sets_match_a_model_at_every_height() {
        for universe in [1, 64, 65, 300, 5000] {
            let mut sets = Sets::new(universe);
            let mut history = vec![(Set::EMPTY, BTreeSet::new())];
            let mut state = 1u64;
            let mut random = |bound: usize| {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
                (state >> 33) as usize % bound
            };
            for _ in 0..400 {
                let (set, mut model) = history[random(history.len())].clone();
                let mut set = Draft::from(set);
                let (other, other_model) = &history[random(history.len())];
                match random(3) {
                    0 => {
                        sets.unite(&mut set, *other);
                        model = &model | other_model;
                    }
                    1 => {
                        sets.intersect(&mut set, *other);
                        model = &model & other_model;
                    }
                    _ => {}
                }
                for _ in 0..random(12) {
                    let member = random(universe) as u32;
                    let is_member = model.insert(member) || !model.remove(&member);
                    sets.set(&mut set, member, is_member);
                }
                history.push((sets.keep(&set), model));
            }
            for pair in history.windows(2) {
                let mut difference = Vec::new();
                sets.each_not_in(pair[1].0, pair[0].0, |member| difference.push(member));
                assert_eq!(difference, Vec::from_iter(&pair[1].1 - &pair[0].1));
                assert_eq!(
                    sets.count_not_in(pair[1].0, pair[0].0, 5),
                    Some(difference.len()).filter(|&count| count <= 5)
                );
                assert_eq!(sets.are_equal(pair[0].0, pair[1].0), pair[0].1 == pair[1].1);
                assert_eq!(pair[1].0.is_empty(), pair[1].1.is_empty());
            }
        }
    }
}
