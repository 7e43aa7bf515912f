//! The Rust passes and named pipelines that pipeline text can use.

use juliair_dialect::Runtime;

use super::definition::{Body, Erase, is_guarded};
use super::{AnyPass, Level, Options, PassInfo};
use crate::{Error, ErrorKind};

/// One occurrence of a pass in a pipeline.
#[derive(Clone)]
pub(crate) struct Instance {
    pub(crate) info: PassInfo,
    pub(crate) is_guarded: bool,
    /// How the pipeline's text gave it, with its options.
    pub(crate) spelling: String,
    pub(crate) runtime: Runtime,
    pub(crate) body: Body,
}

#[derive(Clone)]
struct Entry {
    info: PassInfo,
    is_guarded: bool,
    level: Level,
    build: fn(&Options) -> Result<Body, Error>,
    defaults: Vec<(String, String)>,
}

/// Turns the text between a named pipeline's `<` and `>` into a module pipeline.
type Expander = fn(&str, &Runtime) -> Result<String, Error>;

/// The Rust passes and named pipelines that pipeline text can use beside LLVM's.
#[derive(Clone, Default)]
pub struct Registry {
    passes: Vec<Entry>,
    pipelines: Vec<(&'static str, Expander)>,
}

impl Registry {
    /// Registers a pass under its name and alias, in place of any other of that name:
    /// `registry.register::<MyPass, _>()`.
    pub fn register<P: AnyPass<L>, L>(&mut self) -> &mut Self {
        self.passes.retain(|entry| entry.info.name() != P::INFO.name());
        let build = |options: &Options| P::from_options(options).map(Erase::erase);
        self.passes.push(Entry {
            info: P::INFO,
            is_guarded: is_guarded::<P>(),
            level: P::LEVEL,
            build,
            defaults: Vec::new(),
        });
        self
    }

    /// Registers a name that stands for a module pipeline. `expand` gets the text between the
    /// name's `<` and `>`, and returns that pipeline's text.
    pub fn register_pipeline(
        &mut self,
        name: &'static str,
        expand: fn(&str, &Runtime) -> Result<String, Error>,
    ) -> &mut Self {
        self.pipelines.retain(|(other, _)| *other != name);
        self.pipelines.push((name, expand));
        self
    }

    /// Sets an option, policy or fact for the occurrences of a pass that do not give it.
    ///
    /// # Errors
    /// If there is no such pass or option, or the value is not valid.
    pub fn set_default(&mut self, pass: &str, option: &str, value: &str) -> Result<&mut Self, Error> {
        let index =
            self.position(pass).ok_or_else(|| Error::new(ErrorKind::Pipeline, format!("there is no pass `{pass}`")))?;
        let entry = &mut self.passes[index];
        let option = option.replace('_', "-");
        // Whether a value is valid does not depend on the version.
        let any_runtime = Runtime::new(juliair_dialect::Dialect::new(juliair_dialect::Version::NEWEST));
        Options::new(&any_runtime)
            .with(&entry.info, &option, value)
            .map_err(|error| error.in_pass(entry.info.name()))?;
        entry.defaults.push((option, value.to_owned()));
        Ok(self)
    }

    /// Replaces the named pipelines in a module pipeline's text by what they stand for.
    ///
    /// # Errors
    /// If the text is malformed, or a named pipeline rejects its options.
    pub fn expand(&self, text: &str, runtime: &Runtime) -> Result<String, Error> {
        super::resolve::expand(self, &super::syntax::parse(text)?, runtime, 0)
    }

    /// The registered passes, in order.
    pub fn passes(&self) -> impl Iterator<Item = (&PassInfo, Level)> {
        self.passes.iter().map(|entry| (&entry.info, entry.level))
    }

    /// The pass that has this name or alias.
    pub fn pass(&self, name: &str) -> Option<&PassInfo> {
        Some(&self.passes[self.position(name)?].info)
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.passes.iter().rposition(|entry| entry.info.name() == name || entry.info.alias() == Some(name))
    }

    pub(crate) fn pipeline(&self, name: &str) -> Option<Expander> {
        self.pipelines.iter().find(|(other, _)| *other == name).map(|&(_, expand)| expand)
    }

    /// Builds the pass of this name, if it is one of these.
    pub(crate) fn instantiate(&self, name: &str, options: &str, runtime: &Runtime) -> Option<Result<Instance, Error>> {
        let Entry { info, is_guarded, build, defaults, .. } = &self.passes[self.position(name)?];
        let spelling = if options.is_empty() { name.to_owned() } else { format!("{name}<{options}>") };
        let instance = defaults
            .iter()
            .try_fold(Options::new(runtime), |options, (name, value)| options.with(info, name, value))
            .and_then(|defaults| defaults.with_text(info, options))
            .and_then(|options| {
                let (body, runtime) = (build(&options)?, options.runtime().clone());
                Ok(Instance { info: *info, is_guarded: *is_guarded, spelling, body, runtime })
            });
        Some(instance.map_err(|error| error.in_pass(info.name())))
    }
}
