//! Showing that each object is covered at every safepoint between its definition and its uses,
//! and in the regions that preserve it.

use juliair_core::ir::{Call, Value};
use juliair_core::{Error, ErrorKind};

use super::cover::{Cover, Coverage};
use super::objects::{Definition, Selector};
use super::program::{Need, Point, Program, Step};

/// The error for an object that `safepoint` may free, and that `user` or else a preserve region needs.
pub(super) fn unrooted<'ir>(object: Value<'ir>, safepoint: Call<'ir>, user: Option<Value<'ir>>) -> Error {
    let mut findings = vec![(object, "the object comes from"), (safepoint.value(), "it may be freed by")];
    match user {
        Some(user) => findings.push((user, "and is then used by")),
        None => findings[1].1 = "a preserve region needs it, and it may be freed by",
    }
    Error::new(ErrorKind::Rooting, "an object is not rooted at a safepoint")
        .with_findings(findings.into_iter().map(|(value, role)| (value, role.to_owned())))
        .with_remedy("store it to a frame slot before the safepoint, and leave it there")
}

/// Walks back from each use to the definition.
pub(super) fn check_uses(coverage: &mut Coverage<'_, '_>) -> Result<(), Error> {
    let program = coverage.program;
    let stops = stops(program);
    let mut visitor = vec![None; program.steps.len()];
    let mut pending = Vec::new();
    for Need { object, point, user } in all_needs(program) {
        let node = &program.objects.nodes[object.index()];
        pending.push(point);
        while let Some(point) = pending.pop() {
            let stop = stops[point.index()];
            if stop <= node.point || visitor[stop.index()].replace(object) == Some(object) {
                continue;
            }
            match (coverage.cover(object, stop), &program.steps[stop.index()]) {
                (Cover::Since(spill), _) => pending.push(spill),
                (_, &Step::Enter(block)) => pending.extend(program.ends_before(block)),
                (Cover::None, &Step::Safepoint { call, .. }) => return Err(unrooted(node.value, call, user)),
                _ => pending.push(stop.previous()),
            }
        }
    }
    Ok(())
}

/// The needs by object, with those that a used phi or select has of its inputs.
fn all_needs<'ir>(program: &Program<'ir>) -> Vec<Need<'ir>> {
    let mut needs = program.needs.clone();
    let mut is_needed = vec![false; program.objects.nodes.len()];
    let mut next = 0;
    while let Some(&Need { object, user, .. }) = needs.get(next) {
        next += 1;
        let node = &program.objects.nodes[object.index()];
        if let (false, Definition::Choice(selector, inputs)) =
            (std::mem::replace(&mut is_needed[object.index()], true), &node.definition)
        {
            let edges = program.cfg.predecessors(node.block);
            let inputs = program.objects.inputs[inputs.clone()].iter().enumerate();
            needs.extend(inputs.filter(|(_, input)| input.is_mortal()).map(|(index, &object)| {
                let point = if *selector == Selector::Edge { program.end(edges[index]) } else { node.point };
                Need { object, point, user }
            }));
        }
    }
    needs.sort_by_key(|need| need.object);
    needs
}

/// For each point, the latest safepoint on all paths to it, or else the start of a block where
/// paths that may differ in that meet. It dominates the point.
pub(super) fn stops(program: &Program<'_>) -> Vec<Point> {
    let mut stops: Vec<Point> = Vec::with_capacity(program.steps.len());
    for (point, step) in (0..).map(Point).zip(&program.steps) {
        let stop = match *step {
            Step::Safepoint { .. } => point,
            Step::Enter(block) => {
                let mut incoming = program.ends_before(block).map(|end| stops.get(end.index()));
                let first = incoming.next().flatten();
                first.filter(|_| incoming.all(|other| other == first)).copied().unwrap_or(point)
            }
            _ => stops[point.previous().index()],
        };
        stops.push(stop);
    }
    stops
}

/// Walks forward from the start of each region to its ends, in the blocks that the start dominates.
pub(super) fn check_preserve_regions(coverage: &mut Coverage<'_, '_>) -> Result<(), Error> {
    let program = coverage.program;
    let mut visitor = vec![None; program.cfg.len()];
    for (begin, step) in (0..).map(Point).zip(&program.steps) {
        let Step::BeginPreserve { region, objects } = step else { continue };
        let (_, home) = program.points_after(begin);
        let mut pending = Vec::from_iter(objects.iter().any(|object| object.is_mortal()).then_some(begin));
        'paths: while let Some(start) = pending.pop() {
            let (points, block) = program.points_after(start);
            for point in points {
                match program.steps[point.index()] {
                    Step::EndPreserve { region: ended } if ended == *region => continue 'paths,
                    // A `musttail` call runs after the function has returned.
                    Step::Exit(_) => continue 'paths,
                    Step::Safepoint { call, .. } => {
                        if let Some(lost) = objects.iter().find(|&&object| coverage.cover(object, point) == Cover::None)
                        {
                            return Err(unrooted(program.objects.nodes[lost.index()].value, call, None));
                        }
                    }
                    _ => {}
                }
            }
            for &next in program.cfg.successors(block) {
                if coverage.dominance.strictly_dominates(home, next)
                    && visitor[next.index()].replace(begin) != Some(begin)
                {
                    pending.push(program.starts[next.index()]);
                }
            }
        }
    }
    Ok(())
}
