# Try it: ebbtide plan examples/cluster --policy examples/policies/maintenance-window.yaml --diff
apiVersion: ebbtide.io/v1
kind: Policy
plugins:
  - name: maintenance-window
    settings:
      timeZone: Europe/Berlin
      schedules:
        - groups: ["*web*"]
          windows: ["Mon-Fri 22:00-06:00", "Sat,Sun"]
          exceptEmptyNodes: true
