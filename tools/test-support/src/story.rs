//! A function in one line; see [`IrText::story`](crate::IrText::story).

use crate::shorten;

pub(crate) fn story(ir: &str) -> String {
    let mut events = Vec::new();
    let mut slot = "";
    let ir = shorten(ir);
    for line in ir.lines() {
        if let Some((callee, arguments)) = call(line) {
            let count = || arguments.rsplit("i32 ").next().unwrap().split(')').next().unwrap();
            match callee {
                "julia.get_pgcstack" => {}
                "julia.get_gc_frame_slot" => slot = count(),
                "julia.new_gc_frame" => events.push(format!("frame({})", count())),
                _ => events.push(short_name(callee).to_owned()),
            }
        } else if let Some(value) = stored_root(line) {
            events.push(format!("{slot}={}", if is_numbered(value) { "%_" } else { value }));
        } else if let Some(label) = label(line) {
            events.push(format!("{}:", if is_numbered(label) { "_" } else { label }));
        }
    }
    events.join(" ")
}

/// The callee of a direct call or invoke, and the text after it.
fn call(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.split_once(" call ").or_else(|| line.split_once(" invoke "))?;
    rest.split_once('@')?.1.split_once('(')
}

fn stored_root(line: &str) -> Option<&str> {
    Some(line.split_once("store T ")?.1.split_once(", ptr %gc_slot_addr")?.0)
}

fn label(line: &str) -> Option<&str> {
    line.split(' ').next()?.strip_suffix(':')
}

fn is_numbered(name: &str) -> bool {
    name.trim_start_matches('%').parse::<u32>().is_ok()
}

fn short_name(callee: &str) -> &str {
    match callee {
        "julia.push_gc_frame" => "push",
        "julia.pop_gc_frame" => "pop",
        "julia.gc_alloc_obj" => "new",
        "llvm.julia.gc_preserve_begin" => "preserve",
        "llvm.julia.gc_preserve_end" => "end",
        "llvm.lifetime.start.p0" => "born",
        "llvm.lifetime.end.p0" => "dead",
        _ if callee.starts_with("llvm.memset") => "clear",
        _ => callee.trim_start_matches("julia."),
    }
}
