//! What the pods of an earlier template may still use: their serve config, and their certificates.
//!
//! A pod that restarts without its serve config advertises every entry and serves none. One that loses
//! its certificate orders another at each handshake. So these go only once the group is healthy without them.

use super::objects::{config_map_id, ingress_config_map};
use super::{certificate, ingress};
use crate::kinds::kubernetes::whole;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::work::Work;
use crate::kinds::proxy_group::write::Step;
use crate::model::Difference;

pub fn plan(wanted: Blueprint, work: &mut Work) {
    let held = &work.details.held;
    for id in certificate::unwanted(wanted, held) {
        work.diff.push(if certificate::is_issued(id, held) {
            // Let's Encrypt limits how often a name gets one, so applying the earlier file may not bring it back.
            whole(id, "issued", ()).removing_part(
                format!("certificate:{}", id.name),
                format!("the certificate for {} is deleted", id.name),
            )
        } else {
            whole(id, "empty", ()).routine()
        });
        work.last_steps.push(Step::Delete(id.clone()));
    }

    // Dropping the files is routine, so a plan need not show it beside the change that leaves them behind.
    if !work.steps.is_empty() || ingress::earlier_serve_configs(wanted, held).is_empty() {
        return;
    }
    let config_map = ingress_config_map(wanted, []);
    if work.changes(&config_map, &["data"]) {
        let path = format!("{}.earlierFiles", config_map_id(wanted).short());
        work.diff.push(Difference { path, ..Difference::new([], "kept for earlier pods", ()) }.routine());
        work.last_steps.push(Step::Apply(config_map));
    }
}
