//! Remembering what a function's calls have shown of their callees, as a few intrinsics make up most of its calls.

use juliair_core::Error;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Function, Kind, List, TailKind, Type};

/// The intrinsics that have been met. Comparing them is cheaper than finding a callee's name.
#[derive(Default)]
pub(super) struct RecentCallees<'ir>(List<(Function<'ir>, Intrinsic, CheckedSignature<'ir>)>);

impl<'ir> RecentCallees<'ir> {
    pub(super) fn intrinsic_of(&mut self, callee: Function<'ir>) -> Option<(Intrinsic, &mut CheckedSignature<'ir>)> {
        let index = self.0.iter().position(|known| known.0 == callee).or_else(|| {
            self.0.push((callee, callee.intrinsic()?, CheckedSignature(None)));
            Some(self.0.len() - 1)
        })?;
        let (_, intrinsic, checked) = &mut self.0[index];
        Some((*intrinsic, checked))
    }
}

/// The signature of an intrinsic's last call that was right, unless that is variadic.
pub(super) struct CheckedSignature<'ir>(Option<Type<'ir>>);

impl<'ir> CheckedSignature<'ir> {
    /// [`Call::check_intrinsic`].
    pub(super) fn check(&mut self, call: Call<'ir>, intrinsic: Intrinsic) -> Result<(), Error> {
        let signature = call.signature();
        if self.0 != Some(signature) || call.kind() != Kind::Call || call.tail_kind() == TailKind::MustTail {
            call.check_intrinsic(intrinsic)?;
            self.0 = Some(signature).filter(|signature| !signature.is_variadic());
        }
        Ok(())
    }
}
