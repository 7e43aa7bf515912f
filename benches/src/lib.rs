//! The benchmarks' cases: each pass with the input that it gets inside the pipeline.
//!
//! `cargo bench` runs them on a built-in module. With `JULIAIR_BENCH_INPUTS=DIR` the cases that
//! real code exercises run on that directory's `.ll` and `.bc` files, which are IR of Julia 1.12.
#![forbid(unsafe_code)]

use std::error::Error;
use std::path::Path;
use std::time::Duration;
use std::{fs, iter};

use juliair_core::dialect::{Collector, Fact, ThreadState};
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::TargetMachine;
use juliair_core::{PassManager, Report, Runtime, TargetChoice, parse_module};
use juliair_pipeline::{JuliaPipeline, registry};

const DECLARATIONS: &str = include_str!("../ir/declarations.ll");
const FUNCTION: &str = include_str!("../ir/function.ll");
const COLLECTOR: &str = include_str!("../ir/collector.json");
const CUSTOM_DECLARATIONS: &str = include_str!("../ir/custom-declarations.ll");
const CUSTOM_FUNCTION: &str = include_str!("../ir/custom.ll");
const COPIES: usize = 50;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// What a case runs on.
#[derive(Clone, Copy)]
enum Input {
    /// Ordinary code, after the pipeline has run up to this pass's first occurrence.
    Before(&'static str),
    /// Ordinary code as the code generator leaves it.
    Unoptimised,
    /// Ordinary code, marked as an image.
    Image,
    /// Functions that consist of these instructions, which are too rare in ordinary code.
    Repeating(&'static str),
    /// Copies of this function.
    Whole(&'static str),
}

/// A pass or pipeline, with its dialect and input.
pub struct Case {
    /// The benchmark's name: that of the pass, or the pipeline's text.
    pub name: &'static str,
    /// `None` for the collector of `ir/collector.json`, which has its own code and pipeline.
    julia: Option<&'static str>,
    input: Input,
}

const fn in_pipeline(name: &'static str) -> Case {
    Case { name, julia: Some("1.12"), input: Input::Before(name) }
}

const fn rare(name: &'static str, julia: &'static str, body: &'static str) -> Case {
    Case { name, julia: Some(julia), input: Input::Repeating(body) }
}

const fn custom(name: &'static str, input: Input) -> Case {
    Case { name, julia: None, input }
}

/// Every case.
pub const CASES: &[Case] = &[
    in_pipeline("jl-propagate-addrspaces"),
    in_pipeline("jl-alloc-opt"),
    Case { name: "jl-sink-allocs", julia: Some("1.12"), input: Input::Before("jl-alloc-opt") },
    in_pipeline("jl-cpu-features"),
    in_pipeline("jl-lower-simdloop"),
    in_pipeline("jl-licm"),
    in_pipeline("jl-gc-invariant-verifier"),
    in_pipeline("jl-remove-ni"),
    Case { name: "jl-print-root-plan", julia: Some("1.12"), input: Input::Before("jl-late-lower-gc-frame") },
    in_pipeline("jl-late-lower-gc-frame"),
    in_pipeline("jl-final-lower-gc"),
    in_pipeline("jl-lower-ptls"),
    in_pipeline("jl-remove-addrspaces"),
    Case { name: "jl-demote-float16", julia: Some("1.10"), input: Input::Unoptimised },
    Case { name: "jl-combine-muladd", julia: Some("1.11"), input: Input::Unoptimised },
    Case { name: "jl-remove-all-addrspaces", julia: Some("1.12"), input: Input::Before("jl-remove-addrspaces") },
    Case { name: "jl-multiversioning", julia: Some("1.12"), input: Input::Image },
    rare(
        "jl-lower-exc-handlers",
        "1.12",
        "call { i32, ptr } @julia.except_enter(ptr %p)  call void @ijl_pop_handler(ptr %p, i32 1)",
    ),
    rare(
        "jl-expand-atomic-modify",
        "1.13",
        "call { i64, i64 } (ptr, ptr, i8, i8, ...) @julia.atomicmodify.i64.p0(ptr align 8 %p, ptr @plus, i8 7, i8 1, i64 1)",
    ),
    rare("jl-cancellation-lowering", "1.15", "call ptr @julia.get_pgcstack()  call i32 @julia.cancellation_point()"),
    rare("jl-protect-objects", "1.12", COPIED_PAIR),
    rare("jl-hide-constants", "1.12", "load ptr, ptr @plus, !invariant.load !{}"),
    rare("jl-reveal-constants", "1.12", "load volatile ptr, ptr @plus, !juliair.hidden !{}"),
    Case { name: "jl-index-tuples", julia: Some("1.12"), input: Input::Whole(MIXED_TUPLE) },
    rare("jl-late-gc-cleanup", "1.12", PRESERVES),
    rare("jl-drop-runtime", "1.12", "call ptr @julia.get_pgcstack()"),
    rare("jl-fold-words", "1.12", "call i1 @juliair.is_object(ptr addrspace(10) null)"),
    rare("jl-lower-words", "1.12", "call i1 @juliair.is_object(ptr addrspace(10) null)"),
    Case { name: "julia<level=2>", julia: Some("1.12"), input: Input::Unoptimised },
    Case { name: "julia<level=2;tuned>", julia: Some("1.12"), input: Input::Unoptimised },
    custom("jl-prepare-gc", Input::Unoptimised),
    custom("jl-place-polls", Input::Repeating(SPINS)),
    custom("jl-prune-polls", Input::Repeating(NEEDLESS_POLL)),
    custom("jl-spread-polls", Input::Repeating(SPINS_AND_POLLS)),
    custom("jl-expand-runtime", Input::Before("jl-expand-runtime")),
    custom(RELOADING[0], Input::Repeating(MAY_BE_UNDEFINED)),
    custom(RELOADING[1], Input::Before(RELOADING[1])),
    custom(RELOADING[2], Input::Before(RELOADING[2])),
    custom("jl-lower-thread-state", Input::Before("jl-lower-thread-state")),
    custom("jl-relax-tail-calls", Input::Whole(SPILLING_TAIL_CALL)),
    custom("jl-summarize", Input::Unoptimised),
    custom("jl-count-allocs", Input::Unoptimised),
    custom("jl-specialize", Input::Whole(BOXED_ARGUMENT)),
    custom("jl-stack-buffers", Input::Whole(TEMPORARY)),
    custom(MAPPING[0], Input::Before(MAPPING[0])),
    custom(MAPPING[1], Input::Before(MAPPING[1])),
    custom(FAST_CALLS[0], Input::Whole(WIDE_TAIL_CALL)),
    custom(FAST_CALLS[1], Input::Whole(WIDE_TAIL_CALL)),
    custom("jl-lower-gc", Input::Unoptimised),
    custom("jl-lower-gc<unoptimized>", Input::Unoptimised),
    custom("jl-lower-gc<check>", Input::Unoptimised),
];

/// The passes that only a collector that moves objects has.
const RELOADING: [&str; 3] = ["jl-prepare-reloads", "jl-split-references", "jl-reload-roots"];

/// Those of one with stack maps, and with an argument area.
const MAPPING: [&str; 2] = ["jl-map-roots", "jl-record-roots"];
const FAST_CALLS: [&str; 2] = ["jl-pin-thread", "jl-finish-calls"];

const WIDE_TAIL_CALL: &str = r#"define tailcc void @work_NUMBER(ptr "gc-thread" %thread, ptr %next, i128 %wide) {
    musttail call tailcc void %next(ptr %thread, ptr %next, i128 %wide)
    ret void }"#;

const BOXED_ARGUMENT: &str = r#"define i64 @unbox_NUMBER(ptr "gc-thread" %thread, ptr addrspace(10) %box) {
    %x = load i64, ptr addrspace(10) %box
    ret i64 %x }
    define i64 @work_NUMBER(ptr "gc-thread" %thread, i64 %x) {
    %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
    store i64 %x, ptr addrspace(10) %box
    %y = call i64 @unbox_NUMBER(ptr %thread, ptr addrspace(10) %box)
    ret i64 %y }"#;

const TEMPORARY: &str = r#"define i64 @work_NUMBER(ptr "gc-thread" %thread, i64 %bytes) {
    %array = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 %bytes, ptr null)
    %first = load i64, ptr addrspace(10) %array
    ret i64 %first }"#;

const MIXED_TUPLE: &str = "define ptr addrspace(10) @work_NUMBER(ptr %task, ptr addrspace(10) %type, i64 %index) {
    %tuple = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type)
    store i128 1, ptr addrspace(10) %tuple
    %element = call ptr addrspace(10) @ijl_get_nth_field_checked(ptr addrspace(10) %tuple, i64 %index)
    ret ptr addrspace(10) %element }";

const COPIED_PAIR: &str = "%pair = alloca { i64, ptr addrspace(10) }
    call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr %p, i64 16, i1 false)
    call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %pair, i64 16, i1 false)";

const SPINS: &str = "br label %loop
    loop: %again = load volatile i1, ptr %p
    br i1 %again, label %loop, label %done
    done:";

const SPINS_AND_POLLS: &str = r#"br label %loop
    loop: %again = load volatile i1, ptr %p
    call void @julia.safepoint(ptr null) "gc-placed-poll"
    br i1 %again, label %loop, label %done
    done:"#;

const MAY_BE_UNDEFINED: &str = "%is_set = load i1, ptr %p
    %object = load ptr addrspace(10), ptr %p
    select i1 %is_set, ptr addrspace(10) %object, ptr addrspace(10) undef";

const SPILLING_TAIL_CALL: &str = "define tailcc void @work_NUMBER(ptr %next, i128 %wide) {
    musttail call tailcc void %next(ptr %next, i128 %wide)
    ret void }";

const NEEDLESS_POLL: &str = r#"call void @julia.safepoint(ptr null) "gc-placed-poll""#;

const PRESERVES: &str = "%region = call token (...) @llvm.julia.gc_preserve_begin(ptr %p)
    call void @llvm.julia.gc_preserve_end(token %region)";

/// A case with its inputs parsed and brought to where the pass runs.
pub struct Prepared<'ctx> {
    name: &'static str,
    manager: PassManager,
    modules: Vec<(Module<'ctx>, Option<TargetMachine>)>,
}

impl Case {
    /// Builds the inputs, from the files in `real_code` if that is given and suits the case.
    ///
    /// # Errors
    /// If a file cannot be read, or the passes before this one fail on it.
    pub fn prepare<'ctx>(&self, context: &'ctx Context, real_code: Option<&Path>) -> Outcome<Prepared<'ctx>> {
        let (runtime, pipeline, alias_analyses) = match self.julia {
            Some(julia) => (runtime(julia)?, "julia", JuliaPipeline::default().alias_analyses()),
            None => {
                let collector = match Collector::from_json(COLLECTOR)? {
                    plain if RELOADING.contains(&self.name) => plain.with_moving_objects(),
                    plain if MAPPING.contains(&self.name) => plain.with_stack_maps("add_maps"),
                    _ if FAST_CALLS.contains(&self.name) => {
                        Collector::new("allocate", ThreadState::Argument).with_argument_area(8, 64)
                    }
                    plain => plain,
                };
                (Runtime::custom(collector)?, "jl-lower-gc", "default")
            }
        };
        let manager = |text: &str| {
            // A plan is printed only if its remark is wanted.
            let manager = PassManager::new(&runtime).with_registry(registry()).keeping_remarks("gc-roots");
            manager.with_alias_analyses(alias_analyses).add_text(text)
        };
        let sources = match (self.input, real_code) {
            (Input::Before(_) | Input::Unoptimised, Some(folder)) if self.julia.is_some() => read_modules(folder)?,
            _ => vec![self.built_in_source().into_bytes()],
        };
        let earlier = match self.input {
            Input::Before(pass) => prefix(&registry().expand(pipeline, &runtime)?, pass)?,
            _ => String::new(),
        };
        let (earlier, target) = (manager(&earlier), TargetChoice::new("", "", "")?);
        let prepare = |source| {
            let module = parse_module(context, source, self.name)?;
            let machine = target.apply(&module)?;
            run(&earlier, &module, machine.as_ref())?;
            Ok((module, machine))
        };
        let modules = sources.into_iter().map(prepare).collect::<Outcome<_>>()?;
        let text = if self.name == "jl-licm" { format!("loop-mssa({})", self.name) } else { self.name.to_owned() };
        Ok(Prepared { name: self.name, manager: manager(&text), modules })
    }

    fn built_in_source(&self) -> String {
        let (declarations, ordinary) =
            if self.julia.is_some() { (DECLARATIONS, FUNCTION) } else { (CUSTOM_DECLARATIONS, CUSTOM_FUNCTION) };
        let (function, ending) = match self.input {
            Input::Repeating(body) => {
                (format!("define void @work_NUMBER(ptr %p) {{ {body}  ret void }}"), String::new())
            }
            Input::Whole(function) => (function.to_owned(), String::new()),
            Input::Image => (ordinary.to_owned(), image_tables()),
            _ => (ordinary.to_owned(), String::new()),
        };
        let copies = (0..COPIES).map(|number| function.replace("NUMBER", &number.to_string()));
        let attributes = r#"attributes #0 = { "target-features"="+fma" }"#.to_owned();
        iter::once(declarations.to_owned()).chain(copies).chain([attributes, ending]).collect::<Vec<_>>().join("\n")
    }
}

impl Prepared<'_> {
    /// Runs the case once, on copies of its inputs.
    ///
    /// # Errors
    /// If the pass fails.
    pub fn run(&self) -> Outcome<Report> {
        let mut total = Report::default();
        for (module, machine) in &self.modules {
            total.merge(&run(&self.manager, &module.clone(), machine.as_ref())?);
        }
        Ok(total)
    }

    /// The time in the pass itself, or in all passes of a pipeline, during one [`Prepared::run`].
    pub fn time_in(&self, report: &Report) -> Duration {
        report.pass(self.name).map_or(report.time(), |pass| pass.time())
    }
}

fn run(manager: &PassManager, module: &Module<'_>, machine: Option<&TargetMachine>) -> Outcome<Report> {
    Ok(machine.map_or_else(|| manager.run(module), |machine| manager.run_for(module, machine))?)
}

fn runtime(julia: &str) -> Outcome<Runtime> {
    use Fact::*;
    // No Julia with reset contexts has a built-in profile, and the time does not depend on these.
    let facts = [
        TaskGcstack,
        TaskPtls,
        TaskEh,
        TaskResetCtx,
        ResetCtxSize,
        ResetCtxAlign,
        ResetCtxGcstack,
        ResetCtxEh,
        ResetCtxMctx,
    ];
    let made_up = if julia == "1.15" { &facts[..] } else { &[] };
    Ok(made_up.iter().try_fold(Runtime::julia(julia)?, |runtime, &fact| runtime.with_fact(fact, 8))?)
}

fn image_tables() -> String {
    let list = |item: fn(usize) -> String| (0..COPIES).map(item).collect::<Vec<_>>().join(", ");
    let (functions, indices) = (list(|number| format!("ptr @work_{number}")), list(|number| format!("i32 {number}")));
    format!(
        "@jl_fvars = global [{COPIES} x ptr] [{functions}]
         @jl_fvar_idxs = hidden constant [{COPIES} x i32] [{indices}]
         !llvm.module.flags = !{{!1, !2}}"
    )
}

/// The pipeline up to the first occurrence of `pass`, with the managers around that closed.
fn prefix(pipeline: &str, pass: &str) -> Outcome<String> {
    let before = pipeline[..pipeline.find(pass).ok_or("the pass is not in the pipeline")?].trim_end_matches(',');
    Ok(before.to_owned() + &")".repeat(before.matches('(').count() - before.matches(')').count()))
}

fn read_modules(folder: &Path) -> Outcome<Vec<Vec<u8>>> {
    let entries = fs::read_dir(folder).map_err(|cause| format!("cannot list {}: {cause}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll" || extension == "bc"));
    paths.sort();
    if paths.is_empty() {
        return Err(format!("{} has no .ll or .bc file", folder.display()).into());
    }
    paths.iter().map(|path| Ok(fs::read(path)?)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pass_has_a_case_in_which_it_has_work_to_do() {
        let registry = registry();
        for (info, _) in registry.passes().filter(|(info, _)| !info.is_marker()) {
            assert!(CASES.iter().any(|case| case.name == info.name()), "{} has no benchmark", info.name());
        }
        for case in CASES {
            let report = case.prepare(&Context::create(), None).and_then(|prepared| prepared.run()).unwrap();
            let changed = report.pass(case.name).map_or(report.changed(), |pass| pass.changes() > 0);
            let only_reads = ["jl-gc-invariant-verifier", "jl-print-root-plan"].contains(&case.name);
            assert_eq!(changed, !only_reads, "{}", case.name);
            assert_eq!(report.kept_remarks().len(), if case.name == "jl-print-root-plan" { COPIES + 1 } else { 0 });
        }
    }
}
