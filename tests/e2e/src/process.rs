//! Child processes that log to a file and die with their handle.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{env, thread};

const LOG_LINES_SHOWN: usize = 30;

/// A program in `$EBBTIDE_TOOLS/bin` or on the `PATH`. Panics if there is none.
pub fn tool(name: &str) -> PathBuf {
    let tools = env::var_os("EBBTIDE_TOOLS").map(|tools| Path::new(&tools).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = (tools.into_iter().chain(env::split_paths(&path))).map(|d| d.join(name));
    candidates
        .find(|candidate| candidate.is_file())
        .unwrap_or_else(|| panic!("{name} is neither in $EBBTIDE_TOOLS/bin nor on the PATH"))
}

/// A loopback port that nothing listens on. It is below the range that the kernel hands to
/// outgoing connections, which could otherwise take it before the server has started.
pub fn free_port() -> u16 {
    let is_free = |&port: &u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let mut ports = (0..1000).map(|_| fastrand::u16(10_000..32_000));
    ports.find(is_free).expect("a free loopback port")
}

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Its output and errors are appended to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log);
        let file = file.expect("a log file");
        let errors = file.try_clone().expect("a log file");
        let spawned = command
            .stdin(Stdio::null())
            .stdout(file)
            .stderr(errors)
            .spawn();
        Self {
            child: spawned.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")),
            log: log.to_owned(),
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the state of a child")
    }

    pub fn assert_running(&mut self) {
        if let Some(status) = self.exit_status() {
            panic!("the process behind {} ended: {status}", self.log.display());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
            eprintln!("--- the end of {}\n{}", self.log.display(), last.join("\n"));
        }
    }
}
