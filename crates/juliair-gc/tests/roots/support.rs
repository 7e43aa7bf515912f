//! `T`, `D`, `C` and `L` stand for tracked, derived, callee-rooted and loaded pointers.

use juliair_core::dialect::Fact;
use juliair_core::parse_module;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{Error, LateLowerGcFrame, PassManager, Runtime};

const DECLARATIONS: &str = r#"
target triple = "x86_64-unknown-linux-gnu"
@constant = external constant T
declare T @make()
declare { T, i8 } @make_pair()
declare <2 x T> @make_two()
declare void @use(T)
declare void @read(D)
declare void @use_rooted(C)
declare void @fill(ptr)
declare void @first()
declare void @second()
declare void @throw(T) noreturn
declare i32 @setjmp(ptr) returns_twice
declare i32 @personality(...)
declare T @generic(T, ptr, i32)
declare ptr @julia.get_pgcstack()
declare T @julia.call(ptr, T, ...)
declare T @julia.call2(ptr, T, T, ...)
declare T @julia.gc_alloc_obj(ptr, i64, T)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @julia.write_barrier(T, ...)
!0 = !{}
"#;

fn spell(text: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let pieces = text.split_inclusive(|c| !is_word(c)).map(|piece| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        match ["T", "D", "C", "L"].iter().position(|short| *short == word) {
            Some(index) => format!("ptr addrspace({}){}", 10 + index, &piece[1..]),
            None => piece.to_owned(),
        }
    });
    pieces.collect()
}

/// The lowered function `@f`, in the short notation.
pub struct Lowered(pub String);

fn try_lower_module(version: &str, pass: LateLowerGcFrame, text: &str) -> Result<String, Error> {
    let context = Context::create();
    let module = parse_module(&context, spell(&format!("{DECLARATIONS}{text}")), "test").unwrap();
    let before = module.to_string();
    let mut runtime = Runtime::julia(version).unwrap();
    if version > "1.13" {
        runtime = runtime.with_fact(Fact::TaskPtls, 208).unwrap();
    }
    let outcome = PassManager::new(&runtime).add(pass).run(&module);
    let after = module.to_string();
    outcome.inspect_err(|error| assert_eq!(after, before, "{error}"))?;
    module.verify().unwrap();
    Ok(after)
}

pub fn lower_module(text: &str) -> String {
    try_lower_module("1.12", LateLowerGcFrame::default().checked(), text).unwrap()
}

pub fn try_lower(version: &str, pass: LateLowerGcFrame, text: &str) -> Result<Lowered, Error> {
    let after = try_lower_module(version, pass, text)?;
    let body = after.split("\ndefine ").find(|function| function.contains("@f(")).unwrap().split("\n}").next().unwrap();
    let shorten = |text: String, (short, space)| text.replace(&format!("ptr addrspace({space})"), short);
    Ok(Lowered(["T", "D", "C", "L"].into_iter().zip(10..).fold(body.to_owned(), shorten)))
}

pub fn lower(text: &str) -> Lowered {
    try_lower("1.12", LateLowerGcFrame::default().checked(), text).unwrap()
}

pub fn lower_tuned(text: &str) -> Lowered {
    try_lower("1.12", LateLowerGcFrame::default().checked().tuned(), text).unwrap()
}

impl Lowered {
    /// What happens to the frame, among the labels and calls: `1=%x` stores `%x` in slot 1.
    pub fn story(&self) -> String {
        let after = |line: &str, mark: &str| line.split_once(mark).map(|(_, rest)| rest.to_owned());
        let mut slot = None;
        let mut events = Vec::new();
        for line in self.0.lines().skip(1) {
            let callee = after(line, " @").and_then(|rest| Some(rest.split_once('(')?.0.to_owned()));
            let last_number = || line.rsplit("i32 ").next().unwrap().split(')').next().unwrap().to_owned();
            match callee.as_deref() {
                Some("julia.new_gc_frame") => events.push(format!("frame({})", last_number())),
                Some("julia.push_gc_frame") => events.push("push".to_owned()),
                Some("julia.pop_gc_frame") => events.push("pop".to_owned()),
                Some("julia.get_gc_frame_slot") => slot = Some(last_number()),
                Some("julia.get_pgcstack") => {}
                Some(name) => events.push(name.to_owned()),
                None if line.contains("store T") && line.contains("%gc_slot_addr") => {
                    let value = after(line, "store T ").unwrap();
                    events.push(format!("{}={}", slot.take().unwrap(), value.split(',').next().unwrap()));
                }
                None if line.starts_with(char::is_alphanumeric) => {
                    events.extend(line.split(' ').next().map(str::to_owned))
                }
                None => {}
            }
        }
        events.join(" ")
    }

    #[track_caller]
    pub fn has(&self, text: &str) -> &Self {
        assert!(self.0.contains(text), "no `{text}` in\n{}", self.0);
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(!self.0.contains(text), "`{text}` in\n{}", self.0);
        self
    }
}
