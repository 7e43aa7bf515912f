//! Changing types in place.
