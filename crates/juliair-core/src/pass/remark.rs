//! Optimisation remarks, through LLVM's own machinery.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

use super::{PassContext, Scope};
use crate::ffi::{Argument, Plain, Slice};
use crate::ir::{Inst, Module, Value};

/// What a remark reports, and so the flag that shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u8)]
pub enum RemarkKind {
    /// An optimisation that was done: `-pass-remarks`.
    Passed,
    /// One that was not: `-pass-remarks-missed`.
    Missed,
    /// What led to either: `-pass-remarks-analysis`.
    Analysis,
}

impl Plain for RemarkKind {}

/// A remark's message, in parts that remark files keep apart.
#[derive(Default)]
pub struct Remark<'ir> {
    parts: Vec<(&'static str, Cow<'static, str>, Option<Value<'ir>>)>,
}

impl<'ir> Remark<'ir> {
    /// Appends plain text.
    #[must_use]
    pub fn text(self, text: impl Into<Cow<'static, str>>) -> Self {
        self.field("String", text)
    }

    /// Appends text under a key.
    #[must_use]
    pub fn field(mut self, key: &'static str, text: impl Into<Cow<'static, str>>) -> Self {
        self.parts.push((key, text.into(), None));
        self
    }

    /// Appends a value, with its source location, under a key.
    #[must_use]
    pub fn value(mut self, key: &'static str, value: Value<'ir>) -> Self {
        self.parts.push((key, Cow::Borrowed(""), Some(value)));
        self
    }
}

#[repr(C)]
struct Part<'a, 'ir> {
    key: Slice<'a, u8>,
    text: Slice<'a, u8>,
    subject: Option<Value<'ir>>,
}

impl Argument for &'static CStr {
    type Raw = *const c_char;

    fn into_raw(self) -> *const c_char {
        self.as_ptr()
    }
}

bridged! { impl Module {
    fn remarks_enabled(self, pass: &'static CStr) -> bool = jlir_remarks_enabled;
}}

bridged! { impl Inst {
    fn emit_remark(self, kind: RemarkKind, pass: &'static CStr, name: &str, parts: &[Part<'_, 'ir>]) = jlir_remark;
}}

bridged! { impl Scope {
    fn set_remarking(self, is_remarking: bool) -> bool = jlir_scope_set_remarking;
}}

/// Restores whether a scope was remarking.
struct Remarking<'ir>(Scope<'ir>, bool);

impl Drop for Remarking<'_> {
    fn drop(&mut self) {
        self.0.set_remarking(self.1);
    }
}

impl<'ir> PassContext<'ir> {
    /// Whether anything listens to remarks that flags select by the name `pass`.
    pub fn wants_remarks(&self, pass: &'static CStr) -> bool {
        self.keeper.is_some_and(|keeper| keeper.wants(pass.to_bytes())) || self.module().remarks_enabled(pass)
    }

    /// Reports on an instruction. `message` runs only if something listens. The unnamed values that it
    /// prints may have the numbers that they had at an earlier remark of this run of the pass.
    pub fn remark(
        &self,
        kind: RemarkKind,
        pass: &'static CStr,
        name: &str,
        at: Inst<'ir>,
        message: impl FnOnce(Remark<'ir>) -> Remark<'ir>,
    ) {
        if self.wants_remarks(pass) {
            let _remarking = Remarking(self.scope, self.scope.set_remarking(true));
            let remark = message(Remark::default());
            if let Some(keeper) = self.keeper.filter(|keeper| keeper.wants(pass.to_bytes())) {
                let text_of = |value: Value<'ir>| if value.has_name() { value.name() } else { value.to_string() };
                let parts = remark.parts.iter();
                let fields =
                    parts.map(|(key, text, subject)| (*key, subject.map_or_else(|| text.to_string(), text_of)));
                keeper.keep(kind, pass.to_string_lossy().into_owned(), name, at, fields.collect());
            }
            let parts: Vec<Part<'_, 'ir>> = remark
                .parts
                .iter()
                .map(|(key, text, subject)| Part {
                    key: Slice::new(key.as_bytes()),
                    text: Slice::new(text.as_bytes()),
                    subject: *subject,
                })
                .collect();
            at.emit_remark(kind, pass, name, &parts);
        }
    }
}
