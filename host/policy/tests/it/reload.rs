//! Edits while running.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_model::policy::{PolicySource, PolicyState};
use ebbtide_policy::{Component, Reloader};
use tokio::sync::watch;

use crate::cluster::three_nodes;
use crate::defaults::{PINNED, kept};
use crate::sources::entry;
use crate::{HEADER, assert_says, config_maps, guest};

const DEFAULTS: [&str; 3] = ["", PINNED, ""];
const LENIENT: &str = "disable: [safe-to-evict]";

struct Running {
    reloader: Arc<Reloader>,
    feed: watch::Sender<Option<Arc<ConfigMaps>>>,
}

impl Running {
    fn start(file: Option<PathBuf>) -> Self {
        let reloader = Arc::new(Reloader::new(file));
        let (feed, maps) = watch::channel(None);
        let runner = reloader.clone();
        tokio::spawn(async move { runner.run(maps).await });
        Self { reloader, feed }
    }

    fn send(&self, entries: &[(&str, &str, &[u8])]) {
        self.feed.send_replace(Some(Arc::new(config_maps(entries))));
    }

    /// The state once `change` has had its effect.
    async fn after(&self, change: impl FnOnce()) -> PolicyState {
        let mark = |state: &PolicyState| (state.generation, state.error.clone());
        let before = mark(&self.reloader.current());
        change();
        for _ in 0..60_000 {
            let state = self.reloader.current();
            if mark(&state) != before {
                return state;
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        panic!("the change had no effect");
    }

    async fn apply(&self, body: &str, component: &[u8]) -> PolicyState {
        let text = format!("{HEADER}{body}");
        self.after(|| {
            self.send(&[
                ("ebbtide-policy", "policy.yaml", text.as_bytes()),
                ("rules", "a.wasm", component),
            ])
        })
        .await
    }

    async fn apply_component(&self, component: &[u8]) -> PolicyState {
        self.apply(&entry("configmap:rules/a.wasm", ""), component)
            .await
    }
}

fn decisions(state: &PolicyState) -> Vec<String> {
    kept(state.policy.as_deref().unwrap(), three_nodes())
}

#[tokio::test]
async fn a_good_edit_applies_a_bad_one_does_not_and_deletion_restores_the_defaults() {
    let running = Running::start(None);
    assert_eq!(
        decisions(&running.after(|| running.send(&[])).await),
        DEFAULTS
    );
    assert_eq!(decisions(&running.apply(LENIENT, b"").await), ["", "", ""]);

    let broken = running.apply("disabel: []", b"").await;
    assert_says(
        broken.error.as_ref().unwrap(),
        "ConfigMap ebbtide-policy: policy.yaml: line 3",
    );
    assert_eq!(
        (decisions(&broken), broken.generation),
        (vec![String::new(); 3], 2)
    );

    let deleted = running.after(|| running.send(&[])).await;
    assert_eq!(decisions(&deleted), DEFAULTS);
    assert_eq!(deleted.error, None);
}

#[tokio::test]
async fn there_is_no_policy_before_the_sync_nor_after_a_bad_start() {
    let running = Running::start(None);
    ebbtide_policy::PolicySet::defaults().unwrap();
    assert!(
        tokio::time::timeout(Duration::from_millis(300), running.reloader.settled())
            .await
            .is_err()
    );

    assert!(running.apply_component(b"garbage").await.policy.is_none());
    running.reloader.settled().await;
    let mended = running
        .apply_component(&guest::drainability(guest::KEEP_ALL))
        .await;
    assert_eq!(decisions(&mended)[0], "mine Kept Node/n0");
}

#[tokio::test]
async fn other_config_maps_and_a_lost_watch_cause_no_reload() {
    let running = Running::start(None);
    let text = format!("{HEADER}{LENIENT}");
    running.apply(LENIENT, b"").await;
    running.send(&[
        ("ebbtide-policy", "policy.yaml", text.as_bytes()),
        ("status", "status", b"new"),
    ]);
    tokio::time::sleep(Duration::from_millis(200)).await;
    running.feed.send_replace(None);
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!(running.apply("", b"").await.generation, 2);
}

#[tokio::test]
async fn a_plugin_that_fails_on_the_current_snapshot_is_not_swapped_in() {
    let running = Running::start(None);
    running.reloader.observe(Arc::new(three_nodes()));
    running.after(|| running.send(&[])).await;
    let traps_on_one_node =
        guest::drainability("(if (i32.eq (local.get $node) (i32.const 2)) (then unreachable))");
    let state = running.apply_component(&traps_on_one_node).await;
    assert_says(
        state.error.as_ref().unwrap(),
        "plugin mine: on a trial run against the cluster, it trapped",
    );
    assert_eq!(decisions(&state), DEFAULTS);
}

#[tokio::test]
async fn a_standby_that_comes_to_lead_drops_an_edit_that_fails_its_trial() {
    let running = Running::start(None);
    running.apply(LENIENT, b"").await;
    let traps = guest::drainability("unreachable");
    assert_eq!(running.apply_component(&traps).await.error, None);
    let lead = || running.reloader.observe(Arc::new(three_nodes()));
    let state = running.after(lead).await;
    assert_says(state.error.as_ref().unwrap(), "on a trial run");
    assert_eq!(decisions(&state), ["", "", ""]);
}

#[tokio::test(start_paused = true)]
async fn config_maps_that_never_arrive_are_reported() {
    let running = Running::start(None);
    running.reloader.settled().await;
    let state = running.reloader.current();
    assert_says(state.error.as_ref().unwrap(), "grant list and watch");
    assert!(state.policy.is_none());
}

#[tokio::test]
async fn a_policy_file_is_followed_without_the_cluster() {
    let folder = tempfile::tempdir().unwrap();
    let (path, draft) = (
        folder.path().join("policy.yaml"),
        folder.path().join("draft"),
    );
    let save = |body: &str| {
        fs::write(&draft, format!("{HEADER}{body}")).unwrap();
        fs::rename(&draft, &path).unwrap();
    };
    save("");
    let running = Running::start(Some(path.clone()));
    running.reloader.settled().await;
    assert_eq!(decisions(&running.reloader.current()), DEFAULTS);
    assert_eq!(
        decisions(&running.after(|| save(LENIENT)).await),
        ["", "", ""]
    );

    let vanished = running.after(|| fs::remove_file(&path).unwrap()).await;
    assert!(vanished.error.is_some());
    assert_eq!(decisions(&vanished), ["", "", ""]);
}

#[tokio::test]
async fn a_newer_edit_overtakes_a_pull_that_hangs() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let source = format!(
        "oci://{}/a@sha256:{}",
        silent.local_addr().unwrap(),
        "1".repeat(64)
    );
    let text = HEADER.to_owned() + &entry(&source, "");
    let running = Running::start(None);
    running.send(&[("ebbtide-policy", "policy.yaml", text.as_bytes())]);
    let _unanswered = silent.accept().await.unwrap();
    assert_eq!(decisions(&running.apply(LENIENT, b"").await), ["", "", ""]);
}

#[tokio::test]
async fn replaced_code_is_freed() {
    let running = Running::start(None);
    running.reloader.observe(Arc::new(three_nodes()));
    let component = guest::drainability("");
    let mut digests = Vec::new();
    for edit in 0..20 {
        let bytes = guest::stamped(&component, &format!("edit {edit}"));
        assert_eq!(running.apply_component(&bytes).await.error, None);
        digests.push(Component::new(&bytes).unwrap().digest().to_owned());
    }
    let held: Vec<_> = digests
        .iter()
        .filter(|digest| Component::cached(digest).is_some())
        .collect();
    assert_eq!(held, [&digests[19]]);
}
