//! What is done to one module: parse, run the pipeline, verify, and print or compile.

use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::{
    Clock, CodeGenerator, ErrorKind, Format, PassManager, Report, Runtime, TargetChoice, parse_module_for,
};
use juliair_gc::{AllocationInput, AllocationSummary, SavedSummaries};
use regex_lite::Regex;

use crate::arguments::Arguments;
use crate::{Error, explain, setup};

/// A module or archive after the pipeline.
#[derive(Default)]
pub(crate) struct Optimized {
    /// Empty if no output is wanted.
    pub contents: Vec<u8>,
    pub report: Report,
    /// If allocations are asked about, each module's, with what messages call the module.
    pub summaries: Vec<(String, AllocationSummary)>,
    /// If they are to be saved, what each module promises of its exported functions.
    pub exports: Vec<SavedSummaries>,
}

/// What is written for a module.
#[derive(Clone, Copy)]
pub(crate) enum Product {
    Ir(Format),
    Code(CodeGenerator),
}

impl Product {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Ir(Format::Text) => "ll",
            Self::Ir(_) => "bc",
            Self::Code(generator) if generator.writes_assembly => "s",
            Self::Code(_) => "o",
        }
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Ir(Format::Text) | Self::Code(CodeGenerator { writes_assembly: true, .. }))
    }
}

pub(crate) struct Optimizer {
    manager: PassManager,
    target: TargetChoice,
    verifies_result: bool,
    product: Option<Product>,
    summarises: bool,
    keeps_frames: bool,
    denied: Vec<Regex>,
    imports: Option<SavedSummaries>,
    saves_exports: bool,
}

impl Optimizer {
    pub(crate) fn new(arguments: &Arguments, runtime: &Runtime) -> Result<Self, Error> {
        let target = setup::target(arguments)?;
        let mut registry = setup::registry(arguments, &target)?;
        let (pipeline, topics) = explain::prepare(arguments, &mut registry, runtime)?;
        let mut manager = PassManager::new(runtime).with_registry(registry).add_text(&pipeline);
        for topic in topics.into_iter().chain(arguments.report_remarks.iter().map(String::as_str)) {
            manager = manager.keeping_remarks(topic);
        }
        if let Some(names) = &arguments.aa_pipeline {
            manager = manager.with_alias_analyses(names);
        }
        if arguments.summary || arguments.report.is_some() {
            manager = manager.with_clock(Clock::ThreadCpu);
        }
        if arguments.pass_remarks_output.is_some() {
            manager = manager.recording_remarks(arguments.pass_remarks_filter.as_deref().unwrap_or_default());
        }
        if arguments.debug_pass_manager {
            manager = manager.logging_passes();
        }
        if !arguments.disable_dialect_check {
            manager = manager.checking_dialect();
        }
        if arguments.verify_each {
            manager = manager.verifying_each();
        }
        Ok(Self {
            manager,
            target,
            verifies_result: !arguments.disable_verify,
            product: arguments.product(),
            keeps_frames: arguments.explain_call.is_some(),
            summarises: arguments.asks_about_allocations(),
            denied: arguments.deny_allocations.clone(),
            imports: setup::summaries(arguments)?,
            saves_exports: arguments.save_summaries.is_some(),
        })
    }

    pub(crate) fn product(&self) -> Option<Product> {
        self.product
    }

    pub(crate) fn describe(&self) -> Result<String, Error> {
        self.manager.describe().map_err(pipeline_mistake)
    }

    /// Owned `contents` are freed once they are parsed, unless allocations are asked about.
    pub(crate) fn module(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<Optimized, Error> {
        self.try_module(name, contents).map_err(|cause| match cause.kind() {
            ErrorKind::Pipeline | ErrorKind::Option if cause.function().is_none() => pipeline_mistake(cause),
            _ => Error::Input { input: name.to_owned(), cause },
        })
    }

    fn try_module(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<Optimized, juliair_core::Error> {
        let context = Context::create();
        let compiles = matches!(self.product, Some(Product::Code(_)));
        if !self.summarises && !compiles && self.imports.is_none() {
            let (module, report) = self.manager.run_on_file(&context, contents, name, &self.target)?;
            return self.result(module, report);
        }
        let parse = |contents: &[u8]| {
            let module = parse_module_for(&context, contents, name, &self.target)?;
            if compiles {
                self.target.default_to_host(&module);
            }
            Ok::<_, juliair_core::Error>(module)
        };
        let (runtime, module) = (self.manager.runtime(), parse(contents.as_ref())?);
        if !self.summarises {
            drop(contents);
            let report = self.run(&module)?;
            return self.result(module, report);
        }
        let is_denied = |name: &str| self.denied.iter().any(|it| it.is_match(name));
        let input = AllocationInput::of(&module, runtime, is_denied).keeping_frames(self.keeps_frames);
        let report = self.run(&module)?;
        let mut summary = input.summary(&module, &report, runtime);
        let result = self.result(module, report)?;
        if input.has_deleted(&summary) {
            input.add_deleted(&mut summary, &parse(contents.as_ref())?, runtime, |copy| self.run(copy))?;
        }
        Ok(Optimized { summaries: vec![(name.to_owned(), summary)], ..result })
    }

    fn result(&self, module: Module<'_>, report: Report) -> Result<Optimized, juliair_core::Error> {
        let exports = self.saves_exports.then(|| SavedSummaries::of(&module, self.manager.runtime())).transpose()?;
        Ok(Optimized {
            contents: self.write(module)?,
            report,
            summaries: Vec::new(),
            exports: exports.into_iter().collect(),
        })
    }

    fn run(&self, module: &Module<'_>) -> Result<Report, juliair_core::Error> {
        self.imports.iter().try_for_each(|imports| imports.import_into(module, self.manager.runtime()))?;
        match self.target.apply(module)? {
            Some(machine) => self.manager.run_for(module, &machine),
            None => self.manager.run(module),
        }
    }

    fn write(&self, module: Module<'_>) -> Result<Vec<u8>, juliair_core::Error> {
        let contents = match self.product {
            Some(Product::Ir(Format::Text)) if !self.verifies_result => {
                Ok(juliair_core::write_module(&module, Format::Text))
            }
            Some(Product::Ir(format)) => juliair_core::try_write_module(&module, format),
            Some(Product::Code(generator)) => match generator.compile(module, &self.target) {
                Err(broken) if broken.kind() == ErrorKind::InvalidIr => Err(broken),
                outcome => return outcome,
            },
            None if self.verifies_result => juliair_core::verify_module(&module).map(|()| Vec::new()),
            None => Ok(Vec::new()),
        };
        contents.map_err(|broken| {
            juliair_core::Error::new(broken.kind(), format!("after the passes, {}", broken.message()))
                .with_remedy("--verify-each names the pass that broke it")
        })
    }
}

fn pipeline_mistake(cause: juliair_core::Error) -> Error {
    let names_no_pass = cause.message().starts_with("unknown ") && cause.remedy().is_none();
    Error::usage(if names_no_pass { cause.with_remedy("--list-passes lists Julia's passes") } else { cause })
}
