//! Which module a name in a file comes from.
//!
//! A type that is asked for may leave out its module. A file's names must mean what they mean to Julia: its `Box` may
//! come from a package that is not known here, and must not be taken for `Core.Box`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Parser;
use super::lexer::Token;
use crate::error::Result;
use crate::model::Id;

/// Where an imported name comes from.
struct Origin {
    /// The modules before the name, as written.
    qualifier: String,
    /// The same from the top, with leading dots resolved as far as this file's modules go.
    path: String,
    name: String,
}

#[derive(Default)]
pub(super) struct Imports {
    /// By importing module and name there.
    names: FxHashMap<(String, String), Origin>,
    /// Each module with one that it is `using`.
    used: FxHashSet<(String, String)>,
    /// The names that this file defines outside any module, which its modules do not see.
    top_level: FxHashSet<String>,
    /// The names that code with computed names may have defined, so that another module's is not surely meant.
    pub(super) doubtful: FxHashSet<String>,
}

impl Parser<'_> {
    /// Reads a `using` or `import`.
    pub(super) fn import(&mut self, end: usize) {
        let is_using = self.advance() == Token::Word("using");
        let tokens: Vec<_> = self.lexemes[self.next..end].iter().map(|lexeme| lexeme.token.clone()).collect();
        let (source, items) = match tokens.iter().position(|token| *token == Token::Punctuation(":")) {
            Some(colon) => (&tokens[..colon], &tokens[colon + 1..]),
            None => (&[][..], &tokens[..]),
        };
        let module = self.module();
        let Some(file) = &mut self.file else { return };
        for item in items.split(|token| *token == Token::Punctuation(",")) {
            let mut path: Vec<String> = source.iter().chain(item).filter_map(Token::name).map(String::from).collect();
            let mut renamed = None;
            if path.len() > 2 && path[path.len() - 2] == "as" {
                renamed = path.pop();
                path.pop();
            }
            if is_using && source.is_empty() {
                file.imports.used.insert((module.clone(), path.join(".")));
            } else if let Some(name) = path.pop().filter(|_| item.iter().any(|token| token.name().is_some())) {
                let marks = source.iter().chain(item).filter(|token| **token != Token::Newline);
                let dots: usize = marks
                    .map_while(|token| if let Token::Punctuation(dots) = token { Some(dots.len()) } else { None })
                    .sum();
                let outer = if dots == 0 { 0 } else { (self.modules.len() + 1).saturating_sub(dots) };
                let whole = [&self.modules[..outer], &path].concat().join(".");
                let whole = if whole.is_empty() { "Main".to_owned() } else { whole };
                let key = (module.clone(), renamed.unwrap_or(name.clone()));
                file.imports.names.insert(key, Origin { qualifier: path.join("."), path: whole, name });
            }
        }
    }

    pub(super) fn export(&mut self, end: usize) {
        let module = self.module();
        for name in self.lexemes[self.next + 1..end].iter().filter_map(|lexeme| lexeme.token.name()) {
            self.store.names.set_exported(&module, &name, true);
        }
    }

    /// Gives a name its meaning in the current module.
    pub(super) fn bind(&mut self, name: &str, id: Id) -> Result<()> {
        let module = self.module();
        if let Some(file) = &mut self.file {
            if self.store.names.get(&module, name) == Some(id) {
                return Ok(());
            }
            if self.modules.is_empty() {
                file.imports.top_level.insert(name.to_owned());
            } else if !self.store.names.has_export_status(&module, name) {
                self.store.names.set_exported(&module, name, false);
            }
        }
        self.store.bind_name(&module, name, id)
    }

    pub(super) fn resolve(&self, qualifier: &str, name: &str) -> Result<Id> {
        let module = self.module();
        let inner = if qualifier.is_empty() { module.clone() } else { format!("{module}.{qualifier}") };
        if let Some(found) = self.store.names.meaning(&inner, name) {
            return found;
        }
        let Some(imports) = self.file.as_ref().map(|file| &file.imports) else {
            return self.store.look_up(qualifier, name);
        };
        let first = if qualifier.is_empty() { name } else { qualifier.split('.').next().unwrap_or_default() };
        match imports.names.get(&(module.clone(), first.to_owned())) {
            Some(origin) if qualifier.is_empty() => match self.store.names.meaning(&origin.path, &origin.name) {
                Some(found) => found,
                None if origin.qualifier.is_empty() => self.visible(imports, &origin.path, &origin.name),
                None => self.store.look_up(&origin.qualifier, &origin.name),
            },
            Some(origin) => {
                let qualifier = qualifier.replacen(first, &origin.name, 1);
                let exact = self.store.names.meaning(&format!("{}.{qualifier}", origin.path), name);
                exact.unwrap_or_else(|| self.store.look_up(&qualifier, name))
            }
            None if qualifier.is_empty() => self.visible(imports, &module, name),
            None => self.store.look_up(qualifier, name),
        }
    }

    /// Resolves a name that a module neither defines nor imports by name.
    fn visible(&self, imports: &Imports, module: &str, name: &str) -> Result<Id> {
        if imports.doubtful.contains(name) {
            return Err(self.store.unknown(name, name));
        }
        let is_exported = |path: &str| self.store.names.is_exported(path, name);
        let is_used = |path: &str| {
            let mut endings = path.match_indices('.').map(|(dot, _)| &path[dot + 1..]).chain([path]);
            endings.any(|ending| imports.used.contains(&(module.to_owned(), ending.to_owned())))
        };
        let is_in_scope = |path: &str| match path {
            "Base" | "Core" => is_exported(path),
            // An earlier file may be one that this module includes.
            "Main" => !imports.top_level.contains(name),
            _ => is_exported(path) && is_used(path),
        };
        // The `using` of a package that was loaded on purpose may be in the file that includes this one.
        let is_loaded = |path: &str| {
            is_exported(path) && path != "Main" && !matches!(path.split('.').next(), Some("Base" | "Core"))
        };
        if let Some(found) =
            self.store.choose(name, name, is_in_scope).or_else(|| self.store.choose(name, name, is_loaded))
        {
            return found;
        }
        Err(self.store.unknown(name, name))
    }
}
