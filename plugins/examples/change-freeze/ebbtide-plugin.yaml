apiVersion: ebbtide.io/v1
kind: PluginProject
name: change-freeze
language: python
roles: [drainability]
