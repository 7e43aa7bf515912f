//! Creating and editing globals.
