//! Working on several modules at once, with results in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use crate::{Error, Streams};

/// Some of LLVM's passes recurse, and expect at least the stack of a main thread.
const STACK_BYTES: usize = 64 << 20;

/// Calls `work` on up to `jobs` items at a time, and `finish` on each result, in the items' order
/// and on this thread, until it fails. Meanwhile a terminal shows a progress bar.
pub(crate) fn in_order<Item: Sync, Outcome: Send>(
    items: &[Item],
    jobs: usize,
    streams: &mut Streams<'_>,
    work: impl Fn(&Item) -> Outcome + Sync,
    mut finish: impl FnMut(Outcome, &mut Streams<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 0..jobs.min(items.len()) {
            let (sender, next, work) = (sender.clone(), &next, &work);
            let worker = move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    if items.get(index).is_none_or(|item| sender.send((index, work(item))).is_err()) {
                        break;
                    }
                }
            };
            let started = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
            started.map_err(|cause| Error::Failed(format!("cannot start a thread: {cause}; try a lower -j")))?;
        }
        drop(sender);
        let (mut waiting, mut finished) = (BTreeMap::new(), 0);
        show_progress(streams, 0, items.len());
        for (index, outcome) in receiver {
            waiting.insert(index, outcome);
            if streams.stderr_is_terminal {
                streams.tell("\r\x1b[K");
            }
            while let Some(outcome) = waiting.remove(&finished) {
                finish(outcome, streams)?;
                finished += 1;
            }
            show_progress(streams, finished + waiting.len(), items.len());
        }
        Ok(())
    })
}

fn show_progress(streams: &mut Streams<'_>, done: usize, total: usize) {
    const WIDTH: usize = 30;
    if streams.stderr_is_terminal && done < total {
        streams.tell(format_args!("[{:WIDTH$}] {done}/{total} modules", "=".repeat(WIDTH * done / total)));
    }
}
