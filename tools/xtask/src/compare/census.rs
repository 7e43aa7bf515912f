//! Counts frames and allocations in assembly after root placement, in the same way for both sides.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::ops::Add;

use anyhow::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Census {
    pub frames: u64,
    /// Frames that some path to a return does not push.
    pub avoidable_frames: u64,
    pub root_stores: u64,
    pub clears: u64,
    /// Allocation sites in blocks that can reach a return.
    pub returning_allocations: u64,
}

impl Add for Census {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            frames: self.frames + other.frames,
            avoidable_frames: self.avoidable_frames + other.avoidable_frames,
            root_stores: self.root_stores + other.root_stores,
            clears: self.clears + other.clears,
            returning_allocations: self.returning_allocations + other.returning_allocations,
        }
    }
}

impl Census {
    /// Reads a module whose values and blocks have no names, as `strip` leaves them.
    pub fn of(assembly: impl BufRead) -> Result<Self> {
        let (mut total, mut body) = (Self::default(), None);
        for line in assembly.lines() {
            match (line?, &mut body) {
                (line, None) if line.starts_with("define ") => body = Some(Vec::new()),
                (line, Some(lines)) if line == "}" => (total, body) = (total + Self::of_function(lines), None),
                (line, Some(lines)) => lines.push(line),
                _ => {}
            }
        }
        Ok(total)
    }

    fn of_function(lines: &[String]) -> Self {
        let mut census = Self::default();
        let mut blocks = vec![Block::default()];
        let mut slots = HashSet::new();
        for line in lines {
            if let Some((label, _)) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
                blocks.push(Block { label, ..Block::default() });
            }
            let block = blocks.last_mut().expect("there is an entry");
            block.successors.extend(line.split("label %").skip(1).map(number));
            block.returns |= line.starts_with("  ret ");
            block.pushes |= line.contains("@julia.push_gc_frame(");
            block.allocations += u64::from(line.contains("@julia.gc_alloc_bytes("));
            if line.contains("@julia.get_gc_frame_slot(") {
                slots.extend(line.strip_prefix("  %").map(number));
            } else if let Some((value, address)) =
                line.strip_prefix("  store ").and_then(|rest| rest.rsplit_once(", ptr %"))
                && slots.contains(number(address))
            {
                *if value.ends_with(" null") { &mut census.clears } else { &mut census.root_stores } += 1;
            }
        }
        let returning = reaching_return(&blocks, |_| true);
        census.returning_allocations = returning.into_iter().map(|index| blocks[index].allocations).sum();
        census.frames = blocks.iter().any(|block| block.pushes).into();
        census.avoidable_frames =
            census.frames * u64::from(reaching_return(&blocks, |block| !block.pushes).contains(&0));
        census
    }
}

#[derive(Default)]
struct Block<'a> {
    label: &'a str,
    successors: Vec<&'a str>,
    returns: bool,
    pushes: bool,
    allocations: u64,
}

fn number(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default()
}

/// The blocks from which a return can be reached through blocks that are `open`.
fn reaching_return(blocks: &[Block<'_>], open: impl Fn(&Block<'_>) -> bool) -> HashSet<usize> {
    let mut predecessors: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|successor| predecessors.entry(successor).or_default().push(index));
    }
    let mut pending: Vec<usize> = (0..blocks.len()).filter(|&index| blocks[index].returns).collect();
    let mut reached = HashSet::new();
    while let Some(index) = pending.pop() {
        if open(&blocks[index]) && reached.insert(index) {
            pending.extend(predecessors.get(blocks[index].label).into_iter().flatten());
        }
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_path_and_a_throw_are_told_apart() {
        let assembly = "\
define void @f(i8 %0) {
  switch i8 %0, label %2 [
    i8 0, label %3
    i8 1, label %6
  ]

2:                ; preds = %1, %3
  ret void

3:                ; preds = %1
  call void @julia.push_gc_frame(ptr null, i32 1)
  %4 = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr null, i64 8, i64 0)
  %5 = call ptr @julia.get_gc_frame_slot(ptr null, i32 0)
  store ptr addrspace(10) %4, ptr %5, align 8
  store ptr addrspace(10) null, ptr %5, align 8
  store ptr addrspace(10) null, ptr %55, align 8
  br label %2

6:                ; preds = %1
  %7 = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr null, i64 8, i64 0)
  unreachable
}";
        let expected = Census { frames: 1, avoidable_frames: 1, root_stores: 1, clears: 1, returning_allocations: 1 };
        assert_eq!(Census::of(assembly.as_bytes()).unwrap(), expected);
        let always_pushed = assembly.replace("label %2 [", "label %3 [");
        assert_eq!(Census::of(always_pushed.as_bytes()).unwrap(), Census { avoidable_frames: 0, ..expected });
    }
}
