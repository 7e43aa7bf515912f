//! Takes the program and its output out of the guide, so that the guide is their only copy.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const GUIDE: &str = "../../docs/guide.md";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={GUIDE}");
    let guide = fs::read_to_string(GUIDE)?.replace("\r\n", "\n");
    for (language, file) in [("rust\n", "guide.rs"), ("text\n", "guide.out")] {
        let blocks: String = guide.split("```").filter_map(|block| block.strip_prefix(language)).collect();
        fs::write(PathBuf::from(env::var("OUT_DIR")?).join(file), blocks)?;
    }
    Ok(())
}
