//! Waiting for something to come true.

use std::time::{Duration, Instant};

/// Generous, since it is only ever waited out by a test that is failing anyway.
const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(200);

/// Polls until `check` gives a value. Panics, naming `what`, after two minutes.
pub async fn wait_for<T>(what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, check).await
}

pub async fn wait_within<T>(
    patience: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Option<T>,
) -> T {
    let deadline = Instant::now() + patience;
    loop {
        if let Some(value) = check().await {
            return value;
        }
        assert!(
            Instant::now() < deadline,
            "waited {patience:?} in vain for {what}"
        );
        tokio::time::sleep(POLL).await;
    }
}
