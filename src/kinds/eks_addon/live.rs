//! An add-on as EKS describes it, and what its status allows.

use std::fmt;
use std::time::Duration;

use super::configuration::Hidden;
use crate::model::names::RoleArn;
use crate::model::tags::Tags;
use crate::model::{Address, Claims, Health};

/// For an add-on that was DEGRADED before this run wrote to it.
const TIME_TO_HEAL: Duration = Duration::from_secs(90);

pub struct Live {
    pub arn: String,
    pub version: String,
    pub status: AddonStatus,
    pub issues: Vec<String>,
    /// One of the issues is a conflict with objects that were installed or edited inside the cluster.
    pub has_conflict: bool,
    pub lacks_subscription: bool,
    pub configuration: String,
    /// What of it is never shown.
    pub hidden: Hidden,
    pub role: Option<RoleArn>,
    pub association_arns: Vec<String>,
    pub namespace: Option<String>,
    pub tags: Tags,
    pub claims: Claims,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AddonStatus {
    Active,
    Degraded,
    Creating,
    Updating,
    Deleting,
    CreateFailed,
    UpdateFailed,
    DeleteFailed,
    /// One that EKS has added since. It counts as work under way.
    Other(String),
}

impl AddonStatus {
    const KNOWN: [Self; 8] = [
        Self::Active,
        Self::Degraded,
        Self::Creating,
        Self::Updating,
        Self::Deleting,
        Self::CreateFailed,
        Self::UpdateFailed,
        Self::DeleteFailed,
    ];

    pub fn from_word(word: &str) -> Self {
        Self::KNOWN.into_iter().find(|status| status.word() == word).unwrap_or_else(|| Self::Other(word.to_owned()))
    }

    pub fn word(&self) -> &str {
        match self {
            Self::Active => "ACTIVE",
            Self::Degraded => "DEGRADED",
            Self::Creating => "CREATING",
            Self::Updating => "UPDATING",
            Self::Deleting => "DELETING",
            Self::CreateFailed => "CREATE_FAILED",
            Self::UpdateFailed => "UPDATE_FAILED",
            Self::DeleteFailed => "DELETE_FAILED",
            Self::Other(word) => word,
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self, Self::CreateFailed | Self::UpdateFailed | Self::DeleteFailed)
    }

    pub fn is_sick(&self) -> bool {
        *self == Self::Degraded || self.has_failed()
    }
}

impl fmt::Display for AddonStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl Live {
    /// The status, with the health issues behind it.
    pub fn condition(&self) -> String {
        match self.issues.as_slice() {
            [] => self.status.to_string(),
            issues => format!("{}: {}", self.status, issues.join("; ").trim_end_matches('.')),
        }
    }

    pub fn is_deleting(&self) -> bool {
        self.status == AddonStatus::Deleting
    }

    /// Work under way, during which EKS refuses a write.
    pub fn busy(&self) -> Option<Health> {
        let is_settled = self.status == AddonStatus::Active || self.status.is_sick();
        (!is_settled).then(|| Health::progressing(format!("the add-on is {}", self.status)))
    }

    /// The wait for a DEGRADED add-on to heal by itself.
    pub fn healing(&self, address: &Address) -> Health {
        let reason = format!("the add-on is {}; {}", self.condition(), next_command(address));
        Health::unhealthy(reason, TIME_TO_HEAL)
    }

    pub fn health(&self, address: &Address, allows_degraded: bool) -> Health {
        match &self.status {
            AddonStatus::Degraded if allows_degraded => Health::default(),
            AddonStatus::Degraded => self.healing(address),
            status if status.has_failed() => Health::broken(format!("the add-on is {}", self.condition())),
            _ => self.busy().unwrap_or_default(),
        }
    }
}

/// The advice for an add-on that is not well.
pub fn next_command(address: &Address) -> String {
    format!("run `trueup describe {address}` to see why")
}
