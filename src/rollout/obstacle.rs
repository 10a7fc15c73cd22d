//! Why a change cannot start yet.

use jiff::Timestamp;

use super::Stage;
use crate::model::Address;
use crate::text::{MOST_LISTED, list_some};

/// Later changes that wait behind one share its stall.
#[derive(Debug)]
pub struct Stall {
    pub stage: Stage,
    pub delay: Delay,
}

#[derive(Debug)]
pub enum Delay {
    /// The gate is closed. The list is never empty.
    Closed(Vec<Obstacle>),
    /// A rollback holds the change back.
    Held(String),
    /// It is not due before this time, for this reason.
    Until(Timestamp, String),
    /// The command line leaves it out.
    Asked(String),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("the group {group} of placement {placement} matches no chosen cluster (correct its labels, or remove it)")]
    EmptyGroup { placement: String, group: String },
    #[error("an earlier wave did not succeed on {}", list_some(.0))]
    Failed(Vec<Address>),
    #[error("more clusters of its group failed than `maxFailures` allows")]
    GroupFailed,
    #[error("an earlier wave cannot be read on {} (fix that, or pause the cluster)", list_some(.0))]
    Unread(Vec<Address>),
    #[error("cannot read cluster {cluster}: {error}")]
    Unreadable { cluster: String, error: String },
    #[error("an earlier wave is not in sync and healthy: {} ({trouble})", list_some(.addresses))]
    Unhealthy { addresses: Vec<Address>, trouble: String },
    #[error("on cluster {cluster}, {result}")]
    Check { cluster: String, result: String },
    #[error("on cluster {cluster}, {result}; that is before its change, so fix the cause or pass --skip-check")]
    Baseline { cluster: String, result: String },
    #[error("{} was unhealthy with {value}, or taken back from it (declare something else, or name it in --exclude)", list_some(.addresses))]
    FailedBefore { addresses: Vec<Address>, value: String },
    #[error(
        "no earlier wave has run {change}: {group} of placement {placement} {lack} (--exclude its clusters to go on without it)"
    )]
    Untried { change: String, placement: String, group: String, lack: Lack },
    #[error("removals come last, and {0}")]
    Successor(String),
}

/// Why a group has not run a change.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Lack {
    #[error("is paused or stopped on {}", list_some(.0))]
    Paused(Vec<String>),
    #[error("does not run it in good health on {}", list_some(.0))]
    Unproven(Vec<String>),
    #[error("is not given it on {}", list_some(.0))]
    Undeclared(Vec<String>),
}

impl Stall {
    /// What is said of each change that it stalls.
    pub fn summary(&self) -> String {
        match &self.delay {
            Delay::Closed(obstacles) => match &obstacles[..] {
                [own @ (Obstacle::GroupFailed | Obstacle::Successor(_))] => own.to_string(),
                _ => format!("{} was not started", self.stage),
            },
            Delay::Held(_) => "a rollback holds the change back".to_owned(),
            Delay::Until(time, why) => format!("not due before {time:.0}, since {why}"),
            Delay::Asked(why) => why.clone(),
        }
    }

    /// Why somebody must act before it can go on. `None` where waiting will do.
    pub fn cause(&self) -> Option<String> {
        match &self.delay {
            Delay::Closed(obstacles) => {
                let mut shown: Vec<_> = obstacles.iter().take(MOST_LISTED).map(Obstacle::to_string).collect();
                shown.extend(
                    (obstacles.len() > MOST_LISTED).then(|| format!("and {} more", obstacles.len() - MOST_LISTED)),
                );
                Some(shown.join("; "))
            }
            Delay::Held(why) => Some(why.clone()),
            Delay::Until(..) | Delay::Asked(_) => None,
        }
    }

    /// The cause as an apply reports it.
    pub fn failure(&self) -> Option<String> {
        let cause = self.cause()?;
        Some(if matches!(self.delay, Delay::Held(_)) {
            cause
        } else {
            format!("{} was not started: {cause}", self.stage)
        })
    }
}
