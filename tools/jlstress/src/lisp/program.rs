//! Random programs of a small dynamic language, in which any value may be an object or an immediate.
//!
//! Nothing in it can go wrong: an operation on a value of the wrong kind does nothing, and calls stop once the fuel is spent.

use juliair_core::dialect::Collector;

use crate::dice::Dice;

pub const GLOBALS: usize = 2;
/// The length of each function's array on the stack.
pub const ELEMENTS: u32 = 3;
/// How many calls a run makes at most.
pub const FUEL: u32 = 24;
/// Every object has at least two fields.
pub const MOST_FIELDS: usize = 6;
/// The number of the constant object, whose fields are the integers 1 and 2.
pub const CONSTANT_NUMBER: i32 = 77;
/// A sum is cut to so many bits, which every representation has room for.
pub const INTEGER_BITS: u32 = 20;
const DEEPEST: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Integer,
    Character,
    Float,
}

impl Kind {
    /// What is added to an immediate's payload to give its number, so that a mistaken kind shows.
    pub fn bias(self) -> i32 {
        1000 * self as i32
    }
}

/// Which field: a fixed one, or one that depends on the digest.
pub type Index = Option<u32>;

#[derive(Debug)]
pub enum Value {
    Variable(usize),
    Global(usize),
    /// Of the array on the stack.
    Element,
    Immediate(Kind, i32),
    Constant,
    New(Vec<Value>),
    Field(Box<Value>, Index),
    Sum(Box<[Value; 2]>),
    Branch(Box<Test>, Box<[Value; 2]>),
    Select(Box<Test>, Box<[Value; 2]>),
    Call(usize, Vec<Value>),
    /// The last of as many arguments as the digest says.
    Last(Vec<Value>),
    /// One of a struct that a function returns, taken out after a collection.
    OfPair(Box<[Value; 2]>, usize),
    /// The object, and what its field gets.
    Exchange(Box<[Value; 2]>, Index),
    /// The object, what its field must hold, and what that gets.
    CompareExchange(Box<[Value; 3]>, Index),
}

#[derive(Debug)]
pub enum Test {
    DigestBit(u32),
    IsObject(Value),
    HasFields(Value, usize),
    Same([Value; 2]),
    Less([Value; 2]),
}

#[derive(Debug)]
pub enum Statement {
    SetVariable(usize, Value),
    SetGlobal(usize, Value),
    SetElement(Value),
    /// The object, and what its field gets.
    Store([Value; 2], Index),
    /// To the first object from the second, skipping so many fields of each.
    Copy([Value; 2], [u32; 2]),
    Fill([Value; 2]),
    /// Swaps an object's first two fields as a vector, which is held while the second value is noted.
    Swap([Value; 2]),
    Note(Value),
    /// Notes an object's number through a raw address, after a collection.
    NotePinned(Value),
    Poll,
    Collect,
    If(Test, [Vec<Statement>; 2]),
    Repeat(u32, Vec<Statement>),
    /// Notes each field and runs the body, stepping a pointer into the object.
    Walk(Value, Vec<Statement>),
    Throw(Test),
    /// The body and the handler.
    Try([Vec<Statement>; 2]),
    /// Notes the variable, after a collection, if the body throws.
    OnUnwind(Vec<Statement>, usize),
    Return(Test, Value),
    TailCall(Test, usize, Vec<Value>),
}

#[derive(Debug)]
pub struct Function {
    pub parameters: usize,
    /// The parameters are the first of them.
    pub variables: usize,
    pub body: Vec<Statement>,
    pub result: Value,
    pub may_be_inlined: bool,
}

/// The first function takes no arguments, is called by no other, and catches all that is thrown.
#[derive(Debug)]
pub struct Program {
    pub functions: Vec<Function>,
    /// Otherwise all functions but the first have as many parameters, as `musttail` then needs.
    pub uses_tailcc: bool,
}

/// A word tag for characters, if the representation has one to spare.
pub fn character_tag(collector: &Collector) -> Option<u32> {
    let words = collector.representation();
    let is_free = |&tag: &u32| words.is_immediate_tag(tag) && Some(tag) != words.integer_tag() && tag != 0;
    words.integer_tag().and((0..16).find(is_free))
}

pub fn generate(seed: u64, collector: &Collector, has_tailcc: bool) -> Program {
    let mut dice = Dice::new(seed);
    let uses_tailcc = has_tailcc && dice.one_in(2);
    let shared = 1 + dice.below(3);
    let arities = (0..2 + dice.below(2)).map(|_| if uses_tailcc { dice.pick(&[1, 2, 3, 9]) } else { shared });
    let mut arities: Vec<_> = arities.collect();
    arities[0] = 0;
    let mut kinds = vec![Kind::Integer; 2];
    kinds.extend(character_tag(collector).map(|_| Kind::Character));
    kinds.extend(collector.representation().has_floats().then_some(Kind::Float));
    let mut generator = Generator { dice, collector, arities, kinds, variables: 0, budget: 0, may_leave: false };
    let functions = (0..generator.arities.len()).map(|index| generator.function(index)).collect();
    Program { functions, uses_tailcc }
}

struct Generator<'a> {
    dice: Dice,
    collector: &'a Collector,
    arities: Vec<usize>,
    kinds: Vec<Kind>,
    /// Those of the function in hand.
    variables: usize,
    /// How many more statements and compound values it gets.
    budget: usize,
    /// Whether a return would skip no handler.
    may_leave: bool,
}

impl Generator<'_> {
    fn function(&mut self, index: usize) -> Function {
        let parameters = self.arities[index];
        (self.variables, self.budget, self.may_leave) = (parameters + 2, self.dice.pick(&[3, 6, 12]), index > 0);
        let mut body: Vec<_> = (parameters..self.variables)
            .map(|variable| Statement::SetVariable(variable, self.allocation(DEEPEST)))
            .collect();
        while self.budget > 0 {
            body.push(self.statement(0));
        }
        if index == 0 {
            body.extend((1..self.arities.len()).map(|callee| Statement::SetVariable(0, self.call(callee, DEEPEST))));
            body = vec![Statement::Try([body, Vec::new()])];
            let survivors = [Value::Variable(0), Value::Global(0)];
            body.extend(survivors.map(|value| Statement::Walk(value, Vec::new())));
        }
        let (result, may_be_inlined) = (self.value(0), self.dice.one_in(2));
        Function { parameters, variables: self.variables, body, result, may_be_inlined }
    }

    fn spend(&mut self, depth: usize) -> bool {
        let can_afford = self.budget > 0 && depth < DEEPEST;
        self.budget -= usize::from(can_afford);
        can_afford
    }

    fn block(&mut self, depth: usize) -> Vec<Statement> {
        (0..1 + self.dice.below(2)).map(|_| self.statement(depth + 1)).collect()
    }

    fn guarded_block(&mut self, depth: usize) -> Vec<Statement> {
        let could_leave = std::mem::replace(&mut self.may_leave, false);
        let mut block = self.block(depth);
        block.push(if self.dice.one_in(2) {
            Statement::Throw(self.test(DEEPEST))
        } else {
            let callee = self.callee();
            Statement::Note(self.call(callee, DEEPEST))
        });
        self.may_leave = could_leave;
        block
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let can_pin = self.collector.can_pin() || !self.collector.moves_objects();
        let choices = if self.spend(depth) { 26 } else { 16 };
        match self.dice.below(choices) {
            0 => Statement::SetGlobal(self.dice.below(GLOBALS), self.value(0)),
            1 => Statement::SetElement(self.value(0)),
            2..=4 => Statement::Store([self.object(), self.value(0)], self.index()),
            5 => Statement::Copy([self.object(), self.object()], [(); 2].map(|()| self.dice.pick(&[0, 1]))),
            6 => Statement::Fill([self.object(), self.value(0)]),
            7 => Statement::Swap([self.object(), self.value(0)]),
            8 | 9 => Statement::Note(self.value(0)),
            10 if can_pin => Statement::NotePinned(self.object()),
            11 => Statement::Poll,
            12 => Statement::Collect,
            16 => Statement::If(self.test(0), [self.block(depth), self.block(depth)]),
            17 | 18 => Statement::Repeat(self.dice.pick(&[2, 3]), self.block(depth)),
            19 => Statement::Walk(self.object(), self.block(depth)),
            20 => Statement::Throw(self.test(0)),
            21 => Statement::Try([self.guarded_block(depth), self.block(depth)]),
            22 => Statement::OnUnwind(self.guarded_block(depth), self.dice.below(self.variables)),
            23 if self.may_leave => Statement::Return(self.test(0), self.value(0)),
            24 | 25 if self.may_leave => {
                let callee = self.callee();
                Statement::TailCall(self.test(0), callee, self.values(self.arities[callee], 0))
            }
            _ => Statement::SetVariable(self.dice.below(self.variables), self.value(0)),
        }
    }

    fn test(&mut self, depth: usize) -> Test {
        match self.dice.below(6) {
            0 => Test::IsObject(self.value(depth)),
            1 => Test::HasFields(self.value(depth), self.field_count()),
            2 => Test::Same(self.several(depth)),
            3 => Test::Less(self.several(depth)),
            _ => Test::DigestBit(self.dice.below(32) as u32),
        }
    }

    fn index(&mut self) -> Index {
        self.dice.pick(&[Some(0), Some(0), Some(1), Some(1), None])
    }

    fn field_count(&mut self) -> usize {
        self.dice.pick(&[2, 2, 2, 3, 3, MOST_FIELDS])
    }

    fn callee(&mut self) -> usize {
        1 + self.dice.below(self.arities.len() - 1)
    }

    fn call(&mut self, callee: usize, depth: usize) -> Value {
        Value::Call(callee, self.values(self.arities[callee], depth))
    }

    fn values(&mut self, count: usize, depth: usize) -> Vec<Value> {
        (0..count).map(|_| self.value(depth)).collect()
    }

    fn several<const N: usize>(&mut self, depth: usize) -> [Value; N] {
        [(); N].map(|()| self.value(depth))
    }

    fn allocation(&mut self, depth: usize) -> Value {
        let count = self.field_count();
        Value::New(self.values(count, depth))
    }

    /// A value that is likely to be an object.
    fn object(&mut self) -> Value {
        if self.dice.one_in(4) { self.value(1) } else { Value::Variable(self.dice.below(self.variables)) }
    }

    fn value(&mut self, depth: usize) -> Value {
        if self.dice.one_in(3) || !self.spend(depth) {
            return match self.dice.below(12) {
                0 => Value::Global(self.dice.below(GLOBALS)),
                1 => Value::Element,
                2 => Value::Constant,
                3..=5 => Value::Immediate(self.dice.pick(&self.kinds), self.dice.pick(&[0, 0, 1, -1, 8, -4096])),
                _ => Value::Variable(self.dice.below(self.variables)),
            };
        }
        let depth = depth + 1;
        match self.dice.below(16) {
            0..=2 => Value::Field(self.object().into(), self.index()),
            3 => Value::Sum(self.several(depth).into()),
            4 => Value::Branch(self.test(depth).into(), self.several(depth).into()),
            5 => Value::Select(self.test(depth).into(), self.several(depth).into()),
            6 | 7 => {
                let callee = self.callee();
                self.call(callee, depth)
            }
            8 if self.collector.callee_roots_arguments() => Value::Last(self.values(ELEMENTS as usize, depth)),
            9 => Value::OfPair(self.several(depth).into(), self.dice.below(2)),
            10 => Value::Exchange([self.object(), self.value(depth)].into(), self.index()),
            11 => Value::CompareExchange([self.object(), self.value(depth), self.value(depth)].into(), self.index()),
            _ => self.allocation(depth),
        }
    }
}
