//! Persistent arrays, so that every point of a function can have its own picture of the frame.

use std::ops::Range;

const BITS: u32 = 3;
const WIDTH: usize = 1 << BITS;

/// An array of numbers in a [`Forest`]. Equal handles are equal arrays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slots(u32);

impl Slots {
    pub(super) const ZEROS: Self = Self(0);
}

/// Radix trees that share what they have in common. Node 0 is all zeros, at any height.
pub(super) struct Forest {
    nodes: Vec<[u32; WIDTH]>,
    /// How far an index is shifted to choose a child of a root.
    root_shift: u32,
}

impl Forest {
    pub(super) fn new(length: u32) -> Self {
        Self { nodes: vec![[0; WIDTH]], root_shift: length.saturating_sub(1).max(1).ilog2() / BITS * BITS }
    }

    pub(super) fn get(&self, slots: Slots, index: u32) -> u32 {
        let shifts = (0..=self.root_shift / BITS).rev().map(|level| level * BITS);
        shifts.fold(slots.0, |node, shift| self.nodes[node as usize][(index >> shift) as usize % WIDTH])
    }

    pub(super) fn set(&mut self, slots: Slots, index: u32, number: u32) -> Slots {
        Slots(self.set_below(slots.0, self.root_shift, index, number))
    }

    pub(super) fn clear(&mut self, slots: Slots, indices: &Range<u32>) -> Slots {
        Slots(self.clear_below(slots.0, self.root_shift, 0, &(indices.start.into()..indices.end.into())))
    }

    /// Combines two arrays by element, in time that depends on where they differ. `meet` must give
    /// 0 if either number is, and leave equal numbers alone. The result is `left` if it equals that.
    pub(super) fn meet(&mut self, left: Slots, right: Slots, meet: &impl Fn(u32, u32) -> u32) -> Slots {
        Slots(self.meet_below(left.0, right.0, self.root_shift, meet))
    }

    fn set_below(&mut self, node: u32, shift: u32, index: u32, number: u32) -> u32 {
        let mut children = self.nodes[node as usize];
        let child = &mut children[(index >> shift) as usize % WIDTH];
        *child = if shift == 0 { number } else { self.set_below(*child, shift - BITS, index, number) };
        self.replace(node, children)
    }

    /// `first` is the index of the node's first element.
    fn clear_below(&mut self, node: u32, shift: u32, first: u64, indices: &Range<u64>) -> u32 {
        let mut children = self.nodes[node as usize];
        for (position, child) in (0..).zip(&mut children) {
            let (start, end) = (first + (position << shift), first + ((position + 1) << shift));
            if indices.start <= start && end <= indices.end {
                *child = 0;
            } else if *child != 0 && indices.start < end && start < indices.end && shift > 0 {
                *child = self.clear_below(*child, shift - BITS, start, indices);
            }
        }
        self.replace(node, children)
    }

    fn meet_below(&mut self, left: u32, right: u32, shift: u32, meet: &impl Fn(u32, u32) -> u32) -> u32 {
        if left == right || left == 0 || right == 0 {
            return left.min(right);
        }
        let (lefts, rights) = (self.nodes[left as usize], self.nodes[right as usize]);
        let children = std::array::from_fn(|child| match shift {
            0 => meet(lefts[child], rights[child]),
            _ => self.meet_below(lefts[child], rights[child], shift - BITS, meet),
        });
        self.replace(left, children)
    }

    fn replace(&mut self, node: u32, children: [u32; WIDTH]) -> u32 {
        if children == self.nodes[node as usize] {
            node
        } else if children == [0; WIDTH] {
            0
        } else {
            self.nodes.push(children);
            self.nodes.len() as u32 - 1
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_keep_their_versions_and_meet_by_element() {
        for length in [1, 8, 9, 64, 65, 600] {
            let mut forest = Forest::new(length);
            let full = (0..length).fold(Slots::ZEROS, |slots, index| forest.set(slots, index, index + 1));
            let other = forest.set(full, length - 1, 9999);
            let agree = |left, right| if left == right { left } else { 0 };
            let both = forest.meet(full, other, &agree);
            for index in 0..length {
                assert_eq!(forest.get(full, index), index + 1);
                assert_eq!(forest.get(both, index), if index == length - 1 { 0 } else { index + 1 });
            }
            let middle = length / 5..length - length / 7;
            let cleared = forest.clear(full, &middle);
            for index in 0..length {
                assert_eq!(forest.get(cleared, index), if middle.contains(&index) { 0 } else { index + 1 });
            }
            assert!(forest.meet(both, other, &agree) == both);
        }
    }
}
