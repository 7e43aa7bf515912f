//! The layouts of records and of stack structs. Each word of one is a reference or a number.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Reference,
    /// A reference that never changes once its object is built.
    Immutable,
    Number,
}

#[derive(Debug, PartialEq)]
pub struct Layout {
    /// The global that is the type of such objects.
    pub tag: &'static str,
    /// In LLVM's syntax, where `O` is short for a reference.
    ty: &'static str,
    pub words: &'static [Word],
}

const R: Word = Word::Reference;
const N: Word = Word::Number;

/// A node, but for the address that only some nodes hold.
pub const NODE: Layout =
    Layout { tag: "type.node", ty: "{ O, O, O, i64, i64 }", words: &[R, R, Word::Immutable, N, N] };

pub const RECORDS: [Layout; 14] = [
    Layout { tag: "type.single", ty: "[1 x O]", words: &[R] },
    Layout { tag: "type.pair", ty: "[2 x O]", words: &[R, R] },
    Layout { tag: "type.couple", ty: "{ O, O }", words: &[R, R] },
    Layout { tag: "type.four", ty: "[4 x O]", words: &[R, R, R, R] },
    Layout { tag: "type.counted", ty: "{ O, i64 }", words: &[R, N] },
    Layout { tag: "type.keyed", ty: "{ i64, O }", words: &[N, R] },
    Layout { tag: "type.branch", ty: "{ i64, O, O }", words: &[N, R, R] },
    Layout { tag: "type.slice", ty: "{ O, [2 x i64] }", words: &[R, N, N] },
    Layout { tag: "type.table", ty: "[2 x { O, i64 }]", words: &[R, N, R, N] },
    Layout { tag: "type.clone", ty: "{ O, O, O, i64, i64 }", words: &[R, R, R, N, N] },
    Layout { tag: "type.nested", ty: "{ { i64, [2 x O] }, i64, O }", words: &[N, R, R, N, R] },
    Layout { tag: "type.lanes", ty: "{ <2 x O>, i64, i64 }", words: &[R, R, N, N] },
    Layout { tag: "type.number", ty: "{ i64 }", words: &[N] },
    Layout { tag: "type.numbers", ty: "[3 x i64]", words: &[N, N, N] },
];

/// The two types of the objects that routines pass. Only their code, which no digest may depend on, is left out.
pub const PARCELS: [Layout; 2] = [Layout { tag: "type.parcel", ..NODE }, Layout { tag: "type.packet", ..NODE }];

pub const TAGGED_LAYOUTS: usize = RECORDS.len() + PARCELS.len();

/// Those that have a type of their own, beside nodes and cells.
pub fn tagged_layouts() -> impl Iterator<Item = &'static Layout> {
    RECORDS.iter().chain(&PARCELS)
}

impl Layout {
    pub fn ty(&self) -> String {
        self.ty.replace('O', "ptr addrspace(10)")
    }

    pub fn bytes(&self) -> usize {
        8 * self.words.len()
    }

    /// The indices of the words of this kind.
    pub fn indices(&self, kind: Word) -> Vec<usize> {
        (0..self.words.len()).filter(|&index| self.words[index] == kind).collect()
    }

    /// The indices of all references, immutable or not.
    pub fn references(&self) -> impl Iterator<Item = usize> + use<> {
        let words = self.words;
        (0..words.len()).filter(|&index| words[index] != Word::Number)
    }

    pub fn has_numbers(&self) -> bool {
        self.words.contains(&Word::Number)
    }
}
