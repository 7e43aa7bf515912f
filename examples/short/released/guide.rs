use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::ptr::NonNull;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::{AddressSpace, IntPredicate, OptimizationLevel};
use juliair_gc::{Collector, FrameChain, GcBuilder, LowerGc, Runtime, ThreadState};
type Object = NonNull<usize>;

#[derive(Default)]
#[repr(C)]
struct Thread {
    frames: FrameChain,
    /// Each object, with the memory of its tag and fields.
    heap: RefCell<HashMap<Object, Vec<usize>>>,
}

impl Thread {
    fn reachable(&self, roots: impl IntoIterator<Item = Object>) -> HashSet<Object> {
        let heap = self.heap.borrow();
        let (mut marked, mut pending) = (HashSet::new(), Vec::from_iter(roots));
        while let Some(object) = pending.pop() {
            if marked.insert(object) {
                let fields = &heap[&object][1..];
                pending.extend(fields.iter().filter_map(|&field| NonNull::new(field as *mut usize)));
            }
        }
        marked
    }

    fn collect(&self) {
        // SAFETY: the chain is this thread's, and the compiled code that linked it is waiting for us.
        let marked = self.reachable(unsafe { self.frames.roots() }.map(NonNull::cast));
        self.heap.borrow_mut().retain(|object, _| marked.contains(object));
    }
}
extern "C" fn allocate(thread: &Thread, bytes: usize, _tag: usize) -> *mut usize {
    thread.collect();
    let mut memory = vec![0; bytes / size_of::<usize>()];
    let cell = memory.as_mut_ptr();
    thread.heap.borrow_mut().insert(NonNull::new(cell.wrapping_add(1)).unwrap(), memory);
    cell
}
fn compile<'ctx>(context: &'ctx Context, runtime: &Runtime) -> Result<Module<'ctx>, Box<dyn Error>> {
    let (module, builder) = (context.create_module("trees"), context.create_builder());
    let gc = GcBuilder::new(runtime, &module, &builder)?;
    let (pointer, word) = (context.ptr_type(AddressSpace::default()), gc.word_type());

    let tree = module.add_function("tree", gc.tracked_type().fn_type(&[pointer.into(), word.into()], false), None);
    gc.mark_thread_parameter(tree, 0);
    let depth = tree.get_last_param().unwrap().into_int_value();
    let [entry, empty, node] = ["entry", "empty", "node"].map(|name| context.append_basic_block(tree, name));

    builder.position_at_end(entry);
    let is_empty = builder.build_int_compare(IntPredicate::EQ, depth, word.const_zero(), "")?;
    builder.build_conditional_branch(is_empty, empty, node)?;

    builder.position_at_end(empty);
    builder.build_return(Some(&gc.tracked_type().const_null()))?;

    builder.position_at_end(node);
    let arguments = [gc.thread()?.into(), builder.build_int_sub(depth, word.const_int(1, false), "")?.into()];
    let left = builder.build_call(tree, &arguments, "left")?.try_as_basic_value().unwrap_basic();
    let right = builder.build_call(tree, &arguments, "right")?.try_as_basic_value().unwrap_basic();
    let pair = gc.allocate(16, 2)?;
    gc.store(pair, 0, left)?;
    gc.store(pair, 8, right)?;
    builder.build_return(Some(&pair))?;
    Ok(module)
}
type Tree = unsafe extern "C" fn(*const Thread, usize) -> Option<Object>;

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = Runtime::custom(Collector::new("allocate", ThreadState::Argument))?;
    let context = Context::create();
    let module = compile(&context, &runtime)?;
    LowerGc::default().checked().run(&runtime, &module)?;

    let engine = module.create_jit_execution_engine(OptimizationLevel::Default)?;
    engine.add_global_mapping(&module.get_function("allocate").unwrap(), allocate as *const () as usize);
    // SAFETY: `tree` was built with this signature.
    let tree = unsafe { engine.get_function::<Tree>("tree")? };

    let thread = Thread::default();
    for depth in [8, 6, 4] {
        // SAFETY: the thread's state starts with its frame chain, as the `Collector` says.
        let root = unsafe { tree.call(&thread, depth) };
        let (nodes, objects) = (thread.reachable(root).len(), thread.heap.borrow().len());
        println!("depth {depth}: {nodes} nodes, and {objects} objects in the heap");
    }
    Ok(())
}
