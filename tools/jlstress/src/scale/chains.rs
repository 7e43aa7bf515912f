//! Shapes that are long. Each lies inside a `@simd` loop, in a module that asks for multiversioning.

use super::shapes::{Shape, repeated};

/// The first step has `%o0`, `%d0`, `%r0` and `%h0` to go on from, and is in the block `b0`.
const START: &str = "
declare i1 @julia.cpu.have_fma.f64()
@jl_fvars = global [1 x ptr] [ptr @huge]
@jl_fvar_idxs = constant [1 x i32] zeroinitializer

define void @huge(THREAD OBJECT %parent, ptr %raw, i1 %c, i32 %n, half %x) {
top:
  %task = call ptr @julia.get_pgcstack()
  br label %b0
b0:
  %h0 = phi half [ 0.0, %top ], [ %sum, %latch ]
  %new = ALLOCATE
  %o0 = call OBJECT @make()
  %d0 = addrspacecast OBJECT %new to DERIVED
  %r0 = addrspacecast ptr %raw to DERIVED
";

const END: &str = r#"
  br label %latch
latch:
  br i1 %c, label %b0, label %exit, !llvm.loop !20
exit:
  ret void
}

!llvm.module.flags = !{!21, !22}
!20 = distinct !{!20, !"julia.simdloop", !"julia.ivdep"}
!21 = !{i32 1, !"julia.mv.enable", i32 1}
!22 = !{i32 1, !"julia.mv.specs", !{!{!"x86-64", !"", i32 0, i32 0}, !{!"haswell", !"+fma", i32 0, i32 CLONE_ALL}}}
"#;

pub fn module(shape: Shape, steps: usize, store: &str) -> Option<String> {
    Some([START, &body(shape, steps, store)?, END].concat())
}

fn body(shape: Shape, steps: usize, store: &str) -> Option<String> {
    let repeat = |step: &str| repeated(step, 1..=steps);
    let chain = |step: &str, last: &str| repeat(step) + &last.replace("{n}", &steps.to_string());
    let phis = |name: &str| {
        format!(
            "br i1 %c, label %t{{i}}, label %b{{i}}
            t{{i}}: %g{{i}} = getelementptr i8, DERIVED %{name}{{h}}, i64 0
            br label %b{{i}}
            b{{i}}: %{name}{{i}} = phi DERIVED [ %{name}{{h}}, %b{{h}} ], [ %g{{i}}, %t{{i}} ]\n"
        )
    };
    let read =
        |name: &str| format!("call void @idle() %read = load i64, DERIVED %{name}{{n}} store i64 %read, ptr @digest\n");
    let body = match shape {
        Shape::Diamonds => chain(
            "br i1 %c, label %t{i}, label %b{i}
            t{i}: %m{i} = call OBJECT @make()
            br label %b{i}
            b{i}: %o{i} = phi OBJECT [ %o{h}, %b{h} ], [ %m{i}, %t{i} ]\n",
            "call void @observe(OBJECT %o{n}) call void @observe(OBJECT %o0)\n",
        ),
        Shape::Loops => repeat(
            "br label %t{i}
            t{i}: %k{i} = call token (...) @llvm.julia.gc_preserve_begin(OBJECT %o0)
            call void @idle()
            call void @llvm.julia.gc_preserve_end(token %k{i})
            br i1 %c, label %t{i}, label %b{i}
            b{i}:\n",
        ),
        Shape::Switch => [
            "switch i32 %n, label %join [\n",
            &repeat("i32 {i}, label %t{i}\n"),
            "]\n",
            &repeat("t{i}: %o{i} = call OBJECT @make() br label %b{i}\nb{i}: call void @idle() br label %join\n"),
            "join: %o = phi OBJECT [ %o0, %b0 ]",
            &repeat(", [ %o{i}, %b{i} ]"),
            "\ncall void @observe(OBJECT %o)\n",
        ]
        .concat(),
        Shape::Safepoints => repeat("%o{i} = call OBJECT @make()\n") + &repeat("call void @observe(OBJECT %o{i})\n"),
        Shape::Geps => chain("%d{i} = getelementptr i8, DERIVED %d{h}, i64 0\n", &read("d")),
        Shape::RawGeps => chain("%r{i} = getelementptr i8, DERIVED %r{h}, i64 8\n", &read("r")),
        Shape::Phis => chain(&phis("d"), &read("d")),
        Shape::RawPhis => chain(&phis("r"), &read("r")),
        Shape::Fields => chain(
            "%d{i} = addrspacecast OBJECT %o{h} to DERIVED
            %o{i} = load OBJECT, DERIVED %d{i}, !tbaa !7, !alias.scope !12
            call void @observe(OBJECT %o{i})\n",
            "call void @observe(OBJECT %o0)\n",
        ),
        Shape::Stores => repeat(&["%o{i} = ALLOCATE\n", &store.replace("PARENT", "%parent")].concat()),
        Shape::Temporaries => repeat(
            "%o{i} = ALLOCATE
            store i64 {i}, OBJECT %o{i}
            call void @idle()
            %v{i} = load i64, OBJECT %o{i}
            store i64 %v{i}, ptr @digest\n",
        ),
        Shape::Handlers => chain(
            "%e{i} = call { i32, ptr } @julia.except_enter(ptr %task) returns_twice
            call void @ijl_pop_handler(ptr %task, i32 1)\n",
            "call void @observe(OBJECT %o0)\n",
        ),
        Shape::Arithmetic => {
            return Some(chain(
                "%q{i} = call i1 @julia.cpu.have_fma.f64()
                %f{i} = select i1 %q{i}, half %x, half 1.0
                %p{i} = fmul half %f{i}, %x
                %h{i} = fadd contract half %h{h}, %p{i}\n",
                "%sum = fadd half %h{n}, %x\n",
            ));
        }
        Shape::Modifications => repeat(
            "call { i64, i64 } (DERIVED, ptr, i8, i8, ...)
            @julia.atomicmodify.i64.p11(DERIVED align 8 %r0, ptr @plus, i8 7, i8 1, OBJECT %o0)\n",
        ),
        Shape::Cancellations => {
            let work = "call void @may_cancel(OBJECT %o0), !julia.reset_safe !{}\n".repeat(9);
            format!("call i32 @julia.cancellation_point()\n{work}call void @idle()\n").repeat(steps.div_ceil(10))
        }
        _ => return None,
    };
    Some(body + "%sum = fadd half %h0, %x\n")
}
