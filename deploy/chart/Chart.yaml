apiVersion: v2
name: ebbtide
description: A Kubernetes node autoscaler for AWS whose scale-down rules are WebAssembly plugins
type: application
# `cargo xtask dist` sets both to the workspace's version.
version: 0.1.0
appVersion: "0.1.0"
keywords: [autoscaling, aws, cluster-autoscaler]
