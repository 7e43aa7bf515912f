//! Passes that let a test see how the manager treats them.

use juliair_core::analysis::Loop;
use juliair_core::dialect::{Fact, FloatPolicy};
use juliair_core::ir::{Function, Kind, Module};
use juliair_core::{
    Changed, Error, ErrorKind, FunctionPass, LoopPass, ModulePass, OptionSpec, Options, Pass, PassContext, PassInfo,
    Registry, RemarkKind,
};

macro_rules! pass {
    ($name:ident: $level:ident($unit:tt: $ty:ident, $cx:tt) = $info:expr => $body:expr) => {
        pub struct $name;

        impl Pass for $name {
            const INFO: PassInfo = $info;

            fn from_options(_: &Options) -> Result<Self, Error> {
                Ok(Self)
            }
        }

        impl $level for $name {
            fn run<'ir>(&self, $unit: $ty<'ir>, $cx: &PassContext<'ir>) -> Result<Changed, Error> {
                $body
            }
        }
    };
}

const fn info(name: &'static str) -> PassInfo {
    PassInfo::new(name, "For tests")
}

pass!(OnModule: ModulePass(_: Module, _) = info("on-module").with_alias("OnModule") => Ok(Changed::Nothing));
pass!(Required: FunctionPass(_: Function, _) = info("required").required() => Ok(Changed::Nothing));
pass!(OnLoop: LoopPass(_: Loop, _) = info("on-loop") => Ok(Changed::Nothing));
pass!(KeepsMemorySsa: LoopPass(_: Loop, _) = info("keeps-mssa").preserving_memory_ssa() => Ok(Changed::Nothing));
pass!(BreaksLoops: LoopPass(_: Loop, _) = info("breaks-loops") => Ok(Changed::ControlFlow));
pass!(Panics: FunctionPass(_: Function, _) = info("panics") => panic!("on purpose"));
pass!(CountAdds: FunctionPass(function: Function, cx) = info("count-adds") => {
    cx.count("adds", function.instructions().filter(|inst| inst.kind() == Kind::Add).count());
    Ok(Changed::Nothing)
});
pass!(RemoveFences: FunctionPass(function: Function, cx) = info("remove-fences") => {
    let fence = function.instructions().find(|inst| inst.kind() == Kind::Fence);
    if let Some(fence) = fence {
        cx.remark(RemarkKind::Passed, c"fences", "Removed", fence, |remark| remark.text("removed a fence"));
        cx.erase(fence);
    }
    Ok(Changed::instructions_if(fence.is_some()))
});
pass!(RejectFences: FunctionPass(function: Function, _) = info("reject-fences") => {
    match function.instructions().find(|inst| inst.kind() == Kind::Fence) {
        Some(fence) => Err(Error::new(ErrorKind::Custom, "a fence").at(fence.value()).with_remedy("remove it")),
        None => Ok(Changed::Nothing),
    }
});

/// Reports its options, policy and fact as counters.
pub struct Echo {
    loud: bool,
    width: usize,
    features: usize,
}

impl Pass for Echo {
    const INFO: PassInfo = info("echo").with_facts(&[Fact::TaskPtls]).with_options(&[
        OptionSpec::flag("very-loud", ""),
        OptionSpec::integer("width", "").validated("a positive integer", |text| text.parse().is_ok_and(|n: u8| n > 0)),
        OptionSpec::text("features", "").not_in_text(),
    ]);

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self {
            loud: options.flag("very-loud").unwrap_or(false),
            width: options.integer("width").unwrap_or(0) as usize,
            features: options.text("features").map_or(0, |list| list.split(',').count()),
        })
    }
}

impl ModulePass for Echo {
    fn run<'ir>(&self, _: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        cx.count("loud", self.loud.into());
        cx.count("width", self.width);
        cx.count("features", self.features);
        cx.count("demotes", (cx.dialect().fp16() == FloatPolicy::Demote).into());
        cx.count("ptls", cx.integer_fact(Fact::TaskPtls)? as usize);
        Ok(Changed::Nothing)
    }
}

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.register::<OnModule, _>().register::<Required, _>().register::<OnLoop, _>();
    registry.register::<KeepsMemorySsa, _>().register::<BreaksLoops, _>().register::<Panics, _>();
    registry.register::<CountAdds, _>().register::<RemoveFences, _>().register::<RejectFences, _>();
    registry.register::<Echo, _>();
    registry.register_pipeline("twice", |inner, _| Ok(format!("{inner},{inner}")));
    registry.register_pipeline("forever", |_, _| Ok("forever".to_owned()));
    registry
}
