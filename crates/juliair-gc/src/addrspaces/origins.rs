//! Where pointers of the GC address spaces come from.
//!
//! The casts, GEPs, phis and selects behind some pointers form a graph, whose leaves are every
//! other kind of value. Origins flow from the leaves to the users. A node's origin only rises,
//! through four levels, so solving takes linear time whatever cycles the graph has.

use juliair_core::dialect::address_space::is_special;
use juliair_core::ir::{HandleMap, Kind, Value};

/// What is known of the leaves that a pointer may be based on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// There is none, as only happens in unreachable code.
    Nothing,
    /// All are null.
    Null,
    /// All are null, or pointers of this ordinary address space.
    Untracked(u32),
    /// One is a GC pointer, or two are of different spaces.
    Unknown,
}

impl Origin {
    fn of_leaf(leaf: Value<'_>) -> Self {
        match leaf.ty().address_space() {
            _ if leaf.kind() == Kind::Null => Self::Null,
            Some(space) if leaf.ty().is_pointer() && !is_special(space) => Self::Untracked(space),
            _ => Self::Unknown,
        }
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Nothing, higher) | (higher, Self::Nothing) | (Self::Null, higher) | (higher, Self::Null) => higher,
            _ => Self::Unknown,
        }
    }
}

struct Node<'ir> {
    value: Value<'ir>,
    origin: Origin,
    /// The value itself, or for a cast the first value behind it that is no cast.
    uncast: Value<'ir>,
    first_user: Option<u32>,
}

/// A link in a node's list of users.
struct Edge {
    user: u32,
    next: Option<u32>,
}

#[derive(Default)]
pub(super) struct Origins<'ir> {
    indices: HandleMap<Value<'ir>, u32>,
    nodes: Vec<Node<'ir>>,
    edges: Vec<Edge>,
}

impl<'ir> Origins<'ir> {
    pub(super) fn solve(pointers: impl Iterator<Item = Value<'ir>>) -> Self {
        let mut graph = Self::default();
        pointers.for_each(|pointer| _ = graph.node(pointer));
        let leaves = graph.discover();
        graph.spread_from(leaves);
        graph
    }

    /// The origin of one of the pointers, or of a value behind one.
    pub(super) fn origin(&self, pointer: Value<'ir>) -> Origin {
        self.nodes[self.indices[&pointer] as usize].origin
    }

    /// The value behind any casts of a pointer that has an origin.
    pub(super) fn uncast(&self, pointer: Value<'ir>) -> Value<'ir> {
        self.nodes[self.indices[&pointer] as usize].uncast
    }

    fn node(&mut self, value: Value<'ir>) -> u32 {
        *self.indices.entry(value).or_insert_with(|| {
            self.nodes.push(Node { value, origin: Origin::Nothing, uncast: value, first_user: None });
            self.nodes.len() as u32 - 1
        })
    }

    /// Adds everything behind the nodes, and returns the leaves.
    fn discover(&mut self) -> Vec<u32> {
        let mut leaves = Vec::new();
        let mut user = 0;
        while let Some(&Node { value, .. }) = self.nodes.get(user as usize) {
            let sources = source_operands(value);
            if sources.is_none() {
                self.nodes[user as usize].origin = Origin::of_leaf(value);
                leaves.push(user);
            }
            for index in sources.unwrap_or_default() {
                let source = self.node(value.operand(index)) as usize;
                let next = self.nodes[source].first_user.replace(self.edges.len() as u32);
                self.edges.push(Edge { user, next });
            }
            user += 1;
        }
        leaves
    }

    fn spread_from(&mut self, mut risen: Vec<u32>) {
        while let Some(source) = risen.pop() {
            let Node { origin, uncast, first_user: mut link, .. } = self.nodes[source as usize];
            while let Some(&Edge { user, next }) = link.map(|edge| &self.edges[edge as usize]) {
                let node = &mut self.nodes[user as usize];
                let joined = node.origin.join(origin);
                if joined != node.origin {
                    node.origin = joined;
                    if is_cast(node.value.kind()) {
                        node.uncast = uncast;
                    }
                    risen.push(user);
                }
                link = next;
            }
        }
    }
}

/// Which operands a pointer is computed from, unless it is a leaf.
pub(super) fn source_operands(value: Value<'_>) -> Option<std::ops::Range<u32>> {
    let sources = match value.kind() {
        Kind::AddrSpaceCast | Kind::BitCast | Kind::Gep => 0..1,
        Kind::Select => 1..3,
        Kind::Phi => 0..value.operand_count(),
        _ => return None,
    };
    let ty = value.ty();
    (ty.is_pointer() && ty.address_space().is_some_and(is_special)).then_some(sources)
}

/// Whether a pointer of a GC address space is a few casts and GEPs away from an object. Most are,
/// and this tells so without building a graph.
#[inline]
pub(super) fn plainly_points_into_object(mut pointer: Value<'_>) -> bool {
    const MOST_STEPS: usize = 8;
    for _ in 0..MOST_STEPS {
        match pointer.kind() {
            Kind::AddrSpaceCast | Kind::BitCast | Kind::Gep => pointer = pointer.operand(0),
            Kind::Phi | Kind::Select | Kind::Null => return false,
            _ => return true,
        }
        if !pointer.ty().address_space().is_some_and(is_special) {
            return false;
        }
    }
    false
}

fn is_cast(kind: Kind) -> bool {
    matches!(kind, Kind::AddrSpaceCast | Kind::BitCast)
}
