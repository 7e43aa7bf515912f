//! Takes each guide's program and its output out of the page, so that the page is their only copy.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    for name in ["guide", "own-collector"] {
        let page = format!("../../docs/{name}.md");
        println!("cargo::rerun-if-changed={page}");
        let page = fs::read_to_string(page)?.replace("\r\n", "\n");
        for (language, extension) in [("rust\n", "rs"), ("text\n", "out")] {
            let blocks: String = page.split("```").filter_map(|block| block.strip_prefix(language)).collect();
            fs::write(PathBuf::from(env::var("OUT_DIR")?).join(name).with_extension(extension), blocks)?;
        }
    }
    Ok(())
}
