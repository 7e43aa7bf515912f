//! What names stand for.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Id, Store};
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Names {
    /// For each name, the paths of the modules that define it.
    bindings: FxHashMap<Rc<str>, Vec<(Rc<str>, Id)>>,
    history: Vec<Rc<str>>,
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

    /// What `name` stands for in exactly this module.
    pub(crate) fn get(&self, module: &str, name: &str) -> Option<Id> {
        self.all(name).iter().find(|(path, _)| &**path == module).map(|&(_, id)| id)
    }

    fn all(&self, name: &str) -> &[(Rc<str>, Id)] {
        self.bindings.get(name).map_or(&[], Vec::as_slice)
    }
}

impl Store {
    pub(crate) fn bind_name(&mut self, module: &str, name: &str, id: Id) -> Result<()> {
        if self.names.get(module, name).is_some() {
            fail!(InvalidType, "`{module}.{name}` is already defined");
        }
        let name: Rc<str> = name.into();
        self.names.bindings.entry(name.clone()).or_default().push((module.into(), id));
        self.names.history.push(name);
        Ok(())
    }

    /// Resolves a name whose `qualifier` is empty, a module's path, or the end of one.
    pub(crate) fn look_up(&self, qualifier: &str, name: &str) -> Result<Id> {
        let preferred: &[&str] = match qualifier {
            "" => &["Main", "Base", "Core"],
            "Base" => &["Base", "Core"],
            _ => &[qualifier],
        };
        if let Some(id) = preferred.iter().find_map(|module| self.names.get(module, name)) {
            return Ok(id);
        }
        let fits =
            |path: &str| qualifier.is_empty() || path.strip_suffix(qualifier).is_some_and(|it| it.ends_with('.'));
        let candidates: Vec<_> = self.names.all(name).iter().filter(|(path, _)| fits(path)).collect();
        let qualified = |name: &str| if qualifier.is_empty() { name.to_owned() } else { format!("{qualifier}.{name}") };
        let written =
            name.strip_prefix('#').map_or_else(|| qualified(name), |name| format!("typeof({})", qualified(name)));
        match candidates[..] {
            [&(_, id)] => Ok(id),
            [] => fail!(
                UnknownName,
                "`{written}` is not a known type of Julia {}: define it first, or load a description that has it",
                self.dialect.version()
            ),
            _ => {
                let choices: Vec<_> = candidates.iter().map(|(path, _)| format!("`{path}.{name}`")).collect();
                fail!(UnknownName, "`{written}` is ambiguous: write {}", choices.join(" or "))
            }
        }
    }
}
