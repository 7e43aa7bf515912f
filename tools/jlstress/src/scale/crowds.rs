//! Shapes with many things at once: objects, slots, exits, loops or functions.
//!
//! They have no loop round them, which would keep tuned frames and sinking from doing their work.

use super::shapes::{Shape, repeated};

const DECLARATIONS: &str = "
declare void @return_roots(ptr sret([2 x OBJECT]))
declare i64 @opaque(i64)
";

pub fn module(shape: Shape, steps: usize, store: &str) -> Option<String> {
    let functions = match shape {
        Shape::SmallFunctions => repeated(&function("small{i}", SMALL_FUNCTION), 1..=steps),
        _ => function("huge", &body(shape, steps, store)?.replace("{n}", &steps.to_string())),
    };
    Some([DECLARATIONS, &functions].concat())
}

fn function(name: &str, body: &str) -> String {
    format!(
        "define void @{name}(THREAD i1 %c, i64 %n, OBJECT %o0) {{
        top: %task = call ptr @julia.get_pgcstack()
        {body} ret void }}\n"
    )
}

/// One object goes, and one escapes.
const SMALL_FUNCTION: &str = "%gone = ALLOCATE
    store i64 %n, OBJECT %gone
    %number = load i64, OBJECT %gone
    %kept = ALLOCATE
    store i64 %number, OBJECT %kept
    call void @observe(OBJECT %kept)\n";

/// In it `{n}` is the number of the last step.
fn body(shape: Shape, steps: usize, store: &str) -> Option<String> {
    let repeat = |step: &str| repeated(step, 1..=steps);
    let boxes = || repeat("%o{i} = ALLOCATE store i64 %n, OBJECT %o{i}\n");
    let parts: &[&str] = match shape {
        Shape::SinkAllLive => &[
            &boxes(),
            &repeat(
                "%c{i} = icmp eq i64 %n, {i}
                br i1 %c{i}, label %t{i}, label %b{i}
                t{i}: call void @raise(OBJECT %o{i}) unreachable
                b{i}:\n",
            ),
        ],
        Shape::PreserveWide => &[
            &repeat(
                "%o{i} = ALLOCATE_PAIR
                store OBJECT %o0, OBJECT %o{i}
                %d{i} = addrspacecast OBJECT %o{i} to DERIVED
                %g{i} = getelementptr i8, DERIVED %d{i}, i64 8
                store OBJECT %o0, DERIVED %g{i}\n",
            ),
            "%region = call token (...) @llvm.julia.gc_preserve_begin(OBJECT %o0",
            &repeat(", OBJECT %o{i}"),
            ") call void @idle() call void @llvm.julia.gc_preserve_end(token %region)\n",
        ],
        Shape::SinkLoopBoxes => &[
            &boxes(),
            "br label %loop loop:\n",
            &repeat("%p{i} = phi OBJECT [ %o{i}, %top ], [ %q{i}, %loop ]\n"),
            &repeat(
                "%v{i} = load i64, OBJECT %p{i}
                %w{i} = call i64 @opaque(i64 %v{i})
                %q{i} = ALLOCATE
                store i64 %w{i}, OBJECT %q{i}\n",
            ),
            "br i1 %c, label %loop, label %exit exit:\n",
        ],
        Shape::SinkChain => &[
            &repeat("%o{i} = ALLOCATE store OBJECT %o{h}, OBJECT %o{i}\n"),
            "br i1 %c, label %throw, label %exit throw: call void @raise(OBJECT %o{n}) unreachable exit:\n",
        ],
        Shape::LoopNest => &[
            &repeat("br label %head{i} head{i}: %o{i} = call OBJECT @make()\n"),
            "%region = call token (...) @llvm.julia.gc_preserve_begin(OBJECT %o0)
            %box = ALLOCATE
            store i64 %n, OBJECT %box
            call void @llvm.julia.gc_preserve_end(token %region)\n",
            &repeated(
                "call void @observe(OBJECT %o{i}) br i1 %c, label %head{i}, label %after{i} after{i}:\n",
                (1..=steps).rev(),
            ),
        ],
        Shape::AllocaSelects => &[
            "%p0 = alloca [1 x OBJECT]\n",
            &repeat("%s{i} = alloca [1 x OBJECT]\n"),
            &repeat(
                "%p{i} = select i1 %c, ptr %p{h}, ptr %s{i}
                %o{i} = call OBJECT @make()
                store OBJECT %o{i}, ptr %p{i}\n",
            ),
        ],
        Shape::SwitchPushes => &[
            "switch i64 %n, label %exit [\n",
            &repeat("i64 {i}, label %t{h}\n"),
            "]\n",
            &repeat(
                "t{h}: %o{i} = call OBJECT @make()
                call void @observe(OBJECT %o{i})
                br i1 %c, label %t{i}, label %exit\n",
            ),
            "t{n}: br label %exit exit:\n",
        ],
        Shape::Barriers => &[&repeat("%o{i} = call OBJECT @make()\n"), &repeat(&store.replace("PARENT", "%o0"))],
        Shape::HandlersSeq => &[&repeat(
            "%o{i} = call OBJECT @make()
            %e{i} = call { i32, ptr } @julia.except_enter(ptr %task) returns_twice
            %r{i} = extractvalue { i32, ptr } %e{i}, 0
            %c{i} = icmp eq i32 %r{i}, 0
            br i1 %c{i}, label %t{i}, label %b{i}
            t{i}: call void @idle() br label %b{i}
            b{i}: call void @ijl_pop_handler(ptr %task, i32 1)
            call void @observe(OBJECT %o{i})\n",
        )],
        Shape::SretAllocas => &[
            &repeat("%s{i} = alloca [2 x OBJECT]\n"),
            "br i1 %c, label %calls, label %exit calls:\n",
            &repeat(
                "call void @return_roots(ptr sret([2 x OBJECT]) %s{i})
                %o{i} = load OBJECT, ptr %s{i}
                call void @observe(OBJECT %o{i})\n",
            ),
            "br label %exit exit:\n",
        ],
        _ => return None,
    };
    Some(parts.concat())
}
