apiVersion: ebbtide.io/v1
kind: PluginProject
name: __NAME__
language: go
roles: [__ROLE__]
