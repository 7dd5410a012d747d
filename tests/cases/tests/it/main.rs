//! Small clusters with known right answers, taken through the real readers, flags, default
//! plugins and planner.
//!
//! `removals` and `growth` are built after public reports (CA is kubernetes/autoscaler, K is
//! kubernetes-sigs/karpenter); their outcomes are model-labelled. S, M and L nodes have 2, 4
//! and 8 allocatable CPUs, and the *anchor* is an M node with one pod of 2.2.

mod case;
mod choices;
mod flags;
mod growth;
mod manifests;
mod pending;
mod removals;
mod settling;
mod zones;
