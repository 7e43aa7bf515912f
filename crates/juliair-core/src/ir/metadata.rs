//! Metadata and source locations.

use std::borrow::Cow;

use super::{Module, Value};
use crate::ffi::Plain;

handle! {
    /// A metadata node, string or constant.
    pub Metadata
}

handle! {
    /// A place in the source program.
    pub Location
}

/// What an attachment of metadata means. Others come from [`Module::metadata_kind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct MetadataKind(u32);

impl Plain for MetadataKind {}

impl MetadataKind {
    /// `!tbaa`.
    pub const TBAA: Self = Self(1);
    /// `!prof`.
    pub const PROF: Self = Self(2);
    /// `!range`.
    pub const RANGE: Self = Self(4);
    /// `!invariant.load`.
    pub const INVARIANT_LOAD: Self = Self(6);
    /// `!alias.scope`.
    pub const ALIAS_SCOPE: Self = Self(7);
    /// `!noalias`.
    pub const NOALIAS: Self = Self(8);
    /// `!llvm.mem.parallel_loop_access`.
    pub const PARALLEL_LOOP_ACCESS: Self = Self(10);
    /// `!nonnull`.
    pub const NONNULL: Self = Self(11);
    /// `!llvm.loop`.
    pub const LOOP: Self = Self(18);
}

bridged! { impl Metadata {
    /// The number of a node's operands.
    pub fn operand_count(self) -> u32 = jlir_metadata_operand_count;
    /// A node's operand, unless it is missing or null.
    pub fn operand(self, index: u32) -> Option<Metadata<'ir>> = jlir_metadata_operand;
    /// The text of a string.
    pub fn as_string(self) -> Option<&'ir str> = jlir_metadata_string;
    /// The value that this wraps.
    pub fn as_value(self) -> Option<Value<'ir>> = jlir_metadata_value;
}}

impl<'ir> Metadata<'ir> {
    /// A node's operands, with `None` for null.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Option<Metadata<'ir>>> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }
}

bridged! { impl Value {
    /// A constant as metadata.
    pub fn to_metadata(self) -> Option<Metadata<'ir>> = jlir_metadata_new_constant;
}}

bridged! { impl Module {
    /// The kind of metadata with this name.
    pub fn metadata_kind(self, name: &str) -> MetadataKind = jlir_metadata_kind;
    /// A metadata string.
    pub fn metadata_string(self, text: &str) -> Metadata<'ir> = jlir_metadata_new_string;
    /// The uniqued node of some operands.
    pub fn metadata_node(self, operands: &[Option<Metadata<'ir>>]) -> Metadata<'ir> = jlir_metadata_new_node;
    /// A distinct node whose operands are itself and then `properties`, as identifies a loop.
    pub fn loop_id(self, properties: &[Option<Metadata<'ir>>]) -> Metadata<'ir> = jlir_metadata_new_loop_id;
}}

impl<'ir> Module<'ir> {
    /// The [`MetadataKind::PROF`] node that says how often each edge of a branch is taken.
    pub fn branch_weights(self, then: u32, otherwise: u32) -> Metadata<'ir> {
        let [then, otherwise] = [then, otherwise].map(|weight| self.int(32, weight.into()).to_metadata());
        self.metadata_node(&[Some(self.metadata_string("branch_weights")), then, otherwise])
    }
}

bridged! { impl Location {
    fn raw_file(self) -> &'ir [u8] = jlir_location_file;
    /// The name of the source function; empty if unknown.
    pub fn function_name(self) => String = jlir_location_function;
    /// The line, counted from 1; 0 if unknown.
    pub fn line(self) -> u32 = jlir_location_line;
    /// The call that this code was inlined at.
    pub fn inlined_at(self) -> Option<Location<'ir>> = jlir_location_inlined_at;
}}

impl<'ir> Location<'ir> {
    /// The source file's name.
    pub fn file(self) -> Cow<'ir, str> {
        String::from_utf8_lossy(self.raw_file())
    }
}
