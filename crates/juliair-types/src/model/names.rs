//! What names stand for.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Id, Store};
use crate::error::Result;
use crate::{Error, ErrorKind};

#[derive(Clone, PartialEq)]
enum Meaning {
    Known(Id),
    /// Its definition was not read, for this reason.
    Skipped(Rc<str>),
}

impl Meaning {
    fn id(&self) -> Result<Id> {
        match self {
            Self::Known(id) => Ok(*id),
            Self::Skipped(reason) => Err(Error::new(ErrorKind::Skipped, &**reason)),
        }
    }
}

#[derive(Default)]
pub(crate) struct Names {
    /// For each name, the paths of the modules that define it.
    bindings: FxHashMap<Rc<str>, Vec<(Rc<str>, Meaning)>>,
    history: Vec<Rc<str>>,
    /// By module and name. A name that is not here counts as exported.
    exports: FxHashMap<(String, String), bool>,
    /// The construct, file and line of skipped code that got a name, and so may have defined it.
    pub(crate) mentions: FxHashMap<String, Rc<str>>,
    /// The same for skipped code that may have defined any name.
    pub(crate) blind_spots: Vec<Rc<str>>,
}

impl Names {
    /// A point to [`Names::roll_back`] to.
    pub(crate) fn mark(&self) -> usize {
        self.history.len()
    }

    pub(crate) fn roll_back(&mut self, mark: usize) {
        for name in self.history.drain(mark..) {
            self.bindings.entry(name).or_default().pop();
        }
    }

    /// What `name` is known to stand for in exactly this module.
    pub(crate) fn get(&self, module: &str, name: &str) -> Option<Id> {
        self.meaning(module, name)?.ok()
    }

    /// [`Names::get`], with an error for a definition that was skipped.
    pub(crate) fn meaning(&self, module: &str, name: &str) -> Option<Result<Id>> {
        self.all(name).iter().find(|(path, _)| &**path == module).map(|(_, meaning)| meaning.id())
    }

    /// Makes a name stand for `id`, whatever it stood for.
    pub(crate) fn replace(&mut self, module: &str, name: &str, id: Id) {
        self.set(module, name, Meaning::Known(id));
    }

    /// Makes every later use of a name fail, for the first reason given.
    pub(crate) fn skip(&mut self, module: &str, name: &str, reason: &str) {
        if !matches!(self.meaning(module, name), Some(Err(_))) {
            self.set(module, name, Meaning::Skipped(reason.into()));
        }
    }

    fn set(&mut self, module: &str, name: &str, meaning: Meaning) {
        let name: Rc<str> = name.into();
        let bindings = self.bindings.entry(name.clone()).or_default();
        match bindings.iter_mut().find(|(path, _)| &**path == module) {
            Some(binding) => binding.1 = meaning,
            None => {
                bindings.push((module.into(), meaning));
                self.history.push(name);
            }
        }
    }

    pub(crate) fn set_exported(&mut self, module: &str, name: &str, is_exported: bool) {
        self.exports.insert((module.to_owned(), name.to_owned()), is_exported);
    }

    pub(crate) fn has_export_status(&self, module: &str, name: &str) -> bool {
        self.exports.contains_key(&(module.to_owned(), name.to_owned()))
    }

    pub(crate) fn is_exported(&self, module: &str, name: &str) -> bool {
        self.exports.get(&(module.to_owned(), name.to_owned())) != Some(&false)
    }

    fn all(&self, name: &str) -> &[(Rc<str>, Meaning)] {
        self.bindings.get(name).map_or(&[], Vec::as_slice)
    }
}

impl Store {
    pub(crate) fn bind_name(&mut self, module: &str, name: &str, id: Id) -> Result<()> {
        if self.names.meaning(module, name).is_some() {
            fail!(InvalidType, "`{module}.{name}` is already defined");
        }
        self.names.replace(module, name, id);
        Ok(())
    }

    /// Resolves a name whose `qualifier` is empty, a module's path, or the end of one.
    pub(crate) fn look_up(&self, qualifier: &str, name: &str) -> Result<Id> {
        let preferred: &[&str] = match qualifier {
            "" => &["Main", "Base", "Core"],
            "Base" => &["Base", "Core"],
            _ => &[qualifier],
        };
        let is_exported = |path: &str| self.names.is_exported(path, name);
        let mut preferred = preferred.iter().filter(|module| !qualifier.is_empty() || is_exported(module));
        if let Some(found) = preferred.find_map(|module| self.names.meaning(module, name)) {
            return found;
        }
        let fits =
            |path: &str| qualifier.is_empty() || path.strip_suffix(qualifier).is_some_and(|it| it.ends_with('.'));
        let qualified = |name: &str| if qualifier.is_empty() { name.to_owned() } else { format!("{qualifier}.{name}") };
        let written =
            name.strip_prefix('#').map_or_else(|| qualified(name), |name| format!("typeof({})", qualified(name)));
        self.choose(name, &written, |path| qualifier.is_empty() && is_exported(path))
            .or_else(|| self.choose(name, &written, fits))
            .unwrap_or_else(|| Err(self.unknown(name, &written)))
    }

    /// The one meaning of a name in the modules that `fit`, if any of them has it.
    pub(crate) fn choose(&self, name: &str, written: &str, fit: impl Fn(&str) -> bool) -> Option<Result<Id>> {
        let candidates: Vec<_> = self.names.all(name).iter().filter(|(path, _)| fit(path)).collect();
        let (_, first) = candidates.first()?;
        if candidates.iter().all(|(_, meaning)| meaning == first) {
            return Some(first.id());
        }
        let choices: Vec<_> = candidates.iter().map(|(path, _)| format!("`{path}.{name}`")).collect();
        Some(Err(Error::new(
            ErrorKind::UnknownName,
            format!("`{written}` is ambiguous: write {}", choices.join(" or ")),
        )))
    }

    /// The error for a name that was not found, with where it may come from.
    pub(crate) fn unknown(&self, name: &str, written: &str) -> Error {
        const MOST_PLACES: usize = 3;
        let version = self.dialect.version();
        let mut message = format!(
            "`{written}` is not a known type of Julia {version}: define it first, or load a description that has it"
        );
        if let Some((path, _)) = self.names.all(name).first() {
            message += &format!(", or write `{path}.{name}` if that is meant");
        }
        let suspects: Vec<&str> = match self.names.mentions.get(name) {
            Some(place) => vec![place],
            None => self.names.blind_spots.iter().rev().take(MOST_PLACES).map(|place| &**place).collect(),
        };
        if !suspects.is_empty() {
            message += &format!("; it may come from code that is not evaluated, such as {}", suspects.join(" or "));
        }
        Error::new(ErrorKind::UnknownName, message)
    }
}
