//! Functions, the ways in which they return objects, and calls between them.

use juliair_core::dialect::Behaviour;

use super::composites::{AGGREGATE, VECTOR};
use super::parameters::MemoryParameter;
use super::variables::Sort;
use super::{Emitter, OBJECT};
use crate::feature::Feature;
use crate::program::Statement;

const ROOTS: &str = "[2 x ptr addrspace(10)]";
const MIXED: &str = "{ ptr addrspace(10), i64, ptr addrspace(10) }";

/// How a function of two objects returns its result.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    Object,
    Vector,
    Aggregate,
    /// Through an `sret` array, whose elements are roots.
    Sret,
    /// Through an `sret` struct, with copies of its objects in an array of roots.
    ReturnedRoots,
    /// It returns an object, and takes stack memory too.
    WithMemory(MemoryParameter),
    /// It returns an object, and takes a depth too. Only the statement that made it calls it.
    Recursive,
}

#[derive(Clone)]
pub struct Callee {
    name: String,
    convention: Convention,
    takes_gc_stack: bool,
    may_unwind: bool,
}

impl Emitter<'_> {
    pub(super) fn function(&mut self, is_entry: bool, body: &[Statement]) -> Callee {
        let conventions = [
            (Convention::Vector, Feature::Vectors),
            (Convention::Aggregate, Feature::Aggregates),
            (Convention::Sret, Feature::Sret),
            (Convention::ReturnedRoots, Feature::Sret),
        ];
        let (convention, feature) = self.dice.pick(&conventions);
        let parameter = self.choose_memory_parameter();
        self.convention = match parameter {
            _ if is_entry || self.dice.one_in(5) => Convention::Object,
            _ if self.has(feature) && (parameter.is_none() || self.dice.one_in(2)) => convention,
            Some(parameter) => Convention::WithMemory(parameter),
            None => Convention::Object,
        };
        self.takes_gc_stack = self.sometimes(Feature::GcStackParameter, 2) && !is_entry;
        self.may_resume = !is_entry;
        self.find_task();
        self.declare_locals();
        self.nested(body);
        if self.dice.one_in(2) {
            self.call();
        }
        self.finish();

        let (name, convention, takes_gc_stack) = (self.name.clone(), self.convention, self.takes_gc_stack);
        let callee = Callee { name, convention, takes_gc_stack, may_unwind: self.resumes };
        let result = if matches!(convention, Convention::WithMemory(_)) { "%memory" } else { "%result" };
        self.define(&self.signature(&callee, [result, "%roots"], ["%first", "%second"]));
        callee
    }

    /// Sets up all that statements use anywhere in the function.
    pub(super) fn declare_locals(&mut self) {
        self.declare_variables(&["%first".to_owned(), "%second".to_owned()]);
        if self.has(Feature::StackRoots) {
            self.declare_stack_roots();
        }
        if self.sometimes(Feature::StackStructs, 2) {
            let layout = self.layout_with_references();
            let place = self.new_stack_struct(layout);
            self.context.places.push(place);
        }
        if let Convention::WithMemory(parameter) = self.convention {
            self.adopt(parameter);
        }
    }

    pub(super) fn define(&mut self, signature: &str) {
        let is_scalable = self.has(Feature::Scalable) || self.has(Feature::ScalableObjects);
        let range = if is_scalable { " vscale_range(1, 16)" } else { "" };
        let unwinds = self.has(Feature::Invoke) || self.has(Feature::Raises);
        let personality = if unwinds { " uwtable personality ptr @__gcc_personality_v0" } else { "" };
        self.definitions +=
            &format!("define {signature}{range}{personality} {{\ntop:\n{}{}}}\n\n", self.allocas, self.body);
    }

    /// The result type, name and arguments, as a definition or a call spells them.
    fn signature(&self, callee: &Callee, outputs: [&str; 2], objects: [&str; 2]) -> String {
        let (name, [result, roots], [first, second]) = (&callee.name, outputs, objects);
        let gc_stack = if callee.takes_gc_stack { "ptr \"gcstack\" %pgcstack, " } else { "" };
        let objects = format!("{}{gc_stack}{OBJECT} {first}, {OBJECT} {second}", self.thread_parameter());
        let mark = if self.program.dialect.has(Behaviour::RETURN_ROOTS_ATTRIBUTE) {
            "\"julia.return_roots\"=\"2\" "
        } else {
            ""
        };
        match callee.convention {
            Convention::Object => format!("{OBJECT} {name}({objects})"),
            Convention::WithMemory(parameter) => format!("{OBJECT} {name}({objects}, {})", parameter.spelled(result)),
            Convention::Recursive => format!("{OBJECT} {name}({objects}, i64 {result})"),
            Convention::Vector => format!("{VECTOR} {name}({objects})"),
            Convention::Aggregate => format!("{AGGREGATE} {name}({objects})"),
            Convention::Sret => format!("void {name}(ptr sret({ROOTS}) {mark}{result}, {objects})"),
            Convention::ReturnedRoots => {
                format!("void {name}(ptr sret({MIXED}) {result}, ptr {mark}{roots}, {objects})")
            }
        }
    }

    /// Uses what is still alive, and returns.
    pub(super) fn finish(&mut self) {
        if !self.dice.one_in(4) {
            self.safepoint();
        }
        self.use_variables();
        if self.has(Feature::StackRoots) {
            let object = self.read_stack_root();
            self.note_number_of(&object);
        }
        if let Some(place) = self.dice.pick_if_any(&self.context.places) {
            self.drain(&place);
        }
        let is_tail_call = self.sometimes(Feature::Musttail, 2) && !self.takes_gc_stack;
        let (ty, result) = match self.convention {
            Convention::Object if is_tail_call => {
                let (pick, thread) = (self.pick(), self.thread_parameter());
                // The frame is gone by then, so the caller must root the arguments unless the callee does.
                let last = if self.has(Feature::TailArguments) { self.object_or_new() } else { "%first".to_owned() };
                (OBJECT, value!(self, "musttail call {OBJECT} {pick}({thread}{OBJECT} %second, {OBJECT} {last})"))
            }
            Convention::Object | Convention::Recursive => (OBJECT, self.object()),
            Convention::WithMemory(parameter) => return self.return_with(parameter),
            Convention::Vector => (VECTOR, self.read(Sort::Vector)),
            Convention::Aggregate => (AGGREGATE, self.read(Sort::Aggregate)),
            Convention::Sret | Convention::ReturnedRoots => return self.store_results(),
        };
        emit!(self, "ret {ty} {result}");
    }

    fn store_results(&mut self) {
        for index in 0..2 {
            let object = self.object_or_new();
            let roots = if self.convention == Convention::Sret { "%result" } else { "%roots" };
            let root = value!(self, "getelementptr inbounds {OBJECT}, ptr {roots}, i64 {index}");
            emit!(self, "store {OBJECT} {object}, ptr {root}, align 8");
            if self.convention == Convention::ReturnedRoots {
                let field = value!(self, "getelementptr inbounds {MIXED}, ptr %result, i32 0, i32 {}", 2 * index);
                emit!(self, "store {OBJECT} {object}, ptr {field}, align 8");
            }
        }
        emit!(self, "ret void");
    }

    /// New memory for a callee to fill: an alloca, or a select or phi of two.
    fn output(&mut self, ty: &str) -> String {
        let [first, second] = [(); 2].map(|()| self.fresh("%output"));
        self.alloca(&first, &format!("{ty}, align 8"));
        if !self.sometimes(Feature::AllocaChoices, 2) {
            return first;
        }
        self.alloca(&second, &format!("{ty}, align 8"));
        self.either("ptr", &first, &second)
    }

    /// The runtime's function that has the signature of a generated one.
    fn pick(&self) -> &'static str {
        if self.thread_parameter().is_empty() { "@pick" } else { "@pick_on_thread" }
    }

    pub(super) fn call(&mut self) {
        let pick = Callee {
            name: self.pick().to_owned(),
            convention: Convention::Object,
            takes_gc_stack: false,
            may_unwind: false,
        };
        let callee = self.dice.pick_if_any(self.program.callees).unwrap_or(pick);
        let (first, second) = (self.object_or_new(), self.object());
        let mut memory = None;
        let (output, roots) = match callee.convention {
            Convention::Sret => (self.output(ROOTS), String::new()),
            Convention::ReturnedRoots => (self.output(MIXED), self.output(ROOTS)),
            Convention::WithMemory(parameter) => {
                let (_, place) = memory.insert((parameter, self.memory_argument(parameter)));
                (self.start_of(place).value, String::new())
            }
            _ => Default::default(),
        };
        if self.has(Feature::DirtyStacks) {
            emit!(self, "call void @soil_stack()");
        }
        let call = self.signature(&callee, [&output, &roots], [&first, &second]);
        let name = if call.starts_with("void ") { String::new() } else { self.fresh("%v") };
        let mut pad = None;
        if callee.may_unwind {
            pad = Some(self.invoke(&name, &call));
        } else {
            emit!(self, "{name}{}call {call}", if name.is_empty() { "" } else { " = " });
        }
        if let Some((parameter, place)) = memory {
            self.receive_memory(parameter, &place);
        }
        self.receive(callee.convention, if name.is_empty() { &output } else { &name });
        if let Some(pad) = pad {
            self.landing_pad(&pad, &[]);
        }
    }

    fn receive(&mut self, convention: Convention, result: &str) {
        if self.dice.one_in(2) {
            self.safepoint();
        }
        let object = match convention {
            Convention::Object | Convention::WithMemory(_) | Convention::Recursive => result.to_owned(),
            Convention::Vector => return self.take_lane(result),
            Convention::Aggregate => self.member_of(result),
            Convention::Sret | Convention::ReturnedRoots => {
                let word = self.dice.below(2) * if convention == Convention::Sret { 1 } else { 2 };
                let address = value!(self, "getelementptr inbounds {OBJECT}, ptr {result}, i64 {word}");
                value!(self, "load {OBJECT}, ptr {address}, align 8")
            }
        };
        self.take(&object);
    }
}
