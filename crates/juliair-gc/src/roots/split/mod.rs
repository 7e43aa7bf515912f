//! Leaving nothing but scalar references live at safepoints, for a collector that updates its roots.
//!
//! A stale pointer into an object is computed anew from its reference, and a stale vector or aggregate from its `parts`.
//! A callee cannot do that for a derived argument, so the caller `pins` its object.

mod parts;
mod pins;
mod prepare;

use juliair_core::dialect::address_space::LOADED;
use juliair_core::ir::{Function, HandleSet};
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, Options, Pass, PassContext, PassInfo};

use self::parts::{Rebuilder, Recipe, check_bases};
use self::pins::Pins;
pub(crate) use self::prepare::PrepareReloads;
use super::analysis::epochs::Epochs;
use super::analysis::holders::refine;
use super::analysis::objects::Address;
use super::analysis::scan::Scan;
use super::analysis::shapes::is_in;
use super::frames::addresses::{Addresses, merges_to_lift};
use super::reloading::require_reloading;
use crate::contract::calls::is_thunk;
use crate::contract::stages::Stage;

/// How many GC pointers of one function are taken out of values or put back.
const MOST_LANES: u64 = 1 << 20;

pub(crate) struct SplitReferences;

impl Pass for SplitReferences {
    const INFO: PassInfo =
        PassInfo::new("jl-split-references", "Rebuild derived pointers, vectors and aggregates after safepoints")
            .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        require_reloading(options).map(|()| Self)
    }
}

impl FunctionPass for SplitReferences {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if is_thunk(function) {
            return Ok(Changed::Nothing);
        }
        let mut scan = Scan::with_arguments(function)?;
        if !scan.safepoints.is_empty() {
            refuse_owned_memory(function, cx)?;
            refine(&mut scan, cx);
            split(&mut scan, cx)?;
        }
        Stage::Split.note(function);
        Ok(Changed::Instructions)
    }
}

fn split<'ir>(scan: &mut Scan<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
    let epochs = Epochs::new(scan, cx)?;
    let pins = Pins::new(scan, cx)?;
    if !check_stale_values(scan, &epochs)? && pins.is_empty() {
        return Ok(());
    }
    let merges = scan.objects.defined().filter(|&id| scan.objects[id].address == Address::Lifted);
    let to_lift = merges_to_lift(&scan.objects, merges)?;

    // Lifting takes lanes out of vectors and aggregates, which may be stale there too.
    let twins = Addresses::lift(&mut scan.objects, &to_lift, cx.module()).into_twins();
    let mut rebuilder = Rebuilder::new(scan.function, twins);
    pins.apply(&mut rebuilder, &mut scan.objects, cx);
    for stale in epochs.uses(scan).stale {
        rebuilder.refresh(stale, &mut scan.objects, cx);
    }
    Ok(())
}

/// Returns whether any needs more than a reload.
///
/// # Errors
/// If one cannot be rebuilt.
fn check_stale_values(scan: &mut Scan<'_>, epochs: &Epochs) -> Result<bool, Error> {
    let (mut seen, mut lanes, mut has_any) = (HandleSet::default(), 0, false);
    for stale in epochs.uses(scan).stale {
        let (value, objects) = (stale.value(), &mut scan.objects);
        let recipe = Recipe::of(value, objects);
        has_any |= !matches!(recipe, Recipe::Reload);
        if matches!(recipe, Recipe::Assemble) {
            if seen.insert(value) {
                check_bases(value, objects)?;
                lanes += u64::from(objects.shapes.of(value.ty()).lanes);
            }
            let rebuilt = if parts::extracted_path(&stale).is_some() { stale.user.value() } else { value };
            lanes += u64::from(objects.shapes.of(rebuilt.ty()).lanes);
        }
        if lanes > MOST_LANES {
            let message = format!("over {MOST_LANES} GC pointers in vectors and aggregates are live at safepoints");
            return Err(Error::new(ErrorKind::UnsupportedInput, message)
                .at(value)
                .with_remedy("keep large aggregates in memory"));
        }
    }
    Ok(has_any)
}

/// Memory that an object owns may or may not move with it.
fn refuse_owned_memory<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> Result<(), Error> {
    let owned = cx.runtime().moves_objects().then(|| function.instructions().find(|inst| is_in(inst.ty(), LOADED)));
    owned.flatten().map_or(Ok(()), |pointer| {
        Err(Error::new(ErrorKind::UnsupportedInput, "a pointer in address space 13 is used, and objects move")
            .at(pointer.value())
            .with_remedy("point into the object with address space 11, or use a plain pointer in a preserve region"))
    })
}
