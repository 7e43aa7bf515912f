//! Keeping inkwell's view of a module's data layout right while the bridge changes it.

use std::ffi::c_void;
use std::ptr::NonNull;

use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::module::Module;
use inkwell::targets::TargetData;

use crate::ffi::{Output, Sink};

unsafe extern "C" {
    fn jlir_layout_set_aside(module: LLVMModuleRef) -> NonNull<c_void>;
    fn jlir_layout_differs(module: LLVMModuleRef, old: NonNull<c_void>, new: Sink<'_, u8>) -> bool;
    fn jlir_layout_put_back(module: LLVMModuleRef, old: NonNull<c_void>);
    fn jlir_layout_discard(old: NonNull<c_void>);
}

/// inkwell's module keeps a pointer to LLVM's text of its layout, and lends it out. While this value lives, that text
/// is set aside; when it is dropped, inkwell is told of any new layout.
pub(crate) struct LayoutLoan<'a, 'ctx> {
    module: &'a Module<'ctx>,
    old: NonNull<c_void>,
}

impl<'a, 'ctx> LayoutLoan<'a, 'ctx> {
    pub(crate) fn new(module: &'a Module<'ctx>) -> Self {
        // SAFETY: the module is live while it is borrowed.
        Self { module, old: unsafe { jlir_layout_set_aside(module.as_mut_ptr()) } }
    }
}

impl Drop for LayoutLoan<'_, '_> {
    fn drop(&mut self) {
        struct PutBack(LLVMModuleRef, NonNull<c_void>);
        impl Drop for PutBack {
            fn drop(&mut self) {
                // SAFETY: the text is that of this module, and is given up once.
                unsafe { jlir_layout_put_back(self.0, self.1) }
            }
        }

        let put_back = PutBack(self.module.as_mut_ptr(), self.old);
        let mut new = String::new();
        // SAFETY: both are live.
        if unsafe { jlir_layout_differs(self.module.as_mut_ptr(), self.old, new.sink()) } {
            // This panics if the old text is still lent out, which the module then gets back.
            self.module.set_data_layout(&TargetData::create(&new).get_data_layout());
            std::mem::forget(put_back);
            // SAFETY: nothing points to the old text any more.
            unsafe { jlir_layout_discard(self.old) }
        }
    }
}
