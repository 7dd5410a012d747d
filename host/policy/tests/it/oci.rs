//! Pulls from a real registry server, which demands a login.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use ebbtide_model::cluster::ConfigMaps;
use ebbtide_policy::{Component, Loader, PolicyFile, PolicySet};
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::secrets::RegistryAuth;

use crate::sources::{assert_in_force, entry};
use crate::{HEADER, assert_says, guest};

/// The user `tester` with the password `tide`.
const HTPASSWD: &str = "tester:$2y$04$abcdefghijklmnopqrstuu1qpP1CMp/0kFovmakDl70ruBcZs2vS.\n";

struct Registry {
    server: Child,
    address: String,
    folder: tempfile::TempDir,
}

impl Registry {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let config = serde_json::json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": folder.path()}},
            "http": {"addr": address},
            "auth": {"htpasswd": {"realm": "test", "path": folder.path().join("htpasswd")}},
        });
        fs::write(folder.path().join("htpasswd"), HTPASSWD).unwrap();
        fs::write(folder.path().join("registry.yml"), config.to_string()).unwrap();

        let in_tools =
            env::var_os("EBBTIDE_TOOLS").map(|tools| Path::new(&tools).join("bin/docker-registry"));
        let server = Command::new(
            in_tools
                .filter(|path| path.exists())
                .unwrap_or("docker-registry".into()),
        )
        .arg("serve")
        .arg(folder.path().join("registry.yml"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("docker-registry is installed");
        let mut registry = Self {
            server,
            address,
            folder,
        };
        while TcpStream::connect(&registry.address).is_err() {
            assert!(
                registry.server.try_wait().unwrap().is_none(),
                "the registry exited"
            );
            thread::sleep(Duration::from_millis(50));
        }
        registry
    }

    /// Returns the manifest's digest.
    async fn push(&self, tag: &str, layer: &[u8], media_type: &str) -> String {
        let client = oci_client::Client::new(ClientConfig {
            protocol: ClientProtocol::Http,
            ..ClientConfig::default()
        });
        let reference = format!("{}/rules:{tag}", self.address).parse().unwrap();
        let layers = [ImageLayer::new(layer.to_vec(), media_type.into(), None)];
        let config = Config::new(
            b"{}".to_vec(),
            "application/vnd.wasm.config.v0+json".into(),
            None,
        );
        let login = RegistryAuth::Basic("tester".into(), "tide".into());
        client
            .push(&reference, &layers, config, &login, None)
            .await
            .unwrap();
        client
            .fetch_manifest_digest(&reference, &login)
            .await
            .unwrap()
    }

    fn docker_config(&self, password: &str) -> PathBuf {
        let path = self.folder.path().join("config.json");
        let logins = serde_json::json!({"auths": {&self.address: {"username": "tester", "password": password}}});
        fs::write(&path, logins.to_string()).unwrap();
        path
    }

    /// `version` is `:tag` or `@digest`.
    fn load(&self, version: &str, sha256: &str, password: &str) -> Result<PolicySet, String> {
        let body = entry(
            &format!("oci://{}/rules{version}", self.address),
            &format!("sha256: {sha256}"),
        );
        let maps = ConfigMaps::new();
        let mut loader = Loader::new(&maps);
        loader.docker_config = Some(self.docker_config(password));
        let file = PolicyFile::parse(format!("{HEADER}{body}").as_bytes()).unwrap();
        loader.build(&file, None).map_err(|error| error.to_string())
    }

    fn stop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop();
    }
}

#[tokio::test]
#[ignore = "needs docker-registry; .ci/run runs it"]
async fn pulls_by_digest_with_credentials() {
    let mut registry = Registry::start();
    let wasm = guest::stamped(&guest::drainability(guest::KEEP_ALL), "pulled");
    let digest = Component::new(&wasm).unwrap().digest().to_owned();
    let manifest = registry.push("v1", &wasm, "application/wasm").await;
    let pinned = format!("@{manifest}");

    assert_says(
        &registry.load(&pinned, "", "wrong").unwrap_err(),
        "Not authorized",
    );
    assert_in_force(&registry.load(&pinned, "", "tide").unwrap());
    assert_in_force(&registry.load(":v1", &manifest, "tide").unwrap());
    assert_in_force(&registry.load(":v1", &digest, "tide").unwrap());
    assert_says(
        &registry.load(":v9", &digest, "tide").unwrap_err(),
        "manifest unknown",
    );

    registry
        .push("v1", &guest::drainability(""), "application/wasm")
        .await;
    assert_says(
        &registry.load(":v1", &digest, "tide").unwrap_err(),
        &format!("but the policy says {digest}"),
    );

    let image = registry
        .push("image", b"tar", "application/vnd.oci.image.layer.v1.tar")
        .await;
    assert_says(
        &registry.load(":image", &image, "tide").unwrap_err(),
        "is it a container image?",
    );

    registry
        .push("old", &wasm, "application/vnd.wasm.content.layer.v1+wasm")
        .await;
    let in_use = registry.load(":old", &digest, "tide").unwrap();
    let _also_in_use = registry.load(&pinned, "", "tide").unwrap();
    registry.stop();
    assert_in_force(&in_use);
    assert_in_force(&registry.load(":old", &digest, "tide").unwrap());
    assert_in_force(&registry.load(&pinned, "", "tide").unwrap());
    assert_says(
        &registry.load(":image", &image, "tide").unwrap_err(),
        "refused",
    );
}
