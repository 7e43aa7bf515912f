//! What a front end that emits text may do, beyond the builder.

use juliair_gc::inkwell::context::Context;
use juliair_gc::{Error, Runtime};

use crate::front_end::{both_lowerings, collector};

const DECLARATIONS: &str = r#"
declare ptr addrspace(10) @make(ptr)
declare void @use(ptr, ptr addrspace(10))
declare void @collect(ptr)
declare void @puts(ptr)
declare i8 @llvm.coro.suspend(token, i1)
declare void @llvm.coro.resume(ptr)
"#;

/// The body of `@f`, after each lowering.
fn lower(text: &str) -> [Result<String, Error>; 2] {
    both_lowerings().map(|lowering| {
        let context = Context::create();
        let module = juliair_core::parse_module(&context, format!("{DECLARATIONS}{text}"), "test").unwrap();
        lowering.run(&Runtime::custom(collector()).unwrap(), &module)?;
        Ok(module.get_function("f").unwrap().to_string())
    })
}

#[track_caller]
fn has_frame(text: &str, expected: bool) {
    for lowered in lower(text).map(Result::unwrap) {
        assert_eq!(lowered.contains("%gcframe"), expected, "{lowered}");
    }
}

#[track_caller]
fn refuses(text: &str, message: &str) {
    for error in lower(text).map(Result::unwrap_err) {
        assert!(error.message().contains(message) && error.remedy().is_some(), "{error}");
    }
}

fn across(call: &str) -> String {
    format!(
        r#"define ptr addrspace(10) @f(ptr "gc-thread" %t, ptr %other) {{
          %x = call ptr addrspace(10) @make(ptr %t)
          {call}
          ret ptr addrspace(10) %x
        }}"#
    )
}

#[test]
fn resuming_a_coroutine_is_a_safepoint_and_a_leaf_call_is_none() {
    has_frame(&across("call void @llvm.coro.resume(ptr %other)"), true);
    has_frame(&across(r#"call void @collect(ptr %t) "gc-leaf-function""#), false);
}

#[test]
fn a_coroutine_may_call_what_has_objects_but_have_none() {
    let coroutine = |work: &str| {
        format!(
            r#"define void @show(ptr "gc-thread" %t) {{
              %x = call ptr addrspace(10) @make(ptr %t)
              call void @use(ptr %t, ptr addrspace(10) %x)
              ret void
            }}
            define void @f(ptr "gc-thread" %t) presplitcoroutine {{
              {work}
              %why = call i8 @llvm.coro.suspend(token none, i1 false)
              call void @show(ptr %t)
              ret void
            }}"#
        )
    };
    has_frame(&coroutine(""), false);
    let work = "%x = call ptr addrspace(10) @make(ptr %t)\ncall void @use(ptr %t, ptr addrspace(10) %x)";
    refuses(&coroutine(work), "a coroutine has objects");
}

#[test]
fn a_leaf_is_believed_of_c_functions_but_not_of_the_runtime() {
    let with = |call: &str| {
        format!(
            r#"define void @inner(ptr "gc-thread" %t, ptr %text) {{
              {call}
              ret void
            }}
            define void @leaf(ptr "gc-thread" %t, ptr %text) noinline "gc-leaf-function" {{
              call void @inner(ptr %t, ptr %text)
              ret void
            }}
            {}"#,
            across("call void @leaf(ptr %t, ptr %other)")
        )
    };
    has_frame(&with("call void @puts(ptr %text)"), false);
    refuses(&with("call void @collect(ptr %t)"), "said never to collect");
    refuses(&with("call ptr addrspace(10) @make(ptr %text)"), "said never to collect");
}

#[test]
fn an_object_that_is_cast_from_a_plain_pointer_is_rooted() {
    has_frame(
        r#"declare ptr @in_c(ptr)
        define i64 @f(ptr "gc-thread" %t) {
          %raw = call ptr @in_c(ptr %t)
          %object = addrspacecast ptr %raw to ptr addrspace(10)
          call void @collect(ptr %t)
          %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
          %word = load i64, ptr addrspace(11) %field
          ret i64 %word
        }"#,
        true,
    );
}

#[test]
fn a_guaranteed_tail_call_stays_one_or_is_refused() {
    let passing = |object: &str| {
        format!(
            r#"declare tailcc ptr addrspace(10) @next(ptr, ptr addrspace(10))
            define tailcc ptr addrspace(10) @f(ptr "gc-thread" %t, i1 %done, ptr addrspace(10) %x) {{
            top:
              br i1 %done, label %end, label %more
            more:
              %new = call ptr addrspace(10) @make(ptr %t)
              call void @use(ptr %t, ptr addrspace(10) %new)
              %r = tail call tailcc ptr addrspace(10) @next(ptr %t, ptr addrspace(10) {object})
              br label %end
            end:
              %result = phi ptr addrspace(10) [ %x, %top ], [ %r, %more ]
              ret ptr addrspace(10) %result
            }}"#
        )
    };
    for lowered in lower(&passing("%x")).map(Result::unwrap) {
        assert!(lowered.contains("musttail call tailcc"), "{lowered}");
    }
    refuses(&passing("%new"), "the frame is gone");
}

#[test]
fn a_callee_may_put_an_object_only_where_the_alloca_has_a_reference() {
    let of_type = |ty: &str| {
        format!(
            r#"define void @fill(ptr "gc-thread" %t, ptr %out) noinline {{
              %x = call ptr addrspace(10) @make(ptr %t)
              store ptr addrspace(10) %x, ptr %out
              ret void
            }}
            declare void @read(ptr, ptr readonly)
            define void @f(ptr "gc-thread" %t) {{
              %out = alloca {ty}, align 8
              call void @fill(ptr %t, ptr %out)
              call void @collect(ptr %t)
              call void @read(ptr %t, ptr %out)
              ret void
            }}"#
        )
    };
    has_frame(&of_type("{ ptr addrspace(10), i64 }"), true);
    refuses(&of_type("{ i64, i64 }"), "has no references");
    refuses(&of_type("[8 x i8]"), "has no references");
}
