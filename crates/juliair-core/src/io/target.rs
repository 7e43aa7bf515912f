//! Choosing a target machine from a triple, CPU and features that a user gave.

use std::collections::HashSet;
use std::sync::{Once, PoisonError, RwLock};

use inkwell::OptimizationLevel;
use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::target_machine::LLVMTargetRef;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

use super::LlvmInUse;
use crate::ffi::Slice;
use crate::{Error, ErrorKind};

unsafe extern "C" {
    fn jlir_target_has_cpu(target: LLVMTargetRef, triple: Slice<'_, u8>, cpu: Slice<'_, u8>) -> bool;
}

/// Written while LLVM's registry of targets is filled, for readers that inkwell's own lock does not cover.
pub(crate) static TARGETS: RwLock<()> = RwLock::new(());

fn has_cpu(target: &Target, triple: &str, cpu: &str) -> bool {
    // SAFETY: targets live as long as the process, and the slices outlive the call.
    unsafe { jlir_target_has_cpu(target.as_mut_ptr(), Slice::new(triple.as_bytes()), Slice::new(cpu.as_bytes())) }
}

/// What `opt`'s flags `-mtriple`, `-mcpu` and `-mattr` say. Each may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetChoice {
    triple: String,
    cpu: String,
    features: String,
}

impl TargetChoice {
    /// A target. The CPU `native` stands for this host's, with its features.
    ///
    /// # Errors
    /// [`ErrorKind::Target`] if LLVM has no back end for the triple, or the CPU or features are
    /// malformed.
    pub fn new(triple: &str, cpu: &str, features: &str) -> Result<Self, Error> {
        let _in_use = LlvmInUse::begin();
        static INITIALIZE: Once = Once::new();
        INITIALIZE.call_once(|| {
            let _alone = TARGETS.write().unwrap_or_else(PoisonError::into_inner);
            let (asm_parser, asm_printer, disassembler) = (false, false, false);
            Target::initialize_all(&InitializationConfig {
                asm_parser,
                asm_printer,
                disassembler,
                ..Default::default()
            });
        });
        if [triple, cpu, features].iter().any(|text| text.contains('\0')) {
            return Err(Error::new(ErrorKind::Target, "the target holds a null character"));
        }
        if let Some(feature) = features.split(',').find(|name| !name.is_empty() && !name.starts_with(['+', '-'])) {
            return Err(Error::new(ErrorKind::Target, format!("the feature `{feature}` has no sign"))
                .with_remedy(format!("write `+{feature}` or `-{feature}`")));
        }
        let mut choice = Self { triple: String::new(), cpu: cpu.to_owned(), features: features.to_owned() };
        if cpu == "native" {
            choice.cpu = TargetMachine::get_host_cpu_name().to_string();
            let host = TargetMachine::get_host_cpu_features().to_string();
            choice.features = format!("{host},{features}").trim_matches(',').to_owned();
        }
        if !triple.is_empty() {
            let normal = TargetMachine::normalize_triple(&TargetTriple::create(triple));
            choice.triple = normal.as_str().to_string_lossy().into_owned();
            if choice.machine(&choice.triple)?.is_none() {
                return Err(Error::new(ErrorKind::Target, format!("this LLVM has no back end for `{triple}`"))
                    .with_remedy("`llc --version` lists the back ends"));
            }
        }
        Ok(choice)
    }

    /// The CPU.
    pub fn cpu(&self) -> &str {
        &self.cpu
    }

    /// The features, such as `+avx2,-fma`.
    pub fn features(&self) -> &str {
        &self.features
    }

    /// Gives the CPU and features to the module's functions that do not state theirs, and returns
    /// the machine for its triple, if LLVM has such a back end.
    ///
    /// # Errors
    /// [`ErrorKind::Target`] if that back end does not know the CPU, or would end the process on that of a
    /// function. The module is unchanged then.
    pub fn apply(&self, module: &Module<'_>) -> Result<Option<TargetMachine>, Error> {
        let _in_use = LlvmInUse::begin();
        let triple = module.get_triple().as_str().to_string_lossy().into_owned();
        let machine = self.machine(&triple)?;
        if let Some(machine) = machine.as_ref().filter(|_| triple.starts_with("x86_64")) {
            self.check_64_bit_support(module, &machine.get_target(), &triple)?;
        }
        for (key, value) in [("target-cpu", &self.cpu), ("target-features", &self.features)] {
            if value.is_empty() {
                continue;
            }
            let attribute = module.get_context().create_string_attribute(key, value);
            for function in module.get_functions().filter(|function| function.get_first_basic_block().is_some()) {
                if function.get_string_attribute(AttributeLoc::Function, key).is_none() {
                    function.add_attribute(AttributeLoc::Function, attribute);
                }
            }
        }
        Ok(machine)
    }

    fn check_64_bit_support(&self, module: &Module<'_>, target: &Target, triple: &str) -> Result<(), Error> {
        let mut checked = HashSet::new();
        for function in module.get_functions().filter(|function| function.get_first_basic_block().is_some()) {
            let own =
                ["target-cpu", "target-features"].map(|key| function.get_string_attribute(AttributeLoc::Function, key));
            if !checked.insert(own.map(|attribute| attribute.map(|it| it.as_mut_ptr()))) {
                continue;
            }
            let [cpu, features] = own.map(|own| own.map(|own| own.get_string_value().to_string_lossy().into_owned()));
            let is_supported = match features
                .as_ref()
                .unwrap_or(&self.features)
                .rsplit(',')
                .find(|name| name.get(1..) == Some("64bit"))
            {
                Some(feature) => feature.starts_with('+'),
                None => cpu.is_none_or(|cpu| cpu.is_empty() || has_cpu(target, triple, &cpu)),
            };
            if !is_supported {
                let name = function.get_name().to_string_lossy();
                return Err(Error::new(
                    ErrorKind::Target,
                    format!("the CPU of `{name}` is unknown, or cannot run {triple}"),
                )
                .with_remedy("correct its `target-cpu` and `target-features`"));
            }
        }
        Ok(())
    }

    /// Gives a module without a triple this host's, and that one's data layout unless it has its own.
    pub fn default_to_host(&self, module: &Module<'_>) {
        if !module.get_triple().as_str().is_empty() {
            return;
        }
        let host = TargetMachine::get_default_triple();
        module.set_triple(&host);
        let has_layout = !module.get_data_layout().as_str().is_empty();
        if let Some(machine) = self.machine(&host.as_str().to_string_lossy()).ok().flatten().filter(|_| !has_layout) {
            module.set_data_layout(&machine.get_target_data().get_data_layout());
        }
    }

    pub(super) fn set_triple_of(&self, module: &Module<'_>) {
        if !self.triple.is_empty() {
            module.set_triple(&TargetTriple::create(&self.triple));
        }
    }

    pub(super) fn data_layout(&self, module_triple: &str) -> Option<String> {
        let machine = self.machine(if self.triple.is_empty() { module_triple } else { &self.triple }).ok()??;
        Some(machine.get_target_data().get_data_layout().as_str().to_string_lossy().into_owned())
    }

    fn machine(&self, triple: &str) -> Result<Option<TargetMachine>, Error> {
        self.machine_with(triple, OptimizationLevel::Default, RelocMode::PIC)
    }

    pub(super) fn machine_with(
        &self,
        triple_text: &str,
        level: OptimizationLevel,
        relocation: RelocMode,
    ) -> Result<Option<TargetMachine>, Error> {
        if triple_text.contains('\0') {
            return Ok(None);
        }
        let triple = TargetTriple::create(triple_text);
        let Ok(target) = Target::from_triple(&triple) else { return Ok(None) };
        if !self.cpu.is_empty() && !has_cpu(&target, triple_text, &self.cpu) {
            return Err(Error::new(ErrorKind::Target, format!("`{}` is not a CPU of {triple_text}", self.cpu))
                .with_remedy(format!("`llc -mtriple={triple_text} -mcpu=help` lists them")));
        }
        Ok(target.create_target_machine(&triple, &self.cpu, &self.features, level, relocation, CodeModel::Default))
    }
}
