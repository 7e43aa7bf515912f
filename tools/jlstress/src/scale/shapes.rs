//! Huge functions. Each repeats one step, inside a `@simd` loop, in a module that asks for multiversioning.

use clap::ValueEnum;
use juliair_core::dialect::{Behaviour, Dialect, Version};

use crate::emit;
use crate::program::Feature;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Shape {
    /// 2N blocks: N diamonds, each with a safepoint and a phi of objects
    Diamonds,
    /// 2N blocks: N loops in a row, each with a preserve region
    Loops,
    /// 2N blocks: a switch whose N cases make an object each, for one phi
    Switch,
    /// N objects, all live across N safepoints
    Safepoints,
    /// A chain of N GEPs from an allocation
    Geps,
    /// A chain of N GEPs from an untracked pointer
    RawGeps,
    /// A chain of N phis of derived pointers
    Phis,
    /// A chain of N phis of pointers that were untracked
    RawPhis,
    /// A chain of N loads of immutable fields
    Fields,
    /// N allocations, each stored into an object, with a barrier
    Stores,
    /// N allocations that do not escape
    Temporaries,
    /// N exception handlers in a row, in Julia 1.12
    Handlers,
    /// A reduction of N products of halves, and N queries of the CPU
    Arithmetic,
    /// N atomic modifications, from Julia 1.13
    Modifications,
    /// N safepoints, with a cancellation point before every tenth, from Julia 1.14
    Cancellations,
}

/// The first step has `%o0`, `%d0`, `%r0` and `%h0` to go on from, and is in the block `b0`.
const START: &str = "
declare i1 @julia.cpu.have_fma.f64()
@jl_fvars = global [1 x ptr] [ptr @huge]
@jl_fvar_idxs = constant [1 x i32] zeroinitializer

define void @huge(OBJECT %parent, ptr %raw, i1 %c, i32 %n, half %x) {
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

impl Shape {
    pub fn exists_in(self, dialect: Dialect) -> bool {
        match self {
            Self::Modifications => Feature::AtomicModify.exists_in(dialect),
            Self::Cancellations => Feature::Cancellation.exists_in(dialect),
            Self::Handlers => dialect.version() == Version::V1_12,
            _ => true,
        }
    }

    pub fn module(self, steps: usize, dialect: Dialect) -> String {
        let has_object_barriers = dialect.has(Behaviour::BARRIERS_LOWERED_FINALLY);
        let words = [
            ("ALLOCATE", "call OBJECT @julia.gc_alloc_obj(ptr %task, i64 8, OBJECT TYPE)"),
            ("TYPE", "addrspacecast (ptr @type.cell to OBJECT)"),
            ("BARRIER", if has_object_barriers { "julia.object_write_barrier" } else { "julia.write_barrier" }),
            ("CLONE_ALL", if dialect.version() < Version::V1_14 { "2" } else { "1" }),
            ("OBJECT", "ptr addrspace(10)"),
            ("DERIVED", "ptr addrspace(11)"),
        ];
        let body = [START, &self.body(steps), END].concat();
        let body = words.iter().fold(body, |text, (word, meaning)| text.replace(word, meaning));
        emit::prelude(dialect, emit::Form::Julia, true) + &body
    }

    fn body(self, steps: usize) -> String {
        // In a step, `{i}` is its number, from 1, and `{h}` that of the one before.
        let repeat = |step: &str| -> String {
            (1..=steps).map(|i| step.replace("{i}", &i.to_string()).replace("{h}", &(i - 1).to_string())).collect()
        };
        let chain = |step: &str, last: &str| repeat(step) + &last.replace("{n}", &steps.to_string());
        let phis = |name: &str| {
            format!(
                "br i1 %c, label %t{{i}}, label %b{{i}}
                t{{i}}: %g{{i}} = getelementptr i8, DERIVED %{name}{{h}}, i64 0
                br label %b{{i}}
                b{{i}}: %{name}{{i}} = phi DERIVED [ %{name}{{h}}, %b{{h}} ], [ %g{{i}}, %t{{i}} ]\n"
            )
        };
        let read = |name: &str| {
            format!("call void @idle() %read = load i64, DERIVED %{name}{{n}} store i64 %read, ptr @digest\n")
        };
        let body = match self {
            Self::Diamonds => chain(
                "br i1 %c, label %t{i}, label %b{i}
                t{i}: %m{i} = call OBJECT @make()
                br label %b{i}
                b{i}: %o{i} = phi OBJECT [ %o{h}, %b{h} ], [ %m{i}, %t{i} ]\n",
                "call void @observe(OBJECT %o{n}) call void @observe(OBJECT %o0)\n",
            ),
            Self::Loops => repeat(
                "br label %t{i}
                t{i}: %k{i} = call token (...) @llvm.julia.gc_preserve_begin(OBJECT %o0)
                call void @idle()
                call void @llvm.julia.gc_preserve_end(token %k{i})
                br i1 %c, label %t{i}, label %b{i}
                b{i}:\n",
            ),
            Self::Switch => [
                "switch i32 %n, label %join [\n",
                &repeat("i32 {i}, label %t{i}\n"),
                "]\n",
                &repeat("t{i}: %o{i} = call OBJECT @make() br label %b{i}\nb{i}: call void @idle() br label %join\n"),
                "join: %o = phi OBJECT [ %o0, %b0 ]",
                &repeat(", [ %o{i}, %b{i} ]"),
                "\ncall void @observe(OBJECT %o)\n",
            ]
            .concat(),
            Self::Safepoints => repeat("%o{i} = call OBJECT @make()\n") + &repeat("call void @observe(OBJECT %o{i})\n"),
            Self::Geps => chain("%d{i} = getelementptr i8, DERIVED %d{h}, i64 0\n", &read("d")),
            Self::RawGeps => chain("%r{i} = getelementptr i8, DERIVED %r{h}, i64 8\n", &read("r")),
            Self::Phis => chain(&phis("d"), &read("d")),
            Self::RawPhis => chain(&phis("r"), &read("r")),
            Self::Fields => chain(
                "%d{i} = addrspacecast OBJECT %o{h} to DERIVED
                %o{i} = load OBJECT, DERIVED %d{i}, !tbaa !7, !alias.scope !12
                call void @observe(OBJECT %o{i})\n",
                "call void @observe(OBJECT %o0)\n",
            ),
            Self::Stores => repeat(
                "%o{i} = ALLOCATE
                store OBJECT %o{i}, OBJECT %parent
                call void (OBJECT, ...) @BARRIER(OBJECT %parent, OBJECT %o{i})\n",
            ),
            Self::Temporaries => repeat(
                "%o{i} = ALLOCATE
                store i64 {i}, OBJECT %o{i}
                call void @idle()
                %v{i} = load i64, OBJECT %o{i}
                store i64 %v{i}, ptr @digest\n",
            ),
            Self::Handlers => chain(
                "%e{i} = call { i32, ptr } @julia.except_enter(ptr %task) returns_twice
                call void @ijl_pop_handler(ptr %task, i32 1)\n",
                "call void @observe(OBJECT %o0)\n",
            ),
            Self::Arithmetic => {
                return chain(
                    "%q{i} = call i1 @julia.cpu.have_fma.f64()
                    %f{i} = select i1 %q{i}, half %x, half 1.0
                    %p{i} = fmul half %f{i}, %x
                    %h{i} = fadd contract half %h{h}, %p{i}\n",
                    "%sum = fadd half %h{n}, %x\n",
                );
            }
            Self::Modifications => repeat(
                "call { i64, i64 } (DERIVED, ptr, i8, i8, ...)
                @julia.atomicmodify.i64.p11(DERIVED align 8 %r0, ptr @plus, i8 7, i8 1, OBJECT %o0)\n",
            ),
            Self::Cancellations => {
                let work = "call void @may_cancel(OBJECT %o0), !julia.reset_safe !{}\n".repeat(9);
                format!("call i32 @julia.cancellation_point()\n{work}call void @idle()\n").repeat(steps.div_ceil(10))
            }
        };
        body + "%sum = fadd half %h0, %x\n"
    }
}
