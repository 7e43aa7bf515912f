//! Recognising Julia's intrinsics, and checking a call against its intrinsic's contract.

use juliair_dialect::Intrinsic;

use crate::ir::{Call, Function, Kind, Module, TailKind, Type, TypeKind};
use crate::{Error, ErrorKind};

impl<'ir> Module<'ir> {
    /// The module's declaration of one of Julia's intrinsics. Look it up once, and compare callees.
    #[inline]
    pub fn intrinsic(self, intrinsic: Intrinsic) -> Option<Function<'ir>> {
        self.function(intrinsic.name())
    }
}

impl Function<'_> {
    /// Which of Julia's intrinsics this is, by its name alone.
    #[inline]
    pub fn intrinsic(self) -> Option<Intrinsic> {
        let name = self.borrow_name();
        if name.starts_with(b"julia.") || name.starts_with(b"llvm.julia.") { Intrinsic::from_name(name) } else { None }
    }
}

impl Call<'_> {
    /// Which of Julia's intrinsics is called, by its name alone; see [`Call::check_intrinsic`].
    #[inline]
    pub fn intrinsic(self) -> Option<Intrinsic> {
        self.callee()?.intrinsic()
    }

    /// Checks that this is a plain call with the number and sorts of arguments, and the sort of
    /// result, that `intrinsic` has in some dialect. Address spaces and widths are not checked.
    /// Only the `julia.call` family may be invoked, or be a `musttail` call.
    ///
    /// # Errors
    /// [`ErrorKind::Intrinsic`], naming the shape that is needed.
    pub fn check_intrinsic(self, intrinsic: Intrinsic) -> Result<(), Error> {
        let shape = Shape::of(intrinsic);
        let forwards = matches!(intrinsic, Intrinsic::Call | Intrinsic::Call2 | Intrinsic::Call3);
        let is_plain = self.kind() == Kind::Call && self.tail_kind() != TailKind::MustTail;
        let name = intrinsic.name();
        if !(is_plain || forwards && self.kind() == Kind::Invoke) {
            return Err(Error::new(ErrorKind::Intrinsic, format!("`{name}` is not called by a plain `call`"))
                .at(self.value())
                .with_remedy("use `call`, without `musttail`"));
        }
        if shape.fits(self) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Intrinsic, format!("`{name}` is called with the wrong types"))
            .at(self.value())
            .with_remedy(format!("declare and call it as {}", shape.describe())))
    }
}

#[derive(Clone, Copy, Debug)]
enum Sort {
    Void,
    Pointer,
    Integer,
    Token,
    /// A pointer or an integer.
    Word,
    Any,
}

impl Sort {
    fn has(self, ty: Type<'_>) -> bool {
        matches!(
            (self, ty.kind()),
            (Self::Any, _)
                | (Self::Void, TypeKind::Void)
                | (Self::Pointer | Self::Word, TypeKind::Pointer)
                | (Self::Integer | Self::Word, TypeKind::Integer)
                | (Self::Token, TypeKind::Token)
        )
    }

    fn name(self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::Pointer => "pointer",
            Self::Integer => "integer",
            Self::Token => "token",
            Self::Word => "pointer or integer",
            Self::Any => "any type",
        }
    }
}

struct Shape {
    result: Sort,
    fixed: &'static [Sort],
    /// The sort of any further arguments, and how many there may be.
    further: (Sort, u32),
}

impl Shape {
    fn of(intrinsic: Intrinsic) -> Self {
        use Sort::*;
        const NONE: (Sort, u32) = (Any, 0);
        const MANY: u32 = u32::MAX;
        let (result, fixed, further): (Sort, &[Sort], _) = match intrinsic {
            Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew => (Pointer, &[], NONE),
            Intrinsic::GcAllocObj => (Pointer, &[Pointer, Integer, Pointer], NONE),
            Intrinsic::GcAllocMemory => (Pointer, &[Pointer, Integer, Pointer, Integer, Integer], NONE),
            Intrinsic::GcAllocBytes => (Pointer, &[Pointer, Integer], (Word, 1)),
            Intrinsic::Typeof | Intrinsic::Blackbox => (Pointer, &[Pointer], NONE),
            Intrinsic::PointerFromObjref => (Pointer, &[Pointer], (Integer, 1)),
            Intrinsic::GcLoaded => (Pointer, &[Pointer, Pointer], NONE),
            Intrinsic::GcPreserveBegin => (Token, &[], (Any, MANY)),
            Intrinsic::GcPreserveEnd => (Void, &[Token], NONE),
            Intrinsic::GcRootFlush => (Void, &[], NONE),
            barrier if barrier.is_write_barrier() => (Void, &[Pointer], (Pointer, MANY)),
            Intrinsic::Call | Intrinsic::Call3 => (Pointer, &[Pointer], (Pointer, MANY)),
            Intrinsic::Call2 => (Pointer, &[Pointer, Pointer], (Pointer, MANY)),
            Intrinsic::Safepoint | Intrinsic::PopGcFrame | Intrinsic::QueueGcRoot => (Void, &[Pointer], NONE),
            Intrinsic::NewGcFrame => (Pointer, &[Integer], NONE),
            Intrinsic::PushGcFrame => (Void, &[Pointer, Integer], NONE),
            Intrinsic::GetGcFrameSlot => (Pointer, &[Pointer, Integer], NONE),
            Intrinsic::ExceptEnter => (Any, &[], (Pointer, 1)),
            Intrinsic::CancellationPoint => (Integer, &[], NONE),
            _ => (Any, &[], (Any, MANY)),
        };
        Self { result, fixed, further }
    }

    fn fits(&self, call: Call<'_>) -> bool {
        let further = call.argument_count().checked_sub(self.fixed.len() as u32);
        let sorts = self.fixed.iter().copied().chain(std::iter::repeat(self.further.0));
        further.is_some_and(|count| count <= self.further.1)
            && self.result.has(call.ty())
            && call.arguments().zip(sorts).all(|(argument, sort)| sort.has(argument.ty()))
    }

    fn describe(&self) -> String {
        let mut parameters: Vec<String> = self.fixed.iter().map(|sort| sort.name().to_owned()).collect();
        match self.further {
            (_, 0) => {}
            (sort, 1) => parameters.push(format!("[{}]", sort.name())),
            (sort, _) => parameters.push(format!("{}…", sort.name())),
        }
        format!("{} ({})", self.result.name(), parameters.join(", "))
    }
}
