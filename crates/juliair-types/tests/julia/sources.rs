//! Types read from Julia's own source files, and aliases, against the answers of `sources.jl`.

use std::fs;

use juliair_types::{Error, ErrorKind, Storage, Types};
use serde::Deserialize;

/// The size, the fields' offsets, and whether a field of the type is inline.
type Shape = (u64, Vec<u64>, bool);

#[derive(Deserialize)]
struct Answers {
    /// Paths, each with the types that it defines.
    files: Vec<(String, Vec<(String, Shape)>)>,
    /// Modules, names, and the types that those stand for, without aliases.
    constants: Vec<(String, String, String)>,
    /// The names in `Core` and `Base` that other modules do not see.
    hidden: Vec<String>,
}

fn shape(types: &Types, text: &str) -> Result<Shape, Error> {
    let layout = types.parse(text)?.layout()?;
    let holder = types.parse(&format!("Some{{{text}}}"))?.layout()?;
    let is_inline = holder.fields().all(|field| field.storage() == Storage::Inline);
    Ok((layout.size(), layout.fields().map(|field| field.offset()).collect(), is_inline))
}

/// Reads each file alone, and then beside a description. Gives how many layouts each way could tell.
fn compare_files(answers: &Answers, described: &Types, failures: &mut Vec<String>) -> [usize; 2] {
    let mut told = [0, 0];
    for (index, (path, cases)) in answers.files.iter().enumerate() {
        let source = fs::read_to_string(path).unwrap();
        let alone = Types::new(described.dialect(), described.target());
        if let Err(error) = alone.read_source(path, &source) {
            failures.push(format!("{path}: {error}"));
            continue;
        }
        if !cases.is_empty() {
            let wrapped = format!("\u{feff}module File{index}; {source}\nend").replace('\n', "\r\n");
            described.read_source(path, &wrapped).unwrap();
        }
        for (text, expected) in cases {
            let shapes = [shape(&alone, text), shape(described, &format!("File{index}.{text}"))];
            for (ours, count) in shapes.into_iter().zip(&mut told) {
                match ours {
                    Ok(ours) if ours == *expected => *count += 1,
                    Err(error) if error.kind() == ErrorKind::Skipped && error.message().contains(".jl: line") => {}
                    _ => failures.push(format!("{path}: {text}: ours is {ours:?}, and Julia's {expected:?}")),
                }
            }
        }
    }
    told
}

/// Gives how many of the constants are built in.
fn compare_names(answers: &Answers, described: &Types, failures: &mut Vec<String>) -> usize {
    let built_in = Types::new(described.dialect(), described.target());
    let mut built_in_count = 0;
    for (module, name, spelled) in &answers.constants {
        let path = format!("{module}.{name}");
        let is_built_in = built_in.parse(&path).is_ok();
        built_in_count += usize::from(is_built_in);
        for types in [Some(described), is_built_in.then_some(&built_in)].into_iter().flatten() {
            let (ours, expected) = (types.parse(&path), types.parse(spelled));
            if ours.is_err() || ours != expected {
                failures.push(format!("{path}: ours is {ours:?}, and Julia's {expected:?}"));
            }
        }
    }
    for types in [described, &built_in] {
        let uses: String = answers.hidden.iter().map(|name| format!("const Uses{name} = Val{{{name}}}\n")).collect();
        types.read_source("hidden.jl", &format!("module Hidden\n{uses}end")).unwrap();
        for name in &answers.hidden {
            let ours = types.parse(&format!("Hidden.Uses{name}"));
            if ours.is_ok() && ours == types.parse(&format!("Val{{Base.{name}}}")) {
                failures.push(format!("a file sees `{name}`, which Julia does not export"));
            }
        }
    }
    built_in_count
}

#[test]
fn source_files_and_aliases_equal_julia() {
    let dir = tempfile::tempdir().unwrap();
    crate::julia("tests/julia/sources.jl", &[dir.path().as_os_str()], "");
    let read = |name: &str| fs::read_to_string(dir.path().join(name)).unwrap();
    let answers: Answers = serde_json::from_str(&read("answers.json")).unwrap();
    let described = Types::from_json(&read("description.json")).unwrap();
    assert_eq!(described.parse("BitVector").unwrap(), described.parse("BitArray{1}").unwrap());
    assert_eq!(described.parse("Shapes.Row{Int8}").unwrap(), described.parse("NTuple{3,Int8}").unwrap());
    assert!(described.parse("IOBuffer").unwrap().is_concrete());

    let mut failures = Vec::new();
    let built_in = compare_names(&answers, &described, &mut failures);
    let [alone, beside] = compare_files(&answers, &described, &mut failures);
    let (version, files) = (described.dialect().version(), answers.files.len());
    let cases: usize = answers.files.iter().map(|(_, cases)| cases.len()).sum();
    println!("Julia {version}: {} names, {built_in} of them built in", answers.constants.len());
    println!("Julia {version}: {files} files; of {cases} layouts, {alone} alone and {beside} beside a description");
    assert!(failures.is_empty(), "{} differ:\n{}", failures.len(), failures[..failures.len().min(40)].join("\n"));
    assert!(3 * alone > cases && beside > alone, "too many definitions were skipped");
}

#[test]
fn exporting_a_type_keeps_its_aliases() {
    let arguments = ["BitVector", "IOBuffer", "Threads.Condition"].map(AsRef::as_ref);
    let types = Types::from_json(&crate::julia("julia/export-types.jl", &arguments, "")).unwrap();
    assert_eq!(types.parse("BitMatrix").unwrap(), types.parse("BitArray{2}").unwrap());
    assert!(types.parse("IOBuffer").unwrap().to_string().starts_with("GenericIOBuffer{"));
    assert_eq!(types.parse("Threads.Condition").unwrap(), types.parse("GenericCondition{ReentrantLock}").unwrap());
}
