//! A function's reachable blocks as dense indices.

use crate::ir::{Block, Function, HandleMap};

/// A reachable block's position in reverse postorder, so that a block's dominators are smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);

impl BlockId {
    /// The entry block.
    pub const ENTRY: Self = Self(0);

    /// The position, for indexing a table of [`Cfg::len`] rows.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The control-flow graph of the blocks that the entry reaches. An edge appears once for each
/// time that its terminator names it.
pub struct Cfg<'ir> {
    blocks: Vec<Block<'ir>>,
    ids: HandleMap<Block<'ir>, u32>,
    successors: Adjacency,
    predecessors: Adjacency,
}

/// A list with an entry for each block, which for most functions needs no allocation.
type Scratch<T> = smallvec::SmallVec<[T; 32]>;

#[derive(Default)]
struct Adjacency {
    starts: Vec<u32>,
    targets: Vec<BlockId>,
}

impl Adjacency {
    #[inline]
    fn of(&self, id: BlockId) -> &[BlockId] {
        &self.targets[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }

    fn reversed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        for target in &self.targets {
            starts[target.index()] += 1;
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut targets = vec![BlockId::ENTRY; self.targets.len()];
        for source in (0..self.starts.len() as u32 - 1).rev().map(BlockId) {
            for target in self.of(source) {
                starts[target.index()] -= 1;
                targets[starts[target.index()] as usize] = source;
            }
        }
        Self { starts, targets }
    }
}

impl<'ir> Cfg<'ir> {
    /// Computes the graph, in linear time. A declaration has no blocks.
    pub fn new(function: Function<'ir>) -> Self {
        // Blocks are first numbered as they are found, with their edges in one list.
        let mut ids: HandleMap<Block<'ir>, u32> = HandleMap::with_capacity_and_hasher(28, Default::default());
        let mut found: Scratch<Block<'ir>> = Scratch::new();
        let mut edges = Adjacency { starts: Vec::with_capacity(29), targets: Vec::with_capacity(56) };
        if let Some(entry) = function.entry() {
            ids.insert(entry, 0);
            found.push(entry);
        }
        edges.starts.push(0);
        while let Some(block) = found.get(edges.starts.len() - 1) {
            for successor in block.successors() {
                let number = *ids.entry(successor).or_insert_with(|| {
                    found.push(successor);
                    found.len() as u32 - 1
                });
                edges.targets.push(BlockId(number));
            }
            edges.starts.push(edges.targets.len() as u32);
        }

        let order = reverse_postorder(&edges);
        let mut position = Scratch::from_elem(0, order.len());
        for (index, number) in (0..).zip(&order) {
            position[number.index()] = index;
        }
        let mut successors =
            Adjacency { starts: Vec::with_capacity(order.len() + 1), targets: Vec::with_capacity(edges.targets.len()) };
        successors.starts.push(0);
        for &number in &order {
            successors.targets.extend(edges.of(number).iter().map(|target| BlockId(position[target.index()])));
            successors.starts.push(successors.targets.len() as u32);
        }
        for number in ids.values_mut() {
            *number = position[*number as usize];
        }
        let blocks = order.iter().map(|number| found[number.index()]).collect();
        Self { blocks, ids, predecessors: successors.reversed(), successors }
    }

    /// The number of reachable blocks.
    #[inline]
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Whether the function is a declaration.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The reachable blocks, in reverse postorder.
    #[inline]
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// For each block, whether every path from it ends in `unreachable`, as those that throw do.
    pub fn blocks_that_never_return(&self) -> Vec<bool> {
        let mut never_returns = vec![false; self.len()];
        for block in self.ids().rev() {
            never_returns[block.index()] = match self.successors(block) {
                [] => self.block(block).terminator().kind() == crate::ir::Kind::Unreachable,
                successors => successors.iter().all(|successor| never_returns[successor.index()]),
            };
        }
        never_returns
    }

    /// A block's id, unless it is unreachable.
    #[inline]
    pub fn id(&self, block: Block<'ir>) -> Option<BlockId> {
        self.ids.get(&block).copied().map(BlockId)
    }

    /// The block with an id.
    #[inline]
    pub fn block(&self, id: BlockId) -> Block<'ir> {
        self.blocks[id.index()]
    }

    /// Where a block may go, in its terminator's order.
    #[inline]
    pub fn successors(&self, id: BlockId) -> &[BlockId] {
        self.successors.of(id)
    }

    /// The reachable blocks that may come to a block, in ascending order.
    #[inline]
    pub fn predecessors(&self, id: BlockId) -> &[BlockId] {
        self.predecessors.of(id)
    }
}

fn reverse_postorder(edges: &Adjacency) -> Scratch<BlockId> {
    let count = edges.starts.len() - 1;
    let mut order = Scratch::with_capacity(count);
    let mut seen = Scratch::from_elem(false, count);
    let mut path = Scratch::with_capacity(count);
    if count > 0 {
        seen[0] = true;
        path.push((BlockId::ENTRY, edges.of(BlockId::ENTRY).iter()));
    }
    while let Some((block, successors)) = path.last_mut() {
        match successors.find(|successor| !seen[successor.index()]) {
            Some(&successor) => {
                seen[successor.index()] = true;
                path.push((successor, edges.of(successor).iter()));
            }
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
