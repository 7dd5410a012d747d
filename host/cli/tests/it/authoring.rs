//! Plugins in each language, from source to a plan, outside the checkout.

use std::{env, fs};

use crate::*;

const ROLES: [&str; 3] = ["drainability", "selection", "soft-taint"];

/// Runs a command line that must succeed, as a user with `ebbtide` on the PATH would.
#[track_caller]
fn shell(folder: &Path, line: &str) -> String {
    let binary = Path::new(env!("CARGO_BIN_EXE_ebbtide"));
    let inherited = env::var_os("PATH").unwrap();
    let path = binary
        .parent()
        .map(PathBuf::from)
        .into_iter()
        .chain(env::split_paths(&inherited));
    let mut command = Command::new("sh");
    command.args(["-ec", line]).current_dir(folder);
    command
        .env("PATH", env::join_paths(path).unwrap())
        .env("KUBECONFIG", "/dev/null");
    // Shared by all projects, so that the SDK's dependencies are compiled once.
    command.env(
        "CARGO_TARGET_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugin-projects"),
    );
    finish(&mut command, 0).0
}

fn new_project(scratch: &Scratch, language: &str, role: &str) -> PathBuf {
    let name = format!("{language}-{role}");
    shell(
        scratch.0.path(),
        &format!("ebbtide plugin new {name} --lang {language} --role {role}"),
    );
    scratch.path(&name).into()
}

/// Builds a copy of the example, and runs its unit tests and its cases.
fn check_example(name: &str, unit_tests: &str) {
    let scratch = Scratch::new();
    shell(
        &root().join("plugins/examples"),
        &format!("cp -R {name} '{}'", scratch.path(name)),
    );
    let line = format!("rm -rf sdk; ebbtide plugin build; {unit_tests}; ebbtide plugin test");
    assert_has(
        &shell(scratch.path(name).as_ref(), &line),
        &["passed, 0 failed"],
    );
}

/// The guide's `console` blocks are run, and each line of output that they show must appear.
#[test]
#[ignore = "needs Rust's wasm32-unknown-unknown target; .ci/run runs it"]
fn the_guide_leads_from_new_to_a_changed_plan() {
    let scratch = Scratch::new();
    let mut folder = scratch.0.path().to_owned();
    let guide = read("docs/writing-plugins.md");
    let (walk, _) = guide.split_once("\n## Roles").unwrap();
    let mut transcript = String::new();
    for block in walk.split("```").skip(1).step_by(2) {
        if let Some(code) = block.strip_prefix("rust\n") {
            assert_has(
                &fs::read_to_string(folder.join("src/lib.rs")).unwrap(),
                &[code],
            );
        }
        let Some(session) = block.strip_prefix("console") else {
            continue;
        };
        for step in session.split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            if let Some(child) = line.strip_prefix("cd ") {
                folder.push(child);
                continue;
            }
            let output = shell(&folder, line);
            assert_has(&output, &shown.lines().collect::<Vec<_>>());
            transcript += &format!("{line}\n{output}");
        }
    }
    assert_has(
        &transcript,
        &["plugin new", "--diff", "pods in ci are never moved"],
    );
}

#[test]
#[ignore = "needs Rust's wasm32-unknown-unknown target; .ci/run runs it"]
fn rust_plugins_pass_their_tests_and_a_panic_is_reported() {
    let scratch = Scratch::new();
    for role in ["selection", "soft-taint"] {
        shell(
            &new_project(&scratch, "rust", role),
            "cargo test; ebbtide plugin build; ebbtide plugin test",
        );
    }
    check_example("quorum", "cargo test");

    let project = new_project(&scratch, "rust", "drainability");
    let source = project.join("src/lib.rs");
    let broken = fs::read_to_string(&source)
        .unwrap()
        .replace("let kept", "assert!(!pod.ready, \"oh no\"); let kept");
    fs::write(source, broken).unwrap();
    let output = shell(&project, "ebbtide plugin build; ! ebbtide plugin test");
    assert_has(
        &output,
        &[
            "FAILED a CI pod",
            "log: ERROR panicked at src/lib.rs",
            "oh no",
        ],
    );
}

#[test]
#[ignore = "needs Go; .ci/run runs it"]
fn go_plugins_pass_their_tests() {
    let scratch = Scratch::new();
    for role in ROLES {
        let line = "go vet; go test; ebbtide plugin build; ebbtide plugin test";
        shell(&new_project(&scratch, "go", role), line);
    }
    check_example("on-demand-first", "go vet; go test");
}

const PYTHON_TESTS: &str = "PYTHONPATH=sdk/python python3 -m unittest";

#[test]
#[ignore = "needs componentize-py; .ci/run runs it"]
fn the_python_templates_pass_their_tests() {
    let scratch = Scratch::new();
    let [_, project, _] = ROLES.map(|role| {
        let project = new_project(&scratch, "python", role);
        shell(&project, PYTHON_TESTS);
        project
    });
    shell(&project, "ebbtide plugin build; ebbtide plugin test");
}

#[test]
#[ignore = "needs componentize-py; .ci/run runs it"]
fn the_python_example_passes_its_tests() {
    check_example("change-freeze", PYTHON_TESTS);
}

#[test]
fn a_missing_toolchain_is_named_with_how_to_get_it() {
    let scratch = Scratch::new();
    for (language, advice) in [
        ("rust", "rustup.rs"),
        ("go", "go.dev"),
        ("python", "pip install"),
    ] {
        let project = scratch.path(language);
        answer(&["plugin", "new", &project, "--lang", language]);
        let mut build = ebbtide(&["plugin", "build", &project]);
        assert_has(
            &finish(build.env("PATH", &project), 2).1,
            &["not on the PATH", advice],
        );
    }
}
