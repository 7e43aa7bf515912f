//! A recursion with large objects in each frame, which together would not fit a task's stack.

use super::calls::Convention;
use super::{DERIVED, Emitter, OBJECT};
use crate::program::Statement;

/// Over all frames. The runtime allows 4 MiB of stack.
const TOTAL_BYTES: usize = 6 << 20;
/// So many words at the start of each object are written and read.
const USED_WORDS: usize = 4;

impl Emitter<'_> {
    pub(super) fn recursing(&mut self, body: &[Statement]) {
        let frame_bytes = self.dice.pick(&[128, 256, 512, 960]) << 10;
        let mut callee = Emitter::new(self.program, self.dice, format!("{}.{}", self.name, self.names));
        callee.recursive_function(frame_bytes, body);
        self.definitions += &callee.definitions;
        self.declarations.append(&mut callee.declarations);

        let depth = value!(self, "call i64 @recursion_depth(i64 {})", TOTAL_BYTES / frame_bytes);
        let (first, second) = (self.object_or_new(), self.object());
        let (name, thread) = (callee.name, self.thread_parameter());
        let result = value!(self, "call {OBJECT} {name}({thread}{OBJECT} {first}, {OBJECT} {second}, i64 {depth})");
        self.take(&result);
    }

    fn recursive_function(&mut self, frame_bytes: usize, body: &[Statement]) {
        (self.convention, self.may_resume) = (Convention::Recursive, false);
        self.find_task();
        let count = self.dice.pick(&[1, 1, 2, 8]);
        let objects: Vec<_> = (0..count).map(|_| self.large_object(frame_bytes / count)).collect();
        let [bottom, deeper] = ["bottom", "deeper"].map(|stem| self.fresh(stem));
        let is_bottom = value!(self, "icmp eq i64 %depth, 0");
        emit!(self, "br i1 {is_bottom}, label %{bottom}, label %{deeper}");

        self.start_block(&deeper);
        let thread = self.thread_parameter();
        let parameters = format!("{thread}{OBJECT} %first, {OBJECT} %second, i64 %depth");
        let (name, depth) = (self.name.clone(), value!(self, "sub i64 %depth, 1"));
        let callee = match self.dice.below(3) {
            0 => name.clone(),
            1 => value!(self, "call ptr @launder(ptr {name})"),
            _ => {
                self.definitions += &format!(
                    "define {OBJECT} {name}.again({parameters}) noinline {{
  %result = call {OBJECT} {name}({parameters})\n  ret {OBJECT} %result\n}}\n\n"
                );
                format!("{name}.again")
            }
        };
        let result = value!(self, "call {OBJECT} {callee}({thread}{OBJECT} %second, {OBJECT} %first, i64 {depth})");
        let index = value!(self, "urem i64 %depth, {USED_WORDS}");
        for object in &objects {
            let start = self.field(object, 0);
            let address = value!(self, "getelementptr inbounds i64, {DERIVED} {start}, i64 {index}");
            self.note_at(DERIVED, &address);
        }
        emit!(self, "ret {OBJECT} {result}");

        self.start_block(&bottom);
        self.declare_locals();
        self.nested(body);
        self.finish();
        self.define(&format!("{OBJECT} {name}({parameters})"));
    }

    fn large_object(&mut self, bytes: usize) -> String {
        let object = self.allocate(bytes, "@type.cell");
        for word in 0..USED_WORDS {
            let (address, number) = (self.field(&object, 8 * word), value!(self, "add i64 %depth, {word}"));
            emit!(self, "store i64 {number}, {DERIVED} {address}, align 8");
        }
        object
    }
}
