//! The page, in a real browser.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::*;

/// Loads `page.html` in a frame, uses it, and leaves what it saw as JSON in its own body.
const VISITOR: &str = r##"<iframe src="page.html" width="1280" height="900"></iframe><script>
const frame = document.querySelector("iframe");
frame.onload = () => {
  const page = frame.contentDocument;
  const visible = () => [...page.querySelectorAll(".nodes > details")].filter((row) => row.offsetHeight);
  const search = (text) => {
    page.querySelector("#search").value = text;
    page.querySelector("#search").dispatchEvent(new Event("input", { bubbles: true }));
    return visible().map((row) => row.querySelector("b").textContent);
  };
  const seen = {
    foreignElements: page.querySelectorAll("img, script").length - 1,
    bars: page.querySelectorAll(".tide a").length,
    styled: getComputedStyle(page.querySelector(".tide a")).backgroundImage.includes("gradient"),
    overflows: page.documentElement.scrollWidth > 1280,
    rowsAtFirst: visible().length,
    byReason: search("safe-to-evict backfill"),
    byName: search("spare-4242"),
  };
  frame.contentWindow.addEventListener("hashchange", () => {
    seen.clicked = page.querySelector(".nodes > [open]:not([hidden]) b").textContent;
    document.body.textContent = JSON.stringify(seen).replaceAll("<", "\\u003c").replaceAll(">", "\\u003e");
  });
  page.querySelector('.tide a[title^="web-5"]').click();
};
</script>"##;

#[test]
fn hostile_names_are_escaped_and_nothing_is_fetched() {
    let scratch = Scratch::new();
    let dump = scratch.file("dump.json", hostile_example());
    let page = answer(&["plan", &dump, "-o", "html"]);
    assert_has(&page, &["&lt;img src=x", "default-src 'none'", "Blockers"]);
    assert!(!page.contains("<img") && !page.contains("://"));
    assert_eq!(page.matches("</script>").count(), 1);
}

#[test]
#[ignore = "needs chromium; .ci/run runs it"]
fn it_works_in_chromium_with_5000_nodes_and_hostile_names() {
    let scratch = Scratch::new();
    let spare = |n| ebbtide_e2e::objects::node(&format!("spare-{n}"), 2).to_string();
    let spares: String = (7..5000).map(spare).collect();
    let dump = scratch.file("dump.json", hostile_example() + &spares);
    let groups = "examples/cluster/groups.json";
    scratch.file("page.html", answer(&["plan", &dump, groups, "-o", "html"]));

    let mut chromium = Command::new(ebbtide_e2e::tool("chromium"));
    let is_root = scratch.0.path().metadata().unwrap().uid() == 0;
    chromium
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args(["--disable-sync", "--allow-file-access-from-files"])
        .args(["--virtual-time-budget=10000", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", scratch.path("profile")))
        .arg(format!("file://{}", scratch.file("visitor.html", VISITOR)));
    let (dom, _) = finish(&mut chromium, 0);

    let body = dom.split("<body>").nth(1).unwrap().split("</body>").next();
    let seen: Value = serde_json::from_str(body.unwrap()).expect(&dom);
    let hostile = format!("batch-1{}", ebbtide_model::text::printable(HOSTILE));
    let expected = json!({
        "foreignElements": 0,
        "bars": 5000,
        "styled": true,
        "overflows": false,
        "rowsAtFirst": 100,
        "byReason": [hostile],
        "byName": ["spare-4242"],
        "clicked": "web-5",
    });
    assert_eq!(seen, expected);
}
