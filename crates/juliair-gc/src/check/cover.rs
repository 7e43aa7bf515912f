//! Whether an object is safe from the collector at a point.
//!
//! It is if a slot holds it, if the callee roots it, or if all its keepers are safe. The keeper of
//! an immutable field is its owner, and those of a select or phi are the objects that it picks from.

use std::ops::Range;

use juliair_core::ir::HandleSet;

use super::dominance::Dominance;
use super::frame::Frames;
use super::objects::{Definition, Object, Selector};
use super::program::{Point, Program, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cover {
    None,
    /// It is safe at this point.
    Here,
    /// It is safe on every path to here from a point that dominates this one.
    Since(Point),
}

pub(super) struct Coverage<'a, 'ir> {
    pub(super) program: &'a Program<'ir>,
    pub(super) frames: Frames<'a, 'ir>,
    pub(super) dominance: Dominance,
    /// By object: the nearest of itself and its chain of owners that anything ever roots, or the last of them.
    stand_ins: Vec<Object>,
    /// By object, once asked for: its part of `keepers`.
    keeper_ranges: Vec<Option<Range<usize>>>,
    keepers: Vec<Object>,
    /// By object: the last query that reached it.
    reached: Vec<u64>,
    query: u64,
    pending: Vec<Object>,
}

impl<'a, 'ir> Coverage<'a, 'ir> {
    pub(super) fn new(program: &'a Program<'ir>, frames: Frames<'a, 'ir>) -> Self {
        let count = program.objects.nodes.len();
        Self {
            program,
            stand_ins: stand_ins(program, &frames),
            frames,
            dominance: Dominance::new(&program.cfg),
            keeper_ranges: vec![None; count],
            keepers: Vec::new(),
            reached: vec![0; count],
            query: 0,
            pending: Vec::new(),
        }
    }

    pub(super) fn cover(&mut self, object: Object, point: Point) -> Cover {
        let callee_rooted = match &self.program.steps[point.index()] {
            Step::Safepoint { callee_rooted, returns_twice: false, .. } => &callee_rooted[..],
            _ => &[],
        };
        let mut since = Some(Point::ENTRY);
        self.query += 1;
        self.pending.clear();
        self.pending.push(object);
        while let Some(object) = self.pending.pop() {
            if !object.is_mortal() {
                continue;
            }
            let object = self.stand_ins[object.index()];
            if std::mem::replace(&mut self.reached[object.index()], self.query) == self.query {
                continue;
            }
            if let Some(content) = self.frames.find(point, object) {
                since = since.zip(content.spill).map(|(since, spill)| since.max(spill));
            } else if callee_rooted.contains(&object) {
                since = None;
            } else {
                let keepers = self.keepers_of(object);
                if keepers.is_empty() {
                    return Cover::None;
                }
                self.pending.extend_from_slice(&self.keepers[keepers]);
            }
        }
        since.map_or(Cover::Here, Cover::Since)
    }

    /// The objects that together keep `object` alive, if there are any. All of them dominate it.
    fn keepers_of(&mut self, object: Object) -> Range<usize> {
        if let Some(known) = &self.keeper_ranges[object.index()] {
            return known.clone();
        }
        let start = self.keepers.len();
        match self.program.objects.nodes[object.index()].definition {
            Definition::Choice(Selector::Edge, _) => {
                if self.add_keepers_of_phi(object).is_none() {
                    self.keepers.truncate(start);
                }
            }
            _ => self.keepers.extend_from_slice(sources(self.program, object)),
        }
        self.keeper_ranges[object.index()].insert(start..self.keepers.len()).clone()
    }

    /// An input that does not dominate the phi may have been defined anew since it flowed in, so
    /// its own keepers stand in for it.
    fn add_keepers_of_phi(&mut self, phi: Object) -> Option<()> {
        let nodes = &self.program.objects.nodes;
        let mut seen = HandleSet::from_iter([phi]);
        let mut pending = vec![phi];
        while let Some(object) = pending.pop() {
            let sources = sources(self.program, object);
            sources.first()?;
            for &source in sources.iter().filter(|&&source| source.is_mortal() && seen.insert(source)) {
                if self.dominance.strictly_dominates(nodes[source.index()].block, nodes[phi.index()].block) {
                    self.keepers.push(source);
                } else {
                    pending.push(source);
                }
            }
        }
        Some(())
    }
}

/// Lets a query skip the fields that nothing roots, which it would otherwise walk through at each safepoint.
fn stand_ins(program: &Program<'_>, frames: &Frames<'_, '_>) -> Vec<Object> {
    let callee_rooted = program.steps.iter().flat_map(|step| match step {
        Step::Safepoint { callee_rooted, .. } => &callee_rooted[..],
        _ => &[],
    });
    let callee_rooted: HandleSet<Object> = callee_rooted.copied().collect();
    let mut stand_ins: Vec<Object> = Vec::with_capacity(program.objects.nodes.len());
    for (object, node) in (0..).map(Object).zip(&program.objects.nodes) {
        let is_never_rooted = || frames.homes(object).next().is_none() && !callee_rooted.contains(&object);
        let above = match node.definition {
            Definition::Field(owner) if owner.is_mortal() && is_never_rooted() => stand_ins.get(owner.index()).copied(),
            _ => None,
        };
        stand_ins.push(above.unwrap_or(object));
    }
    stand_ins
}

/// The objects that `object` is one of, or a field of.
fn sources<'a>(program: &'a Program<'_>, object: Object) -> &'a [Object] {
    match &program.objects.nodes[object.index()].definition {
        Definition::Opaque | Definition::Allocation { .. } => &[],
        Definition::Field(owner) => std::slice::from_ref(owner),
        Definition::Choice(_, inputs) => &program.objects.inputs[inputs.clone()],
    }
}
