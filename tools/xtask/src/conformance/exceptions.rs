//! The upstream tests that are expected to fail, each with its reason.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

pub struct Exceptions(BTreeMap<String, String>);

impl Exceptions {
    /// Reads the lines `VERSION FILE: REASON` that are for `version`.
    pub fn parse(list: &str, version: &str) -> Result<Self> {
        let mut reasons = BTreeMap::new();
        for line in list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let fields = line.split_once(": ").and_then(|(test, reason)| Some((test.split_once(' ')?, reason)));
            let ((its_version, file), reason) =
                fields.with_context(|| format!("the exception `{line}` is not `VERSION FILE: REASON`"))?;
            if its_version == version {
                reasons.insert(file.to_owned(), reason.to_owned());
            }
        }
        Ok(Self(reasons))
    }

    pub fn reason(&self, file: &str) -> Option<&str> {
        self.0.get(file).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_holds_for_its_version_and_needs_a_reason() {
        let list = "# A comment\n1.10 a.ll: old spelling: `i8*`\n1.11 b.ll: contradicts c.ll\n";
        let exceptions = Exceptions::parse(list, "1.10").unwrap();
        assert_eq!(exceptions.reason("a.ll"), Some("old spelling: `i8*`"));
        assert_eq!(exceptions.reason("b.ll"), None);
        assert!(Exceptions::parse("1.10 a.ll:", "1.10").is_err());
    }
}
