apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: change-freeze
    source: file:change-freeze.wasm
    settings:
      freezes:
        black-friday: 2026-11-27T00:00-05:00/2026-12-01T00:00-05:00
