//! Reads what is live, for the commands that compare it with no entry.

use futures::future::join_all;

use crate::kind::{Driver, Sightings};
use crate::model::Cluster;
use crate::plan::Planner;

/// For each kind in turn, all of it that is in scope on the clusters that `is_read` admits.
pub async fn sight(
    planner: &Planner<'_>,
    kinds: &[Box<dyn Driver>],
    is_read: impl Fn(&Cluster) -> bool,
) -> Vec<Sightings> {
    let Planner { fleet, scope, session, .. } = planner;
    let sightings = kinds.iter().map(|kind| {
        let holders = fleet.seen.iter().filter(|cluster| !cluster.retired && kind.holds(cluster).is_ok());
        let clusters = holders.filter(|cluster| is_read(cluster) && scope.touches(&kind.address(cluster)));
        kind.sight(session, clusters.cloned().collect(), scope)
    });
    join_all(sightings).await
}
