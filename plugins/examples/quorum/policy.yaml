apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: quorum
    source: file:quorum.wasm
