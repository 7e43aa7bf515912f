//! Shorthands for the IR that tests generate or vary.

const SPACES: [(&str, u32); 4] = [("T", 10), ("D", 11), ("C", 12), ("L", 13)];

/// Writes out the shorthands.
///
/// | Short | Stands for |
/// | --- | --- |
/// | `T`, `D`, `C`, `L` | The types of tracked, derived, callee-rooted and loaded pointers |
/// | `NEW(N)` | An allocation of `N` bytes, for `@task` and of `@type` |
/// | `PRESERVE(…)`, `END(…)` | The calls that open and close a preserve region |
/// | `BARRIER(…)` | A write barrier |
pub fn spell(text: &str) -> String {
    let mut pieces = text.split("NEW(");
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        text += "call T @julia.gc_alloc_obj(ptr @task, i64 ";
        text += &piece.replacen(')', ", T @type)", 1);
    }
    let text = text
        .replace("PRESERVE(", "call token (...) @llvm.julia.gc_preserve_begin(")
        .replace("END(", "call void @llvm.julia.gc_preserve_end(token ")
        .replace("BARRIER(", "call void (T, ...) @julia.write_barrier(");
    let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
    let words = text.split_inclusive(ends_word).map(|piece| {
        match SPACES.iter().find(|(short, _)| *short == piece.trim_end_matches(ends_word)) {
            Some((_, space)) => format!("ptr addrspace({space}){}", &piece[1..]),
            None => piece.to_owned(),
        }
    });
    words.collect()
}

/// Writes the types of GC pointers as `T`, `D`, `C` and `L`.
pub fn shorten(text: &str) -> String {
    SPACES.iter().fold(text.to_owned(), |text, (short, space)| text.replace(&format!("ptr addrspace({space})"), short))
}
