//! Keeps `docs/specification.md` true: each item that it names is declared `pub`, and each test exists.

use std::fs;
use std::path::Path;

/// The text of every Rust file under `dir`.
fn sources(dir: &Path) -> String {
    let read = |path: &Path| match path.extension() {
        _ if path.is_dir() => sources(path),
        Some(extension) if extension == "rs" => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    };
    fs::read_dir(dir).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

fn code_spans(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

fn declares(source: &str, name: &str) -> bool {
    let starts = ["pub fn ", "pub const fn ", "pub struct ", "pub enum ", "\n    "];
    // The last start is that of an enum's variant.
    starts
        .iter()
        .any(|start| ["(", "<", " ", ";", ":", ","].iter().any(|end| source.contains(&[start, name, end].concat())))
}

#[test]
fn the_map_names_only_items_and_tests_that_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let page = fs::read_to_string(root.join("docs/specification.md")).unwrap();
    let everything = sources(&root.join("crates")) + &sources(&root.join("tools/jlopt"));
    let everything = everything.split_whitespace().collect::<Vec<_>>().join(" ");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |"));
    let mut checked = 0;
    for row in rows.filter(|row| !row.starts_with("Entry") && !row.starts_with("---")) {
        let [entry, items, tests] = row.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("`{row}` needs three cells")
        };
        assert!(code_spans(items).count() > 0 && code_spans(tests).count() > 0, "{entry} lacks an item or a test");
        for item in code_spans(items) {
            let (krate, path) = item.split_once("::").unwrap();
            let dir = if krate == "jlopt" { "tools/jlopt".to_owned() } else { format!("crates/juliair-{krate}") };
            let source = sources(&root.join(dir).join("src"));
            assert!(path.split("::").all(|name| declares(&source, name)), "there is no public `{item}`");
        }
        for test in code_spans(tests) {
            let is_case = root.join("tools/jlopt/tests/cases").join(test).is_file();
            assert!(is_case || everything.contains(&format!("#[test] fn {test}(")), "there is no test `{test}`");
        }
        checked += 1;
    }
    assert!(checked > 60, "only {checked} rows were found");
}
