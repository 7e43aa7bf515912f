//! The passes that check, propagate and remove address spaces.

mod propagate;
mod remove;
mod verify;

use juliair_gc::{PassManager, Runtime};

fn manager(julia: &str) -> PassManager {
    PassManager::new(&Runtime::julia(julia).unwrap())
}
