//! Where a resource is.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// `CLUSTER/NOUN/NAME`, as in `prod/addon/coredns`.
///
/// With no name it stands for a whole kind on a cluster, or for what the cluster itself holds of
/// that kind, as in `prod/tags`. Addresses sort as their text does.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    text: Arc<str>,
    cluster_end: usize,
    noun_end: usize,
}

impl Address {
    pub fn new(cluster: &str, noun: &str, name: Option<&str>) -> Self {
        let text = match name {
            Some(name) => format!("{cluster}/{noun}/{name}"),
            None => format!("{cluster}/{noun}"),
        };
        Self { text: text.into(), cluster_end: cluster.len(), noun_end: cluster.len() + 1 + noun.len() }
    }

    /// Reads an address that was typed or saved. A place in a file, such as `fleet/a.yaml:3:1`, is none.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.splitn(3, '/');
        let cluster = parts.next()?;
        let noun = parts.next()?;
        let name = parts.next();
        let is_whole = !cluster.is_empty() && !noun.is_empty() && name != Some("");
        (is_whole && !text.contains([' ', ':'])).then(|| Self::new(cluster, noun, name))
    }

    pub fn cluster(&self) -> &str {
        &self.text[..self.cluster_end]
    }

    pub fn noun(&self) -> &str {
        &self.text[self.cluster_end + 1..self.noun_end]
    }

    pub fn name(&self) -> Option<&str> {
        self.text.get(self.noun_end + 1..)
    }

    /// All but the cluster, as in `addon/coredns`. The same resource on another cluster shares it.
    pub fn resource(&self) -> &str {
        &self.text[self.cluster_end + 1..]
    }

    pub fn parts(&self) -> Vec<&str> {
        [self.cluster(), self.noun()].into_iter().chain(self.name()).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.text, f)
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text).ok_or_else(|| serde::de::Error::custom(format!("`{text}` is no address")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_back_its_parts() {
        for (text, name, resource) in [("a.b/addon/dns", Some("dns"), "addon/dns"), ("a.b/addon", None, "addon")] {
            let address = Address::parse(text).unwrap();
            assert_eq!(address, Address::new("a.b", "addon", name));
            assert_eq!((address.cluster(), address.noun(), address.name()), ("a.b", "addon", name));
            assert_eq!((address.resource(), address.as_str()), (resource, text));
        }
    }

    #[test]
    fn other_text_is_no_address() {
        for text in ["", "prod", "prod/", "/addon", "prod/addon/", "fleet/a.yaml:3:1", "read a/b first"] {
            assert_eq!(Address::parse(text), None, "{text}");
        }
    }
}
