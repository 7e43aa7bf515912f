//! The syntax of pipeline text: `name<options>(inner,…),…`.

use crate::{Error, ErrorKind};

/// How deep pipelines may nest. Julia's nest four deep.
pub(crate) const MOST_NESTING: usize = 64;

/// One pass or nested pipeline.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Element<'text> {
    pub(crate) name: &'text str,
    pub(crate) options: Option<&'text str>,
    pub(crate) inner: Option<Vec<Element<'text>>>,
}

/// Parses a pipeline. Space around names is ignored.
pub(crate) fn parse(text: &str) -> Result<Vec<Element<'_>>, Error> {
    let mut parser = Parser { text, rest: text };
    let elements = parser.list(0)?;
    if parser.rest.trim().is_empty() { Ok(elements) } else { Err(parser.expected("`,` or the end")) }
}

struct Parser<'text> {
    text: &'text str,
    rest: &'text str,
}

impl<'text> Parser<'text> {
    fn list(&mut self, depth: usize) -> Result<Vec<Element<'text>>, Error> {
        if depth > MOST_NESTING {
            return Err(too_deep());
        }
        let mut elements = Vec::new();
        self.rest = self.rest.trim_start();
        if self.rest.is_empty() || self.rest.starts_with(')') {
            return Ok(elements);
        }
        loop {
            elements.push(self.element(depth)?);
            if !self.eat(',') {
                return Ok(elements);
            }
        }
    }

    fn element(&mut self, depth: usize) -> Result<Element<'text>, Error> {
        let name = self.take_until(&[',', '(', ')', '<', '>']).trim();
        if name.is_empty() {
            return Err(self.expected("the name of a pass"));
        }
        let mut options = None;
        if self.eat('<') {
            // As in LLVM, these characters end an element even between `<` and `>`.
            let text = self.take_until(&[',', '(', ')']).trim_end();
            options = Some(text.strip_suffix('>').ok_or_else(|| self.expected("`>`; options are separated by `;`"))?);
        }
        let mut inner = None;
        if self.eat('(') {
            inner = Some(self.list(depth + 1)?);
            if !self.eat(')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(Element { name, options, inner })
    }

    fn take_until(&mut self, ends: &[char]) -> &'text str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        taken
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.trim_start().strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        let before: Vec<char> = self.text[..self.text.len() - self.rest.len()].chars().collect();
        let recent: String = before[before.len().saturating_sub(40)..].iter().collect();
        Error::new(
            ErrorKind::Pipeline,
            format!("at character {} of the pipeline, after `{recent}`: expected {what}", before.len() + 1),
        )
    }
}

pub(crate) fn too_deep() -> Error {
    Error::new(ErrorKind::Pipeline, format!("the pipeline nests more than {MOST_NESTING} deep"))
}
