//! Shares work among threads. The split depends only on sizes and the thread count, so results repeat.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

/// Less work than this, counted in elements touched, is not worth waking a thread for.
const GRAIN: usize = 1 << 16;

/// How long a thread that is kept awake looks for work before it goes to sleep after all.
const PATIENCE: Duration = Duration::from_millis(1);

thread_local! {
    /// The running job's share of the threads, if it is one of several.
    static SHARE: Cell<Option<usize>> = const { Cell::new(None) };
}

/// How many threads the caller may use.
pub fn available() -> usize {
    SHARE.get().unwrap_or_else(rayon::current_num_threads)
}

/// How many of `count` items each job should take, if an item costs `work`.
pub fn per_job(count: usize, work: usize) -> usize {
    let jobs = count.saturating_mul(work) / GRAIN;
    count.div_ceil(if jobs > 1 { jobs.min(available()) } else { 1 }).max(1)
}

/// Runs the jobs at once, each with a share of the caller's threads, and returns their results in order.
pub fn share<J: Send, R: Send>(jobs: impl IntoIterator<Item = J>, run: impl Fn(J) -> R + Sync) -> Vec<R> {
    struct Restore(Option<usize>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SHARE.set(self.0);
        }
    }
    let jobs: Vec<J> = jobs.into_iter().collect();
    if jobs.len() < 2 || available() == 1 {
        return jobs.into_iter().map(run).collect();
    }
    let threads = (available() / jobs.len()).max(1);
    let run_with_share = |job| {
        let _outer = Restore(SHARE.replace(Some(threads)));
        run(job)
    };
    jobs.into_par_iter().with_max_len(1).map(run_with_share).collect()
}

/// Runs `work` inside the pool, while the other threads watch for its jobs. Waking a thread takes longer than one
/// of the small products that decoding a single sentence is made of.
pub fn with_others_awake<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| {
        let (running, own) = (Arc::new(()), rayon::current_thread_index());
        let watched = Arc::downgrade(&running);
        rayon::spawn_broadcast(move |thread| {
            let mut last_job = Instant::now();
            while own != Some(thread.index()) && watched.strong_count() > 0 && last_job.elapsed() < PATIENCE {
                match rayon::yield_now() {
                    Some(rayon::Yield::Executed) => last_job = Instant::now(),
                    _ => std::thread::yield_now(),
                }
            }
        });
        work()
    })
}

/// Calls `run(rows, their part of out)` on parts that cover `out`. An element costs `work`.
pub fn over_rows<T: Send, R: Send>(
    out: &mut [T],
    width: usize,
    work: usize,
    run: impl Fn(Range<usize>, &mut [T]) -> R + Sync,
) -> Vec<R> {
    if out.is_empty() {
        return Vec::new();
    }
    let rows = per_job(out.len() / width, width * work);
    let parts = out.chunks_mut(rows * width).enumerate();
    share(parts, |(job, part)| run(job * rows..job * rows + part.len() / width, part))
}
