apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: on-demand-first
    source: file:on-demand-first.wasm
    settings: {base: 1}
