//! A set in `describe`.

use std::collections::BTreeSet;

use serde_json::json;

use super::find::SameName;
use super::observe::Details;
use crate::api::kube::KubeClient;
use crate::kinds::kubernetes::events::{self, Workload};
use crate::model::description::Particulars;

pub async fn particulars(kube: KubeClient<'_>, live: &SameName, details: Option<&Details>) -> Particulars {
    let Some(set) = &live.main().set else { return Particulars::default() };
    let mut particulars = Particulars::of(set["spec"].clone());
    particulars.settings.insert("namespace".to_owned(), json!(set.id.namespace));
    // The runners are beside the set and its listener is beside the controller. Both are named after the set.
    let controllers = details.and_then(Details::current).into_iter().flat_map(|site| site.watching());
    let namespaces: BTreeSet<_> =
        controllers.map(|controller| &controller.id).chain([&set.id]).map(|id| id.namespace.as_str()).collect();
    let workloads: Vec<_> =
        namespaces.into_iter().map(|namespace| Workload { namespace, name: Some(&set.id.name) }).collect();
    events::add(&mut particulars, kube, &workloads).await;
    particulars
}
