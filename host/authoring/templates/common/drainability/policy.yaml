apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: __NAME__
    source: file:__NAME__.wasm
    settings:
      namespace: ci
