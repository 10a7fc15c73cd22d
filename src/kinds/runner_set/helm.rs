//! The Helm release that an adopted set came from. While Helm remembers it, `helm uninstall` deletes the set.

use crate::api::ApiError;
use crate::api::kube::object::SECRET;
use crate::api::kube::{KubeClient, Object, Which};
use crate::kinds::kubernetes::if_allowed;

const NAME_ANNOTATION: &str = "meta.helm.sh/release-name";
const NAMESPACE_ANNOTATION: &str = "meta.helm.sh/release-namespace";

pub struct Release {
    name: String,
    namespace: String,
    /// False without the right to list Helm's Secrets.
    is_confirmed: bool,
}

impl Release {
    /// `None` if Helm never had the set, or has forgotten it.
    pub async fn of(kube: KubeClient<'_>, set: &Object) -> Result<Option<Self>, ApiError> {
        let Some(name) = set.annotation(NAME_ANNOTATION) else { return Ok(None) };
        let namespace = set.annotation(NAMESPACE_ANNOTATION).unwrap_or(&set.id.namespace);
        let selector = "owner=helm,status!=superseded,status!=uninstalled";
        let records = if_allowed(kube.list(SECRET, namespace, Which::Labelled(selector)).await)?;
        let is_remembered = records.as_ref().map(|all| all.iter().any(|record| record.label("name") == Some(name)));
        let release = Self { name: name.to_owned(), namespace: namespace.to_owned(), is_confirmed: records.is_some() };
        Ok((is_remembered != Some(false)).then_some(release))
    }

    pub fn warning(&self) -> String {
        let Self { name, namespace, is_confirmed } = self;
        let doubt =
            if *is_confirmed { "" } else { " (to see whether that was done, trueup needs `list` on Secrets there)" };
        format!(
            "`helm uninstall {name}` would delete it; make Helm forget the release with `kubectl -n {namespace} delete secret -l owner=helm,name={name}`{doubt}"
        )
    }
}
