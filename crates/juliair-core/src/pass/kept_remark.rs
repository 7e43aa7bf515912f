//! Remarks as a report keeps them, apart from the IR.

use std::cell::RefCell;

use super::RemarkKind;
use crate::error::source_of;
use crate::ir::Inst;

/// One remark of a Rust pass; see [`PassManager::keeping_remarks`](super::PassManager::keeping_remarks).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemarkReport {
    kind: RemarkKind,
    topic: String,
    name: String,
    function: String,
    location: Option<String>,
    fields: Vec<(&'static str, String)>,
}

impl RemarkReport {
    /// Whether it reports a success, a miss or an analysis.
    pub fn kind(&self) -> RemarkKind {
        self.kind
    }

    /// The name that selects it, such as `alloc-opt`.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// What it is about, such as `Escaped`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of its function.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// Its source, as [`Finding::location`](crate::Finding::location) has it.
    pub fn location(&self) -> Option<&str> {
        self.location.as_deref()
    }

    /// The parts of its message in order, each with its key. That of plain text is `String`.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.fields.iter().map(|(key, text)| (*key, text.as_str()))
    }

    /// The first part with a key.
    pub fn field(&self, key: &str) -> Option<&str> {
        self.fields().find(|&(its, _)| its == key).map(|(_, text)| text)
    }

    /// The whole message.
    pub fn message(&self) -> String {
        self.fields().map(|(_, text)| text).collect()
    }
}

/// Collects the remarks of one run.
pub(crate) struct RemarkKeeper {
    topics: Vec<String>,
    kept: RefCell<Vec<RemarkReport>>,
}

impl RemarkKeeper {
    pub(super) fn new(topics: &[String]) -> Self {
        Self { topics: topics.to_vec(), kept: RefCell::default() }
    }

    pub(super) fn wants(&self, topic: &[u8]) -> bool {
        self.topics.iter().any(|wanted| wanted.as_bytes() == topic)
    }

    pub(super) fn keep(
        &self,
        kind: RemarkKind,
        topic: String,
        name: &str,
        at: Inst<'_>,
        fields: Vec<(&'static str, String)>,
    ) {
        let Some(block) = at.try_block() else { return };
        let (name, function, location) = (name.to_owned(), block.function().name(), source_of(at));
        self.kept.borrow_mut().push(RemarkReport { kind, topic, name, function, location, fields });
    }

    pub(super) fn take(&self) -> Vec<RemarkReport> {
        self.kept.take()
    }
}
