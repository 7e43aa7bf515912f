//! Each refusal names its instruction and a remedy, and leaves the module as it was.

use juliair_gc::{ErrorKind, LateLowerGcFrame};

use crate::support::try_lower;

#[track_caller]
fn refuses(text: &str, kind: ErrorKind, culprit: &str) {
    let Err(error) = try_lower("1.12", LateLowerGcFrame::default(), text) else { panic!("it was accepted") };
    assert_eq!((error.kind(), error.function()), (kind, Some("f")), "{error}");
    assert!(error.findings()[0].instruction().unwrap().contains(culprit) && error.remedy().is_some(), "{error}");
}

#[test]
fn a_musttail_call_that_needs_a_root() {
    let text = "define void @f(T %old) {
          %a = call T @make()
          musttail call void @use(T %a)
          ret void
        }";
    refuses(text, ErrorKind::UnsupportedInput, "musttail");
}

#[test]
fn a_callee_rooted_parameter_at_a_safepoint() {
    let text = "define void @f(C %object) {
          call void @first()
          call void @use_rooted(C %object)
          ret void
        }";
    refuses(text, ErrorKind::UnsupportedInput, "@first");
    assert!(try_lower("1.12", LateLowerGcFrame::default().checked(), &text.replace("call void @first()", "")).is_ok());
}

#[test]
fn a_derived_pointer_out_of_memory() {
    let text = "define void @f(T %holder) {
          %field = load D, T %holder
          call void @read(D %field)
          ret void
        }";
    refuses(text, ErrorKind::GcInvariant, "%field = load");
}

#[test]
fn objects_in_a_dynamic_alloca() {
    let text = "define void @f(i32 %count, T %a) {
          %roots = alloca T, i32 %count
          store T %a, ptr %roots
          call void @fill(ptr %roots)
          ret void
        }";
    refuses(text, ErrorKind::UnsupportedInput, "%roots = alloca");
}

#[test]
fn a_loop_that_scatters_objects_among_bytes() {
    let text = "define void @f(i1 %again) {
        top:
          %mixed = alloca [128 x i8]
          br label %loop
        loop:
          %index = phi i64 [ 0, %top ], [ %next, %loop ]
          %a = call T @make()
          %place = getelementptr { T, i64 }, ptr %mixed, i64 %index
          store T %a, ptr %place
          %next = add i64 %index, 1
          br i1 %again, label %loop, label %done
        done:
          ret void
        }";
    refuses(text, ErrorKind::UnsupportedInput, "%place");
}

#[test]
fn objects_in_a_scalable_vector_at_a_safepoint() {
    let text = "define void @f(ptr %memory) {
          %many = load <vscale x 2 x T>, ptr %memory
          call void @first()
          store <vscale x 2 x T> %many, ptr %memory
          ret void
        }";
    refuses(text, ErrorKind::UnsupportedInput, "%many");
}

#[test]
fn a_transition_on_an_invoke() {
    let text = r#"define void @f() personality ptr @personality {
        top:
          invoke void @first() [ "gc-transition"() ] to label %done unwind label %pad
        done:
          ret void
        pad:
          %caught = landingpad { ptr, i32 } cleanup
          resume { ptr, i32 } %caught
        }"#;
    refuses(text, ErrorKind::Intrinsic, "invoke");
}
