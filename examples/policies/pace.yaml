# Try it: ebbtide plan examples/cluster --policy examples/policies/pace.yaml --diff
apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: pace
    settings: {nodes: 1, period: 30m, minAge: 1h}
