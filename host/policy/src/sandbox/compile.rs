//! Compiles each digest once, and frees the code when nothing uses it any more.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use ebbtide_model::duration;
use sha2::{Digest, Sha256};
use wasmtime::component::InstancePre;

use super::engine;
use super::imports::Host;
use super::preflight::{self, Outline};
use crate::{Error, Result, refuse};

static CACHE: Mutex<BTreeMap<String, Weak<Job>>> = Mutex::new(BTreeMap::new());

/// The job that last missed its deadline, kept so that a retry finds it done.
static OVERDUE: Mutex<Option<Arc<Job>>> = Mutex::new(None);

/// One compilation, under way or done. Holding it keeps it in the cache.
pub struct Job {
    pub digest: String,
    pub size: usize,
    pub outline: Outline,
    progress: Arc<Progress>,
}

#[derive(Default)]
struct Progress {
    outcome: Mutex<Option<Result<InstancePre<Host>>>>,
    done: Condvar,
}

/// `sha256:` and 64 hex digits.
pub fn digest(bytes: &[u8]) -> String {
    let hex: String = Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("sha256:{hex}")
}

/// A digest without its prefix.
pub fn hex(digest: &str) -> &str {
    digest.strip_prefix("sha256:").unwrap_or(digest)
}

impl Job {
    pub fn cached(digest: &str) -> Option<Arc<Self>> {
        lock(&CACHE).get(digest)?.upgrade()
    }

    pub fn cache_as(self: &Arc<Self>, alias: String) {
        lock(&CACHE).insert(alias, Arc::downgrade(self));
    }

    pub fn start(bytes: &[u8]) -> Result<Arc<Self>> {
        let job = Arc::new(Self {
            outline: preflight::outline(bytes)?,
            digest: digest(bytes),
            size: bytes.len(),
            progress: Arc::default(),
        });
        let mut cache = lock(&CACHE);
        if let Some(known) = cache.get(&job.digest).and_then(Weak::upgrade) {
            return Ok(known);
        }
        cache.retain(|_, job| job.strong_count() > 0);
        cache.insert(job.digest.clone(), Arc::downgrade(&job));

        // The compiler cannot be interrupted, only left behind on a thread of its own. It
        // keeps the job cached meanwhile, so that a retry starts no second one.
        let (worker, bytes) = (job.clone(), bytes.to_vec());
        let compiler = thread::Builder::new().name("plugin-compile".into());
        compiler
            .spawn(move || worker.run(&bytes))
            .map_err(Error::new)?;
        Ok(job)
    }

    fn run(self: Arc<Self>, bytes: &[u8]) {
        let outcome = std::panic::catch_unwind(|| compile(bytes));
        let progress = self.progress.clone();
        // From here on it stays cached only for as long as someone uses it.
        drop(self);
        *lock(&progress.outcome) =
            Some(outcome.unwrap_or_else(|_| Err(Error::new("the compiler crashed on it"))));
        progress.done.notify_all();
    }

    pub fn wait(self: &Arc<Self>, limit: Duration) -> Result<InstancePre<Host>> {
        let Progress { outcome, done } = &*self.progress;
        let waited = done.wait_timeout_while(lock(outcome), limit, |outcome| outcome.is_none());
        let outcome = waited.unwrap_or_else(PoisonError::into_inner).0.clone();
        let Some(outcome) = outcome else {
            *lock(&OVERDUE) = Some(self.clone());
            refuse!(
                "compiling it takes longer than the limit of {}",
                duration::format(limit)
            );
        };
        lock(&OVERDUE).take_if(|job| Arc::ptr_eq(job, self));
        outcome
    }
}

fn compile(bytes: &[u8]) -> Result<InstancePre<Host>> {
    let linker = engine::linker()?;
    let component = wasmtime::component::Component::from_binary(linker.engine(), bytes)
        .map_err(|error| Error::new(format!("the component is not valid: {error:#}")))?;
    linker.instantiate_pre(&component).map_err(mismatch)
}

pub fn mismatch(error: wasmtime::Error) -> Error {
    Error::new(format!(
        "it was built against other interfaces than this Ebbtide's: {error:#}"
    ))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overdue_compilation_is_refused_and_never_started_twice() {
        let bytes = crate::builtin::bytes("utilization").unwrap();
        let job = Job::start(bytes).unwrap();
        let error = job.wait(Duration::ZERO).err().unwrap();
        assert_eq!(
            error.to_string(),
            "compiling it takes longer than the limit of 0s"
        );

        let first = Arc::downgrade(&job);
        drop(job);
        let retry = Job::start(bytes).unwrap();
        assert!(first.ptr_eq(&Arc::downgrade(&retry)));
        assert!(retry.wait(Duration::MAX).is_ok());
        drop(retry);
        assert!(first.upgrade().is_none());
    }
}
