//! What is inferred of each function, and what becomes of a summary that is saved.

use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::module::Module;
use juliair_gc::pass::inspect;
use juliair_gc::{
    Error, ErrorKind, FunctionSummary, PassManager, ResultOrigin, Runtime, SavedSummaries, Summaries, Summarize,
    parse_module,
};

use super::module;

fn runtime() -> Runtime {
    Runtime::julia("1.12").unwrap()
}

fn parse<'ctx>(context: &'ctx Context, functions: &str) -> Module<'ctx> {
    parse_module(context, module(functions), "test").unwrap()
}

fn summarize(module: &Module<'_>) -> Result<(), Error> {
    PassManager::new(&runtime()).add(Summarize::default().checked()).run(module).map(drop)
}

/// That of `@f`, which the checker must accept.
#[track_caller]
fn summary(functions: &str) -> Option<FunctionSummary> {
    let context = Context::create();
    let module = parse(&context, functions);
    let of_f = inspect(&module, &runtime(), |cx| {
        Summaries::infer(cx).unwrap().of(cx.module().function("f").unwrap()).cloned()
    });
    summarize(&module).unwrap();
    of_f
}

/// The loads to the heap, an exception and the result, for the first parameter of a function with this body.
#[track_caller]
fn escape(body: &str, others: &str) -> [Option<u8>; 3] {
    let function = format!("define T @f(T %x, ptr %place, i1 %c) personality ptr null {{ {body} }} {others}");
    let escape = summary(&function).unwrap().parameters[0].unwrap();
    [escape.to_heap, escape.to_exception, escape.to_result]
}

const NEW: &str = "call T @julia.gc_alloc_obj(ptr @task, i64 8, T @type)";
const THROWS_CHILD: &str = "define void @fail(T %x) { %y = load T, T %x  call void @throw(T %y)  unreachable }";

#[test]
fn a_parameter_escapes_by_the_fewest_loads() {
    assert_eq!(escape("%n = load double, T %x  ret T null", ""), [None; 3]);
    assert_eq!(escape("store T %x, ptr %place  ret T null", ""), [Some(0), None, None]);
    assert_eq!(escape("%y = load T, T %x  call void @use(T %y)  ret T %x", ""), [Some(1), None, Some(0)]);
    assert_eq!(
        escape("%y = load T, T %x  %z = load T, T %y  %r = select i1 %c, T %z, T %y  ret T %r", ""),
        [None, None, Some(1)]
    );
    // Julia copies references as bytes, and keeps an array's elements behind a plain pointer.
    assert_eq!(escape("%y = load i64, T %x  store i64 %y, ptr %place  ret T null", ""), [Some(1), None, None]);
    assert_eq!(escape("%data = load ptr, T %x  %y = load T, ptr %data  ret T %y", ""), [None, None, Some(1)]);
}

#[test]
fn what_is_thrown_reaches_the_heap_if_it_is_caught() {
    assert_eq!(escape("call void @fail(T %x)  ret T null", THROWS_CHILD), [None, Some(1), None]);
    let catches = "invoke void @fail(T %x) to label %done unwind label %pad
        pad: landingpad { ptr, i32 } catch ptr null  br label %done
        done: ret T null";
    assert_eq!(escape(catches, THROWS_CHILD), [Some(1), None, None]);
}

#[test]
fn recursion_is_followed_to_its_end() {
    let walks = "define T @g(T %x, ptr %place, i1 %c) { %y = load T, T %x  %r = call T @f(T %y, ptr %place, i1 %c)
        %s = select i1 %c, T %y, T %r  ret T %s }";
    assert_eq!(escape("%r = call T @g(T %x, ptr %place, i1 %c)  ret T %r", walks), [None, None, Some(1)]);
    let circle = |end: &str| {
        summary(&format!(
            "define void @f() {{ call void @g()  ret void }} define void @g() {{ call void @f()  {end}  ret void }}"
        ))
    };
    let effects = |end| circle(end).map(|summary| (summary.may_collect, summary.may_allocate));
    assert_eq!(effects(""), Some((false, false)));
    assert_eq!(effects(NEW), Some((true, true)));
    assert_eq!(effects("call void @first()"), Some((true, true)));
}

#[test]
fn a_poll_collects_without_allocating() {
    let polls =
        "declare void @julia.safepoint(ptr)  define void @f() { call void @julia.safepoint(ptr null)  ret void }";
    assert_eq!(summary(polls).map(|summary| (summary.may_collect, summary.may_allocate)), Some((true, false)));
}

#[test]
fn a_result_is_fresh_if_nothing_else_has_it() {
    let origin = |body: &str| {
        let functions = format!(
            "define T @new() {{ %o = {NEW}  ret T %o }} define T @f(T %x, i1 %c) {{ %o = call T @new()  {body} }}"
        );
        summary(&functions).unwrap().result
    };
    assert_eq!(origin("%r = select i1 %c, T %o, T null  ret T %r"), ResultOrigin::Fresh);
    assert_eq!(origin("%r = select i1 %c, T %o, T %x  ret T %r"), ResultOrigin::SometimesFresh);
    assert_eq!(origin("store T %o, T %x  ret T %o"), ResultOrigin::Unknown);
}

#[test]
fn a_function_that_may_be_replaced_has_none() {
    for linkage in ["weak", "linkonce_odr", "available_externally"] {
        let replaceable = format!("define {linkage} void @g(T %x) {{ ret void }}");
        assert_eq!(summary(&replaceable.replace("@g", "@f")), None, "{linkage}");
        assert_eq!(escape("call void @g(T %x)  ret T null", &replaceable), [Some(0), None, None], "{linkage}");
    }
}

fn saved(functions: &str) -> SavedSummaries {
    let context = Context::create();
    let module = parse(&context, functions);
    summarize(&module).unwrap();
    SavedSummaries::from_json(&SavedSummaries::of(&module, &runtime()).unwrap().to_json()).unwrap()
}

const HARMLESS: &str = "define T @g(T %x, ptr %place) { ret T null }";

#[test]
fn a_saved_summary_serves_the_callers_in_another_module() {
    let context = Context::create();
    let module =
        parse(&context, "declare T @g(T, ptr)  define T @f(T %x) { %y = call T @g(T %x, ptr null)  ret T %y }");
    saved(&format!("{HARMLESS} define internal void @hidden() {{ ret void }}"))
        .import_into(&module, &runtime())
        .unwrap();
    summarize(&module).unwrap();
    let exported = SavedSummaries::of(&module, &runtime()).unwrap();
    let of_f = exported.get("f").unwrap();
    assert!(!of_f.may_collect && of_f.result == ResultOrigin::Fresh && of_f.parameters[0].unwrap().stays_within(3));
    assert_eq!((exported.get("g"), exported.get("hidden")), (None, None));
    assert!(module.to_string().contains("gc-leaf-function"));
}

#[test]
fn the_checker_rejects_each_promise_that_a_changed_function_breaks() {
    let throws = "call void @throw(T %x) \"gc-leaf-function\"  unreachable";
    for (body, promise) in [
        ("call void @first()  ret T null", "it never collects"),
        ("store T %x, ptr %place  ret T null", "less of parameter 0 gets to the heap"),
        ("%y = load T, T %x  store T %y, ptr %place  ret T null", "less of parameter 0 gets to the heap"),
        (throws, "less of parameter 0 gets to an exception"),
        ("ret T %x", "less of parameter 0 gets to the result"),
        ("%y = load T, ptr %place  ret T %y", "its result is a new object"),
    ] {
        let context = Context::create();
        let module = parse(&context, &format!("define T @g(T %x, ptr %place) {{ {body} }}"));
        saved(HARMLESS).import_into(&module, &runtime()).unwrap();
        let (before, error) = (module.to_string(), summarize(&module).unwrap_err());
        assert_eq!((error.kind(), error.function()), (ErrorKind::Summary, Some("g")), "{body}");
        assert!(error.message().contains(promise), "{body}: {error}");
        assert_eq!(module.to_string(), before);
    }
}

#[test]
fn summaries_that_do_not_fit_are_refused() {
    let context = Context::create();
    let refused = |outcome: Result<(), Error>, text: &str| {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::Summary && error.message().contains(text), "{error}");
    };
    refused(saved(HARMLESS).import_into(&parse(&context, "declare T @g(T)"), &runtime()), "its summary is for");
    refused(saved(HARMLESS).merge(saved("define T @g(T %x, ptr %place) { ret T %x }")), "two different summaries");
    refused(SavedSummaries::from_json(r#"{"format": 2, "functions": {}}"#).map(drop), "its format is 2");
    refused(summarize(&parse(&context, r#"declare void @g() "gc-summary"="yes""#)), "is not a summary");
}
