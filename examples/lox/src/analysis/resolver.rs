//! Binds each name to its variable, and reports the mistakes that the grammar allows.

use std::collections::HashMap;

use super::bindings::{Binding, Bindings, Definition, FieldStore, Frame, Receiver, Variable, VariableId};
use crate::syntax::ast::{ClassId, Expression, FunctionId, Name, Program, Role, Statement};
use crate::syntax::{CompileError, Token};

const MOST_CAPTURES: usize = 10_000;

type Scope<'s> = HashMap<&'s str, VariableId>;

struct Resolver<'s> {
    program: &'s Program<'s>,
    bindings: Bindings<'s>,
    globals: Scope<'s>,
    scopes: Vec<Scope<'s>>,
    /// The enclosing functions, from the script inwards.
    functions: Vec<FunctionId>,
    class: Option<ClassId>,
    errors: Vec<CompileError>,
}

pub fn resolve<'s>(program: &'s Program<'s>) -> Result<Bindings<'s>, Vec<CompileError>> {
    let bindings = Bindings {
        variables: Vec::new(),
        frames: vec![Frame::default(); program.functions.len()],
        field_stores: Vec::new(),
        names: vec![None; program.name_count],
    };
    let mut resolver = Resolver {
        program,
        bindings,
        globals: Scope::new(),
        scopes: Vec::new(),
        functions: vec![program.script()],
        class: None,
        errors: Vec::new(),
    };
    resolver.statements(&program.functions[program.script().0].body);
    if resolver.errors.is_empty() { Ok(resolver.bindings) } else { Err(resolver.errors) }
}

impl<'s> Resolver<'s> {
    fn statements(&mut self, statements: &[Statement<'s>]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement<'s>) {
        match statement {
            Statement::Expression(value) | Statement::Print(value) => self.expression(value),
            Statement::Var(name, value) => {
                let variable = self.declare(*name);
                self.expression(value);
                self.define(variable, self.definition_by(value));
            }
            Statement::Function(name, function) => {
                let variable = self.declare(*name);
                self.define(variable, Definition::Function(*function));
                self.function(*function);
            }
            Statement::Class(class) => self.class(*class),
            Statement::Block(statements) => {
                self.scopes.push(Scope::new());
                self.statements(statements);
                self.scopes.pop();
            }
            Statement::If { condition, then, otherwise } => {
                self.expression(condition);
                self.statement(then);
                if let Some(otherwise) = otherwise {
                    self.statement(otherwise);
                }
            }
            Statement::While { condition, body } => {
                self.expression(condition);
                self.statement(body);
            }
            Statement::Return(keyword, value) => {
                match self.program.functions[self.current().0].role {
                    Role::Script => self.report(*keyword, "Can't return from top-level code."),
                    Role::Initializer if value.is_some() => {
                        self.report(*keyword, "Can't return a value from an initializer.")
                    }
                    _ => {}
                }
                if let Some(value) = value {
                    self.expression(value);
                }
            }
        }
    }

    fn function(&mut self, id: FunctionId) {
        let function = &self.program.functions[id.0];
        self.functions.push(id);
        self.scopes.push(Scope::new());
        for &parameter in function.this.iter().chain(&function.parameters) {
            let variable = self.declare(parameter);
            self.define(variable, Definition::Unknown);
        }
        self.statements(&function.body);
        self.scopes.pop();
        self.functions.pop();
    }

    fn class(&mut self, id: ClassId) {
        let class = &self.program.classes[id.0];
        let variable = self.declare(class.name);
        self.define(variable, Definition::Class(id));
        let is_global = self.scopes.is_empty();
        self.scopes.push(Scope::new());
        if let Some(superclass) = class.superclass {
            if superclass.name.token.text == class.name.token.text {
                self.report(superclass.name.token, "A class can't inherit from itself.");
            }
            self.refer(superclass.name);
            let variable = self.declare(superclass.variable);
            self.define(variable, Definition::SuperclassOf(id));
            // A global class is made once, so its methods need not capture `super`.
            self.bindings.variables[variable.0].is_global = is_global;
        }
        let outer = self.class.replace(id);
        for &method in &class.methods {
            self.function(method);
        }
        self.class = outer;
        self.scopes.pop();
    }

    fn expression(&mut self, expression: &Expression<'s>) {
        match expression {
            Expression::Nil
            | Expression::Boolean(_)
            | Expression::Number(_)
            | Expression::String(_)
            | Expression::Clock => {}
            Expression::This(name) if self.class.is_none() => {
                self.report(name.token, "Can't use 'this' outside of a class.")
            }
            Expression::Variable(name) | Expression::This(name) => _ = self.refer(*name),
            Expression::Super { class, this, .. } => match self.class.map(|id| self.program.classes[id.0].superclass) {
                None => self.report(class.token, "Can't use 'super' outside of a class."),
                Some(None) => self.report(class.token, "Can't use 'super' in a class with no superclass."),
                Some(Some(_)) => {
                    self.refer(*class);
                    self.refer(*this);
                }
            },
            Expression::Assign(name, value) => {
                self.expression(value);
                let variable = self.refer(*name);
                self.bindings.variables[variable.0].is_assigned = true;
            }
            Expression::Group(operand)
            | Expression::Not(operand)
            | Expression::Negate { operand, .. }
            | Expression::Get { object: operand, .. } => self.expression(operand),
            Expression::Binary { left, right, .. } => {
                self.expression(left);
                self.expression(right);
            }
            Expression::Call { callee, arguments, .. } => {
                self.expression(callee);
                for argument in arguments {
                    self.expression(argument);
                }
            }
            Expression::Set { object, property, value } => {
                self.expression(object);
                self.expression(value);
                let receiver = match (&**object, self.class) {
                    (Expression::This(_), Some(class)) => Receiver::This(class),
                    (Expression::Variable(name), _) => Receiver::Variable(self.bindings.of(*name).variable),
                    _ => Receiver::Other,
                };
                self.bindings.field_stores.push(FieldStore { field: property.text, receiver });
            }
        }
    }

    fn definition_by(&self, value: &Expression) -> Definition {
        if let Expression::Call { callee, .. } = value
            && let Expression::Variable(name) = **callee
        {
            return Definition::ResultOf(self.bindings.of(name).variable);
        }
        Definition::Unknown
    }

    fn declare(&mut self, name: Name<'s>) -> VariableId {
        let text = name.token.text;
        let variable = if self.scopes.is_empty() { self.global(text) } else { self.add_variable(text, false) };
        if self.scopes.last_mut().is_some_and(|scope| scope.insert(text, variable).is_some()) {
            self.report(name.token, "Already a variable with this name in this scope.");
        }
        self.bindings.names[name.number] = Some(Binding { variable, may_be_undefined: false });
        variable
    }

    fn define(&mut self, variable: VariableId, definition: Definition) {
        let variable = &mut self.bindings.variables[variable.0];
        variable.is_assigned |= variable.definition.is_some();
        variable.definition = Some(definition);
    }

    /// Globals are declared in order and unconditionally, so code below a declaration can only run after it.
    fn refer(&mut self, name: Name<'s>) -> VariableId {
        let local = self.scopes.iter().rev().find_map(|scope| scope.get(name.token.text)).copied();
        let variable = local.unwrap_or_else(|| self.global(name.token.text));
        let may_be_undefined = self.bindings.variables[variable.0].definition.is_none();
        if may_be_undefined && local.is_some() {
            self.report(name.token, "Can't read local variable in its own initializer.");
        }
        self.capture(variable, name.token);
        self.bindings.names[name.number] = Some(Binding { variable, may_be_undefined });
        variable
    }

    /// Has each function between a variable's owner and this place capture it.
    fn capture(&mut self, id: VariableId, place: Token) {
        let variable = &mut self.bindings.variables[id.0];
        for function in self.functions.iter().rev().take_while(|&&function| function != variable.owner) {
            variable.is_captured = true;
            let captures = &mut self.bindings.frames[function.0].captures;
            if variable.is_global || captures.contains(&id) {
                return;
            }
            if captures.len() == MOST_CAPTURES {
                self.errors.push(CompileError::at(place, "Too many closure variables in function."));
            }
            captures.push(id);
        }
    }

    fn global(&mut self, name: &'s str) -> VariableId {
        let variable = self.globals.get(name).copied().unwrap_or_else(|| self.add_variable(name, true));
        self.globals.insert(name, variable);
        variable
    }

    fn add_variable(&mut self, name: &'s str, is_global: bool) -> VariableId {
        let id = VariableId(self.bindings.variables.len());
        let owner = if is_global { self.program.script() } else { self.current() };
        let variable = Variable { name, owner, is_global, is_captured: false, is_assigned: false, definition: None };
        self.bindings.variables.push(variable);
        self.bindings.frames[owner.0].owned.push(id);
        id
    }

    fn current(&self) -> FunctionId {
        self.functions[self.functions.len() - 1]
    }

    fn report(&mut self, token: Token, message: &str) {
        self.errors.push(CompileError::at(token, message));
    }
}
