//! Statements, loops, calls and exceptions.

use super::Emitter;
use crate::lisp::program::{Statement, Value};

impl Emitter<'_> {
    pub(super) fn statements(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::SetVariable(index, value) => {
                let word = self.value(value);
                emit!(self, "store W {word}, ptr %variable{index}");
            }
            Statement::SetGlobal(index, value) => {
                let word = self.value(value);
                emit!(self, "store W {word}, ptr getelementptr (W, ptr @globals, i32 {index})");
            }
            Statement::SetElement(value) => {
                let (word, element) = (self.value(value), self.element());
                emit!(self, "store W {word}, ptr {element}");
            }
            Statement::Store(operands, index) => self.store(operands, *index),
            Statement::Copy(operands, skips) => self.copy(operands, *skips),
            Statement::Fill(operands) => self.fill(operands),
            Statement::Swap(operands) => self.swap(operands),
            Statement::Note(value) => {
                let word = self.value(value);
                self.note(&word);
            }
            Statement::NotePinned(object) => self.note_pinned(object),
            Statement::Poll => emit!(self, "call void @julia.safepoint(ptr null)"),
            Statement::Collect => emit!(self, "call void @rt_collect()"),
            Statement::If(test, sides) => {
                let condition = self.test(test);
                self.either(&condition, "void", |this, is_met| {
                    this.statements(&sides[usize::from(!is_met)]);
                    String::new()
                });
            }
            Statement::Repeat(count, body) => {
                let (start, end) = ("0", count.to_string());
                self.step("i32", start, &end, |turn| format!("add i32 {turn}, 1"), |this, _| this.statements(body));
            }
            Statement::Walk(object, body) => self.walk(object, body),
            Statement::Throw(test) => {
                let condition = self.test(test);
                self.when(&condition, |this| drop(this.call_or_invoke("", "void @rt_throw()")));
            }
            Statement::Try([body, handler]) => self.catch(body, handler),
            Statement::OnUnwind(body, variable) => self.on_unwind(body, *variable),
            Statement::Return(test, value) => {
                let condition = self.test(test);
                self.when(&condition, |this| {
                    let word = this.value(value);
                    this.leave(&word);
                });
            }
            Statement::TailCall(test, callee, arguments) => {
                let condition = self.test(test);
                self.when(&condition, |this| {
                    let word = this.call(*callee, arguments, true);
                    this.leave(&word);
                });
            }
        }
    }

    /// Returns, and goes on in a block that nothing leads to.
    fn leave(&mut self, word: &str) {
        emit!(self, "ret W {word}");
        let [dead] = self.labels();
        self.start(&dead);
    }

    /// A loop from `start` to `end`, which must differ.
    fn step(
        &mut self,
        ty: &str,
        start: &str,
        end: &str,
        advance: impl FnOnce(&str) -> String,
        body: impl FnOnce(&mut Self, &str),
    ) {
        let ([head, latch, exit], next) = (self.labels(), self.fresh("%next"));
        let entry = self.block.clone();
        emit!(self, "br label %{head}");
        self.start(&head);
        let current = value!(self, "phi {ty} [ {start}, %{entry} ], [ {next}, %{latch} ]");
        body(self, &current);
        emit!(self, "br label %{latch}");
        self.start(&latch);
        emit!(self, "{next} = {}", advance(&current));
        let is_done = value!(self, "icmp eq {ty} {next}, {end}");
        emit!(self, "br i1 {is_done}, label %{exit}, label %{head}");
        self.start(&exit);
    }

    fn walk(&mut self, object: &Value, body: &[Statement]) {
        let object = self.value(object);
        let count = self.count_fields(&object);
        let has_fields = value!(self, "icmp ne i32 {count}, 0");
        self.when(&has_fields, |this| {
            let [start, end] = ["0", &count].map(|index| this.field(&object, index));
            let advance = |field: &str| format!("getelementptr inbounds W, D {field}, i32 1");
            this.step("D", &start, &end, advance, |this, field| {
                let child = value!(this, "load W, D {field}");
                this.note(&child);
                this.statements(body);
            });
        });
    }

    /// Emits a call that may throw. `result` is its name with an equals sign, if it has one.
    fn call_or_invoke(&mut self, result: &str, call: &str) -> String {
        if let Some(handler) = self.handler.clone() {
            let [normal] = self.labels();
            emit!(self, "{result}invoke {call} to label %{normal} unwind label %{handler}");
            self.start(&normal);
        } else {
            emit!(self, "{result}call {call}");
        }
        result.trim_end_matches(" = ").to_owned()
    }

    /// Yields the first argument instead, once the fuel is spent.
    pub(super) fn call(&mut self, callee: usize, arguments: &[Value], is_tail: bool) -> String {
        let arguments = self.values(arguments);
        let list: String = arguments.iter().map(|argument| format!(", W {argument}")).collect();
        let call = format!("{} W @f{callee}({}i32 0{list})", self.convention(), self.thread());
        let fuel = value!(self, "load i32, ptr @fuel");
        let has_fuel = value!(self, "icmp ne i32 {fuel}, 0");
        self.or_else(&has_fuel, "W", &arguments[0], |this| {
            let left = value!(this, "sub i32 {fuel}, 1");
            emit!(this, "store i32 {left}, ptr @fuel");
            // Where callers root, a tail call may not pass just any object.
            if is_tail && this.collector.callee_roots_arguments() {
                let result = value!(this, "musttail call {call}");
                this.leave(&result);
                return "poison".to_owned();
            }
            let result = this.fresh("%v");
            this.call_or_invoke(&format!("{result} = "), &call)
        })
    }

    /// Emits `body`, and starts the block that it unwinds to. Returns the label at which the body goes on.
    fn guard(&mut self, body: &[Statement]) -> String {
        let [pad, after] = self.labels();
        let outer = self.handler.replace(pad.clone());
        self.statements(body);
        self.handler = outer;
        emit!(self, "br label %{after}");
        self.start(&pad);
        after
    }

    fn unwinding(&self) -> String {
        self.handler.as_ref().map_or("unwind to caller".to_owned(), |handler| format!("unwind label %{handler}"))
    }

    fn catch(&mut self, body: &[Statement], handler: &[Statement]) {
        let after = self.guard(body);
        if self.machine.has_funclets() {
            let [catcher, caught] = self.labels();
            let switch = value!(self, "catchswitch within none [label %{catcher}] {}", self.unwinding());
            self.start(&catcher);
            let pad = value!(self, "catchpad within {switch} [ptr null]");
            emit!(self, "call void @rt_collect() [ \"funclet\"(token {pad}) ]");
            emit!(self, "catchret from {pad} to label %{caught}");
            self.start(&caught);
        } else {
            value!(self, "landingpad {{ ptr, i32 }} cleanup");
        }
        self.statements(handler);
        emit!(self, "br label %{after}");
        self.start(&after);
    }

    fn on_unwind(&mut self, body: &[Statement], variable: usize) {
        let after = self.guard(body);
        let has_funclets = self.machine.has_funclets();
        let pad = value!(
            self,
            "{}",
            if has_funclets { "cleanuppad within none []" } else { "landingpad { ptr, i32 } cleanup" }
        );
        let bundle = if has_funclets { format!("[ \"funclet\"(token {pad}) ]") } else { String::new() };
        let word = value!(self, "load W, ptr %variable{variable}");
        emit!(self, "call void @rt_collect() {bundle}");
        let number = value!(self, "call i32 @number(W {word}) {bundle}");
        emit!(self, "call void @note(i32 {number}) {bundle}");
        if has_funclets {
            emit!(self, "cleanupret from {pad} {}", self.unwinding());
        } else {
            self.call_or_invoke("", "void @rt_throw()");
            emit!(self, "unreachable");
        }
        self.start(&after);
    }
}
