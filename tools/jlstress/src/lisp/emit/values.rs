//! Values and tests.

use super::Emitter;
use crate::lisp::program::{ELEMENTS, INTEGER_BITS, Kind, Test, Value, character_tag};

impl Emitter<'_> {
    /// From 32 bits to a word's.
    pub(super) fn widen(&mut self, number: &str) -> String {
        if self.machine.word_bytes() == 4 { number.to_owned() } else { value!(self, "sext i32 {number} to N") }
    }

    pub(super) fn narrow(&mut self, number: &str) -> String {
        if self.machine.word_bytes() == 4 { number.to_owned() } else { value!(self, "trunc N {number} to i32") }
    }

    fn boxed(&mut self, kind: Kind, number: &str) -> String {
        if kind == Kind::Float {
            let float = value!(self, "sitofp i32 {number} to double");
            return value!(self, "call W @juliair.box_float(double {float})");
        }
        let payload = self.widen(number);
        let integer_tag = self.collector.representation().integer_tag();
        if let Some(tag) = if kind == Kind::Character { character_tag(self.collector) } else { integer_tag } {
            return value!(self, "call W @juliair.box(N {payload}, N {tag})");
        }
        let shifted = value!(self, "shl N {payload}, 1");
        let bits = value!(self, "or N {shifted}, 1");
        value!(self, "call W @juliair.word_of(N {bits})")
    }

    pub(super) fn immediate(&mut self, kind: Kind, number: i32) -> String {
        self.boxed(kind, &number.to_string())
    }

    pub(super) fn has_word_tag(&mut self, word: &str, tag: u32) -> String {
        let found = value!(self, "call N @juliair.word_tag(W {word})");
        value!(self, "icmp eq N {found}, {tag}")
    }

    fn number(&mut self, word: &str) -> String {
        value!(self, "call i32 @number(W {word})")
    }

    pub(super) fn note(&mut self, word: &str) {
        let number = self.number(word);
        emit!(self, "call void @note(i32 {number})");
    }

    /// The digest, modulo `count`.
    pub(super) fn varying_index(&mut self, count: &str) -> String {
        let digest = value!(self, "load i32, ptr @digest");
        value!(self, "urem i32 {digest}, {count}")
    }

    pub(super) fn element(&mut self) -> String {
        let index = self.varying_index(&ELEMENTS.to_string());
        value!(self, "getelementptr inbounds W, ptr %elements, i32 {index}")
    }

    pub(super) fn values(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|value| self.value(value)).collect()
    }

    pub(super) fn several<const N: usize>(&mut self, values: &[Value; N]) -> [String; N] {
        values.each_ref().map(|value| self.value(value))
    }

    pub(super) fn value(&mut self, value: &Value) -> String {
        match value {
            Value::Variable(index) => value!(self, "load W, ptr %variable{index}"),
            Value::Global(index) => value!(self, "load W, ptr getelementptr (W, ptr @globals, i32 {index})"),
            Value::Element => {
                let element = self.element();
                value!(self, "load W, ptr {element}")
            }
            Value::Immediate(kind, number) => self.immediate(*kind, *number),
            Value::Constant => self.constant(),
            Value::New(fields) => self.allocate(fields),
            Value::Field(object, index) => self.load_field(object, *index),
            Value::Sum(terms) => {
                let [left, right] = self.several(terms).map(|word| self.number(&word));
                let (sum, spare) = (value!(self, "add i32 {left}, {right}"), i32::BITS - INTEGER_BITS);
                let raised = value!(self, "shl i32 {sum}, {spare}");
                let cut = value!(self, "ashr i32 {raised}, {spare}");
                self.boxed(Kind::Integer, &cut)
            }
            Value::Branch(test, sides) => {
                let condition = self.test(test);
                self.either(&condition, "W", |this, is_met| this.value(&sides[usize::from(!is_met)]))
            }
            Value::Select(test, sides) => {
                let (condition, [first, second]) = (self.test(test), self.several(sides));
                value!(self, "select i1 {condition}, W {first}, W {second}")
            }
            Value::Call(callee, arguments) => self.call(*callee, arguments, false),
            Value::Last(arguments) => self.pass_some(arguments),
            Value::OfPair(pair, index) => {
                let [first, second] = self.several(pair);
                let pair = value!(self, "call {{ W, i32, W }} @pair({}W {first}, W {second})", self.thread());
                emit!(self, "call void @rt_collect()");
                value!(self, "extractvalue {{ W, i32, W }} {pair}, {}", 2 * index)
            }
            Value::Exchange(operands, index) => {
                let [object, new] = self.several(operands);
                self.exchange(&object, *index, None, &new)
            }
            Value::CompareExchange(operands, index) => {
                let [object, expected, new] = self.several(operands);
                self.exchange(&object, *index, Some(&expected), &new)
            }
        }
    }

    /// Passes the first few of `arguments` in an array of just that length, and gets the last of them back.
    fn pass_some(&mut self, arguments: &[Value]) -> String {
        let arguments = self.values(arguments);
        let last = self.varying_index(&ELEMENTS.to_string());
        let count = value!(self, "add i32 {last}, 1");
        let stack = value!(self, "call ptr @llvm.stacksave.p0()");
        let array = value!(self, "alloca W, i32 {count}");
        for (index, argument) in arguments.iter().enumerate() {
            let has_room = value!(self, "icmp ult i32 {index}, {count}");
            self.when(&has_room, |this| {
                let address = value!(this, "getelementptr inbounds W, ptr {array}, i32 {index}");
                emit!(this, "store W {argument}, ptr {address}");
            });
        }
        let word = value!(self, "call W @pick({}ptr {array}, i32 {last})", self.thread());
        emit!(self, "call void @llvm.stackrestore.p0(ptr {stack})");
        word
    }

    pub(super) fn test(&mut self, test: &Test) -> String {
        match test {
            Test::DigestBit(bit) => {
                let digest = value!(self, "load i32, ptr @digest");
                let shifted = value!(self, "lshr i32 {digest}, {bit}");
                value!(self, "trunc i32 {shifted} to i1")
            }
            Test::IsObject(value) => {
                let word = self.value(value);
                value!(self, "call i1 @juliair.is_object(W {word})")
            }
            Test::HasFields(value, count) => {
                let word = self.value(value);
                let may_have = if self.collector.representation().tags_objects() {
                    self.has_word_tag(&word, self.word_tag_for(*count))
                } else {
                    "true".to_owned()
                };
                self.or_else(&may_have, "i1", "false", |this| {
                    let found = this.count_fields(&word);
                    value!(this, "icmp eq i32 {found}, {count}")
                })
            }
            Test::Same(sides) => {
                let [left, right] = self.several(sides);
                if self.dice.one_in(4) {
                    value!(self, "icmp eq W {left}, {right}")
                } else {
                    value!(self, "call i1 @juliair.same_word(W {left}, W {right})")
                }
            }
            Test::Less(sides) => {
                let [left, right] = self.several(sides).map(|word| self.number(&word));
                value!(self, "icmp slt i32 {left}, {right}")
            }
        }
    }
}
