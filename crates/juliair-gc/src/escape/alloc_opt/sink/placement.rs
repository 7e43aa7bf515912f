//! Choosing where a web's objects are rebuilt, and whether that is right and worthwhile.
//!
//! A block may rebuild a name if the name is dead throughout its dominance frontier: every later use
//! is then dominated, and the block does not run twice for one object. The search starts at each
//! escape and climbs the dominator tree until that holds.

use std::cell::OnceCell;

use juliair_core::analysis::BlockId;
use juliair_core::ir::{HandleSet, Inst, Kind, List};

use super::rebuild::merged_type;
use super::safe_point::SafePoints;
use super::web::{Name, Need, Web};
use crate::escape::alloc_opt::facts::Facts;
use crate::escape::analysis::{Role, Site};
use crate::escape::dominance::Dominance;
use crate::escape::fields::{Layout, covered_range};
use crate::escape::order::Position;

/// Each place repeats the allocation and its stores.
const MOST_PLACES: usize = 8;
const MOST_FIELDS: usize = 64;

/// Where a name is still to be used.
struct UseReach {
    home: BlockId,
    at_start: HandleSet<BlockId>,
    /// The same blocks, in the order in which they were found.
    blocks: List<BlockId>,
}

impl UseReach {
    fn at_end(&self, block: BlockId, dominance: &Dominance<'_>) -> bool {
        dominance.cfg.successors(block).iter().any(|next| self.at_start.contains(next))
    }
}

/// What placing learns of a function's paths, when it first needs to.
#[derive(Default)]
pub(super) struct Paths<'ir> {
    never_returns: OnceCell<Vec<bool>>,
    safe_points: OnceCell<SafePoints<'ir>>,
}

pub(super) struct Placer<'p, 'a, 'ir> {
    pub(super) facts: &'p mut Facts<'a, 'ir>,
    pub(super) paths: &'p Paths<'ir>,
}

impl<'p, 'ir> Placer<'p, '_, 'ir> {
    fn never_returns(&self, dominance: &Dominance<'ir>) -> &'p [bool] {
        self.paths.never_returns.get_or_init(|| dominance.cfg.blocks_that_never_return())
    }

    fn safe_points(&self) -> &'p SafePoints<'ir> {
        self.paths.safe_points.get_or_init(|| SafePoints::new(self.facts.function, self.facts.cx))
    }

    /// Fills in each name's places, and returns the layout of the slots, if the web is to be replaced.
    pub(super) fn place(&mut self, web: &mut Web<'ir>) -> Option<Layout<'ir>> {
        let escapes_at_once = |name: &Name<'ir>| {
            let home = name.definition.block();
            name.allocation.is_some() && name.sites_that_need(Need::Object).any(|site| site.point().block() == home)
        };
        if web.names.iter().any(escapes_at_once) || web.needs_object() && !can_be_rebuilt(web) {
            return None;
        }
        let dominance = self.facts.dominance();
        let (mut is_shared, mut saves_a_path) = (false, false);
        for name in &mut web.names {
            let live = self.liveness(name, &dominance)?;
            is_shared |= self.outlives_a_merge(name, &live, &dominance)?;
            name.places = self.choose_places(name, &live, &dominance)?;
            self.assign_sites(name)?;
            saves_a_path |= self.may_die_unbuilt(name, &live, &dominance);
        }
        let places: List<_> = web.names.iter().flat_map(|name| name.places.iter().copied()).collect();
        // Two names for one object have two copies of its fields, and would be rebuilt as two objects.
        if is_shared && !(places.is_empty() && self.is_written_only_when_new(web)) {
            return None;
        }
        if web.may_lose_a_barrier() {
            return None;
        }
        let before =
            web.allocations().filter(|allocation| self.may_return_from(allocation.call.inst(), &dominance)).count();
        let after = places.iter().filter(|&&place| self.may_return_from(place, &dominance)).count();
        let is_worthwhile =
            places.is_empty() || places.len() <= MOST_PLACES && (after < before || after == before && saves_a_path);
        let layout = self.lay_out(web).filter(|_| is_worthwhile)?;
        let fits = self.facts.room.fits(layout.slot_bytes() * web.names.len() as u64, self.facts.function);
        (fits && (places.is_empty() || !self.safe_points().pins_allocations)).then_some(layout)
    }

    fn may_return_from(&mut self, inst: Inst<'ir>, dominance: &Dominance<'ir>) -> bool {
        dominance.cfg.id(inst.block()).is_some_and(|block| !self.never_returns(dominance)[block.index()])
    }

    /// `None` if the name or a use is unreachable, or it lives across a call that returns twice.
    fn liveness(&mut self, name: &Name<'ir>, dominance: &Dominance<'ir>) -> Option<UseReach> {
        let cfg = &dominance.cfg;
        let mut live =
            UseReach { home: cfg.id(name.definition.block())?, at_start: HandleSet::default(), blocks: List::new() };
        let add = |live: &mut UseReach, block| {
            if block != live.home && live.at_start.insert(block) {
                live.blocks.push(block);
            }
        };
        for (site, &need) in name.uses.sites.iter().zip(&name.needs) {
            let block = cfg.id(site.point().block())?;
            if need != Need::Nothing {
                add(&mut live, block);
            }
        }
        let mut next = 0;
        while let Some(&block) = live.blocks.get(next) {
            self.facts.budget.spend(cfg.predecessors(block).len() + cfg.successors(block).len())?;
            cfg.predecessors(block).iter().for_each(|&predecessor| add(&mut live, predecessor));
            next += 1;
        }
        let start = self.facts.order.position(name.definition);
        let (limits, order) = self.facts.limits_and_order();
        let mut ranges = live.blocks.iter().map(|&block| (block, Position::START)).chain([(live.home, start)]);
        let crosses_handler = limits.returns_twice()
            && ranges.any(|(block, from)| limits.returns_twice_in(cfg.block(block), from..Position::END, order));
        (!crosses_handler).then_some(live)
    }

    /// Whether the name and a merge of it may both be used afterwards.
    fn outlives_a_merge(&mut self, name: &Name<'ir>, live: &UseReach, dominance: &Dominance<'ir>) -> Option<bool> {
        let mut edges = HandleSet::default();
        for merge in name.sites_that_need(Need::Merge) {
            let block = dominance.cfg.id(merge.inst.block())?;
            let is_used_later = if merge.inst.kind() == Kind::Phi {
                // One phi lists a block once for each edge from it.
                let edge = (merge.point(), block);
                live.at_start.contains(&block) || edges.insert((edge, Some(merge.inst))) && !edges.insert((edge, None))
            } else {
                self.facts.budget.spend(name.needs.len())?;
                let position = self.facts.order.position(merge.inst);
                let mut uses = name.uses.sites.iter().zip(&name.needs).filter(|&(_, &need)| need != Need::Nothing);
                live.at_end(block, dominance)
                    || uses.any(|(site, _)| {
                        site.point().block() == merge.inst.block() && self.facts.order.position(site.point()) > position
                    })
            };
            if is_used_later {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Whether every write is to an allocation, in its block, before any merge of it.
    fn is_written_only_when_new(&mut self, web: &Web<'ir>) -> bool {
        web.names.iter().all(|name| {
            let home = name.definition.block();
            let merges = name.sites_that_need(Need::Merge).map(Site::point).filter(|point| point.block() == home);
            let first_merge = merges.map(|point| self.facts.order.position(point)).min().unwrap_or(Position::END);
            name.uses.sites.iter().filter(|site| site.writes()).all(|write| {
                name.allocation.is_some()
                    && write.inst.block() == home
                    && self.facts.order.position(write.inst) < first_merge
            })
        })
    }

    fn choose_places(
        &mut self,
        name: &Name<'ir>,
        live: &UseReach,
        dominance: &Dominance<'ir>,
    ) -> Option<List<Inst<'ir>>> {
        let mut places: List<Inst<'ir>> = List::new();
        let dominators = self.facts.dominators();
        for escape in name.sites_that_need(Need::Object).map(Site::point) {
            if !places.iter().any(|&place| place == escape || self.facts.order.dominates(place, escape, dominators)) {
                let new = self.latest_place(name, escape, live, dominance)?;
                places.retain(|&mut old| !self.facts.order.dominates(new, old, dominators));
                places.push(new);
                (places.len() <= 4 * MOST_PLACES).then_some(())?;
            }
        }
        // One place above several that may return is less code, if some path still avoids it.
        let returning: List<_> =
            places.iter().copied().filter(|&place| self.may_return_from(place, dominance)).collect();
        if returning.len() > 1 {
            let mut common = dominance.cfg.id(returning[0].block())?;
            for place in returning {
                let block = dominance.cfg.id(place.block())?;
                while !dominance.dominates(common, block) {
                    self.facts.budget.spend(1)?;
                    common = dominance.parent(common);
                }
            }
            let new = self.latest_place(name, dominance.cfg.block(common).terminator(), live, dominance)?;
            places.retain(|&mut old| !self.facts.order.dominates(new, old, dominators));
            places.push(new);
        }
        Some(places)
    }

    fn latest_place(
        &mut self,
        name: &Name<'ir>,
        mut limit: Inst<'ir>,
        live: &UseReach,
        dominance: &Dominance<'ir>,
    ) -> Option<Inst<'ir>> {
        let safe_points = self.safe_points();
        loop {
            let block = dominance.cfg.id(limit.block())?;
            if block == live.home {
                return name
                    .allocation
                    .is_none()
                    .then(|| safe_points.latest(limit, name.definition, &mut self.facts.budget))?;
            }
            let frontier = dominance.frontier(block);
            self.facts.budget.spend(1 + frontier.len())?;
            if !frontier.iter().any(|join| live.at_start.contains(join))
                && let Some(place) = safe_points.latest(limit, name.definition, &mut self.facts.budget)
            {
                return Some(place);
            }
            limit = dominance.cfg.block(dominance.parent(block)).terminator();
        }
    }

    /// `None` if a merge would be given a rebuilt object.
    fn assign_sites(&mut self, name: &mut Name<'ir>) -> Option<()> {
        let dominators = self.facts.dominators();
        let mut place_of = |site: &Site<'ir>| {
            let point = site.point();
            name.places.iter().position(|&place| place == point || self.facts.order.dominates(place, point, dominators))
        };
        name.served_by = name.uses.sites.iter().map(&mut place_of).collect();
        name.needs
            .iter()
            .zip(&name.served_by)
            .all(|(&need, place)| need != Need::Merge || place.is_none())
            .then_some(())
    }

    /// Whether some path that need not throw leaves the object in its slots for good.
    fn may_die_unbuilt(&mut self, name: &Name<'ir>, live: &UseReach, dominance: &Dominance<'ir>) -> bool {
        let cfg = &dominance.cfg;
        // A select drops one of its operands, but a phi only passes the object on.
        let to_phis = name.sites_that_need(Need::Merge).filter(|merge| merge.inst.kind() == Kind::Phi);
        let passed_on: HandleSet<_> = to_phis.map(|merge| (merge.point().block(), merge.inst.block())).collect();
        let passes_on = |block: BlockId, next: BlockId| passed_on.contains(&(cfg.block(block), cfg.block(next)));
        let builds_above = |block: BlockId| {
            name.places.iter().any(|place| cfg.id(place.block()).is_some_and(|place| dominance.dominates(place, block)))
        };
        let never_returns = self.never_returns(dominance);
        live.blocks
            .iter()
            .copied()
            .chain([live.home])
            .filter(|&block| !never_returns[block.index()] && !builds_above(block))
            .any(|block| {
                let successors = cfg.successors(block);
                successors.is_empty()
                    || successors.iter().any(|&next| {
                        !live.at_start.contains(&next) && !never_returns[next.index()] && !passes_on(block, next)
                    })
            })
    }

    fn lay_out(&self, web: &Web<'ir>) -> Option<Layout<'ir>> {
        let module = self.facts.cx.module();
        let sites = web.names.iter().flat_map(Name::slot_sites);
        let mut layout = Layout::of(sites.clone(), module, true);
        sites
            .filter(|site| site.role == Role::Fill)
            .filter_map(|fill| covered_range(fill, module))
            .for_each(|range| layout.cover(range));
        let size = web.allocations().filter_map(|allocation| allocation.stack_size()).max()?;
        let is_unusable = layout.has_unusual_reference
            || layout.has_unknown_access
            || layout.fields().count() > MOST_FIELDS
            || layout
                .fields()
                .any(|field| field.end > size || web.names.len() > 1 && merged_type(field, module).is_none());
        (!is_unusable).then_some(layout)
    }
}

/// Whether a copy of the first allocation can stand for any of them.
fn can_be_rebuilt(web: &Web<'_>) -> bool {
    let mut calls = web.allocations().map(|allocation| (allocation.call, allocation.contents()));
    let Some((model, contents)) = calls.next() else { return false };
    !web.has_undefined_operand
        && calls.all(|(call, other_contents)| {
            call.signature() == model.signature()
                && call.operand(1) == model.operand(1)
                && call.attributes() == model.attributes()
                && other_contents == contents
                && call.bundle_count() + model.bundle_count() == 0
        })
}
