//! The program of `docs/guide.md`.

include!(concat!(env!("OUT_DIR"), "/guide.rs"));
