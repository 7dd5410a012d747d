apiVersion: ebbtide.io/v1
kind: PluginProject
name: on-demand-first
language: go
roles: [selection]
