//! Counting allocations as they are executed, by site and by the reason that keeps each.

use juliair_core::analysis::Cfg;
use juliair_core::ir::{Attr, Builder, Call, Function, IntPredicate, Kind, Module, Ordering, Place, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, ModulePass, Options, Pass, PassContext, PassInfo};

use super::allocators::Allocator;
use super::error_paths::{ErrorPaths, calls};
use super::names::{own_line, source_name, symbol};
use super::reasons::Reasons;
use crate::contract::calls::LEAF;
use crate::contract::lists::{DESTRUCTORS, FunctionList};

const LINE: &str = "juliair-allocations\t%llu\t%llu\t%s\n";
const STANDARD_ERROR: i64 = 2;

/// Has each allocation count how often it runs, and the module's destructor print the counts (`jl-count-allocs`). It goes
/// just before lowering. Julia has no such pass.
///
/// Each site that has run gets a line on standard error, with tabs between `juliair-allocations`, the count, the bytes
/// that were asked for if the call shows them, the function, the source line, the object, and why it is on the heap.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CountAllocs {}

impl Pass for CountAllocs {
    const INFO: PassInfo =
        PassInfo::new("jl-count-allocs", "Count how often each allocation runs, and print that at exit").required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl ModulePass for CountAllocs {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let (int, raw, number) = (module.int_type(32), module.pointer_type(0), module.int_type(64));
        let print = Declaration::new(module, "dprintf", int.function(&[int, raw], true), |_| {})?;
        let destructors = FunctionList::of(module, DESTRUCTORS)?;
        let defined = module.functions().into_iter().filter(|function| !function.is_declaration());
        let sites: Vec<_> = defined.flat_map(|function| sites_of(function, cx)).collect();
        if sites.is_empty() {
            return Ok(Changed::Nothing);
        }
        let row = module.struct_type(&[number, number, raw]);
        let row_of =
            |(.., text): &Site<'ir>| row.constant_aggregate(&[number.null(), number.null(), string(text, module)]);
        let rows: Option<Vec<_>> = sites.iter().map(row_of).collect();
        let rows = rows.and_then(|rows| row.array(rows.len() as u64).constant_aggregate(&rows));
        let table = variable("juliair.allocation_counts", rows.expect("the rows have that type"), false, module);
        for (index, &(call, bytes, _)) in (0..).zip(&sites) {
            let here = Builder::before(call.inst());
            let bytes = bytes.map(|bytes| here.resize_unsigned(bytes, number));
            for (column, amount) in (0..).zip([number.constant(1)].into_iter().chain(bytes)) {
                let counter = here.inbounds_gep(row, table, &[number.constant(index), int.constant(column)]);
                here.atomic_rmw("add", counter, amount, 0, Ordering::Monotonic);
            }
        }
        destructors.prepend(add_printer(table, sites.len(), print.get()), cx);
        cx.count("sites", sites.len());
        Ok(Changed::ControlFlow)
    }
}

/// An allocation, its bytes, and the rest of its line.
type Site<'ir> = (Call<'ir>, Option<Value<'ir>>, String);

fn sites_of<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> Vec<Site<'ir>> {
    let cfg = Cfg::new(function);
    let paths = ErrorPaths::new(&cfg);
    let mut reasons = Reasons::new(&cfg, &paths, cx);
    let site = |call: Call<'ir>| {
        let allocator = Allocator::of(call).filter(Allocator::is_known)?;
        let line = own_line(call.inst()).unwrap_or_default();
        let columns = [source_name(&symbol(*function)), line, allocator.object(), reasons.of(call, &allocator).0];
        let text = columns.map(|column| column.replace(char::is_control, " ")).join("\t");
        Some((call, allocator.size_operand(call), text))
    };
    cfg.ids().flat_map(|id| calls(&cfg, id)).filter_map(site).collect()
}

/// A function that prints each row of `table` whose count is not zero.
fn add_printer<'ir>(table: Value<'ir>, rows: usize, print: Function<'ir>) -> Function<'ir> {
    let module = print.module();
    let (raw, number) = (module.pointer_type(0), module.int_type(64));
    let row = module.struct_type(&[number, number, raw]);
    let printer = module.add_function("juliair.print_allocation_counts", module.void_type().function(&[], false));
    printer.make_internal();
    printer.add_attributes(Place::Function, &[module.attribute(Attr::NoUnwind), module.string_attribute(LEAF, "")]);
    let [entry, test, show, next, done] =
        ["entry", "test", "show", "next", "done"].map(|it| printer.add_block(it, None));
    Builder::at_end(entry).branch(test);

    let here = Builder::at_end(test);
    let index = here.phi(number);
    let [count, bytes, text] = [(0, number), (1, number), (2, raw)].map(|(column, ty)| {
        here.load(ty, here.inbounds_gep(row, table, &[index.value(), module.int(32, column)]), 0).value()
    });
    here.branch_if(here.icmp(IntPredicate::Eq, count, number.null()), next, show);

    let here = Builder::at_end(show);
    let call = here.call(print, &[module.int(32, STANDARD_ERROR), string(LINE, module), count, bytes, text]);
    call.add_attributes(Place::Function, &[module.string_attribute(LEAF, "")]);
    here.branch(next);

    let here = Builder::at_end(next);
    let following = here.binary(Kind::Add, index.value(), number.constant(1));
    here.branch_if(here.icmp(IntPredicate::Eq, following, number.constant(rows as i64)), done, test);
    index.add_incoming(number.null(), entry);
    index.add_incoming(following, next);
    Builder::at_end(done).ret(None);
    printer
}

fn string<'ir>(text: &str, module: Module<'ir>) -> Value<'ir> {
    let bytes: Vec<_> = text.bytes().chain([0]).map(|byte| module.int(8, byte.into())).collect();
    let array = module.int_type(8).array(bytes.len() as u64).constant_aggregate(&bytes).expect("they are bytes");
    variable("juliair.text", array, true, module)
}

fn variable<'ir>(name: &str, contents: Value<'ir>, is_constant: bool, module: Module<'ir>) -> Value<'ir> {
    let variable = module.add_variable(name, contents.ty());
    variable.set_initializer(contents, is_constant);
    variable.make_internal();
    variable.value()
}
