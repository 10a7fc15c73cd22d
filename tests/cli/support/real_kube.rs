//! A real kube-apiserver and etcd on loopback, from the folder in `KUBEBUILDER_ASSETS`.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, Once, OnceLock};

use serde_json::{Value, json};
use tempfile::TempDir;
use trueup::sandbox::actors::{CONTROLLER_VERSION, Remote};
use trueup::sandbox::kube::{self, ADMIN_TOKEN, APPLY_PATCH, READER_TOKEN};
use trueup::sandbox::{Certificates, Reply};

use super::programs::spawn_tied;
use super::{block_on, cluster, eventually, tool};

/// A user with no rights but those that `Cluster::admit_namespace_user` gives.
pub const NAMESPACE_TOKEN: &str = "kube-namespace-user-token";

type Slot = OnceLock<Arc<RealKube>>;
static BARE: Slot = OnceLock::new();
static WITH_RUNNER_CONTROLLER: Slot = OnceLock::new();

pub struct RealKube {
    url: String,
    ca: String,
    admin: Remote,
    children: Mutex<Vec<Child>>,
    folder: TempDir,
}

impl RealKube {
    pub(super) fn shared() -> Arc<Self> {
        Self::share(&BARE, Vec::new)
    }

    pub(super) fn shared_with_runner_controller() -> Arc<Self> {
        Self::share(&WITH_RUNNER_CONTROLLER, || cluster::runner_controller(CONTROLLER_VERSION))
    }

    fn share(slot: &Slot, objects: fn() -> Vec<Value>) -> Arc<Self> {
        // Statics are never dropped, so their folders go when the process exits.
        extern "C" fn clean_up() {
            for server in [&BARE, &WITH_RUNNER_CONTROLLER].into_iter().filter_map(OnceLock::get) {
                server.stop();
                let _ = fs::remove_dir_all(&server.folder);
            }
        }
        static REGISTER: Once = Once::new();
        // SAFETY: `clean_up` lives as long as the program.
        REGISTER.call_once(|| _ = unsafe { libc::atexit(clean_up) });
        let start = || {
            let server = Self::private();
            server.install(&objects());
            server
        };
        slot.get_or_init(start).clone()
    }

    pub(super) fn private() -> Arc<Self> {
        let assets = tool("KUBEBUILDER_ASSETS");
        // Another process can take a port between its choice and its use.
        let server = Self::start(&assets).or_else(|_| Self::start(&assets));
        let server = server.unwrap_or_else(|logs| panic!("kube-apiserver did not start:\n{logs}"));
        let group = "rbac.authorization.k8s.io";
        server.install(&[
            json!({
                "apiVersion": format!("{group}/v1"), "kind": "ClusterRole", "metadata": {"name": "reader"},
                "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}],
            }),
            json!({
                "apiVersion": format!("{group}/v1"), "kind": "ClusterRoleBinding", "metadata": {"name": "reader"},
                "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "reader"},
                "subjects": [{"apiGroup": group, "kind": "User", "name": "reader"}],
            }),
        ]);
        Arc::new(server)
    }

    /// The error holds the programs' logs.
    fn start(assets: &Path) -> Result<Self, String> {
        let folder = TempDir::with_prefix("trueup-kube-").unwrap();
        let certificates = Certificates::generate().unwrap();
        let tokens =
            format!("{ADMIN_TOKEN},admin,1,system:masters\n{READER_TOKEN},reader,2\n{NAMESPACE_TOKEN},tenant,3\n");
        for (name, content) in [
            ("tls.crt", &certificates.certificate),
            ("tls.key", &certificates.key),
            ("tls.pub", &certificates.public_key),
            ("tokens.csv", &tokens),
        ] {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [client, peer, port] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let etcd = format!(
            "--data-dir=data --unsafe-no-fsync --log-level=error --heartbeat-interval=10 --election-timeout=100
             --listen-client-urls=http://127.0.0.1:{client} --advertise-client-urls=http://127.0.0.1:{client}
             --listen-peer-urls=http://127.0.0.1:{peer} --initial-advertise-peer-urls=http://127.0.0.1:{peer}
             --initial-cluster=default=http://127.0.0.1:{peer}"
        );
        // No controller makes default service accounts, so pods must do without them.
        let api_server = format!(
            "--etcd-servers=http://127.0.0.1:{client} --bind-address=127.0.0.1 --secure-port={port}
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv
             --authorization-mode=RBAC --service-account-issuer=https://127.0.0.1
             --service-account-key-file=tls.pub --service-account-signing-key-file=tls.key
             --service-cluster-ip-range=10.96.0.0/16 --allow-privileged=true
             --disable-admission-plugins=ServiceAccount --enable-priority-and-fairness=false"
        );
        let log = File::create(folder.path().join("log")).unwrap();
        let children = [("etcd", etcd), ("kube-apiserver", api_server)].map(|(program, flags)| {
            let mut command = Command::new(assets.join(program));
            command.args(flags.split_whitespace()).current_dir(&folder).env_clear();
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone().unwrap());
            spawn_tied(command)
        });

        let url = format!("https://127.0.0.1:{port}");
        let admin = Remote::new(&url, &certificates.ca, ADMIN_TOKEN, None).unwrap();
        let server = Self { url, ca: certificates.ca, admin, children: Mutex::new(children.into()), folder };
        let has_died = || server.children.lock().unwrap().iter_mut().any(|child| child.try_wait().unwrap().is_some());
        eventually("kube-apiserver is ready", || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            has_died() || server.send("GET", "/readyz", "", &Value::Null).status == 200
        });
        if has_died() {
            return Err(fs::read_to_string(server.folder.path().join("log")).unwrap());
        }
        Ok(server)
    }

    pub(super) fn remote(&self, namespace: Option<&str>) -> Remote {
        Remote::new(&self.url, &self.ca, ADMIN_TOKEN, namespace).unwrap()
    }

    /// Sends a request as the administrator.
    pub fn send(&self, method: &str, target: &str, content_type: &str, body: &Value) -> Reply {
        let [method, target, content_type] = [method, target, content_type].map(str::to_owned);
        let (admin, body) = (self.admin.clone(), body.clone());
        block_on(async move { admin.send(&method, &target, &content_type, &body).await })
    }

    /// Applies `objects`, and waits until the CRDs among them are served.
    pub(super) fn install(&self, objects: &[Value]) {
        for object in objects {
            let target = format!("{}?fieldManager=installer&force=true", kube::object_path(object));
            let reply = self.send("PATCH", &target, APPLY_PATCH, object);
            assert!(reply.status < 300, "{target}: {}", reply.body);
        }
        for spec in objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition").map(|crd| &crd["spec"])
        {
            let [group, version, plural] = [&spec["group"], &spec["versions"][0]["name"], &spec["names"]["plural"]]
                .map(|name| name.as_str().unwrap());
            let get = |path: &str| self.send("GET", &format!("/apis/{group}/{version}{path}"), "", &Value::Null);
            eventually("the CRD is served", || {
                get("").body.contains(plural) && get(&format!("/{plural}")).status == 200
            });
        }
    }

    fn stop(&self) {
        for mut child in self.children.lock().unwrap().drain(..) {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Drop for RealKube {
    fn drop(&mut self) {
        self.stop();
    }
}
