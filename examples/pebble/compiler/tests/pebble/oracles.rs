//! What each program must print, worked out another way.

use std::collections::HashMap;

pub fn trees(deepest: i64) -> Vec<i64> {
    let nodes = |depth: i64| (2 << depth) - 1;
    let rounds = (4..=deepest).step_by(4).map(|depth| nodes(depth) << (deepest - depth + 4));
    [nodes(deepest + 1)].into_iter().chain(rounds).chain([nodes(deepest)]).collect()
}

pub fn interpreter(index: i64) -> Vec<i64> {
    let fibonacci = |index| (0..index).fold((0, 1), |(this, next), _| (next, this + next)).0;
    vec![fibonacci(index), -1, fibonacci(index / 2)]
}

pub fn hash_map(steps: i64) -> Vec<i64> {
    let (mut visits, mut x, mut y, mut seed) = (HashMap::new(), 0, 0, 1_i64);
    for step in (1..=steps).rev() {
        seed = (seed * 1_103_515_245 + 12_345) % (1 << 31);
        (x, y) = ((x + seed / 256 % 8 - 3).rem_euclid(128), (y + seed / 4096 % 8 - 4).rem_euclid(128));
        *visits.entry((x, y)).or_insert(0) += step;
        if seed / 65_536 % 2 == 1 {
            visits.remove(&((x + 1) % 128, y));
        }
    }
    vec![visits.len() as i64, visits.iter().map(|((x, y), count)| count * (x + 2 * y)).sum()]
}

pub fn threads(size: i64) -> Vec<i64> {
    let sorted = |factor, round| {
        let mut items: Vec<i64> = (0..size).map(|item| (item + round) * factor % 1009).collect();
        items.sort_unstable();
        items
    };
    let all = |factor| (0..size).flat_map(move |round| sorted(factor, round));
    [617, 389].map(|factor| all(factor).fold(0, |sum, item| (sum * 31 + item) % 1_000_000_007)).into()
}
