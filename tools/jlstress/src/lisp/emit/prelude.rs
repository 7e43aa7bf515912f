//! What each module starts with: declarations, globals and the language's small library.

use juliair_core::dialect::WriteBarrier;

use super::Emitter;
use crate::lisp::collectors::{self, TAG_SHIFT};
use crate::lisp::interpret::DIGEST_FACTOR;
use crate::lisp::machines::Machine;
use crate::lisp::program::{CONSTANT_NUMBER, FUEL, GLOBALS, Kind, character_tag};

const DECLARATIONS: &str = "
declare W @julia.gc_alloc_obj(ptr, N, ptr)
declare void @julia.field_write_barrier.p11(W, D, W, ...)
declare void @julia.safepoint(ptr)
declare ptr @julia.typeof(W)
declare ptr @julia.pointer_from_objref(D)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @juliair.copy_references(W, D, D, N)
declare void @juliair.fill_references(W, D, W, N)
declare i1 @juliair.is_object(W)
declare i1 @juliair.same_word(W, W)
declare N @juliair.word_tag(W)
declare W @juliair.box(N, N)
declare N @juliair.unbox(W)
declare W @juliair.box_float(double)
declare double @juliair.unbox_float(W)
declare N @juliair.bits_of(W)
declare W @juliair.word_of(N)
declare D @juliair.fields_of(W)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare N @llvm.umin.N(N, N)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare void @rt_collect() nounwind
declare void @rt_throw() noreturn
declare void @rt_add_program(ptr)

@digest = internal global i32 1
";

const CONSTRUCTOR: &str = "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @add, ptr null }]\n";
/// lld ignores the section in which a target machine from LLVM's C API puts that list.
const ELF_CONSTRUCTOR: &str = "@added = internal global ptr @add, section \".init_array\"
@llvm.used = appending global [1 x ptr] [ptr @added], section \"llvm.metadata\"\n";

const SMALL_LEAF: &str = "alwaysinline nounwind \"gc-leaf-function\"";

impl Emitter<'_> {
    pub(super) fn prelude(&mut self, seed: u64) {
        let numbers = collectors::describe(seed, self.collector, self.machine.word_bytes());
        let ty = format!("[{} x i32]", numbers.len());
        let numbers = numbers.iter().map(|number| format!("i32 {number}")).collect::<Vec<_>>().join(", ");
        self.text = format!(
            "{}{DECLARATIONS}declare i32 @{}(...)
@fuel = internal global i32 {FUEL}
@globals = internal global [{GLOBALS} x W] zeroinitializer, !gc.root !{{}}
@program = internal constant {{ ptr, {ty} }} {{ ptr @run, {ty} [{numbers}] }}\n",
            self.machine.heading(),
            self.machine.personality()
        );
        self.text += if self.machine == Machine::Wasm32 { CONSTRUCTOR } else { ELF_CONSTRUCTOR };
        self.define_constant();
        self.define_entries();
        self.define_inquiries();
        self.define_collecting_functions();
    }

    fn define_constant(&mut self) {
        let words = self.collector.representation();
        let ages = if matches!(self.collector.barrier(), WriteBarrier::Generational(_)) { 3 } else { 0 };
        let mut cell = vec![0; self.collector.header_words() as usize - 1];
        cell.extend([(2 * 2 + 1) << TAG_SHIFT | ages, CONSTANT_NUMBER as u64]);
        let bits = |number| words.integer_tag().map_or(2 * number as u64 + 1, |tag| words.immediate_bits(number, tag));
        cell.extend([1, 2].map(bits));
        let contents = cell.iter().map(|&bits| format!("N {}", bits as i64)).collect::<Vec<_>>().join(", ");
        self.text +=
            &format!("@cell = private constant [{} x N] [{contents}], align 16, !gc.constant !{{}}\n", cell.len());
    }

    fn define_entries(&mut self) {
        self.define("void @add()", |this| {
            emit!(this, "call void @rt_add_program(ptr @program)");
            emit!(this, "ret void");
        });
        let parameter = if self.thread().is_empty() { "ptr %thread" } else { self.thread().trim_end_matches(", ") };
        self.define(&format!("i32 @run({parameter})"), |this| {
            let zero = this.immediate(Kind::Integer, 0);
            for index in 0..GLOBALS {
                emit!(this, "store W {zero}, ptr getelementptr (W, ptr @globals, i32 {index})");
            }
            let result = value!(this, "call {} W @f0({}i32 0)", this.convention(), this.thread());
            this.note(&result);
            let digest = value!(this, "load i32, ptr @digest");
            emit!(this, "ret i32 {digest}");
        });
    }

    fn define_inquiries(&mut self) {
        self.define(&format!("void @note(i32 %number) {SMALL_LEAF}"), |this| {
            let digest = value!(this, "load i32, ptr @digest");
            let mixed = value!(this, "xor i32 {digest}, %number");
            let mixed = value!(this, "mul i32 {mixed}, {DIGEST_FACTOR}");
            let mixed = value!(this, "call i32 @llvm.fshl.i32(i32 {mixed}, i32 {mixed}, i32 13)");
            let mixed = value!(this, "add i32 {mixed}, 1");
            emit!(this, "store i32 {mixed}, ptr @digest");
            emit!(this, "ret void");
        });
        self.define(&format!("i32 @number(W %word) {SMALL_LEAF}"), |this| {
            let is_object = value!(this, "call i1 @juliair.is_object(W %word)");
            let number = this.either(&is_object, "i32", |this, is_object| {
                if is_object {
                    let start = this.start_of("%word");
                    value!(this, "load i32, D {start}")
                } else {
                    this.number_of_immediate("%word")
                }
            });
            emit!(this, "ret i32 {number}");
        });
        // Twice the number of fields, plus one for the constant. It is 0 for an immediate.
        self.define(&format!("i32 @shape(W %word) {SMALL_LEAF}"), |this| {
            let is_object = value!(this, "call i1 @juliair.is_object(W %word)");
            let shape = this.or_else(&is_object, "i32", "0", |this| {
                let tag = value!(this, "call ptr @julia.typeof(W %word)");
                let tag = value!(this, "ptrtoint ptr {tag} to i32");
                value!(this, "lshr i32 {tag}, {TAG_SHIFT}")
            });
            emit!(this, "ret i32 {shape}");
        });
    }

    fn number_of_immediate(&mut self, word: &str) -> String {
        let words = self.collector.representation();
        if words.integer_tag().is_none() {
            let bits = value!(self, "call N @juliair.bits_of(W {word})");
            let payload = value!(self, "ashr N {bits}, 1");
            return self.narrow(&payload);
        }
        let payload = value!(self, "call N @juliair.unbox(W {word})");
        let mut number = self.narrow(&payload);
        if let Some(tag) = character_tag(self.collector) {
            let is_character = self.has_word_tag(word, tag);
            let raised = value!(self, "add i32 {number}, {}", Kind::Character.bias());
            number = value!(self, "select i1 {is_character}, i32 {raised}, i32 {number}");
        }
        if !words.has_floats() {
            return number;
        }
        let is_float = self.has_word_tag(word, 0);
        self.or_else(&is_float, "i32", &number, |this| {
            let float = value!(this, "call double @juliair.unbox_float(W {word})");
            let whole = value!(this, "fptosi double {float} to i32");
            value!(this, "add i32 {whole}, {}", Kind::Float.bias())
        })
    }

    fn define_collecting_functions(&mut self) {
        let thread = self.thread();
        self.define(&format!("{{ W, i32, W }} @pair({thread}W %first, W %second) noinline nounwind"), |this| {
            let half = value!(this, "insertvalue {{ W, i32, W }} zeroinitializer, W %first, 0");
            emit!(this, "call void @rt_collect()");
            let pair = value!(this, "insertvalue {{ W, i32, W }} {half}, W %second, 2");
            emit!(this, "ret {{ W, i32, W }} {pair}");
        });
        self.define(&format!("W @pick({thread}ptr %arguments, i32 %index) noinline nounwind"), |this| {
            emit!(this, "call void @rt_collect()");
            let address = value!(this, "getelementptr W, ptr %arguments, i32 %index");
            let word = value!(this, "load W, ptr {address}");
            emit!(this, "ret W {word}");
        });
    }
}
