//! Fails a plan for what the catalog says that EKS will refuse, at the manifest's line.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::choice::locate;
use super::schema::Fault;
use super::{Schema, refusal};
use crate::kinds::eks_addon::AGENT;
use crate::kinds::eks_addon::configuration::{self, KEY};
use crate::kinds::eks_addon::spec::Addon;
use crate::kinds::eks_addon::wanted::{Facts, Wanted};
use crate::manifest::{Location, Node, Problems};
use crate::model::access::account_of;

const ROLE: &str = "serviceAccountRoleArn";
const ASSOCIATIONS: &str = "podIdentityAssociations";
const BUILT_INTO_AUTO_MODE: [&str; 5] = ["vpc-cni", "coredns", "kube-proxy", "aws-ebs-csi-driver", AGENT];

/// Gives the warnings, when there is nothing to refuse.
pub fn check(facts: Facts, wanted: &Wanted) -> Result<Vec<String>> {
    let mut checker = Checker { facts, wanted, problems: Problems::default() };
    checker.role_accounts();
    checker.foreign_associations();
    if !checker.problems.is_empty() {
        bail!("{}", checker.problems);
    }
    checker.stranded_update();
    checker.associations();
    checker.configuration();
    if !checker.problems.is_empty() {
        return Err(refusal(checker.problems));
    }
    Ok([checker.missing_role(), checker.stranded(), checker.lost_nodes(), checker.built_in()]
        .into_iter()
        .flatten()
        .collect())
}

/// Whether a version on the way takes the live configuration. If not, it must get the wanted one.
pub fn step_takes(Facts { live, details, .. }: Facts, step: &str) -> bool {
    let schema = details.terms.step_schemas.iter().find(|(version, _)| version == step);
    schema.zip(live).is_none_or(|((_, schema), live)| {
        let document = configuration::parse_live(&live.configuration, Some(schema));
        document.ok().is_none_or(|document| schema.accepts(&document))
    })
}

struct Checker<'a> {
    facts: Facts<'a>,
    wanted: &'a Wanted<'a>,
    problems: Problems,
}

impl Checker<'_> {
    fn name(&self) -> &str {
        &self.facts.subject.name
    }

    fn installed(&self) -> Option<&str> {
        self.facts.live.map(|live| live.version.as_str())
    }

    fn is_reinstalled(&self) -> bool {
        self.installed() != Some(self.wanted.version) || self.facts.details.leaves_namespace.is_some()
    }

    fn at_version(&self) -> Location {
        locate(self.facts.spec, &["version", &self.facts.details.minor])
    }

    fn role_accounts(&mut self) {
        let Some(own) = account_of(&self.facts.details.cluster_arn) else { return };
        let spec = self.facts.spec;
        let of_associations = declared_associations(spec).iter().filter_map(|association| association.get("roleArn"));
        for role in written(spec, ROLE).into_iter().chain(of_associations) {
            if let Some(other) = role.text().and_then(account_of).filter(|account| *account != own) {
                let message = format!(
                    "this role is in account {other}, and EKS passes an add-on only the roles of its cluster's account, {own}; name one of those"
                );
                self.problems.add(&role.at, message);
            }
        }
    }

    /// EKS cannot hand an association over to an add-on.
    fn foreign_associations(&mut self) {
        let Facts { spec, details, .. } = self.facts;
        let key = if spec.role.is_some() { "role" } else { ASSOCIATIONS };
        for foreign in &details.foreign_associations {
            let mut wanted = self.wanted.associations.wanted.iter().flatten();
            if wanted.any(|association| association.service_account == foreign.service_account) {
                let message = format!(
                    "{}/{} has the pod identity association {}, which an add-on cannot take over; delete that one first, or remove `{key}`",
                    foreign.namespace, foreign.service_account, foreign.id
                );
                self.problems.add(&locate(spec, &[key]), message);
            }
        }
    }

    /// EKS refuses any update at a version that it does not offer, even one that leaves the version out.
    fn stranded_update(&mut self) {
        let Facts { live, details, .. } = self.facts;
        let is_updated = live.is_some_and(|live| live.status.has_failed() || self.wanted.takes_an_update());
        if is_updated && !details.terms.catalog.offers(self.wanted.version) {
            let message = format!(
                "EKS cannot update {} at {}, which is not offered for Kubernetes {}; give it a `version` from `trueup outdated` in the same change",
                self.name(),
                self.wanted.version,
                details.minor
            );
            self.problems.add(&self.at_version(), message);
        }
    }

    fn associations(&mut self) {
        let Facts { spec, live, details, .. } = self.facts;
        // A reply without a schema is EKS's way to say that it has forgotten the version.
        let Some(release) = details.terms.release.as_ref().filter(|release| release.schema.is_some()) else { return };
        if !self.is_reinstalled() && !self.wanted.associations.changes() {
            return;
        }
        for account in declared_associations(spec).iter().filter_map(|association| association.get("serviceAccount")) {
            if let Err(error) = release.find_account(self.name(), self.wanted.version, account.text().unwrap_or("")) {
                self.problems.add(&account.at, error.to_string());
            }
        }
        let keeps_live_ones = written(spec, ASSOCIATIONS).is_none()
            && !self.wanted.associations.changes()
            && live.is_some_and(|live| !live.association_arns.is_empty());
        if keeps_live_ones && release.service_accounts.is_empty() {
            let message = format!(
                "{} {} does not support the pod identity that it uses now; give it an IRSA role and `{ASSOCIATIONS}: []`",
                self.name(),
                self.wanted.version
            );
            self.problems.add(&self.at_version(), message);
        }
    }

    /// EKS checks the configuration whenever it or the version changes, so also at each step on the way.
    fn configuration(&mut self) {
        let facts = self.facts;
        let details = facts.details;
        let version = self.wanted.version;
        let is_checked_by_eks = self.is_reinstalled() || self.wanted.new_configuration().is_some();
        if !is_checked_by_eks {
            return;
        }
        let Ok(document) = self.wanted.document() else { return };
        let is_required = details.terms.catalog.conditions.get(version).is_some_and(|c| c.requires_configuration);
        // Many add-ons are flagged as needing configuration and install with none, so only the schema refuses.
        if (is_required || document != json!({}))
            && let Some(schema) = &details.schema
        {
            self.refuse(schema, version, &document);
        }
        // From the first step that refuses the live configuration, the wanted one goes along.
        for (step, schema) in details.terms.step_schemas.iter().skip_while(|(step, _)| step_takes(facts, step)) {
            if self.problems.is_empty() {
                self.refuse(schema, &format!("{step}, which is on the way,"), &document);
            }
        }
    }

    fn refuse(&mut self, schema: &Schema, version: &str, document: &Value) {
        let declared = written(self.facts.spec, KEY);
        for Fault { path, complaint, advice } in schema.faults(document) {
            let (at, advice) = match declared.and_then(|values| locate_key(values, &path)) {
                Some(at) => (at.clone(), advice),
                None if path.is_empty() => (locate(self.facts.spec, &["name"]), advice),
                None => {
                    let advice = "it is live and not in the manifest, so declare it, or clear it with `null`";
                    (self.at_version(), Some(advice.to_owned()))
                }
            };
            let advice = advice.map(|advice| format!("; {advice}")).unwrap_or_default();
            self.problems.add(&at, format!("{} {version} {complaint}{advice}", self.name()));
        }
    }

    fn missing_role(&self) -> Option<String> {
        let warning =
            "it needs IAM permissions and has no role; add `role`, unless the nodes' role is meant to give them";
        self.facts.details.lacks_role.then(|| warning.to_owned())
    }

    fn built_in(&self) -> Option<String> {
        let is_built_in = self.facts.details.has_auto_mode && BUILT_INTO_AUTO_MODE.contains(&self.name());
        let warning = "Auto Mode has this built in, so the add-on serves only the cluster's other nodes, if it has any";
        (is_built_in && self.facts.live.is_none()).then(|| warning.to_owned())
    }

    /// A cluster upgrade moves no add-on, and neither does a wish that the installed version meets.
    fn stranded(&self) -> Option<String> {
        let details = self.facts.details;
        let version = self.wanted.version;
        (!details.terms.catalog.offers(version)).then(|| {
            let minor = &details.minor;
            format!("{version} is not offered for Kubernetes {minor}; `trueup outdated` shows versions to move to")
        })
    }

    fn lost_nodes(&self) -> Option<String> {
        let (from, to) = (self.installed()?, self.wanted.version);
        let lost = self.facts.details.terms.catalog.nodes_lost(from, to);
        (!lost.is_empty()).then(|| format!("{to} does not run on {} nodes, as {from} does", lost.join(" or ")))
    }
}

fn written<'a>(spec: &'a Addon, key: &str) -> Option<&'a Node> {
    spec.written.as_ref()?.get(key)
}

fn declared_associations(spec: &Addon) -> &[Node] {
    written(spec, ASSOCIATIONS).map_or(&[], Node::items)
}

/// Where the last key or item of a path stands. `None` when the manifest does not have it.
fn locate_key<'a>(node: &'a Node, path: &[String]) -> Option<&'a Location> {
    let Some((step, rest)) = path.split_first() else { return Some(&node.at) };
    match node.fields().iter().find(|field| *field.key == **step) {
        Some(field) if rest.is_empty() => Some(&field.at),
        Some(field) => locate_key(&field.value, rest),
        None => locate_key(node.items().get(step.parse::<usize>().ok()?)?, rest),
    }
}
