//! Turns a user's pipeline text into text that LLVM can parse and run without exiting.

use juliair_dialect::Runtime;

use super::registry::Instance;
use super::syntax::{self, Element};
use super::{Level, Registry};
use crate::{Error, ErrorKind};

/// The manager that an element stands in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nest {
    Module,
    CallGraph,
    Function,
    Loop,
    MemorySsaLoop,
}

impl Nest {
    fn is_loop(self) -> bool {
        matches!(self, Self::Loop | Self::MemorySsaLoop)
    }
}

/// A piece of a pipeline, as LLVM is to parse it.
#[derive(Clone)]
pub(crate) struct Resolved {
    /// Text that LLVM reads as `opt` would, taking the level of all passes from the first.
    pub(crate) inferred: Option<String>,
    /// A module pipeline, for when the passes are of several levels.
    pub(crate) explicit: String,
}

pub(crate) struct Resolver<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) runtime: &'a Runtime,
    /// The Rust passes so far. LLVM's text names them by position.
    pub(crate) instances: &'a mut Vec<Instance>,
}

impl Resolver<'_> {
    pub(crate) fn text(&mut self, text: &str) -> Result<Option<Resolved>, Error> {
        let elements = syntax::parse(text)?;
        let explicit = self.list(&elements, Nest::Module, 0)?;
        if explicit.is_empty() {
            return Ok(None);
        }
        let known = self.instances.len();
        let inferred = self.list(&elements, Nest::Function, 0).ok();
        if inferred.is_none() {
            self.instances.truncate(known);
        }
        Ok(Some(Resolved { inferred, explicit: format!("module({explicit})") }))
    }

    pub(crate) fn instance(&mut self, instance: Instance) -> Result<Resolved, Error> {
        Ok(Resolved { inferred: None, explicit: self.place(instance, Nest::Module)? })
    }

    /// Text for a manager of `level` that another program has made.
    pub(crate) fn text_in(&mut self, text: &str, level: Level) -> Result<String, Error> {
        let (nest, manager) = match level {
            Level::Module => (Nest::Module, "module"),
            Level::Function => (Nest::Function, "function"),
            // That manager may well have MemorySSA.
            Level::Loop => return self.list(&syntax::parse(text)?, Nest::MemorySsaLoop, 0),
        };
        let passes = self.list(&syntax::parse(text)?, nest, 0)?;
        Ok(if passes.is_empty() { passes } else { format!("{manager}({passes})") })
    }

    fn list(&mut self, elements: &[Element<'_>], nest: Nest, depth: usize) -> Result<String, Error> {
        if depth > syntax::MOST_NESTING {
            return Err(syntax::too_deep());
        }
        let known = self.instances.len();
        let mut texts =
            elements.iter().map(|element| self.element(element, nest, depth)).collect::<Result<Vec<_>, _>>()?;
        // LLVM rejects an empty manager.
        texts.retain(|text| !text.is_empty());
        // This lets the bridge skip the others, should a guarded pass leave invalid IR.
        if self.instances[known..].iter().any(|instance| instance.is_guarded) {
            texts.push("rust-pass-guard".to_owned());
        }
        Ok(texts.join(","))
    }

    fn element(&mut self, element: &Element<'_>, nest: Nest, depth: usize) -> Result<String, Error> {
        let Element { name, options, inner } = element;
        if let Some(inner) = inner {
            return self.manager(element, inner, nest, depth);
        }
        if let Some(instance) = self.registry.instantiate(name, options.unwrap_or_default(), self.runtime) {
            return self.place(instance?, nest);
        }
        if let Some(expand) = self.registry.pipeline(name) {
            if nest != Nest::Module {
                return Err(misplaced(name, "a module pipeline"));
            }
            let text = expand(options.unwrap_or_default(), self.runtime)?;
            return self.list(&syntax::parse(&text)?, nest, depth + 1);
        }
        llvm_pass(element, nest)
    }

    fn manager(
        &mut self,
        element: &Element<'_>,
        inner: &[Element<'_>],
        nest: Nest,
        depth: usize,
    ) -> Result<String, Error> {
        let inner_nest = match element.name {
            "module" => Nest::Module,
            "cgscc" => Nest::CallGraph,
            "function" => Nest::Function,
            "if-changed" | "if-loops" if !nest.is_loop() => Nest::Function,
            "loop" if nest == Nest::MemorySsaLoop => nest,
            "loop" => Nest::Loop,
            "loop-mssa" => Nest::MemorySsaLoop,
            name if self.registry.pass(name).is_some() || self.registry.pipeline(name).is_some() => {
                return Err(Error::new(ErrorKind::Pipeline, format!("`{name}` takes no inner pipeline")));
            }
            _ => nest,
        };
        let inner = self.list(inner, inner_nest, depth + 1)?;
        if inner.is_empty() {
            return Ok(inner);
        }
        let text = format!("{}({inner})", spelling(element));
        let needs_function = inner_nest.is_loop() || inner_nest == Nest::Function && element.name != "function";
        Ok(if needs_function { in_function(text, nest) } else { text })
    }

    /// Records a Rust pass, and returns its placeholder inside the managers that it needs.
    fn place(&mut self, instance: Instance, nest: Nest) -> Result<String, Error> {
        let placeholder = format!("rust-pass-{}", self.instances.len());
        let name = instance.info.name();
        let text = match (instance.body.level(), nest) {
            (Level::Module, Nest::Module) | (Level::Loop, Nest::Loop) => placeholder,
            (Level::Module, _) => return Err(misplaced(name, "a module pass")),
            (Level::Function, Nest::Loop | Nest::MemorySsaLoop) => return Err(misplaced(name, "a function pass")),
            (Level::Function, _) => in_function(placeholder, nest),
            (Level::Loop, Nest::MemorySsaLoop) if instance.info.preserves_memory_ssa() => placeholder,
            (Level::Loop, Nest::MemorySsaLoop) => {
                return Err(Error::new(ErrorKind::Pipeline, format!("`{name}` does not keep MemorySSA valid"))
                    .with_remedy("put it in `loop(…)` instead of `loop-mssa(…)`"));
            }
            (Level::Loop, _) => in_function(format!("loop({placeholder})"), nest),
        };
        self.instances.push(instance);
        Ok(text)
    }
}

/// Spells `elements` with the named pipelines among them, and in their `module(…)`s, written out.
pub(super) fn expand(
    registry: &Registry,
    elements: &[Element<'_>],
    runtime: &Runtime,
    depth: usize,
) -> Result<String, Error> {
    if depth > syntax::MOST_NESTING {
        return Err(syntax::too_deep());
    }
    let spell = |element: &Element<'_>| match (&element.inner, registry.pipeline(element.name)) {
        (None, Some(expander)) => {
            let text = expander(element.options.unwrap_or_default(), runtime)?;
            expand(registry, &syntax::parse(&text)?, runtime, depth + 1)
        }
        (None, None) => Ok(spelling(element)),
        (Some(inner), _) => {
            let none = Registry::default();
            let registry = if element.name == "module" { registry } else { &none };
            Ok(format!("{}({})", spelling(element), expand(registry, inner, runtime, depth + 1)?))
        }
    };
    Ok(elements.iter().map(spell).collect::<Result<Vec<_>, Error>>()?.join(","))
}

/// One of LLVM's passes, without the traps that make LLVM exit.
fn llvm_pass(element: &Element<'_>, nest: Nest) -> Result<String, Error> {
    let options = element.options.unwrap_or_default();
    match element.name {
        // In pipeline text LLVM aborts unless one iteration reaches a fixpoint, as real IR may not.
        "instcombine" if !options.contains("verify-fixpoint") => {
            Ok(format!("instcombine<no-verify-fixpoint{}{options}>", if options.is_empty() { "" } else { ";" }))
        }
        "licm" | "lnicm" if nest == Nest::Loop => {
            Err(Error::new(ErrorKind::Pipeline, format!("`{}` needs MemorySSA", element.name))
                .with_remedy("put it in `loop-mssa(…)` instead of `loop(…)`"))
        }
        "licm" | "lnicm" if nest != Nest::MemorySsaLoop => {
            Ok(in_function(format!("loop-mssa({})", spelling(element)), nest))
        }
        "vector-combine" if options == "early" => Ok(in_function(spelling(element), nest)),
        name @ ("if-changed" | "if-loops") => {
            Err(Error::new(ErrorKind::Pipeline, format!("`{name}` needs an inner pipeline: `{name}(…)`")))
        }
        // LLVM's own tests have passes that crash, or break the IR.
        name if name.starts_with("rust-pass-") || name.starts_with("trigger-") => {
            Err(Error::new(ErrorKind::Pipeline, format!("there is no pass `{name}`")))
        }
        _ => Ok(spelling(element)),
    }
}

fn spelling(element: &Element<'_>) -> String {
    element.options.map_or_else(|| element.name.to_owned(), |options| format!("{}<{options}>", element.name))
}

fn in_function(text: String, nest: Nest) -> String {
    if matches!(nest, Nest::Module | Nest::CallGraph) { format!("function({text})") } else { text }
}

fn misplaced(name: &str, what: &str) -> Error {
    Error::new(ErrorKind::Pipeline, format!("`{name}` is {what}, so it cannot run inside this manager"))
        .with_remedy("move it out of the parentheses around it")
}
