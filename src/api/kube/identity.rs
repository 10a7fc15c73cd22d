//! Which Kubernetes cluster a name leads to. A context's name says nothing of that.

use std::sync::{MutexGuard, PoisonError};

use super::object::NAMESPACE;
use super::{Kube, KubeClient, connect};
use crate::model::cluster::KubeSource;
use crate::model::{Server, Servers};

impl Kube {
    fn answered(&self) -> MutexGuard<'_, Servers> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those that have answered in this run.
    pub fn servers(&self) -> Servers {
        self.answered().clone()
    }

    pub(super) fn note_server(&self, cluster: &str, url: &str) {
        let mut servers = self.answered();
        if !servers.contains_key(cluster) {
            servers.insert(cluster.to_owned(), Server { url: url.to_owned(), uid: None });
        }
    }
}

impl KubeClient<'_> {
    /// A cluster that has answered in this run is asked who it is. Any other gets no request, and
    /// only its kubeconfig can tell.
    pub async fn identify(&self) -> Option<Server> {
        let name = &self.cluster.name;
        if !self.api.kube.answered().contains_key(name) {
            let KubeSource::Context { context, kubeconfig } = &self.cluster.kube.as_ref()?.source else { return None };
            return Some(Server { url: connect::url_of(self.api, context, kubeconfig.as_deref()).await?, uid: None });
        }
        let system = self.get(&NAMESPACE.cluster_id("kube-system")).await.ok().flatten();
        let mut servers = self.api.kube.answered();
        let server = servers.get_mut(name)?;
        server.uid = system.map(|namespace| namespace.uid().to_owned());
        Some(server.clone())
    }
}
