# Try it: ebbtide plan examples/cluster --policy examples/policies/headroom.yaml --diff
apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: headroom
    settings: {nodes: 1, percent: 20}
