//! What a declared add-on should be, how that differs from what is live, and the requests that follow.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::catalog::step_takes;
use super::configuration::{self, Hidden};
use super::details::Details;
use super::edit::VERSION;
use super::fields::{ASSOCIATIONS, Owned, ROLE};
use super::live::Live;
use super::spec::{Addon, Association, Setting};
use super::tags::AddonTags;
use super::write::Settings;
use super::{EksAddons, removal, role, version};
use crate::kind::Subject;
use crate::model::names::RoleArn;
use crate::model::{Difference, Marker, Tenure, Token};

/// The IRSA role's key in an entry, and its path in a diff.
pub const ROLE_KEY: &str = "serviceAccountRoleArn";
pub const ASSOCIATIONS_KEY: &str = "podIdentityAssociations";

/// What planning one declared add-on goes by.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub subject: &'a Subject<EksAddons>,
    pub spec: &'a Addon,
    /// `None` for an add-on that is to be created.
    pub live: Option<&'a Live>,
    pub details: &'a Details,
    /// The stack's marker, or an empty one.
    pub before: &'a Marker,
    pub tenure: Tenure,
}

/// One field as it is and as it should be.
pub struct Field<T> {
    pub live: Option<T>,
    pub wanted: Option<T>,
}

impl<T: PartialEq> Field<T> {
    pub fn changes(&self) -> bool {
        self.live != self.wanted
    }
}

pub struct Wanted<'a> {
    facts: Facts<'a>,
    pub version: &'a str,
    configuration: Option<configuration::Edit>,
    pub role: Field<RoleArn>,
    /// Neither side is ever an empty list.
    pub associations: Field<BTreeSet<Association>>,
    pub tags: AddonTags<'a>,
    /// As it should be once all is written.
    pub marker: Marker,
}

impl<'a> Wanted<'a> {
    pub fn new(facts: Facts<'a>) -> Result<Self> {
        let Facts { subject, spec, live, details, before, tenure } = facts;
        let version = &details.target.as_ref().context("no version was resolved")?.version;
        let mut owned = Owned::new(before);
        let text = live.map_or("", |live| &live.configuration);
        let configuration =
            configuration::edit(text, spec.configuration_values.as_ref(), &mut owned, details.schema.as_deref())?;

        let live_role = live.and_then(|live| live.role.clone());
        let role = owned.settle(ROLE, &role::irsa_setting(facts), live_role.as_ref());
        let live_associations = details.associations.clone().filter(|list| live.is_some() && !list.is_empty());
        let associations = owned.settle(ASSOCIATIONS, &role::association_setting(facts), live_associations.as_ref());
        owned.fields.extend(role::marker_fields(facts));
        owned.fields.extend(live.is_some_and(removal::has_found_software).then(|| removal::FOUND_SOFTWARE.to_owned()));
        let tags = AddonTags::new(spec, live)?;
        let marker = Marker {
            fields: owned.fields,
            kept: owned.kept,
            hidden: owned.hidden,
            needs: spec.depends_on.clone(),
            upgraded_from: live.and_then(|live| upgraded_from(live, before, version)),
            ..subject.marker(tenure)
        };
        let wanted = Self {
            facts,
            version,
            configuration,
            role: Field { live: live_role, wanted: role },
            associations: Field { live: live_associations, wanted: associations.filter(|list| !list.is_empty()) },
            marker: tags.claimed_in(marker).settled(),
            tags,
        };
        wanted.check_configuration()?;
        Ok(wanted)
    }

    fn live_configuration(&self) -> &str {
        self.facts.live.map_or("", |live| &live.configuration)
    }

    pub fn changes_version(&self) -> bool {
        self.facts.live.is_none_or(|live| live.version != self.version)
    }

    /// The document to send, when it differs from the live one.
    pub fn new_configuration(&self) -> Option<&Value> {
        self.configuration.as_ref().filter(|edit| !edit.diff.is_empty()).map(|edit| &edit.document)
    }

    /// Each leaf of the configuration that changes: its path in the diff, and its name in the marker.
    pub fn changed_leaves(&self) -> impl Iterator<Item = (&str, &str)> {
        let leaves = self.configuration.iter().flat_map(|edit| edit.diff.iter().zip(&edit.fields));
        leaves.map(|(difference, field)| (difference.path.as_str(), field.as_str()))
    }

    /// The whole configuration that the add-on will have.
    pub fn document(&self) -> Result<Value> {
        match &self.configuration {
            Some(edit) => Ok(edit.document.clone()),
            None => configuration::parse_live(self.live_configuration(), self.facts.details.schema.as_deref()),
        }
    }

    /// What came from the environment, in the live configuration or the wanted one.
    pub fn hidden(&self) -> Hidden {
        Hidden::new(self.marker.hidden.union(&self.facts.before.hidden).cloned())
            .with(self.facts.spec.configuration_values.as_ref())
    }

    pub fn takes_an_update(&self) -> bool {
        self.changes_version()
            || self.new_configuration().is_some()
            || self.role.changes()
            || self.associations.changes()
    }

    fn check_configuration(&self) -> Result<()> {
        let Facts { spec, details, .. } = self.facts;
        if self.new_configuration().is_some() {
            let declared = spec.configuration_values.as_ref().map(|declared| &declared.values);
            let paths = configuration::ambiguous(self.live_configuration(), declared, details.schema.as_deref());
            ensure!(
                paths.is_empty(),
                "its live configuration is YAML, with unquoted values that readers of YAML disagree on: {}; declare them, in quotes if they are text",
                paths.join(", ")
            );
        }
        Ok(())
    }

    pub fn diff(&self) -> Vec<Difference> {
        let mut diff = Vec::new();
        diff.extend(self.changes_version().then(|| self.version_difference()));
        diff.extend(self.configuration.iter().flat_map(|edit| edit.diff.clone()));
        diff.extend(self.role.changes().then(|| self.role_difference()));
        diff.extend(self.associations.changes().then(|| self.associations_difference()));
        diff.extend(self.tags.diff());
        diff
    }

    fn version_difference(&self) -> Difference {
        let Facts { live, details, before, .. } = self.facts;
        let (installed, wanted) = (live.map(|live| &live.version), self.version);
        let via = details.steps.iter().map(|step| step.as_str().into()).collect();
        let difference = Difference { via, ..Difference::new(["version"], installed, wanted) };
        if installed.is_none_or(|installed| version::compare(installed, wanted).is_le()) {
            return difference;
        }
        let difference = difference.noting("downgrade");
        if before.upgraded_from.as_ref().is_some_and(|floor| version::compare(wanted, floor).is_ge()) {
            return difference;
        }
        difference.losing(
            "downgrade",
            match &before.upgraded_from {
                Some(floor) => {
                    format!("it is downgraded to {wanted}, below the {floor} that it was last upgraded from")
                }
                None => format!("it is downgraded to {wanted}, which reverts no upgrade of this stack's"),
            },
        )
    }

    fn role_difference(&self) -> Difference {
        let difference = Difference::new([ROLE_KEY], &self.role.live, &self.role.wanted);
        let is_associated = |role: &RoleArn| self.associations.wanted.iter().flatten().any(|one| one.role_arn == *role);
        let is_lost = self.role.wanted.is_none() && !self.role.live.as_ref().is_some_and(is_associated);
        if is_lost { difference.losing("role", "its role is cleared") } else { difference }
    }

    /// A service account that loses its association loses its access, even if others keep theirs.
    fn associations_difference(&self) -> Difference {
        let Field { live, wanted } = &self.associations;
        let difference = Difference::new([ASSOCIATIONS_KEY], live, wanted);
        let stays = |account: &str| wanted.iter().flatten().any(|association| association.service_account == account);
        let keeps_by_irsa = |association: &&Association| self.role.wanted.as_ref() == Some(&association.role_arn);
        let accounts = live
            .iter()
            .flatten()
            .filter(|association| !keeps_by_irsa(association))
            .map(|association| association.service_account.as_str());
        let cleared: Vec<_> = accounts.filter(|account| !stays(account)).collect();
        if cleared.is_empty() {
            return difference;
        }
        difference
            .losing("associations", format!("its pod identity associations are cleared for {}", cleared.join(", ")))
    }

    /// What the add-on should keep and the manifest does not say. Once a replacement has deleted the
    /// add-on, a run that is cut off or refused would leave no record of these.
    pub fn undeclared(&self) -> Result<Vec<String>> {
        let spec = self.facts.spec;
        let declared = spec.configuration_values.as_ref().map(|declared| &declared.values);
        let mut paths = configuration::undeclared(&self.document()?, declared, configuration::KEY);
        if self.role.wanted.is_some() && role::irsa_setting(self.facts) == Setting::Unmentioned {
            paths.push(ROLE_KEY.to_owned());
        }
        if self.associations.wanted.is_some() && role::association_setting(self.facts) == Setting::Unmentioned {
            paths.push(ASSOCIATIONS_KEY.to_owned());
        }
        paths.extend(self.tags.undeclared()?.iter().map(|key| format!("tags.{key}")));
        Ok(paths)
    }

    /// The fields of CreateAddon.
    pub fn creation(&self) -> Result<Settings> {
        Ok(Settings {
            version: Some(self.version.to_owned()),
            configuration: self
                .configuration
                .as_ref()
                .map(|edit| edit.document.to_string())
                .filter(|text| text != "{}"),
            role: self.role.wanted.clone(),
            associations: self.associations.wanted.clone(),
            tags: self.tags.for_creation(&self.facts.subject.stack, &self.marker)?,
            hidden: self.hidden(),
            ..Settings::default()
        })
    }

    /// The fields of the next UpdateAddon. EKS keeps what an update leaves out, except the role, which it drops.
    pub fn update(&self) -> Settings {
        let unchanged = Settings {
            role: self.role.live.clone(),
            live_configuration: self.live_configuration().to_owned(),
            hidden: self.hidden(),
            ..Settings::default()
        };
        if let Some(step) = self.facts.details.steps.first() {
            let configuration = if step_takes(self.facts, step) { None } else { self.new_configuration() };
            return Settings {
                version: Some(step.clone()),
                configuration: configuration.map(Value::to_string),
                ..unchanged
            };
        }
        let configuration = self.new_configuration().map(Value::to_string);
        let associations = self.associations.changes().then(|| self.associations.wanted.clone().unwrap_or_default());
        let sets_role = self.role.changes() && self.role.wanted.is_some();
        // An update must name something, so the installed version is sent when nothing else is.
        let is_bare = configuration.is_none() && associations.is_none() && !sets_role;
        Settings {
            version: (self.changes_version() || is_bare).then(|| self.version.to_owned()),
            configuration,
            role: self.role.wanted.clone(),
            associations,
            ..unchanged
        }
    }
}

/// Whether this is the difference that takes the IRSA role away. A proposal's write cannot tell, since it is
/// only the next step: tags, IAM roles and versions on the way all go before the update that clears the role.
pub fn clears_role(difference: &Difference) -> bool {
    difference.path == ROLE_KEY && difference.after.is_null()
}

/// An upgrade can take several writes and be cut off between them. Its true beginning stays on record.
fn upgraded_from(live: &Live, before: &Marker, wanted: &str) -> Option<String> {
    let is_resumed = Token::new(VERSION, &wanted.into()).is_in(&before.record.new) && before.upgraded_from.is_some();
    let begins = version::compare(wanted, &live.version).is_gt() && !is_resumed;
    if begins { Some(live.version.clone()) } else { before.upgraded_from.clone() }
}
