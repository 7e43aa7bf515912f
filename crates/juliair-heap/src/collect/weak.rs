//! What only the end of a trace can decide: which ephemerons keep their values, and which finalizers are due.

use std::mem;

use super::tracer::Tracer;
use crate::finalizers::Finalizers;
use crate::object::weak::{HASH, KEY, VALUE};
use crate::object::{read, write};

/// # Safety
/// No thread may be running, and `tracer` must have followed every root.
pub(super) unsafe fn process<const MAJOR: bool, const PLAIN: bool>(
    tracer: &mut Tracer<'_, MAJOR, PLAIN>,
    finalizers: &mut Finalizers,
) {
    // SAFETY: the caller promises it. A dead object is still whole, as nothing has been freed.
    unsafe {
        follow_ephemerons(tracer);
        let mut watched = mem::take(&mut finalizers.of_young);
        if MAJOR {
            watched.append(&mut finalizers.of_old);
        }
        // All are judged before any is revived, or one that another refers to would wait for the next collection.
        let is_dead = |word| tracer.concerns(word).is_some_and(|address| !tracer.is_reached(address));
        let judged: Vec<_> = watched.into_iter().map(|finalizer| (is_dead(finalizer.object), finalizer)).collect();
        for (is_due, mut finalizer) in judged {
            let word = mem::take(&mut finalizer.object);
            finalizer.object = tracer.reach_from_root(word);
            if is_due {
                finalizers.due.push_back(finalizer);
            } else if tracer.concerns(finalizer.object).is_some_and(|address| tracer.young.has_object(address)) {
                finalizers.of_young.push(finalizer);
            } else {
                finalizers.of_old.push(finalizer);
            }
        }
        follow_ephemerons(tracer);
        for ephemeron in mem::take(&mut tracer.waiting).into_values().flatten() {
            [HASH, KEY, VALUE].into_iter().for_each(|offset| write(ephemeron + offset, 0));
        }
    }
}

/// Follows each ephemeron whose key is reached, until there are no more.
unsafe fn follow_ephemerons<const MAJOR: bool, const PLAIN: bool>(tracer: &mut Tracer<'_, MAJOR, PLAIN>) {
    while let Some(ephemeron) = tracer.ephemerons.pop() {
        // SAFETY: the caller promises that no thread is running, and the ephemeron has been reached.
        unsafe {
            if let Some(key) = tracer.concerns(read(ephemeron + KEY)).filter(|&key| !tracer.is_reached(key)) {
                tracer.waiting.entry(key).or_default().push(ephemeron);
                tracer.is_watching = true;
            } else {
                tracer.push(ephemeron + KEY);
                tracer.push(ephemeron + VALUE);
                tracer.drain();
            }
        }
    }
}
