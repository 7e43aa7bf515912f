//! Shapes for the passes that look across calls: many functions in a chain or a cycle, or many calls in one function.

use super::shapes::{Shape, repeated};

const TASK: &str = "%task = call ptr @julia.get_pgcstack()";

pub fn module(shape: Shape, steps: usize) -> Option<String> {
    let repeat = |step: &str| repeated(step, 1..=steps);
    let huge = |body: &str| format!("define void @huge(THREAD i1 %c, i64 %n) {{ top: {TASK}\n{body} ret void }}\n");
    let passes_box = "%box{i} = ALLOCATE store i64 %n, OBJECT %box{i} call void @take0(THREAD OBJECT %box{i})\n";
    let unpacks_box = "%box{i} = call OBJECT @give0(THREAD i64 %n)
        %v{i} = load i64, OBJECT %box{i}
        store volatile i64 %v{i}, ptr @digest\n";
    let parts = match shape {
        Shape::ArgumentChain => vec![
            taker("0", ""),
            // Each hands its parameter on, and a new object too.
            repeat(&taker(
                "{i}",
                "call void @take{h}(THREAD OBJECT %box)
                %new = ALLOCATE store i64 %v, OBJECT %new call void @take{h}(THREAD OBJECT %new)",
            )),
        ],
        Shape::ResultChain => vec![
            giver("0", ""),
            repeat(&giver(
                "{i}",
                "%inner = call OBJECT @give{h}(THREAD i64 %n)
                %is_zero = icmp eq i64 %n, 0
                br i1 %is_zero, label %forward, label %own
                forward: ret OBJECT %inner
                own: %other = call OBJECT @give{h}(THREAD i64 0)
                %v = load i64, OBJECT %other store volatile i64 %v, ptr @digest",
            )),
        ],
        Shape::ManyArguments => vec![taker("0", ""), huge(&repeat(passes_box))],
        Shape::ManyResults => vec![giver("0", ""), huge(&repeat(unpacks_box))],
        Shape::ManyMixedResults => vec![
            giver("0", "%is_zero = icmp eq i64 %n, 0 br i1 %is_zero, label %no, label %yes no: ret OBJECT null yes:"),
            huge(&repeat(
                "%box{i} = call OBJECT @give0(THREAD i64 %n)
                %c{i} = icmp eq OBJECT %box{i}, null
                br i1 %c{i}, label %b{i}, label %t{i}
                t{i}: %v{i} = load i64, OBJECT %box{i} store volatile i64 %v{i}, ptr @digest br label %b{i}
                b{i}:\n",
            )),
        ],
        Shape::OneArgument => vec![
            taker("0", ""),
            huge(
                &("%box = ALLOCATE store i64 %n, OBJECT %box\n".to_owned()
                    + &repeat("call void @take0(THREAD OBJECT %box)\n")),
            ),
        ],
        Shape::RecursionCycle => {
            let hands_on = |callee: &str| {
                format!(
                    "%is_zero = icmp eq i64 %v, 0 br i1 %is_zero, label %done, label %on
                    on: %new = ALLOCATE store i64 %v, OBJECT %new call void @take{callee}(THREAD OBJECT %new)
                    call void @take{callee}(THREAD OBJECT %box) br label %done done:"
                )
            };
            vec![taker("0", &hands_on(&steps.to_string())), repeat(&taker("{i}", &hands_on("{h}")))]
        }
        Shape::ManyBuffers => vec![huge(&repeat(
            "%buffer{i} = ALLOCATE_BUFFER
            %start{i} = addrspacecast OBJECT %buffer{i} to DERIVED
            store i64 %n, DERIVED %start{i}
            call void @idle()
            %v{i} = load i64, DERIVED %start{i}
            store volatile i64 %v{i}, ptr @digest\n",
        ))],
        Shape::IdentityTests => vec![huge(&repeat(
            "%other{i} = call OBJECT @make()
            %box{i} = ALLOCATE store i64 %n, OBJECT %box{i}
            %c{i} = icmp eq OBJECT %box{i}, %other{i}
            br i1 %c{i}, label %t{i}, label %b{i}
            t{i}: call void @observe(OBJECT %box{i}) br label %b{i}
            b{i}:\n",
        ))],
        _ => return None,
    };
    Some(parts.concat())
}

/// A function that reads its parameter `%box` into `%v`, and then does the `rest`.
fn taker(number: &str, rest: &str) -> String {
    format!(
        "define void @take{number}(THREAD OBJECT %box) noinline {{ top: {TASK}
        call void @idle() %v = load i64, OBJECT %box store volatile i64 %v, ptr @digest
        {rest} ret void }}\n"
    )
}

/// A function that does something `first`, and then returns a new object that holds `%n`.
fn giver(number: &str, first: &str) -> String {
    format!(
        "define OBJECT @give{number}(THREAD i64 %n) noinline {{ top: {TASK}
        {first} %box = ALLOCATE store i64 %n, OBJECT %box ret OBJECT %box }}\n"
    )
}
