//! The profiles that ship with the crate. They hold only what was measured or published.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::triple::is_device;
use crate::{Fact, FactValue, PoolClass, Profile, Version};

/// The built-in profile for modules of `triple`. One without a triple, or for a device, is for this host.
pub(crate) fn profile(version: Version, triple: &str) -> Option<&'static Profile> {
    static X86_64_LINUX: LazyLock<BTreeMap<Version, Profile>> =
        LazyLock::new(|| Version::ALL.iter().map(|&version| (version, x86_64_linux(version))).collect());
    let applies = if triple.is_empty() || is_device(triple) {
        cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))
    } else {
        // Other C libraries and the x32 ABI have another `setjmp` and other offsets.
        triple.starts_with("x86_64-") && (triple.ends_with("-linux-gnu") || triple.ends_with("-linux"))
    };
    X86_64_LINUX.get(&version).filter(|_| applies)
}

fn x86_64_linux(version: Version) -> Profile {
    use Fact::*;
    const EVERY_VERSION: &[(Fact, i64)] =
        &[(TlsSafepoint, 16), (HandlerAlign, 16), (SmalltagShift, 10), (MaxSmallTag, 64)];
    const FROM_1_10: &[(Fact, i64)] = &[
        (TaskGcstack, 112),
        (TaskWorldAge, 120),
        (TaskPtls, 128),
        (TaskEh, 144),
        (TlsGcState, 25),
        (HandlerSize, 256),
    ];
    const FROM_1_12: &[(Fact, i64)] = &[
        (TaskGcstack, 152),
        (TaskWorldAge, 160),
        (TaskPtls, 168),
        (TaskEh, 184),
        (TlsGcState, 25),
        (HandlerSize, 264),
    ];
    let (layout, cfunction, first_pool) = match version {
        Version::V1_10 => (FROM_1_10, None, Some(728)),
        Version::V1_11 => (FROM_1_10, None, None),
        Version::V1_12 => (FROM_1_12, Some((48, "arguments")), Some(336)),
        Version::V1_13 => (FROM_1_12, Some((64, "cfuncdata")), None),
        // Their tasks changed during development, and no release has been measured.
        Version::V1_14 | Version::V1_15 => (&[][..], None, None),
    };
    let mut facts: BTreeMap<Fact, FactValue> =
        EVERY_VERSION.iter().chain(layout).map(|&(fact, number)| (fact, number.into())).collect();
    facts.extend([(Setjmp, "__sigsetjmp".into()), (TlsElfSupport, true.into())]);
    if matches!(version, Version::V1_10 | Version::V1_12) {
        let types = [(DatatypeTypes, 24), (DatatypeLayout, 40), (DatatypeFlags, 52), (LayoutFields, 20)];
        facts.extend(types.map(|(fact, offset)| (fact, FactValue::Integer(offset))));
    }
    if let Some((size, cache)) = cfunction {
        facts.extend([(CfuncdataSize, FactValue::Integer(size)), (CfunctionCache, cache.into())]);
    }
    Profile::from_parts(facts, first_pool.map(stock_pools).unwrap_or_default(), Some("x86_64-unknown-linux-gnu"))
}

/// The pools of Julia's own collector on a 64-bit target.
fn stock_pools(first_offset: u32) -> Vec<PoolClass> {
    const TAG_BYTES: u32 = 8;
    const POOL_BYTES: u32 = 24;
    const CELL_SIZES: [u32; 49] = [
        8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 136, 144, 160, 176, 192, 208, 224, 240, 256,
        272, 288, 304, 336, 368, 400, 448, 496, 544, 576, 624, 672, 736, 816, 896, 1008, 1088, 1168, 1248, 1360, 1488,
        1632, 1808, 2032,
    ];
    (0..)
        .zip(CELL_SIZES)
        // Pools whose cells are not 16-byte aligned serve strings only.
        .filter(|&(_, cell)| cell == TAG_BYTES || cell % 16 == 0)
        .map(|(index, cell)| PoolClass::new(cell - TAG_BYTES, first_offset + index * POOL_BYTES, cell))
        .collect()
}
