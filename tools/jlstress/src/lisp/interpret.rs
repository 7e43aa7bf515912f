//! What a program means: the digest of all that it notes. No part of the product has a say in this.

use std::mem::replace;

use super::program::{
    CONSTANT_NUMBER, ELEMENTS, FUEL, GLOBALS, INTEGER_BITS, Index, Kind, Program, Statement, Test, Value,
};

pub const DIGEST_FACTOR: u32 = 0x9e37_79b1;
const ZERO: Word = Word::Immediate(Kind::Integer, 0);
const CONSTANT: Word = Word::Object(0);

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Immediate(Kind, i32),
    Object(usize),
}

struct Object {
    /// The digest when it was made.
    number: i32,
    fields: Vec<Word>,
}

enum Exit {
    Throw,
    Return(Word),
}

#[derive(Default)]
struct Frame {
    variables: Vec<Word>,
    elements: Vec<Word>,
}

struct Interpreter<'a> {
    program: &'a Program,
    objects: Vec<Object>,
    globals: [Word; GLOBALS],
    frame: Frame,
    digest: u32,
    fuel: u32,
}

pub fn digest(program: &Program) -> u32 {
    let fields = [1, 2].map(|number| Word::Immediate(Kind::Integer, number)).to_vec();
    let (objects, frame) = (vec![Object { number: CONSTANT_NUMBER, fields }], Frame::default());
    let mut interpreter = Interpreter { program, objects, globals: [ZERO; GLOBALS], frame, digest: 1, fuel: FUEL };
    let result = interpreter.enter(0, Vec::new()).ok().expect("the first function catches everything");
    interpreter.note(result);
    interpreter.digest
}

impl Interpreter<'_> {
    fn number(&self, word: Word) -> i32 {
        match word {
            Word::Immediate(kind, number) => number + kind.bias(),
            Word::Object(index) => self.objects[index].number,
        }
    }

    fn note(&mut self, word: Word) {
        let mixed = (self.digest ^ self.number(word) as u32).wrapping_mul(DIGEST_FACTOR);
        self.digest = mixed.rotate_left(13).wrapping_add(1);
    }

    fn fields(&self, word: Word) -> Vec<Word> {
        if let Word::Object(index) = word { self.objects[index].fields.clone() } else { Vec::new() }
    }

    fn fields_mut(&mut self, word: Word) -> Option<&mut [Word]> {
        match word {
            Word::Object(index) if word != CONSTANT => Some(&mut self.objects[index].fields),
            _ => None,
        }
    }

    fn position(&self, index: Index, count: usize) -> usize {
        index.unwrap_or_else(|| self.digest % count as u32) as usize
    }

    fn field_mut(&mut self, object: Word, index: Index) -> Option<&mut Word> {
        let count = self.fields_mut(object)?.len();
        let position = self.position(index, count);
        Some(&mut self.fields_mut(object)?[position])
    }

    fn enter(&mut self, index: usize, mut variables: Vec<Word>) -> Result<Word, Exit> {
        let function = &self.program.functions[index];
        variables.resize(function.variables, ZERO);
        let caller = replace(&mut self.frame, Frame { variables, elements: vec![ZERO; ELEMENTS as usize] });
        let outcome = self.run(&function.body).and_then(|()| self.value(&function.result));
        self.frame = caller;
        if let Err(Exit::Return(word)) = outcome { Ok(word) } else { outcome }
    }

    fn call(&mut self, callee: usize, arguments: &[Value]) -> Result<Word, Exit> {
        let arguments = self.values(arguments)?;
        if self.fuel == 0 {
            return Ok(arguments[0]);
        }
        self.fuel -= 1;
        self.enter(callee, arguments)
    }

    fn values(&mut self, values: &[Value]) -> Result<Vec<Word>, Exit> {
        values.iter().map(|value| self.value(value)).collect()
    }

    fn several<const N: usize>(&mut self, values: &[Value; N]) -> Result<[Word; N], Exit> {
        self.values(values).map(|words| std::array::from_fn(|index| words[index]))
    }

    fn value(&mut self, value: &Value) -> Result<Word, Exit> {
        Ok(match value {
            Value::Variable(index) => self.frame.variables[*index],
            Value::Global(index) => self.globals[*index],
            Value::Element => self.frame.elements[(self.digest % ELEMENTS) as usize],
            Value::Immediate(kind, number) => Word::Immediate(*kind, *number),
            Value::Constant => CONSTANT,
            Value::New(fields) => {
                let fields = self.values(fields)?;
                self.objects.push(Object { number: self.digest as i32, fields });
                Word::Object(self.objects.len() - 1)
            }
            Value::Field(object, index) => {
                let object = self.value(object)?;
                let fields = self.fields(object);
                if fields.is_empty() { object } else { fields[self.position(*index, fields.len())] }
            }
            Value::Sum(terms) => {
                let [left, right] = self.several(terms)?.map(|word| self.number(word));
                let spare = i32::BITS - INTEGER_BITS;
                Word::Immediate(Kind::Integer, left.wrapping_add(right) << spare >> spare)
            }
            Value::Branch(test, sides) => {
                let side = usize::from(!self.test(test)?);
                self.value(&sides[side])?
            }
            Value::Select(test, sides) => {
                let side = usize::from(!self.test(test)?);
                self.several(sides)?[side]
            }
            Value::Call(callee, arguments) => self.call(*callee, arguments)?,
            Value::Last(arguments) => self.values(arguments)?[(self.digest % ELEMENTS) as usize],
            Value::OfPair(pair, index) => self.several(pair)?[*index],
            Value::Exchange(operands, index) => {
                let [object, new] = self.several(operands)?;
                self.field_mut(object, *index).map_or(object, |field| replace(field, new))
            }
            Value::CompareExchange(operands, index) => {
                let [object, expected, new] = self.several(operands)?;
                let field = self.field_mut(object, *index);
                field.map_or(object, |field| if *field == expected { replace(field, new) } else { *field })
            }
        })
    }

    fn test(&mut self, test: &Test) -> Result<bool, Exit> {
        Ok(match test {
            Test::DigestBit(bit) => self.digest >> bit & 1 == 1,
            Test::IsObject(value) => matches!(self.value(value)?, Word::Object(_)),
            Test::HasFields(value, count) => self.value(value).map(|word| self.fields(word).len() == *count)?,
            Test::Same(sides) => self.several(sides).map(|[left, right]| left == right)?,
            Test::Less(sides) => self.several(sides).map(|[left, right]| self.number(left) < self.number(right))?,
        })
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Exit> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Exit> {
        match statement {
            Statement::SetVariable(index, value) => self.frame.variables[*index] = self.value(value)?,
            Statement::SetGlobal(index, value) => self.globals[*index] = self.value(value)?,
            Statement::SetElement(value) => {
                let word = self.value(value)?;
                self.frame.elements[(self.digest % ELEMENTS) as usize] = word;
            }
            Statement::Store(operands, index) => {
                let [object, child] = self.several(operands)?;
                self.field_mut(object, *index).into_iter().for_each(|field| *field = child);
            }
            Statement::Copy(operands, [to_skip, from_skip]) => {
                let [to, from] = self.several(operands)?;
                let source = self.fields(from).into_iter().skip(*from_skip as usize);
                let target = self.fields_mut(to).into_iter().flatten().skip(*to_skip as usize);
                target.zip(source).for_each(|(field, child)| *field = child);
            }
            Statement::Fill(operands) => {
                let [object, child] = self.several(operands)?;
                self.fields_mut(object).into_iter().for_each(|fields| fields.fill(child));
            }
            Statement::Swap([object, meanwhile]) => {
                let object = self.value(object)?;
                if let Some(&mut [first, second, ..]) = self.fields_mut(object) {
                    self.value(meanwhile).map(|word| self.note(word))?;
                    self.fields_mut(object).expect("it is an object")[..2].copy_from_slice(&[second, first]);
                }
            }
            Statement::Note(value) => self.value(value).map(|word| self.note(word))?,
            Statement::NotePinned(value) => {
                if let object @ Word::Object(_) = self.value(value)? {
                    self.note(object);
                }
            }
            Statement::Poll | Statement::Collect => {}
            Statement::If(test, sides) => {
                let side = usize::from(!self.test(test)?);
                self.run(&sides[side])?;
            }
            Statement::Repeat(count, body) => (0..*count).try_for_each(|_| self.run(body))?,
            Statement::Walk(object, body) => {
                let object = self.value(object)?;
                for index in 0..self.fields(object).len() {
                    self.note(self.fields(object)[index]);
                    self.run(body)?;
                }
            }
            Statement::Throw(test) => {
                if self.test(test)? {
                    return Err(Exit::Throw);
                }
            }
            Statement::Try([body, handler]) => self.run(body).or_else(|_| self.run(handler))?,
            Statement::OnUnwind(body, variable) => {
                self.run(body).inspect_err(|_| self.note(self.frame.variables[*variable]))?;
            }
            Statement::Return(test, value) => {
                if self.test(test)? {
                    return Err(Exit::Return(self.value(value)?));
                }
            }
            Statement::TailCall(test, callee, arguments) => {
                if self.test(test)? {
                    return Err(Exit::Return(self.call(*callee, arguments)?));
                }
            }
        }
        Ok(())
    }
}
