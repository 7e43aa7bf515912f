//! Splits the source into words, numbers and punctuation.

const PAIRS: [&str; 9] = ["->", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>"];

/// Each token, with its line. Any other character is a token too, for the parser to refuse.
pub fn tokens(source: &str) -> Vec<(usize, &str)> {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut tokens = Vec::new();
    for (index, line) in source.trim_start_matches('\u{feff}').lines().enumerate() {
        let mut rest = line.split_once("//").map_or(line, |(code, _)| code).trim_start();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                _ if is_in_word(first) => rest.find(|character| !is_in_word(character)).unwrap_or(rest.len()),
                _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
                _ => first.len_utf8(),
            };
            tokens.push((index + 1, &rest[..length]));
            rest = rest[length..].trim_start();
        }
    }
    tokens
}
