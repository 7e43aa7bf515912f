//! Lowers and runs each `.ll` file in `programs`, after `prelude.ll`, as the comments at its top say.
//!
//! | Line | Means |
//! | --- | --- |
//! | `; ERROR: TEXT` | It is refused, with this in the message. Without such a line, `main(thread, 7)` gives 7 |
//! | `; BARRIER: generational` | The collector has that barrier |

use std::fs;
use std::path::Path;

use juliair_gc::inkwell::context::Context;
use juliair_gc::{PassManager, Runtime};

use crate::front_end::{both_lowerings, collector, execute};
use crate::running::generational;

fn header<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(": "))
}

fn check(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    let collector = if header(&text, "BARRIER").is_some() { generational() } else { collector() };
    let runtime = Runtime::custom(collector.clone()).unwrap();
    for (lowering, afterwards) in both_lowerings().into_iter().zip(["default<O2>", "no-op-module"]) {
        let context = Context::create();
        let module = juliair_core::parse_module(&context, format!("{}{text}", include_str!("prelude.ll")), "test");
        let module = module.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let outcome = lowering.add_to(PassManager::new(&runtime)).add_llvm(afterwards).run(&module);
        match (outcome, header(&text, "ERROR")) {
            (Ok(_), None) => assert_eq!(execute(&collector, &module, 7).unwrap().0, 7, "{}", path.display()),
            (Err(error), Some(message)) if error.message().contains(message) && error.remedy().is_some() => {}
            (outcome, _) => panic!("{}: {:?}", path.display(), outcome.map(drop).map_err(|error| error.to_string())),
        }
    }
}

#[test]
fn every_program_gives_its_result_or_its_error() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/own/programs");
    let programs: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!programs.is_empty());
    programs.iter().for_each(|path| check(path));
}
