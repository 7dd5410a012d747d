//! Keeps [`State`] in the status ConfigMap.
//!
//! An intent is stored before each AWS write. Since storing is a compare-and-swap, it is also
//! what stops a deposed leader that still believes in its Lease.

use std::sync::{Mutex, MutexGuard};

use ebbtide_model::ports::{Cluster, ErrorKind, PortError, PortResult, Status};
use ebbtide_model::{Name, keys};
use tokio_util::sync::CancellationToken;

use crate::election::Fence;
use crate::state::State;
use crate::term::lock;

const SAVE_ATTEMPTS: u32 = 3;

pub struct Ledger<'a> {
    cluster: &'a dyn Cluster,
    fence: &'a Fence,
    state: Mutex<State>,
    text: Mutex<Option<String>>,
    stored: tokio::sync::Mutex<Stored>,
    /// Cancelled on finding that another leader has written.
    pub overtaken: CancellationToken,
}

struct Stored {
    status: Status,
    version: Option<Name>,
}

impl<'a> Ledger<'a> {
    /// The first [`Ledger::save`] claims it for `writer`.
    pub async fn load(
        cluster: &'a dyn Cluster,
        fence: &'a Fence,
        writer: String,
    ) -> PortResult<Self> {
        let (status, version) = cluster
            .status()
            .await?
            .map(|s| (s.value, s.version))
            .unzip();
        let status = status.unwrap_or_default();
        let mut state = status.state.as_deref().map_or_else(State::default, |json| {
            State::decode(json).unwrap_or_else(|cause| {
                let key = keys::GROUP_STATE;
                tracing::error!(
                    found = json,
                    "starting afresh: cannot read the annotation {key}: {cause}"
                );
                State::default()
            })
        });
        state.writer = writer;
        Ok(Self {
            cluster,
            fence,
            state: Mutex::new(state),
            text: Mutex::new(None),
            stored: tokio::sync::Mutex::new(Stored { status, version }),
            overtaken: CancellationToken::new(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn set_text(&self, text: String) {
        *lock(&self.text) = Some(text);
    }

    /// Writes nothing if nothing has changed.
    pub async fn save(&self) -> PortResult<()> {
        let mut stored = self.stored.lock().await;
        let mut attempts_left = SAVE_ATTEMPTS;
        loop {
            let (json, writer) = {
                let state = self.state();
                (state.encode(), state.writer.clone())
            };
            let text = lock(&self.text).clone();
            let status = Status {
                text,
                state: Some(json),
            };
            if status == stored.status {
                return Ok(());
            }
            let put = self.cluster.put_status(&status, stored.version.as_deref());
            let error = match self.fence.pass(put).await {
                Ok(version) => {
                    *stored = Stored {
                        status,
                        version: Some(version),
                    };
                    return Ok(());
                }
                Err(error) => error,
            };
            // It may have been written all the same.
            stored.status = Status::default();
            attempts_left -= 1;
            let may_recover = matches!(
                error.kind,
                ErrorKind::Conflict | ErrorKind::NotFound | ErrorKind::Unknown
            );
            if !may_recover || attempts_left == 0 {
                return Err(error);
            }
            self.catch_up(&mut stored, &writer).await?;
        }
    }

    /// Takes the current version, unless another leader wrote it.
    async fn catch_up(&self, stored: &mut Stored, us: &str) -> PortResult<()> {
        let current = self.cluster.status().await?;
        let json = current
            .as_ref()
            .and_then(|current| current.value.state.as_deref());
        let found = json.and_then(|json| State::decode(json).ok());
        if let Some(State { writer, .. }) = found.filter(|found| found.writer != us) {
            self.overtaken.cancel();
            let message = format!("another leader ({writer}) has written the status ConfigMap");
            return Err(PortError::new(ErrorKind::Conflict, message));
        }
        stored.version = current.map(|current| current.version);
        Ok(())
    }
}
