//! The objects that a set depends on, by the chart's names.

use crate::api::kube::object::{ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT};
use crate::api::kube::{Id, Object};

/// The controller lifts it when the set goes, but only from objects that the set's annotations name.
pub const PROTECTION: &str = "actions.github.com/cleanup-protection";

/// In the order of writing. They are removed in reverse, so the anchor goes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    ManagerRole,
    GitHubSecret,
    HttpProxySecret,
    HttpsProxySecret,
    NoPermissionAccount,
    KubeModeAccount,
    KubeModeRole,
    KubeModeBinding,
    ManagerBinding,
}

impl Part {
    pub const ALL: [Self; 9] = [
        Self::ManagerRole,
        Self::GitHubSecret,
        Self::HttpProxySecret,
        Self::HttpsProxySecret,
        Self::NoPermissionAccount,
        Self::KubeModeAccount,
        Self::KubeModeRole,
        Self::KubeModeBinding,
        Self::ManagerBinding,
    ];

    /// What follows the set's name.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::ManagerRole | Self::ManagerBinding => "-gha-rs-manager",
            Self::GitHubSecret => "-gha-rs-github-secret",
            Self::HttpProxySecret => "-gha-rs-http-proxy",
            Self::HttpsProxySecret => "-gha-rs-https-proxy",
            Self::NoPermissionAccount => "-gha-rs-no-permission",
            Self::KubeModeAccount | Self::KubeModeRole | Self::KubeModeBinding => "-gha-rs-kube-mode",
        }
    }

    pub fn name(self, set: &str) -> String {
        format!("{set}{}", self.suffix())
    }

    pub fn id(self, namespace: &str, set: &str) -> Id {
        let of = match self {
            Self::ManagerRole | Self::KubeModeRole => ROLE,
            Self::ManagerBinding | Self::KubeModeBinding => ROLE_BINDING,
            Self::NoPermissionAccount | Self::KubeModeAccount => SERVICE_ACCOUNT,
            Self::GitHubSecret | Self::HttpProxySecret | Self::HttpsProxySecret => SECRET,
        };
        of.id(namespace, &self.name(set))
    }

    /// Its key under `resourceMeta`, and the end of the set's annotation that names it. The chart has no proxy Secrets.
    fn chart_names(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::ManagerRole => ("managerRole", "manager-role-name"),
            Self::ManagerBinding => ("managerRoleBinding", "manager-role-binding"),
            Self::GitHubSecret => ("githubConfigSecret", "github-secret-name"),
            Self::NoPermissionAccount => ("noPermissionServiceAccount", "no-permission-service-account-name"),
            Self::KubeModeAccount => ("kubernetesModeServiceAccount", "kubernetes-mode-service-account-name"),
            Self::KubeModeRole => ("kubernetesModeRole", "kubernetes-mode-role-name"),
            Self::KubeModeBinding => ("kubernetesModeRoleBinding", "kubernetes-mode-role-binding-name"),
            Self::HttpProxySecret | Self::HttpsProxySecret => return None,
        })
    }

    pub fn metadata_key(self) -> Option<&'static str> {
        self.chart_names().map(|(key, _)| key)
    }

    /// A part has [`PROTECTION`] exactly when it has this.
    pub fn cleanup_annotation(self) -> Option<String> {
        self.chart_names().map(|(_, end)| format!("actions.github.com/cleanup-{end}"))
    }

    pub fn component(self) -> Option<&'static str> {
        match self {
            Self::ManagerRole => Some("manager-role"),
            Self::ManagerBinding => Some("manager-role-binding"),
            _ => None,
        }
    }
}

/// An account, with the Role and binding that give a `kubernetes` mode's account its rights.
pub fn account(namespace: &str, name: &str) -> Vec<Id> {
    match name.strip_suffix(Part::KubeModeAccount.suffix()) {
        Some(set) => [Part::KubeModeAccount, Part::KubeModeRole, Part::KubeModeBinding]
            .map(|part| part.id(namespace, set))
            .into(),
        None => vec![SERVICE_ACCOUNT.id(namespace, name)],
    }
}

/// The Secrets and the account that a set names, whoever made them.
pub fn used_by(set: &Object) -> Vec<Id> {
    let (spec, namespace) = (&set["spec"], &set.id.namespace);
    let proxy = ["http", "https"].map(|scheme| &spec["proxy"][scheme]["credentialSecretRef"]);
    let secrets = proxy.into_iter().chain([&spec["githubConfigSecret"]]).filter_map(|name| name.as_str());
    let accounts = spec["template"]["spec"]["serviceAccountName"].as_str().map(|name| account(namespace, name));
    secrets.map(|name| SECRET.id(namespace, name)).chain(accounts.into_iter().flatten()).collect()
}
