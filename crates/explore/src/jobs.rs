//! Runs the engine off the server's thread. A newer job cancels the one before it in its lane.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use eventrail_core::{Fault, Run, lock};

#[derive(Default)]
pub(crate) struct Lane {
    latest: Mutex<Arc<AtomicBool>>,
}

/// A request is dropped when its page stops waiting for it.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Lane {
    pub async fn run<T: Send + 'static>(
        &self,
        resources: &Run,
        job: impl FnOnce(&Run) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut run = resources.clone();
        run.cancel = Arc::default();
        let _own = CancelOnDrop(run.cancel.clone());
        let earlier = std::mem::replace(&mut *lock(&self.latest), run.cancel.clone());
        earlier.store(true, Ordering::Relaxed);
        let work = move || {
            run.check()?;
            catch_unwind(AssertUnwindSafe(|| job(&run))).map_err(|panic| Fault::from_panic(panic.as_ref()))?
        };
        tokio::task::spawn_blocking(work).await?
    }
}

#[cfg(test)]
mod tests {
    use eventrail_core::FaultKind;
    use tokio::sync::oneshot;

    use super::*;

    /// Starts a job that ends only when it is cancelled, and then says so.
    async fn endless(lane: &Arc<Lane>) -> (tokio::task::JoinHandle<Result<()>>, oneshot::Receiver<()>) {
        let (lane, (begin, begun), (end, ended)) = (lane.clone(), oneshot::channel(), oneshot::channel());
        let job = move |run: &Run| {
            begin.send(()).unwrap();
            while run.check().is_ok() {
                std::thread::yield_now();
            }
            end.send(()).unwrap();
            Ok(run.check()?)
        };
        let request = tokio::spawn(async move { lane.run(&Run::default(), job).await });
        begun.await.unwrap();
        (request, ended)
    }

    #[test]
    fn a_job_is_cancelled_by_a_newer_one_or_when_its_request_is_dropped() {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let lane = Arc::new(Lane::default());
            let (older, _ended) = endless(&lane).await;
            assert_eq!(lane.run(&Run::default(), |_| Ok(7)).await.unwrap(), 7);
            assert_eq!(Fault::kind_of(&older.await.unwrap().unwrap_err()), FaultKind::Interrupted);

            let (dropped, ended) = endless(&lane).await;
            dropped.abort();
            ended.await.unwrap();
        });
    }
}
