apiVersion: ebbtide.io/v1
kind: PluginProject
name: quorum
language: rust
