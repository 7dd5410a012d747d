apiVersion: ebbtide.io/v1
kind: PluginProject
name: __NAME__
language: python
roles: [__ROLE__]
