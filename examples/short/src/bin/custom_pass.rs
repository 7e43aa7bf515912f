//! A pass of your own, in a pipeline of your own, between LLVM's passes and juliair's.

use juliair_gc::inkwell::context::Context;
use juliair_gc::pass::dialect::Intrinsic;
use juliair_gc::pass::ir::{Builder, Function};
use juliair_gc::pass::julia::Declaration;
use juliair_gc::pass::{Changed, FunctionPass, Pass, PassContext, PassInfo};
use juliair_gc::{AllocOpt, Collector, Error, LowerGc, PassManager, Runtime, ThreadState};

/// Tells a profiler the size of each object that is allocated.
struct ProfileAllocations;

impl Pass for ProfileAllocations {
    const INFO: PassInfo = PassInfo::new("profile-allocations", "Call `profile` before each allocation");
}

impl FunctionPass for ProfileAllocations {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        // Whatever can fail comes first, so that an error leaves the function unchanged.
        let module = cx.module();
        let signature = module.void_type().function(&[module.size_type()], false);
        let profile = Declaration::new(module, "profile", signature, |_| {})?;
        let calls = function.calls_made().map(|(call, _)| call);
        let sites: Vec<_> = calls.filter(|call| call.intrinsic() == Some(Intrinsic::GcAllocObj)).collect();
        sites.iter().try_for_each(|site| site.check_intrinsic(Intrinsic::GcAllocObj))?;

        for site in &sites {
            let before = Builder::before(site.inst());
            before.call(profile.get(), &[before.resize_unsigned(site.operand(1), module.size_type())]);
        }
        cx.count("sites", sites.len());
        Ok(Changed::instructions_if(!sites.is_empty()))
    }
}

const SOURCE: &str = "
    declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
    define ptr addrspace(10) @rebox(i64 %number) {
      %temporary = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
      store i64 %number, ptr addrspace(10) %temporary
      %result = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 24, ptr null)
      %copy = load i64, ptr addrspace(10) %temporary
      store i64 %copy, ptr addrspace(10) %result
      ret ptr addrspace(10) %result
    }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let collector = Collector::new("allocate", ThreadState::Getter("this_thread".into())).with_leaves(["profile"]);
    let pipeline = PassManager::new(&Runtime::custom(collector)?)
        .add(AllocOpt::default())
        .add_llvm("sroa,instcombine")
        .add(ProfileAllocations);
    let pipeline = LowerGc::default().unoptimized().add_to(pipeline);

    let context = Context::create();
    let module = juliair_gc::parse_module(&context, SOURCE, "example")?;
    let report = pipeline.run(&module)?;
    println!("{}", module.to_string());
    println!("; sites profiled: {}", report.pass("profile-allocations").map_or(0, |pass| pass.counter("sites")));
    Ok(())
}
