//! Tests of the real binary, against the sandbox and a real Kubernetes API server.
#![cfg(feature = "sandbox")]

mod aks;
mod catalog;
mod checks;
mod eks;
mod faults;
mod fleets;
mod kube_access;
mod manifest;
mod pipeline;
mod proxy_groups;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod release;
mod runner_sets;
mod sandbox;
mod shell;
mod stored;
mod support;
mod tailscale_login;
