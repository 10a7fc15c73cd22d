//! Manifests, and a running `trueup sandbox serve` to point commands at.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::measure::{self, Usage};

pub const REGION: &str = "us-east-1";
/// Each with an older and a newer version.
pub const ADDONS: [(&str, [&str; 2]); 5] = [
    ("vpc-cni", ["v1.19.2-eksbuild.1", "v1.19.5-eksbuild.3"]),
    ("coredns", ["v1.11.3-eksbuild.1", "v1.11.4-eksbuild.10"]),
    ("kube-proxy", ["v1.32.0-eksbuild.2", "v1.32.6-eksbuild.12"]),
    ("eks-pod-identity-agent", ["v1.3.4-eksbuild.1", "v1.3.10-eksbuild.1"]),
    ("aws-ebs-csi-driver", ["v1.44.0-eksbuild.1", "v1.48.0-eksbuild.2"]),
];

#[derive(Clone, Copy)]
pub enum Release {
    Old,
    New,
}

pub fn eks(clusters: usize, release: Release) -> Value {
    json!({
        "stack": "bench",
        "clusters": (0..clusters).map(|number| json!({"name": format!("c{number}"), "eks": {"region": REGION}})).collect::<Value>(),
        "eksAddons": ADDONS.map(|(name, versions)| json!({"name": name, "version": versions[release as usize]})),
    })
}

/// What [`with_roles`] declares and CoreDNS, all in waves of ten clusters.
pub fn in_waves_with_roles(clusters: usize, coredns: Release) -> Value {
    let mut manifest = with_roles(clusters);
    manifest["placements"] = json!([{"name": "all", "default": true, "waves": [10]}]);
    let (name, versions) = ADDONS[1];
    manifest["eksAddons"].as_array_mut().unwrap().push(json!({"name": name, "version": versions[coredns as usize]}));
    manifest
}

/// Each with its service account, and the policy that EKS recommends.
pub const WITH_ROLES: [(&str, &str, &str); 3] = [
    ("vpc-cni", "aws-node", "AmazonEKS_CNI_Policy"),
    ("aws-ebs-csi-driver", "ebs-csi-controller-sa", "service-role/AmazonEBSCSIDriverPolicy"),
    ("aws-efs-csi-driver", "efs-csi-controller-sa", "service-role/AmazonEFSCSIDriverPolicy"),
];
pub const AGENT: &str = "eks-pod-identity-agent";

/// The agent, and three add-ons with a role each.
pub fn with_roles(clusters: usize) -> Value {
    let mut manifest = eks(clusters, Release::Old);
    let with_role = WITH_ROLES.map(|(name, ..)| json!({"name": name, "role": "recommended"}));
    manifest["eksAddons"] = with_role.into_iter().chain([json!({"name": AGENT})]).collect();
    manifest
}

pub fn aks(clusters: usize) -> Value {
    let place = json!({"subscription": "00000000-0000-0000-0000-000000000000", "resourceGroup": "bench"});
    let tags = json!({"team": "core"});
    json!({
        "stack": "bench",
        "clusters": (0..clusters).map(|number| json!({"name": format!("c{number}"), "aks": place})).collect::<Value>(),
        "aksTags": [{"tags": tags, "pools": {"system": tags, "a": tags, "b": tags, "c": tags, "d": tags}}],
    })
}

/// `benches/run` names the build that ships. Cargo's own for a benchmark has the features of the tests' dependencies.
pub fn binary() -> PathBuf {
    std::env::var_os("TRUEUP_BIN").map_or_else(|| env!("CARGO_BIN_EXE_trueup").into(), PathBuf::from)
}

fn bare_command(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).env_clear().env("HOME", folder).env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// What it takes trueup to refuse this manifest.
pub fn refusal(manifest: &Path) -> Usage {
    measure::run(bare_command(binary(), &std::env::temp_dir()).args(["validate", "-f"]).arg(manifest), 1)
}

/// What it takes trueup to accept this manifest.
pub fn validation(manifest: &Value) -> Usage {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("trueup.yaml"), manifest.to_string()).unwrap();
    measure::run(bare_command(binary(), folder.path()).arg("validate"), 0)
}

pub struct Server {
    process: Child,
    folder: Arc<TempDir>,
    pub environment: BTreeMap<String, String>,
}

impl Server {
    pub fn start(manifest: &Value, options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("trueup.yaml"), manifest.to_string()).unwrap();
        Self::serve(Arc::new(folder), options)
    }

    /// The same clouds with other options.
    pub fn restart(self, options: &[&str]) -> Self {
        let folder = self.folder.clone();
        drop(self);
        Self::serve(folder, options)
    }

    /// The same clouds, after others have made this many roles in the account.
    pub fn restart_with_other_roles(self, count: usize, options: &[&str]) -> Self {
        let folder = self.folder.clone();
        drop(self);
        let file = folder.path().join(".trueup-sandbox/state.json");
        let mut state: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let roles = state["aws"]["iam"]["histories"].as_object_mut().unwrap();
        let (_, history) = roles.iter().next().unwrap();
        let mut role = history.as_array().unwrap().last().unwrap()[1].clone();
        (role["path"], role["tags"]) = ("/".into(), json!({}));
        for name in (0..count).map(|number| format!("app-{number}")) {
            role["name"] = name.as_str().into();
            roles.insert(format!("{}/{name}", role["account"].as_str().unwrap()), json!([[0, role]]));
        }
        std::fs::write(file, state.to_string()).unwrap();
        Self::serve(folder, options)
    }

    fn serve(folder: Arc<TempDir>, options: &[&str]) -> Self {
        let mut command = bare_command(binary(), folder.path());
        command.args(["sandbox", "serve", "-o", "json"]).args(options).stdout(Stdio::piped()).stderr(Stdio::null());
        // It is killed in the end, so its own temporary files must go with the folder.
        let mut process = command.env("TMPDIR", folder.path()).spawn().unwrap();
        let mut printed = serde_json::Deserializer::from_reader(process.stdout.take().unwrap());
        Self { environment: BTreeMap::deserialize(&mut printed).unwrap(), process, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn declare(&self, manifest: &Value) {
        std::fs::write(self.folder().join("trueup.yaml"), manifest.to_string()).unwrap();
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = bare_command(program, self.folder());
        command.envs(&self.environment);
        command
    }

    pub fn trueup(&self, arguments: &[&str]) -> Usage {
        measure::run(self.command(binary()).args(arguments), 0)
    }

    /// A run of trueup, with the number of requests that it sent.
    pub fn counting(&self, arguments: &[&str]) -> (Usage, u64) {
        self.counted(None, || self.trueup(arguments))
    }

    /// What the work gives, with the number of requests that it sent to one service or to all.
    pub fn counted<T>(&self, service: Option<&str>, work: impl FnOnce() -> T) -> (T, u64) {
        let before = self.requests(service);
        (work(), self.requests(service) - before)
    }

    fn requests(&self, service: Option<&str>) -> u64 {
        let mut stream =
            std::net::TcpStream::connect(self.environment["AWS_ENDPOINT_URL"].trim_start_matches("http://")).unwrap();
        stream.write_all(b"GET /_sandbox/requests HTTP/1.0\r\n\r\n").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let by_service: BTreeMap<String, u64> = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
        service.map_or_else(|| by_service.values().sum(), |service| by_service.get(service).copied().unwrap_or(0))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
