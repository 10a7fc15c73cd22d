//! A folder and a sandbox of one test's own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tempfile::TempDir;
use trueup::sandbox::aws::{Addon, Outcome, Script};
use trueup::sandbox::azure::AksCluster;
use trueup::sandbox::tailscale::Tailnet;
use trueup::sandbox::{Running, Sandbox, Seed, SeedCloud, SeedCluster, Settings, State, kube};

use super::{Cluster, Killer, Output, RealKube, Run, tags};

pub const REGION: &str = "us-east-1";
pub const SUBSCRIPTION: &str = "00000000-0000-0000-0000-000000000000";
pub const GROUP: &str = "platform";

pub struct World {
    pub sandbox: Arc<Running>,
    folder: TempDir,
    env: Mutex<BTreeMap<String, String>>,
    pub(super) killer: Killer,
}

/// The clouds and clusters.
impl World {
    pub fn new() -> Self {
        let settings = Settings { operation_time: Duration::from_millis(20), ..Settings::default() };
        let sandbox = Sandbox::open(None, &Seed::default(), settings).unwrap();
        let folder = TempDir::new().unwrap();
        let mut env = BTreeMap::from_iter(sandbox.environment());
        env.insert("HOME".into(), folder.path().display().to_string());
        env.insert("TRUEUP_TIME_SCALE".into(), "0.02".into());
        // With no PATH, the system's default would find a real `az` or `kubelogin`.
        env.insert("PATH".into(), folder.path().join("bin").display().to_string());
        Self { sandbox: Arc::new(sandbox.start()), folder, env: Mutex::new(env), killer: Killer::default() }
    }

    /// A world of its own with this one's clouds, stand-ins, variables and top-level files.
    pub fn fork(&self) -> Self {
        let fork = Self::new();
        self.sandbox.settle();
        *fork.state() = self.state().clone();
        fork.sandbox.seed(&Seed::default()).unwrap();
        let of_sandbox = self.sandbox.environment();
        for (name, value) in self.env.lock().unwrap().clone() {
            if !["HOME", "PATH"].contains(&name.as_str()) && !of_sandbox.contains(&(name.clone(), value.clone())) {
                fork.set_env(&name, &value);
            }
        }
        for file in fs::read_dir(self.folder()).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
            fs::copy(file.path(), fork.folder().join(file.file_name())).unwrap();
        }
        fork
    }

    /// Nothing is served while the guard lives: keep it for one statement or block.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.sandbox.state()
    }

    /// Moves the sandbox's clock on, by a span such as `1d`.
    pub fn advance(&self, span: &str) {
        self.state().skip(humantime::parse_duration(span).unwrap()).unwrap();
    }

    pub fn seed(&self, cluster: SeedCluster) -> Cluster {
        let context = cluster.context.clone();
        self.sandbox.seed(&Seed { clusters: vec![cluster], ..Seed::default() }).unwrap();
        self.cluster(&context)
    }

    /// Adds an AWS profile with keys of its own.
    pub fn profile(&self, name: &str, account: &str) {
        let profiles = vec![(name.to_owned(), Some(account.to_owned()))];
        self.sandbox.seed(&Seed { profiles, ..Seed::default() }).unwrap();
    }

    /// Adds an EKS cluster in [`REGION`] of the default account, and a context of the same name.
    pub fn eks(&self, name: &str) -> Cluster {
        self.eks_in(trueup::sandbox::aws::ACCOUNT, REGION, name)
    }

    pub fn eks_in(&self, account: &str, region: &str, name: &str) -> Cluster {
        let cloud = SeedCloud::Eks { account: Some(account.into()), region: region.into(), name: name.into() };
        self.seed(SeedCluster { context: name.into(), cloud, ..SeedCluster::default() })
    }

    /// Adds an AKS cluster in [`SUBSCRIPTION`] and [`GROUP`], with `system` and these pools.
    pub fn aks(&self, name: &str, pools: &[&str]) -> Cluster {
        let cloud = SeedCloud::Aks {
            subscription: SUBSCRIPTION.into(),
            resource_group: GROUP.into(),
            name: name.into(),
            pools: pools.iter().map(|&pool| pool.into()).collect(),
        };
        self.seed(SeedCluster { context: name.into(), cloud, ..SeedCluster::default() })
    }

    /// Adds a Kubernetes stand-in that is in no cloud.
    pub fn kube(&self, context: &str) -> Cluster {
        self.seed(SeedCluster { context: context.into(), ..SeedCluster::default() })
    }

    /// The stand-in behind a context.
    pub fn cluster(&self, context: &str) -> Cluster {
        let key = self.state().contexts[context].clone();
        Cluster::stand_in(self.sandbox.clone(), key)
    }

    /// Points a context at a new namespace of the shared API server, which has no CRDs.
    pub fn real_kube(&self, context: &str) -> Cluster {
        self.kube(context).attach(RealKube::shared(), true)
    }

    /// Like [`Self::real_kube`], on a second shared server that has the runner controller.
    pub fn runner_kube(&self, context: &str) -> Cluster {
        let cluster = self.kube(context).attach(RealKube::shared_with_runner_controller(), true);
        cluster.actors(|actors| actors.runner_controller = true);
        cluster
    }

    /// Points a context at an API server of its own, which takes seconds to start.
    pub fn private_kube(&self, context: &str) -> Cluster {
        self.kube(context).attach(RealKube::private(), false)
    }

    /// Installs an add-on that no stack owns.
    pub fn install_addon(&self, cluster: &str, name: &str, version: &str) {
        self.state().aws.cluster(cluster).addons.insert(name.into(), Addon::new(version));
    }

    pub fn addon(&self, cluster: &str, name: &str) -> Option<Addon> {
        self.state().aws.cluster(cluster).addons.get(name).cloned()
    }

    pub fn edit_addon(&self, cluster: &str, name: &str, edit: impl FnOnce(&mut Addon)) {
        edit(self.state().aws.cluster(cluster).addon(name));
    }

    /// Makes every write to this add-on on this cluster end in `outcome`.
    pub fn script(&self, cluster: &str, addon: &str, outcome: Outcome) {
        let script = Script { addon: addon.into(), cluster: Some(cluster.into()), outcome, ..Script::default() };
        self.state().aws.scripts.push(script);
    }

    pub fn tag_eks(&self, cluster: &str, pairs: &[(&str, &str)]) {
        self.state().aws.cluster(cluster).tags.extend(tags(pairs));
    }

    pub fn tag_aks(&self, cluster: &str, pairs: &[(&str, &str)]) {
        for (key, value) in pairs {
            self.state().azure.cluster(cluster).resource.tag(key, value);
        }
    }

    pub fn aks_cluster(&self, name: &str) -> AksCluster {
        self.state().azure.cluster(name).clone()
    }

    pub fn tailnet(&self) -> Tailnet {
        self.state().tailnet.clone()
    }
}

/// Files and runs.
impl World {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder().join(name)).unwrap()
    }

    /// Writes `trueup.yaml`, without the text's first line break and common indentation.
    pub fn manifest(&self, yaml: &str) {
        self.write("trueup.yaml", textwrap::dedent(yaml.strip_prefix('\n').unwrap_or(yaml)));
    }

    /// Puts a shell script, such as a stand-in for `az`, on the runs' otherwise empty PATH.
    pub fn program(&self, name: &str, script: &str) {
        // A child writes it: a descriptor that another test's fork inherited would make it unrunnable.
        let source = self.write(&format!("bin/{name}.source"), format!("#!/bin/sh\n{script}\n"));
        let target = self.folder().join("bin").join(name);
        assert!(Command::new("install").arg(source).arg(target).status().unwrap().success());
    }

    pub fn env(&self, name: &str) -> String {
        self.env.lock().unwrap()[name].clone()
    }

    pub fn set_env(&self, name: &str, value: &str) {
        self.env.lock().unwrap().insert(name.into(), value.into());
    }

    pub fn remove_env(&self, name: &str) {
        self.env.lock().unwrap().remove(name);
    }

    /// Later runs reach the contexts that exist now as the user with this token.
    pub fn use_kube_token(&self, token: &str) {
        let original = &BTreeMap::from_iter(self.sandbox.environment())["KUBECONFIG"];
        let kubeconfig = fs::read_to_string(original).unwrap().replace(kube::ADMIN_TOKEN, token);
        self.set_env("KUBECONFIG", self.write("kubeconfig", kubeconfig).to_str().unwrap());
    }

    /// A run that finds the actors at rest.
    pub fn command(&self, arguments: &[&str]) -> Run {
        self.sandbox.settle();
        // TRUEUP_BIN names another build to test, such as an installed one.
        let mut command = Command::new(std::env::var_os("TRUEUP_BIN").unwrap_or(env!("CARGO_BIN_EXE_trueup").into()));
        command.args(arguments).current_dir(self.folder()).stdin(Stdio::null());
        command.env_clear().envs(&*self.env.lock().unwrap());
        Run { command, killer: self.killer.clone() }
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).run()
    }

    /// Runs a command that must send no write.
    #[track_caller]
    pub fn run_read_only(&self, arguments: &[&str]) -> Output {
        let earlier = self.writes().len();
        let output = self.run(arguments);
        let sent = self.writes().split_off(earlier);
        assert!(sent.is_empty(), "{arguments:?} wrote: {sent:#?}\n{output}");
        output
    }

    /// `plan -o json`, which must succeed and send no write.
    #[track_caller]
    pub fn plan(&self) -> Output {
        self.run_read_only(&["plan", "-o", "json"]).succeeds()
    }

    /// An approved apply with deletes allowed, whatever comes of it.
    #[track_caller]
    pub fn try_apply(&self) -> Output {
        self.run(&["apply", "--auto-approve", "--allow-delete"])
    }

    /// An apply that must succeed and leave nothing to plan.
    #[track_caller]
    pub fn apply(&self) -> Output {
        let output = self.try_apply().succeeds();
        self.assert_in_sync();
        output
    }

    #[track_caller]
    pub fn assert_in_sync(&self) {
        self.run_read_only(&["plan", "--detailed-exitcode"]).succeeds();
    }
}

impl Drop for World {
    /// A hook that owns a [`Cluster`] would keep its own sandbox alive.
    fn drop(&mut self) {
        self.clear_hooks();
    }
}
