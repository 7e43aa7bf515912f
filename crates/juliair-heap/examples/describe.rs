//! Prints the heap's description as a file for `jlopt --collector`, for a front end that is not in Rust.

use juliair_heap::HeapConfig;

fn main() {
    print!("{}", HeapConfig::new().collector().to_json());
}
