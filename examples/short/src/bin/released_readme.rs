//! The README's example as it was released. Users have copied it, so the included file is never edited.

include!("../../released/readme.rs");
