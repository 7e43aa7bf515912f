//! Accesses to a cell by types that cover fewer bytes than they take. The other bytes keep their values.

use super::{DERIVED, Emitter};

#[derive(Clone, Copy)]
struct Padded {
    ty: &'static str,
    words: usize,
    /// The instruction that gets a member of `%whole`, and that member's type.
    member: (&'static str, &'static str),
    /// What a store of it leaves undefined.
    padding: &'static [usize],
}

const TYPES: [Padded; 7] = [
    Padded { ty: "{ i8, i32 }", words: 1, member: ("extractvalue %whole, 1", "i32"), padding: &[1, 2, 3] },
    Padded { ty: "{ i32, i8 }", words: 1, member: ("extractvalue %whole, 1", "i8"), padding: &[5, 6, 7] },
    Padded { ty: "[2 x { i8, i16 }]", words: 1, member: ("extractvalue %whole, 1, 1", "i16"), padding: &[1, 5] },
    Padded { ty: "{ i32, i64 }", words: 2, member: ("extractvalue %whole, 0", "i32"), padding: &[4, 5, 6, 7] },
    Padded {
        ty: "{ i16, { i32, i8 } }",
        words: 2,
        member: ("extractvalue %whole, 1, 0", "i32"),
        padding: &[2, 3, 9, 10, 11],
    },
    Padded { ty: "<3 x i16>", words: 1, member: ("extractelement %whole, i64 2", "i16"), padding: &[] },
    Padded { ty: "i40", words: 1, member: ("trunc %whole to i32", "i32"), padding: &[] },
];

impl Emitter<'_> {
    pub(super) fn padded_access(&mut self) {
        let Some(cell) = self.dice.pick_if_any(&self.context.cells) else { return };
        let fitting: Vec<_> = TYPES.into_iter().filter(|padded| padded.words <= cell.words).collect();
        let Padded { ty, words, member: (extraction, member), padding } = self.dice.pick(&fitting);
        let [from, to] = [(); 2].map(|()| 8 * self.dice.below(cell.words.min(8) - words + 1));
        let source = self.field(&cell.object, from);
        let whole = value!(self, "load {ty}, {DERIVED} {source}, align 8");
        let part = self.named_instruction(&extraction.replace("%whole", &format!("{ty} {whole}")));
        let number = value!(self, "zext {member} {part} to i64");
        self.note(&number);
        if self.dice.one_in(4) {
            let target = self.field(&cell.object, to);
            emit!(self, "store {ty} {whole}, {DERIVED} {target}, align 8");
            for byte in padding {
                let address = self.field(&cell.object, to + byte);
                emit!(self, "store i8 {byte}, {DERIVED} {address}, align 1");
            }
        }
    }
}
