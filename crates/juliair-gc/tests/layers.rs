//! Imports between the crate's folders run one way.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may use only those before it. A file belongs to the longest of these that its path starts with.
const LAYERS: [&str; 14] = [
    "contract",
    "addrspaces",
    "escape",
    "check",
    "summarize",
    "explain",
    "runtime/julia",
    "runtime/custom",
    "runtime",
    "roots/analysis",
    "roots/policy",
    "roots",
    "device",
    "builder",
];

/// What would make a layer's answers worthless, although it lies below.
const FORBIDDEN: [(&str, &str); 4] =
    [("check", "escape"), ("roots/analysis", "runtime"), ("roots/analysis", "check"), ("roots/analysis", "explain")];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

fn layer_of(module: &str) -> Option<usize> {
    let contains = |layer: &str| format!("{module}/").starts_with(&format!("{layer}/"));
    (0..LAYERS.len()).filter(|&index| contains(LAYERS[index])).max_by_key(|&index| LAYERS[index].len())
}

/// The paths from the crate's root that `code` names, in a module whose own path is `module`.
fn paths_in(code: &str, module: &str) -> Vec<String> {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//") && !line.contains("pub(in "));
    let words = lines.flat_map(|line| line.split(|c: char| !(c.is_alphanumeric() || "_:".contains(c))));
    let resolve = |word: &str| {
        let mut parts = word.split("::").peekable();
        let mut path: Vec<&str> = module.split('/').collect();
        match *parts.peek()? {
            "crate" if word != "crate" => {
                parts.next();
                path.clear();
            }
            "super" if word != "super" => {
                while parts.next_if_eq(&"super").is_some() {
                    path.pop();
                }
            }
            _ => return None,
        }
        path.extend(parts);
        Some(path.join("/"))
    };
    words.filter_map(resolve).collect()
}

fn faults(code: &str, module: &str) -> Vec<String> {
    let from = layer_of(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
    let is_allowed = |path: &String| {
        let is_forbidden = |&(user, used): &(&str, &str)| user == LAYERS[from] && path.starts_with(used);
        // A path that is in no layer goes through the root's exports, which would hide where it leads.
        layer_of(path).is_some_and(|to| to <= from) && !FORBIDDEN.iter().any(is_forbidden)
    };
    paths_in(code, module)
        .into_iter()
        .filter(|path| !is_allowed(path))
        .map(|path| format!("{module}: {path}"))
        .collect()
}

#[test]
fn no_import_runs_back_up() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in sources(&root).into_iter().filter(|file| *file != root.join("lib.rs")) {
        let module = file.strip_prefix(&root).unwrap().with_extension("").to_str().unwrap().to_owned();
        let module = module.trim_end_matches("/mod");
        found.extend(faults(&fs::read_to_string(&file).unwrap(), module));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_way_back_up_is_seen() {
    for import in
        ["crate::builder::GcBuilder", "super::super::frames::Frame", "crate::LowerGc", "crate::runtime::julia"]
    {
        assert_eq!(faults(&format!("use {import};"), "roots/analysis/scan").len(), 1, "{import}");
    }
    assert!(faults("use crate::contract::calls;\nuse super::sets::Set;", "roots/analysis/scan").is_empty());
}
