//! Keeps [`State`] in the status ConfigMap.
//!
//! Its place is an annotation. When it is too large for that, or the annotation holds something
//! that cannot be read and so must not be overwritten, it goes compressed into a key.
//!
//! Storing is a compare-and-swap, so it is also what stops a deposed leader that has not yet
//! noticed.

use std::io::{Read, Write};

use ebbtide_model::ports::{Cluster, ErrorKind, PortError, PortResult, Status};
use ebbtide_model::{Name, keys};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::Deserialize;

use crate::lease::Fence;
use crate::state::State;

const SAVE_TRIES: u32 = 3;
/// An object's annotations may total 256 KiB.
const MAX_ANNOTATION_BYTES: usize = 240 * 1024;
/// What the status text leaves of a ConfigMap's 1 MiB.
const MAX_COMPRESSED_BYTES: usize = 300 * 1024;
const MAX_UNCOMPRESSED_BYTES: u64 = 64 << 20;

pub struct Store {
    writer: String,
    /// The ConfigMap as last read or written.
    status: Status,
    version: Option<Name>,
    /// A failed write may have changed it all the same.
    in_doubt: bool,
    /// Why the annotation cannot be read, and why the compressed copy cannot.
    unreadable: [Option<String>; 2],
    overtaken: bool,
}

impl Store {
    /// The first [`Store::save`] claims it for `writer`.
    pub async fn load(cluster: &dyn Cluster, writer: String) -> PortResult<(Self, State)> {
        let (status, version) = cluster
            .status()
            .await?
            .map(|s| (s.value, s.version))
            .unzip();
        let status = status.unwrap_or_default();
        let (state, unreadable) = decode(&status);
        let store = Self {
            writer,
            status,
            version,
            in_doubt: false,
            unreadable,
            overtaken: false,
        };
        Ok((store, state))
    }

    /// What is there, cannot be read, and is left as it is.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.unreadable.iter().flatten()
    }

    /// Another leader has written.
    pub fn is_overtaken(&self) -> bool {
        self.overtaken
    }

    /// Writes nothing if nothing has changed.
    pub async fn save(
        &mut self,
        cluster: &dyn Cluster,
        fence: &Fence,
        mut state: State,
        text: Option<String>,
    ) -> PortResult<()> {
        state.writer.clone_from(&self.writer);
        let mut tries_left = SAVE_TRIES;
        loop {
            let status = Status {
                text: text.clone(),
                ..self.encode(&mut state)?
            };
            if status == self.status && !self.in_doubt {
                return Ok(());
            }
            let put = cluster.put_status(&status, self.version.as_deref());
            let error = match fence.pass(put).await {
                Ok(version) => {
                    (self.status, self.version, self.in_doubt) = (status, Some(version), false);
                    return Ok(());
                }
                Err(error) => error,
            };
            self.in_doubt = true;
            tries_left -= 1;
            let may_recover = matches!(
                error.kind,
                ErrorKind::Conflict | ErrorKind::NotFound | ErrorKind::Unknown
            );
            if !may_recover || tries_left == 0 {
                return Err(error);
            }
            self.catch_up(cluster).await?;
        }
    }

    /// Leaves `state` behind, or else nothing that can be read. The status text stays.
    pub async fn hand_back(self, cluster: &dyn Cluster, state: Option<State>) -> PortResult<()> {
        let left = match state {
            Some(mut state) => self.encode(&mut state)?,
            None => self.untouchable(),
        };
        let status = Status {
            text: self.status.text.clone(),
            ..left
        };
        if self.version.is_some() && status != self.status {
            cluster.put_status(&status, self.version.as_deref()).await?;
        }
        Ok(())
    }

    /// Takes the current version, unless another leader wrote it.
    async fn catch_up(&mut self, cluster: &dyn Cluster) -> PortResult<()> {
        let (status, version) = cluster
            .status()
            .await?
            .map(|s| (s.value, s.version))
            .unzip();
        let status = status.unwrap_or_default();
        let copies = copies(&status).into_iter().zip(copies(&self.status));
        let mut writers = copies
            .filter(|(now, before)| now != before)
            .filter_map(|(now, _)| writer_of(&now?.ok()?));
        if let Some(writer) = writers.find(|writer| *writer != self.writer) {
            self.overtaken = true;
            let message = format!("another leader ({writer}) has written the status ConfigMap");
            return Err(PortError::new(ErrorKind::Conflict, message));
        }
        self.unreadable = decode(&status).1;
        (self.status, self.version) = (status, version);
        Ok(())
    }

    fn untouchable(&self) -> Status {
        let [annotation, compressed] = &self.unreadable;
        Status {
            text: None,
            state: annotation.as_ref().and_then(|_| self.status.state.clone()),
            overflow: compressed
                .as_ref()
                .and_then(|_| self.status.overflow.clone()),
        }
    }

    fn encode(&self, state: &mut State) -> PortResult<Status> {
        let fitted = fit(state, self.untouchable()).or_else(|| {
            state.shed();
            fit(state, self.untouchable())
        });
        fitted.ok_or_else(|| {
            let advise = |problem| format!("; {problem}, so mend or remove it");
            let causes = self.problems().map(advise);
            let message = format!(
                "there is no room for the state{}",
                causes.collect::<String>()
            );
            PortError::new(ErrorKind::Refused, message)
        })
    }
}

/// Puts the state where `status` has room for it.
fn fit(state: &State, mut status: Status) -> Option<Status> {
    let json = state.encode();
    if status.state.is_none() && json.len() <= MAX_ANNOTATION_BYTES {
        status.state = Some(json);
        return Some(status);
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(json.as_bytes()).ok()?;
    let compressed = encoder.finish().ok()?;
    if compressed.len() > MAX_COMPRESSED_BYTES || status.overflow.replace(compressed).is_some() {
        return None;
    }
    let mut pointer = State::default();
    (pointer.writer, pointer.spilled) = (state.writer.clone(), true);
    status.state.get_or_insert_with(|| pointer.encode());
    Some(status)
}

/// The JSON of the annotation, and of the compressed copy.
fn copies(status: &Status) -> [Option<Result<String, String>>; 2] {
    let inflate = |bytes: &Vec<u8>| {
        let mut json = String::new();
        let mut reader = GzDecoder::new(&bytes[..]).take(MAX_UNCOMPRESSED_BYTES);
        let read = reader.read_to_string(&mut json);
        read.map(|_| json).map_err(|error| error.to_string())
    };
    [
        status.state.clone().map(Ok),
        status.overflow.as_ref().map(inflate),
    ]
}

/// The best state to be had, and why each copy that is there cannot be read.
fn decode(status: &Status) -> (State, [Option<String>; 2]) {
    let [annotation, compressed] =
        copies(status).map(|copy| copy.map(|json| State::decode(&json?)).transpose());
    let problem = |place: &str, key: &str, copy: &Result<Option<State>, String>| {
        let cause = copy.as_ref().err()?;
        Some(format!(
            "cannot read the {place} {key} of the status ConfigMap: {cause}"
        ))
    };
    let unreadable = [
        problem("annotation", keys::GROUP_STATE, &annotation),
        problem("key", keys::STATE_OVERFLOW, &compressed),
    ];
    let (mut state, is_whole) = match (annotation.ok().flatten(), compressed.ok().flatten()) {
        (Some(pointer), Some(state)) if pointer.spilled => (state, true),
        // With both, a release that knows no compressed copy has run since that was written.
        (Some(state), compressed) if !state.spilled => (state, compressed.is_none()),
        (_, compressed) => (compressed.unwrap_or_default(), false),
    };
    state.recovering |= !is_whole;
    (state, unreadable)
}

/// Even of a version that this release cannot read.
fn writer_of(json: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Signed {
        writer: String,
    }
    Some(serde_json::from_str::<Signed>(json).ok()?.writer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::GroupRecord;

    fn state(instances: u32) -> State {
        let mut state = State::default();
        let protected = (0..instances)
            .map(|n| format!("i-{n:017x}").into())
            .collect();
        state.groups.insert(
            "web".into(),
            GroupRecord {
                protected,
                ..GroupRecord::default()
            },
        );
        state
    }

    fn store(status: Status) -> Store {
        let (writer, unreadable) = (String::new(), decode(&status).1);
        Store {
            writer,
            status,
            version: None,
            in_doubt: false,
            unreadable,
            overtaken: false,
        }
    }

    #[test]
    fn state_too_large_for_the_annotation_is_kept_whole() {
        let status = store(Status::default()).encode(&mut state(20_000)).unwrap();
        assert!(status.state.as_ref().unwrap().len() < 100);
        assert_eq!(decode(&status), (state(20_000), [None, None]));
    }

    #[test]
    fn state_too_large_for_the_config_map_keeps_what_is_owed_to_aws() {
        let (mut large, mut rng) = (state(3), fastrand::Rng::with_seed(0));
        let removals = std::iter::repeat_with(|| rng.i64(..)).take(50_000);
        large.groups.get_mut("web").unwrap().removals = removals.collect();
        let status = store(Status::default()).encode(&mut large).unwrap();
        assert_eq!(decode(&status).0, state(3));
    }

    #[test]
    fn what_cannot_be_read_is_left_as_it_is() {
        for garbled in ["{\"version\": 2}", "{\"vers", ""] {
            let found = Status {
                state: Some(garbled.into()),
                ..Status::default()
            };
            assert!(decode(&found).0.recovering);
            let written = store(found.clone()).encode(&mut state(3)).unwrap();
            assert_eq!(written.state, found.state);
            assert_eq!(decode(&written).0.groups, state(3).groups);
        }
        let mut found = Status {
            overflow: Some(vec![1, 2, 3]),
            ..Status::default()
        };
        assert_eq!(
            store(found.clone()).encode(&mut state(3)).unwrap().overflow,
            found.overflow
        );
        found.state = Some("{".into());
        let error = store(found).encode(&mut state(3)).unwrap_err();
        assert!(error.message.contains(keys::STATE_OVERFLOW), "{error}");
    }
}
