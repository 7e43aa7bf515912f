//! Expanding write barriers into the tests of the generational collector, and reading type tags.
//!
//! An object's tag word lies just before it, and its low four bits are the collector's. A barrier
//! queues its parent only if that is old and marked, and a child may be younger.

use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{
    Block, Builder, Function, Inst, IntPredicate, Kind, MemoryEffects, Metadata, MetadataKind, Module, Ordering, Place,
    Type, Value,
};
use juliair_core::julia::Declaration;
use juliair_core::{Error, PassContext};

use crate::contract::barriers::Barrier;

const MARKED: i64 = 1;
const OLD_AND_MARKED: i64 = 3;
const IN_IMAGE: i64 = 4;
const REMEMBERED_OR_PERMANENT: i64 = 8;
/// No tag is smaller: a small tag is at least 1, above the collector's bits.
const SMALLEST_TAG: i64 = 16;

/// The declaration of `name`, a function that adds its argument to the remembered set.
pub(crate) fn declare_queue<'ir>(module: Module<'ir>, name: &'static str) -> Result<Declaration<'ir>, Error> {
    fn decorate(function: Function<'_>) {
        let effects = MemoryEffects::ARGUMENTS | MemoryEffects::INACCESSIBLE;
        function.add_attributes(Place::Function, &[function.module().memory_attribute(effects)]);
    }
    let signature = module.void_type().function(&[module.pointer_type(address_space::TRACKED)], false);
    Declaration::new(module, name, signature, decorate)
}

/// Emits reads of tags. Making one looks up metadata, so keep it for a whole function.
#[derive(Clone, Copy)]
pub(crate) struct TagReader<'ir> {
    word: Type<'ir>,
    alignment: u64,
    tbaa: Metadata<'ir>,
    range: Metadata<'ir>,
    is_volatile: bool,
    names_values: bool,
}

impl<'ir> TagReader<'ir> {
    pub(crate) fn new(cx: &PassContext<'ir>) -> Self {
        let module = cx.module();
        let word = module.size_type();
        Self {
            word,
            alignment: module.pointer_size(0).into(),
            tbaa: module.julia_tbaa(&["jtbaa_data", "jtbaa_tag"], false),
            range: module.metadata_node(&[word.constant(SMALLEST_TAG).to_metadata(), word.null().to_metadata()]),
            is_volatile: cx.has(Behaviour::VOLATILE_TAG_LOADS),
            names_values: cx.has(Behaviour::NAMES_LOWERED_VALUES),
        }
    }

    /// The alias class of tag words.
    pub(crate) fn tbaa(self) -> Metadata<'ir> {
        self.tbaa
    }

    /// The address of the tag word of `object`.
    pub(crate) fn tag_address(self, at: Builder<'ir>, object: Value<'ir>) -> Value<'ir> {
        self.tag_address_as(at, object, self.word)
    }

    /// The same, counted in `ty`, which is as wide as a word.
    pub(crate) fn tag_address_as(self, at: Builder<'ir>, object: Value<'ir>, ty: Type<'ir>) -> Value<'ir> {
        let address = at.inbounds_gep(ty, object, &[self.word.constant(-1)]);
        self.name_after(address, object, ".tag_addr");
        address
    }

    /// Loads the tag word of `object`, with the collector's bits.
    pub(crate) fn load_tag(self, at: Builder<'ir>, object: Value<'ir>) -> Value<'ir> {
        let load = at.load(self.word, self.tag_address(at, object), self.alignment);
        load.set_ordering(Ordering::Unordered);
        load.set_volatile(self.is_volatile);
        load.set_metadata(MetadataKind::TBAA, Some(self.tbaa));
        load.set_metadata(MetadataKind::RANGE, Some(self.range));
        self.name_after(load.value(), object, ".tag");
        load.value()
    }

    fn name_after(self, value: Value<'ir>, object: Value<'ir>, suffix: &str) {
        if self.names_values && value.kind().is_instruction() {
            let mut name = object.name_bytes();
            name.extend_from_slice(suffix.as_bytes());
            value.set_name(name);
        }
    }

    fn name(self, name: &'static str) -> &'static str {
        if self.names_values { name } else { "" }
    }

    fn bits(self, at: Builder<'ir>, tag: Value<'ir>, mask: i64, name: &'static str) -> Value<'ir> {
        at.binary(Kind::And, tag, self.word.constant(mask)).named(self.name(name))
    }

    fn equals(self, at: Builder<'ir>, bits: Value<'ir>, expected: i64, name: &'static str) -> Value<'ir> {
        at.icmp(IntPredicate::Eq, bits, self.word.constant(expected)).named(self.name(name))
    }
}

/// Replaces `barriers`, which are in the order of their function, by the collector's tests and a
/// call of the function that `queue` gives; see [`declare_queue`]. One without children is just
/// erased. Returns whether control flow changed.
///
/// The `gc_barrier` policy decides which barriers may be moved or dropped, not how one expands.
pub(crate) fn expand_barriers<'ir>(
    cx: &PassContext<'ir>,
    barriers: &[Barrier<'ir>],
    queue: impl Fn(&Barrier<'ir>) -> Function<'ir>,
) -> bool {
    let needed = || barriers.iter().filter(|barrier| !barrier.children.is_empty());
    let any_needed = needed().next().is_some();
    if any_needed {
        needed().take(1).for_each(|first| first.call.hoist_static_allocas());
        // Splitting moves the rest of a block, so going backwards moves each instruction once.
        for barrier in needed().rev() {
            barrier.call.split_block("");
        }
        let tags = TagReader::new(cx);
        let unlikely = cx.module().branch_weights(1, 9);
        for barrier in needed() {
            expand(cx, tags, unlikely, barrier, queue(barrier));
        }
    }
    barriers.iter().for_each(|barrier| cx.erase(barrier.call.inst()));
    any_needed
}

/// Fills in the edge that leads to `barrier`, which starts a block of its own.
fn expand<'ir>(
    cx: &PassContext<'ir>,
    tags: TagReader<'ir>,
    unlikely: Metadata<'ir>,
    barrier: &Barrier<'ir>,
    queue: Function<'ir>,
) {
    let rest = barrier.call.block();
    let function = rest.function();
    let [test_children, remember, join] =
        [tags.name("may_trigger_wb"), tags.name("trigger_wb"), ""].map(|name| function.add_block(name, Some(rest)));
    let location = barrier.call.location();
    let append = |block: Block<'ir>| Builder::at_end(block).with_location(location);

    let edge: Inst<'ir> = rest.predecessors()[0].terminator();
    let at = Builder::before(edge).with_location(location);
    let parent_tag = tags.load_tag(at, barrier.parent);
    let parent_bits = tags.bits(at, parent_tag, OLD_AND_MARKED, "parent_bits");
    at.branch_if(tags.equals(at, parent_bits, OLD_AND_MARKED, "parent_old_marked"), test_children, rest);
    cx.erase(edge);

    let at = append(test_children);
    let must_remember = if cx.has(Behaviour::BARRIER_COMPARES_LEVELS) {
        has_child_of_lower_level(at, tags, parent_tag, &barrier.children)
    } else if cx.has(Behaviour::BARRIER_REMEMBERS_IMAGE_OBJECTS) {
        let image_bits = tags.bits(at, parent_tag, IN_IMAGE | REMEMBERED_OR_PERMANENT, "parent_in_image");
        let is_new_in_image = tags.equals(at, image_bits, IN_IMAGE, "parent_is_image");
        at.binary(Kind::Or, is_new_in_image, has_unmarked_child(at, tags, &barrier.children)).named("should_trigger_wb")
    } else {
        has_unmarked_child(at, tags, &barrier.children)
    };
    at.branch_if(must_remember, remember, join).set_metadata(MetadataKind::PROF, Some(unlikely));

    let at = append(remember);
    at.call(queue, &[at.to_address_space(barrier.parent, address_space::TRACKED)]);
    at.branch(join);
    append(join).branch(rest);
}

fn has_unmarked_child<'ir>(at: Builder<'ir>, tags: TagReader<'ir>, children: &[Value<'ir>]) -> Value<'ir> {
    let unmarked = children.iter().map(|&child| {
        let mark = tags.bits(at, tags.load_tag(at, child), MARKED, "child_bit");
        tags.equals(at, mark, 0, "child_not_marked")
    });
    unmarked.reduce(|any, next| at.binary(Kind::Or, any, next)).expect("the barrier has a child")
}

/// The levels are encoded so that the lowest of several is the AND of their tags.
fn has_child_of_lower_level<'ir>(
    at: Builder<'ir>,
    tags: TagReader<'ir>,
    parent_tag: Value<'ir>,
    children: &[Value<'ir>],
) -> Value<'ir> {
    let threshold = tags.bits(at, parent_tag, IN_IMAGE, "parent_threshold");
    let child_tags = children.iter().map(|&child| tags.load_tag(at, child));
    let lowest = child_tags.reduce(|all, next| at.binary(Kind::And, all, next).named("child_tags"));
    let level =
        tags.bits(at, lowest.expect("the barrier has a child"), MARKED | REMEMBERED_OR_PERMANENT, "child_level");
    at.icmp(IntPredicate::Ule, level, threshold).named("should_trigger_wb")
}
