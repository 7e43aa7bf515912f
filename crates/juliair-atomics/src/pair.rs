//! Replacing a call that returns a struct of two fields.

use juliair_core::PassContext;
use juliair_core::ir::{Builder, Call, Kind, Value};

/// Erases `call`, whose two scalar results become `fields`. The struct is built only for users
/// that take it whole.
pub(crate) fn replace_by_pair<'ir>(cx: &PassContext<'ir>, call: Call<'ir>, fields: [Value<'ir>; 2]) {
    for extraction in call.users().filter(|user| user.kind() == Kind::ExtractValue).filter_map(Value::as_inst) {
        let field = fields[extraction.indices()[0] as usize];
        // In unreachable code, a call can take its own result as an argument.
        if field != extraction.value() && !field.as_inst().is_some_and(|inst| inst.is_erased()) {
            extraction.replace_uses_with(field);
        }
        cx.erase(extraction);
    }
    if call.is_used() {
        let at = Builder::before(call.inst());
        let first = at.insert_value(call.ty().undef(), fields[0], &[0]);
        call.replace_uses_with(at.insert_value(first, fields[1], &[1]));
    }
    cx.erase(call.inst());
}
