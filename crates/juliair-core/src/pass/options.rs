//! Declaring a pass's options, and parsing the text between its `<` and `>`.

use juliair_dialect::Runtime;

use super::PassInfo;
use crate::{Error, ErrorKind};

#[derive(Clone, Copy, Debug)]
enum Domain {
    Flag,
    Integer,
    Text,
}

/// The declaration of one option.
#[derive(Clone, Copy, Debug)]
pub struct OptionSpec {
    name: &'static str,
    help: &'static str,
    domain: Domain,
    in_text: bool,
    requirement: &'static str,
    is_valid: fn(&str) -> bool,
}

impl OptionSpec {
    const fn new(name: &'static str, help: &'static str, domain: Domain, requirement: &'static str) -> Self {
        Self { name, help, domain, in_text: true, requirement, is_valid: |_| true }
    }

    /// An option that is written `name` or `no-name`, or `name=yes` or `name=no`.
    pub const fn flag(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Domain::Flag, "yes or no")
    }

    /// An option that is written `name=-12`.
    pub const fn integer(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Domain::Integer, "an integer")
    }

    /// An option that is written `name=text`.
    pub const fn text(name: &'static str, help: &'static str) -> Self {
        Self::new(name, help, Domain::Text, "text")
    }

    /// Accepts only values whose text passes `is_valid`. `requirement` completes "it must be".
    #[must_use]
    pub const fn validated(self, requirement: &'static str, is_valid: fn(&str) -> bool) -> Self {
        Self { requirement, is_valid, ..self }
    }

    /// Keeps the option out of pipeline text, as one whose values hold commas must be. It is
    /// given through [`Registry::set_default`](super::Registry::set_default).
    #[must_use]
    pub const fn not_in_text(self) -> Self {
        Self { in_text: false, ..self }
    }

    /// The option's name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// What the option does.
    pub const fn help(&self) -> &'static str {
        self.help
    }

    /// How pipeline text spells the option, unless it cannot.
    pub fn syntax(&self) -> Option<String> {
        self.in_text.then(|| match self.domain {
            Domain::Flag => format!("[no-]{}", self.name),
            Domain::Integer => format!("{}=N", self.name),
            Domain::Text => format!("{}=TEXT", self.name),
        })
    }

    fn parse(&self, text: &str) -> Result<OptionValue, Error> {
        let value = match (self.domain, text) {
            (Domain::Flag, "yes" | "true") => Some(OptionValue::Flag(true)),
            (Domain::Flag, "no" | "false") => Some(OptionValue::Flag(false)),
            (Domain::Flag, _) => None,
            (Domain::Integer, _) => text.parse().ok().map(OptionValue::Integer),
            (Domain::Text, _) => Some(OptionValue::Text(text.to_owned())),
        };
        value
            .filter(|_| (self.is_valid)(text))
            .ok_or_else(|| invalid(format!("`{text}` is not a valid {}; it must be {}", self.name, self.requirement)))
    }
}

#[derive(Clone, Debug)]
enum OptionValue {
    Flag(bool),
    Integer(i64),
    Text(String),
}

/// The options that every pass takes.
const POLICIES: [&str; 3] = ["fp16", "bf16", "gc-barrier"];

/// The validated options of one occurrence of a pass. One that was not given reads as `None`.
#[derive(Clone, Debug)]
pub struct Options {
    runtime: Runtime,
    values: Vec<(&'static str, OptionValue)>,
}

impl Options {
    /// Parses options that are separated by `;`, such as `fp16=demote;strong`. Besides its own,
    /// a pass takes the policies `fp16`, `bf16` and `gc-barrier`, and the facts that it declares.
    ///
    /// # Errors
    /// If an option is unknown, repeated, kept out of text, or has a value that it cannot take.
    pub fn parse(info: &PassInfo, text: &str, runtime: &Runtime) -> Result<Self, Error> {
        Self::new(runtime).with_text(info, text)
    }

    pub(crate) fn new(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), values: Vec::new() }
    }

    pub(crate) fn with_text(mut self, info: &PassInfo, text: &str) -> Result<Self, Error> {
        let spec = |name: &str| info.options().iter().find(|spec| spec.name == name);
        let is_flag = |name: &str| spec(name).is_some_and(|spec| matches!(spec.domain, Domain::Flag));
        let mut seen: Vec<String> = Vec::new();
        for item in text.split(';').map(str::trim).filter(|item| !item.is_empty()) {
            let (name, value) =
                item.split_once('=').map_or((item, None), |(name, value)| (name.trim(), Some(value.trim())));
            let name = name.replace('_', "-");
            let (name, value) = match (value, name.strip_prefix("no-")) {
                (Some(value), _) => (name.as_str(), value),
                (None, _) if is_flag(&name) => (name.as_str(), "yes"),
                (None, Some(flag)) if is_flag(flag) => (flag, "no"),
                (None, _) if is_known(info, &name) => {
                    return Err(invalid(format!("the option `{name}` needs a value: `{name}=…`")));
                }
                (None, _) => return Err(unknown(info, &name)),
            };
            if seen.iter().any(|earlier| earlier == name) {
                return Err(invalid(format!("the option `{name}` is given twice")));
            }
            if spec(name).is_some_and(|spec| !spec.in_text) {
                return Err(invalid(format!("the option `{name}` cannot be given in pipeline text"))
                    .with_remedy("set it on the pass's value, or as a default in the registry"));
            }
            seen.push(name.to_owned());
            self = self.with(info, name, value)?;
        }
        Ok(self)
    }

    pub(crate) fn with(mut self, info: &PassInfo, name: &str, text: &str) -> Result<Self, Error> {
        let dialect = self.runtime.dialect();
        if let Some(spec) = info.options().iter().find(|spec| spec.name == name) {
            self.values.push((spec.name, spec.parse(text)?));
        } else if let Some(&fact) = info.facts().iter().find(|fact| fact.option() == name) {
            self.runtime = self.runtime.with_fact(fact, fact.parse(text)?)?;
        } else {
            self.runtime = self.runtime.with_dialect(match name {
                "fp16" => dialect.with_fp16(text.parse()?),
                "bf16" => dialect.with_bf16(text.parse()?),
                "gc-barrier" => dialect.with_gc_barrier(text.parse()?),
                _ => return Err(unknown(info, name)),
            });
        }
        Ok(self)
    }

    /// The runtime, with the policies and facts that were given.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The value of a flag.
    pub fn flag(&self, name: &str) -> Option<bool> {
        if let Some(&OptionValue::Flag(flag)) = self.get(name) { Some(flag) } else { None }
    }

    /// The value of an integer option.
    pub fn integer(&self, name: &str) -> Option<i64> {
        if let Some(&OptionValue::Integer(number)) = self.get(name) { Some(number) } else { None }
    }

    /// The value of a text option.
    pub fn text(&self, name: &str) -> Option<&str> {
        if let Some(OptionValue::Text(text)) = self.get(name) { Some(text) } else { None }
    }

    /// The last value wins, since defaults come first.
    fn get(&self, name: &str) -> Option<&OptionValue> {
        self.values.iter().rfind(|(given, _)| *given == name).map(|(_, value)| value)
    }
}

fn names(info: &PassInfo) -> impl Iterator<Item = &'static str> {
    info.options().iter().map(|spec| spec.name).chain(info.facts().iter().map(|fact| fact.option())).chain(POLICIES)
}

fn is_known(info: &PassInfo, name: &str) -> bool {
    names(info).any(|known| known == name)
}

fn unknown(info: &PassInfo, name: &str) -> Error {
    invalid(format!("there is no option `{name}`"))
        .with_remedy(format!("the options are {}", names(info).collect::<Vec<_>>().join(", ")))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Option, message)
}
