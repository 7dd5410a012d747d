//! Tiny guests, each a few lines of WebAssembly text around a well-behaved skeleton.

use std::path::Path;

use wit_component::{ComponentEncoder, StringEncoding};

/// Memory below 1024 stays zero, which reads as an empty answer of any type. The code `Kept`
/// is at 1024, a message at 1040, and answers may be built at 2048.
const SKELETON: &str = r#"(module
  (import "ebbtide:policy/log@0.1.0" "write" (func $log (param i32 i32 i32)))
  (import "ebbtide:policy/cluster@0.1.0" "get-pod" (func $get_pod (param i32 i32)))
  (memory (export "memory") 2)
  (table $table 1 funcref)
  (data (i32.const 1024) "Kept")
  (data (i32.const 1040) "as told\1b[2J\0a")
  (func $recurse (call $recurse))
  (func $answer (param $list i32) (param $length i32) (result i32)
    (i32.store (i32.const 2048) (local.get $list))
    (i32.store (i32.const 2052) (local.get $length))
    (i32.const 2048))
  ;; One opinion that blocks the node, or with $pod >= 0 that pod.
  (func $block (param $pod i32) (param $code_bytes i32) (param $message_bytes i32) (result i32)
    (i32.store (i32.const 4096) (i32.ge_s (local.get $pod) (i32.const 0)))
    (i32.store (i32.const 4100) (local.get $pod))
    (i32.store (i32.const 4104) (i32.const 3))
    (i32.store (i32.const 4108) (i32.const 1024))
    (i32.store (i32.const 4112) (local.get $code_bytes))
    (i32.store (i32.const 4116) (i32.const 1040))
    (i32.store (i32.const 4120) (local.get $message_bytes))
    (call $answer (i32.const 4096) (i32.const 1)))
  (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const 65536))
  (func (export "ebbtide:policy/plugin@0.1.0#describe") (result i32) (i32.const 0))
  (func (export "ebbtide:policy/plugin@0.1.0#configure") (param i32 i32) (result i32) (i32.const 0))
  EXPORTS)"#;

/// Blocks every node, with the code `Kept`.
pub const KEEP_ALL: &str = "(call $block (i32.const -1) (i32.const 4) (i32.const 7))";

/// Each takes the body of the role's function; one that gives no answer gives the empty one.
pub fn drainability(judge_node: &str) -> Vec<u8> {
    let exports = format!(
        r#"(func (export "ebbtide:policy/drainability@0.1.0#judge-node")
             (param $node i32) (param i32 i32 i32 f64 i32 i32 i64 i32 i64 i32 i64 i64 i64 i64) (result i32)
             (i32.const 0) {judge_node} return)
           (func (export "ebbtide:policy/drainability@0.1.0#judge-moves") (param i32) (result i32) (i32.const 0))"#
    );
    component("drainability-plugin", &exports)
}

pub fn selection(select: &str) -> Vec<u8> {
    component(
        "selection-plugin",
        &on_list("selection@0.1.0#select", select),
    )
}

pub fn soft_taint(choose: &str) -> Vec<u8> {
    component(
        "soft-taint-plugin",
        &on_list("soft-taint@0.1.0#choose", choose),
    )
}

fn on_list(name: &str, body: &str) -> String {
    format!(
        r#"(func (export "ebbtide:policy/{name}") (param i32 i32) (result i32) (i32.const 0) {body} return)"#
    )
}

/// A body that answers with this list of node ids.
pub fn naming(ids: &[u32]) -> String {
    let store = |(at, id)| format!("(i32.store (i32.const {}) (i32.const {id}))", 4096 + 4 * at);
    let stores: String = ids.iter().enumerate().map(store).collect();
    format!(
        "{stores} (call $answer (i32.const 4096) (i32.const {}))",
        ids.len()
    )
}

pub fn component(world: &str, exports: &str) -> Vec<u8> {
    let mut module = wat::parse_str(SKELETON.replace("EXPORTS", exports)).unwrap();
    let mut resolve = wit_parser::Resolve::default();
    let (package, _) = resolve
        .push_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../wit"))
        .unwrap();
    let world = resolve.select_world(&[package], Some(world)).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)
        .unwrap();
    ComponentEncoder::default()
        .module(&module)
        .unwrap()
        .encode()
        .unwrap()
}

/// The same component under another digest, by way of a custom section.
pub fn stamped(component: &[u8], stamp: &str) -> Vec<u8> {
    let length = stamp.len() as u8;
    [component, &[0, length + 1, length], stamp.as_bytes()].concat()
}
