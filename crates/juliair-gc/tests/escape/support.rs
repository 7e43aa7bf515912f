//! `T`, `D` and `L` stand for tracked, derived and loaded pointers, and `NEW(N)` for an allocation
//! of `N` bytes. `PRESERVE(…)` opens a region, and `END(…)` closes one.

use juliair_core::{Registry, Report, parse_module};
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::module::Module;
use juliair_gc::{Error, PassManager, Runtime};

pub const VERSIONS: [&str; 6] = ["1.10", "1.11", "1.12", "1.13", "1.14", "1.15"];

const DECLARATIONS: &str = r#"
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
@other_type = external addrspace(10) global i8
declare T @make()
declare void @use(T)
declare void @use_address(ptr)
declare void @use_number(i64)
declare i1 @again()
declare void @first()
declare void @second()
declare void @throw(T) noreturn
declare i32 @setjmp(ptr) returns_twice
declare noalias nonnull T @julia.gc_alloc_obj(ptr, i64, T)
declare T @julia.typeof(T)
declare ptr @julia.pointer_from_objref(D)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @julia.write_barrier(T, ...)
declare void @llvm.memcpy.p10.p11.i64(T, D, i64, i1)
declare void @llvm.memset.p10.i64(T, i8, i64, i1)
"#;

const SPACES: [(&str, u32); 3] = [("T", 10), ("D", 11), ("L", 13)];

fn spell(text: &str) -> String {
    let mut pieces = text.split("NEW(");
    let start = pieces.next().unwrap().to_owned();
    let text = pieces.fold(start, |text, piece| {
        format!("{text}call T @julia.gc_alloc_obj(ptr @task, i64 {}", piece.replacen(')', ", T @type)", 1))
    });
    let text = text.replace("PRESERVE(", "call token (...) @llvm.julia.gc_preserve_begin(");
    let text = text.replace("END(", "call void @llvm.julia.gc_preserve_end(token ");
    let text = text.replace("BARRIER(", "call void (T, ...) @julia.write_barrier(");
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let words = text.split_inclusive(|c| !is_word(c)).map(|piece| {
        match SPACES.iter().find(|(short, _)| *short == piece.trim_end_matches(|c| !is_word(c))) {
            Some((_, space)) => format!("ptr addrspace({space}){}", &piece[1..]),
            None => piece.to_owned(),
        }
    });
    words.collect()
}

pub fn parse<'a>(context: &'a Context, text: &str) -> Module<'a> {
    parse_module(context, spell(&format!("{DECLARATIONS}{text}")), "test").unwrap()
}

pub fn manager(runtime: &Runtime, passes: &str) -> PassManager {
    let mut registry = Registry::default();
    juliair_gc::register(&mut registry);
    PassManager::new(runtime).with_registry(registry).add_text(passes)
}

/// The function `@f` after some passes, in the short notation.
pub struct Output {
    pub text: String,
    pub report: Report,
    pub is_unchanged: bool,
}

pub fn try_run(manager: &PassManager, text: &str) -> Result<Output, Error> {
    let context = Context::create();
    let module = parse(&context, text);
    let before = module.to_string();
    let outcome = manager.run(&module);
    let after = module.to_string();
    let report = outcome.inspect_err(|error| assert_eq!(after, before, "{error}"))?;
    module.verify().unwrap();
    let body = after.split("\ndefine ").find(|function| function.contains("@f(")).unwrap().split("\n}").next().unwrap();
    let shorten = |text: String, (short, space)| text.replace(&format!("ptr addrspace({space})"), short);
    Ok(Output { text: SPACES.into_iter().fold(body.to_owned(), shorten), report, is_unchanged: after == before })
}

#[track_caller]
pub fn run_for(version: &str, passes: &str, text: &str) -> Output {
    try_run(&manager(&Runtime::julia(version).unwrap(), passes), text).unwrap()
}

#[track_caller]
pub fn run(passes: &str, text: &str) -> Output {
    run_for("1.12", passes, text)
}

impl Output {
    /// The labels and calls, in order.
    pub fn story(&self) -> String {
        let events = self.text.lines().skip(1).filter_map(|line| {
            if line.starts_with(char::is_alphanumeric) {
                return line.split(' ').next();
            }
            let callee = line.split_once("call ")?.1.split_once('@')?.1.split_once('(')?.0;
            Some(match callee {
                "julia.gc_alloc_obj" => "new",
                "llvm.julia.gc_preserve_begin" => "preserve",
                "llvm.julia.gc_preserve_end" => "end",
                "llvm.lifetime.start.p0" => "born",
                "llvm.lifetime.end.p0" => "dead",
                _ if callee.starts_with("llvm.memset") => "clear",
                _ => callee.trim_start_matches("julia."),
            })
        });
        events.collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn tells(&self, story: &str) -> &Self {
        assert_eq!(self.story(), story, "in\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn has(&self, text: &str) -> &Self {
        assert!(self.text.contains(text), "no `{text}` in\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(!self.text.contains(text), "`{text}` in\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn allocates(&self, sites: usize) -> &Self {
        assert_eq!(self.text.matches("@julia.gc_alloc_").count(), sites, "in\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn is_as_before(&self) {
        assert!(self.is_unchanged && !self.report.changed(), "changed to\n{}", self.text);
    }
}
