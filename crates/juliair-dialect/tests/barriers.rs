//! The inline barriers: their spelling in a collector's file, and what they do not go with.

use juliair_dialect::RuntimeValue::{Constant, Global, Thread};
use juliair_dialect::*;

fn plain() -> Collector {
    Collector::new("new", ThreadState::Argument)
}

fn cards(table: RuntimeValue, card_bytes: u32) -> WriteBarrier {
    WriteBarrier::CardTable { table, card_bytes, dirty: 1, marks_slot: true, largest_young_cell: 0 }
}

fn log_bit(bytes_per_bit: u32, offset: u32) -> WriteBarrier {
    WriteBarrier::LogBit { table: Constant(64), bytes_per_bit, offset, function: "f".into(), largest_young_cell: 256 }
}

fn range(start: RuntimeValue, end: RuntimeValue) -> WriteBarrier {
    WriteBarrier::AddressRange { start, end, function: "f".into(), largest_young_cell: 0 }
}

fn snapshot(flag: RuntimeValue) -> WriteBarrier {
    WriteBarrier::Snapshot { flag, function: "f".into() }
}

fn load(barrier: &str) -> Result<Collector, DialectError> {
    Collector::from_json(&format!(
        r#"{{"format": 1, "allocator": "new", "thread_state": "argument", "barrier": {barrier}}}"#
    ))
}

#[test]
fn each_has_its_spelling_and_loads_back() {
    for (json, barrier) in [
        (
            r#"{"card_table": {"table": {"global": "t"}, "card_bytes": 512, "dirty": 1, "marks_slot": true}}"#,
            cards(Global("t".into()), 512),
        ),
        (
            r#"{"log_bit": {"table": {"constant": 64}, "bytes_per_bit": 8, "offset": 8, "function": "f",
                "largest_young_cell": 256}}"#,
            log_bit(8, 8),
        ),
        (
            r#"{"address_range": {"start": {"thread": 8}, "end": {"constant": 18446744073709551615}, "function": "f"}}"#,
            range(Thread(8), Constant(u64::MAX)),
        ),
        (r#"{"snapshot": {"flag": {"thread": 8}, "function": "f"}}"#, snapshot(Thread(8))),
    ] {
        let collector = plain().with_barrier(barrier);
        assert_eq!(load(json).as_ref(), Ok(&collector));
        assert_eq!(Collector::from_json(&collector.to_json()), Ok(collector));
    }
    let misspelt = load(r#"{"snapshot": {"flag": {"thread": 8}, "function": "f", "largest_young_cell": 8}}"#);
    assert!(misspelt.unwrap_err().to_string().contains("unknown field `largest_young_cell`"));
}

#[test]
fn a_bad_combination_names_both_choices() {
    let polling = || plain().with_poll(Poll::Flag { offset: 24, function: "stop".into() });
    let bumping = || plain().with_bump_pointer(BumpPointer::new(8, 16, 256));
    for (collector, first, second) in [
        (plain().with_barrier(cards(Thread(0), 512)), "the barrier's table", "the frame chain"),
        (polling().with_barrier(snapshot(Thread(24))), "the snapshot barrier's flag", "the poll"),
        (bumping().with_barrier(range(Thread(32), Thread(16))), "the end of the barrier's nursery", "pointer's limit"),
        (plain().with_barrier(range(Thread(8), Thread(8))), "the end of", "the start of"),
        (plain().with_barrier(range(Constant(32), Constant(16))), "start of the nursery", "end"),
        (plain().with_barrier(log_bit(16, 0)), "a log bit", "granule"),
        (plain().with_barrier(log_bit(8, 8)).with_header(0, 0), "a log bit", "header"),
    ] {
        let error = Runtime::custom(collector).unwrap_err();
        let DialectError::ConflictingChoices { first: one, second: other, .. } = &error else { panic!("{error}") };
        assert!(one.contains(first) && other.contains(second), "{error}");
    }
    assert!(Runtime::custom(plain().with_barrier(log_bit(16, 0)).with_granule(16)).is_ok());
}

#[test]
fn sizes_and_names_are_checked() {
    for (collector, cause) in [
        (plain().with_barrier(cards(Constant(0), 500)), "size of a card"),
        (plain().with_barrier(cards(Constant(0), 4)), "size of a card"),
        (plain().with_barrier(log_bit(0, 0)), "bytes for each log bit"),
        (plain().with_barrier(snapshot(Global("f".into()))), "symbol"),
        (plain().with_barrier(cards(Global(String::new()), 512)), "symbol"),
        (plain().with_globals("new"), "symbol"),
    ] {
        let error = Runtime::custom(collector).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
