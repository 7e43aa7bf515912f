//! Passes that do nothing, so that flags such as `--print-before` can name places in the pipeline.

use juliair_core::analysis::Loop;
use juliair_core::ir::{Function, Module};
use juliair_core::{
    Changed, Error, FunctionPass, LoopPass, ModulePass, Options, Pass, PassContext, PassInfo, Registry,
};

macro_rules! markers {
    ($registry:ident, $level:ident on $unit:ident: $($name:ident)+) => {$({
        struct $name;

        impl Pass for $name {
            const INFO: PassInfo = PassInfo::new(stringify!($name), "Mark a place in Julia's pipeline")
                .with_class_name(concat!(stringify!($name), "MarkerPass"))
                .marker();

            fn from_options(_: &Options) -> Result<Self, Error> {
                Ok(Self)
            }
        }

        impl $level for $name {
            fn run<'ir>(&self, _: $unit<'ir>, _: &PassContext<'ir>) -> Result<Changed, Error> {
                Ok(Changed::Nothing)
            }
        }

        $registry.register::<$name, _>();
    })+};
}

pub(crate) fn register(registry: &mut Registry) {
    markers!(registry, ModulePass on Module:
        BeforeOptimization AfterOptimization
        BeforeEarlySimplification AfterEarlySimplification
        BeforeEarlyOptimization AfterEarlyOptimization
        BeforeIntrinsicLowering AfterIntrinsicLowering
        BeforeCleanup AfterCleanup);
    markers!(registry, FunctionPass on Function:
        BeforeLoopOptimization AfterLoopOptimization
        BeforeScalarOptimization AfterScalarOptimization
        BeforeVectorization AfterVectorization);
    markers!(registry, LoopPass on Loop:
        BeforeLICM AfterLICM
        BeforeLoopSimplification AfterLoopSimplification);
}
