//! What a kind's entries expect a cluster to have, and trueup never makes on a real one.

use k8s_openapi::api::core::v1::Namespace;

use crate::api::kube::Object;
use crate::api::kube::object::{NAMESPACE, ObjectType};

pub enum Prerequisite {
    NodePool(String),
    /// The controller of this type, with its CRDs. The sandbox knows its stand-in by the API version.
    ControllerOf(&'static ObjectType),
    /// It is made with its namespace.
    Object(Object),
}

impl Prerequisite {
    pub fn namespace(name: &str) -> Self {
        Self::Object(Object::from_typed(NAMESPACE.cluster_id(name), &Namespace::default()))
    }
}
