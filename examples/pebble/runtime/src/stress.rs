//! Overwrites dead objects, so that a missing root shows at once.
//!
//! Immix frees whole lines, and only when it needs them: most dead objects would stay readable.

use std::sync::Mutex;

use mmtk::util::ObjectReference;

use crate::object::cell_size;

/// As a pointer this faults, and as a tag it has more plain words than words.
const POISON: u8 = 0xdb;

static OBJECTS: Mutex<Vec<ObjectReference>> = Mutex::new(Vec::new());

pub fn watch(object: ObjectReference) {
    OBJECTS.lock().unwrap().push(object);
}

/// To be called when marking is complete.
pub fn poison_dead_objects() {
    for object in OBJECTS.lock().unwrap().extract_if(.., |object| !object.is_reachable()) {
        // SAFETY: the cell is dead, and MMTk has not yet released it.
        unsafe { object.to_raw_address().to_mut_ptr::<u8>().write_bytes(POISON, cell_size(object)) };
    }
}
