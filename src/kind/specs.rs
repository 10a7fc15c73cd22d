//! Turns the entries that reach a cluster into a kind's typed specs.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::Kind;
use crate::manifest::{Context, Manifest, Node, Problems, Reached, Section, typed};
use crate::model::{Choices, Cluster, Fingerprint, OnRemove};

pub struct Declared<K: Kind> {
    pub spec: Arc<K::Spec>,
    pub node: Node,
    pub placements: BTreeSet<String>,
    pub digest: Arc<Fingerprint>,
}

pub type Declarations<K> = Rc<Vec<Declared<K>>>;

/// The specs of each cluster, in the clusters' order. Clusters that the same entries reach share them.
pub fn resolve<K: Kind>(
    manifest: &Manifest,
    section: &Section,
    clusters: &[&Cluster],
    choices: &Choices,
    problems: &mut Problems,
) -> Vec<Declarations<K>> {
    let mut shared: HashMap<_, Declarations<K>> = HashMap::new();
    let mut resolve_one = |cluster: &&Cluster| {
        let reaching = if cluster.retired { Vec::new() } else { section.reaching(cluster, choices) };
        if reaching.is_empty() || !section.is_uniform(&reaching) {
            return declare(manifest, section, cluster, &reaching, problems);
        }
        let declared = shared.entry((reaching, selecting_tags(manifest, cluster)));
        declared.or_insert_with_key(|(reaching, _)| declare(manifest, section, cluster, reaching, problems)).clone()
    };
    let resolved: Vec<_> = clusters.iter().map(&mut resolve_one).collect();
    let together: Vec<_> = clusters
        .iter()
        .zip(&resolved)
        .flat_map(|(cluster, all)| all.iter().map(|one| (*cluster, &*one.spec, &one.node)))
        .collect();
    K::check_fleet(&together, problems);
    resolved
}

/// The cloud tags that take part in choosing this cluster.
fn selecting_tags(manifest: &Manifest, cluster: &Cluster) -> BTreeSet<String> {
    let is_matched = |key: &String| {
        manifest.discover.iter().flat_map(|discovery| &discovery.entry.match_tags).any(|tags| tags.contains_key(key))
    };
    let counts = |key: &&String| cluster.discovered && (!cluster.fixed_labels.contains(*key) || is_matched(key));
    manifest.selecting_keys.iter().filter(counts).cloned().collect()
}

fn declare<K: Kind>(
    manifest: &Manifest,
    section: &Section,
    cluster: &Cluster,
    reaching: &[Reached],
    problems: &mut Problems,
) -> Declarations<K> {
    if reaching.is_empty() {
        return Rc::default();
    }
    let companions = section.companions(Some(cluster), &manifest.vars, problems);
    let selecting_tags = &selecting_tags(manifest, cluster);
    let mut declared = Vec::new();
    for merged in section.merged(reaching, cluster, &manifest.vars, problems) {
        let Some(mut spec) = typed(&merged.node, problems) else { continue };
        let context = Context { companions: &companions, layers: &merged.layers, selecting_tags };
        check::<K>(&mut spec, &merged.node, &context, problems);
        let content: serde_json::Value = companions.iter().chain([&merged.node]).map(Node::to_json).collect();
        declared.push(Declared {
            spec: Arc::new(spec),
            node: merged.node,
            placements: merged.placements,
            digest: Fingerprint::of(&content).into(),
        });
    }
    Rc::new(declared)
}

fn check<K: Kind>(spec: &mut K::Spec, node: &Node, context: &Context, problems: &mut Problems) {
    if K::on_remove(spec) == Some(OnRemove::Preserve) && !K::CAN_PRESERVE {
        problems.add(node.locate(&["onRemove"]), "`preserve` is for EKS add-ons; write `release` to leave it in place");
    }
    K::check(spec, node, context, problems);
}

/// Checks, each by itself, the entries that no cluster known offline has put to the test.
pub fn check_unreached<K: Kind>(
    manifest: &Manifest,
    section: &Section,
    clusters: &[&Cluster],
    choices: &Choices,
    problems: &mut Problems,
) {
    let reached: BTreeSet<_> = clusters
        .iter()
        .filter(|cluster| !cluster.retired)
        .flat_map(|cluster| section.reaching(cluster, choices))
        .map(|reached| reached.index)
        .collect();
    let companions = section.companions(None, &manifest.vars, problems);
    let none = BTreeSet::new();
    let discovers_aks = manifest.discover.iter().any(|discovery| discovery.entry.aks.is_some());
    for index in (0..section.count()).filter(|index| !reached.contains(index)) {
        // Only a listing tells whether a named cluster is also discovered.
        let reaches_discovered = discovers_aks && !section.names_its_clusters(index);
        let node = section.alone(index);
        let context = Context {
            companions: &companions,
            layers: std::slice::from_ref(&node),
            selecting_tags: if reaches_discovered { &manifest.selecting_keys } else { &none },
        };
        // It may lack a field that another entry supplies, which is no fault yet.
        if let Some(mut spec) = typed(&node, &mut Problems::default()) {
            check::<K>(&mut spec, &node, &context, problems);
        }
    }
}
