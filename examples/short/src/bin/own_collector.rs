//! The program of `docs/own-collector.md`.

include!(concat!(env!("OUT_DIR"), "/own-collector.rs"));
