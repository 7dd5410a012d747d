//! A cache that renews its entries in the background, so that a slow service holds nobody up
//! twice.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, PortError, PortResult};
use tokio::sync::watch;
use tokio::time::Instant;

use super::lock;

/// After a failure that may pass, the next try comes no later than this.
const RETRY_TIME: Duration = Duration::from_secs(20);

pub struct Cache<K, V>(Mutex<BTreeMap<K, watch::Sender<Entry<V>>>>);

struct Entry<V> {
    answer: Option<PortResult<V>>,
    /// `None` while a fetch is under way.
    fetched: Option<Instant>,
    /// The latest fetch met trouble that may pass.
    troubled: bool,
}

impl<K: Ord + Clone, V: Clone + Send + Sync + 'static> Cache<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// The latest answer, however old. Starts `fetch` if that is older than `max_age`, and
    /// waits for it until `deadline` only if the key is new.
    pub async fn get<F>(
        &self,
        key: &K,
        max_age: Duration,
        deadline: Instant,
        fetch: impl FnOnce() -> F,
    ) -> PortResult<V>
    where
        F: Future<Output = PortResult<V>> + Send + 'static,
    {
        let mut is_new = false;
        let entry = (lock(&self.0).entry(key.clone()))
            .or_insert_with(|| {
                is_new = true;
                watch::Sender::new(Entry {
                    answer: None,
                    fetched: None,
                    troubled: false,
                })
            })
            .clone();
        if is_new || entry.send_if_modified(|entry| entry.take_if_due(max_age)) {
            let (entry, fetch) = (entry.clone(), fetch());
            tokio::spawn(async move {
                let answer = fetch.await;
                entry.send_modify(|entry| entry.store(answer));
            });
        }
        if is_new {
            let mut changes = entry.subscribe();
            let answered = changes.wait_for(|entry| entry.answer.is_some());
            drop(tokio::time::timeout_at(deadline, answered).await);
        }
        let answer = entry.borrow().answer.clone();
        answer.unwrap_or_else(|| Err(PortError::new(ErrorKind::Busy, "AWS has not answered yet")))
    }

    pub fn peek(&self, key: &K) -> Option<V> {
        lock(&self.0).get(key)?.borrow().answer.clone()?.ok()
    }

    pub fn retain(&self, keep: impl Fn(&K) -> bool) {
        lock(&self.0).retain(|key, _| keep(key));
    }
}

impl<V> Entry<V> {
    fn take_if_due(&mut self, max_age: Duration) -> bool {
        let max_age = if self.troubled {
            max_age.min(RETRY_TIME)
        } else {
            max_age
        };
        self.fetched.take_if(|at| at.elapsed() >= max_age).is_some()
    }

    /// Throttling or an outage does not make a good answer wrong.
    fn store(&mut self, answer: PortResult<V>) {
        let may_pass =
            |error: &PortError| matches!(error.kind, ErrorKind::Busy | ErrorKind::Unknown);
        self.troubled = answer.as_ref().is_err_and(may_pass);
        self.fetched = Some(Instant::now());
        if !self.troubled || !matches!(self.answer, Some(Ok(_))) {
            self.answer = Some(answer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_mins(1);

    /// Asks, with a fetch that takes `seconds` to give `answer`, and waits 10 s at most.
    async fn ask(cache: &Cache<(), u8>, seconds: u64, answer: Result<u8, ErrorKind>) -> Option<u8> {
        let fetch = move || async move {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            answer.map_err(|kind| PortError::new(kind, ""))
        };
        let deadline = Instant::now() + Duration::from_secs(10);
        cache.get(&(), MINUTE, deadline, fetch).await.ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_answer_is_waited_for_once_and_kept_when_it_comes() {
        let (cache, start) = (Cache::new(), Instant::now());
        assert_eq!(ask(&cache, 30, Ok(1)).await, None);
        assert_eq!(ask(&cache, 0, Ok(2)).await, None);
        assert_eq!(start.elapsed(), Duration::from_secs(10));
        tokio::time::sleep(MINUTE).await;
        assert_eq!(ask(&cache, 0, Ok(3)).await, Some(1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_good_answer_outlives_an_outage_but_not_a_deletion() {
        let cache = Cache::new();
        for (fetched, shown) in [
            (Ok(1), Some(1)),
            (Err(ErrorKind::Unknown), Some(1)),
            (Ok(2), Some(1)),
            (Err(ErrorKind::NotFound), Some(2)),
            (Ok(3), None),
        ] {
            assert_eq!(ask(&cache, 1, fetched).await, shown);
            tokio::time::sleep(2 * MINUTE).await;
        }
    }
}
