//! Kills an apply at each of its writes. Each change is a saved plan, so what remains of it must
//! also pass for the approved one.

use super::*;

const DB: &str = "{name: db, fqdn: db.tail1234.ts.net, ports: [5432]}";
const DNS: &str = "{name: dns, ip: 100.64.9.9, ports: [53]}";
const HTTPS: &str = "type: ingress, replicas: 1, ingress: [{name: web, https: {backend: 'web.example.com:80'}}]";

/// A group's writes go one at a time, so a kill before one leaves what a kill after the last does.
const KILLS: &[Fault] = &[Fault::KillAfter];
/// For the changes that, between them, send each sort of request.
const KILLS_AND_LOST_REPLIES: &[Fault] = &[Fault::KillAfter, Fault::DropReply];

fn ingress(name: &str) -> String {
    format!(
        "type: ingress, replicas: 1, ingress: [{{name: {name}, ports: [{{port: 80, backend: 'web.example.com:80'}}]}}]"
    )
}

/// `None` is a manifest without the group. Every world must end with these devices and Tailscale Services.
fn sweep_change(
    faults: &[Fault],
    before: Option<&str>,
    meddle: impl Fn(&Site),
    after: Option<&str>,
    hostnames: &[&str],
    services: &[&str],
) {
    let site = Site::stand_in();

    site.set_env("TRUEUP_TIME_SCALE", "0.005");
    // Approving hosts is among the writes, but a certificate takes the policy's approval.
    site.state().tailnet.auto_approve = before == Some(HTTPS);
    if let Some(before) = before {
        site.declare(before).try_apply().succeeds();
    }
    meddle(&site);
    site.manifest(&after.map_or(NO_GROUPS.to_owned(), |after| manifest("net", "tailscale", after, "")));
    site.run(&["plan", "--out", "saved.json"]).succeeds();

    let first_ending = std::cell::OnceCell::new();
    sweep_with(faults, &site, &["apply", "saved.json"], |world| {
        assert_tailnet(world, hostnames);
        assert_eq!(Vec::from_iter(world.tailnet().services.keys()), services);
        world.sandbox.settle();
        let left = objects(&world.cluster("prod"));
        assert_eq!(left.is_empty(), after.is_none());
        assert_eq!(&left, first_ending.get_or_init(|| left.clone()));
    });
}

#[test]
fn a_create_converges_wherever_it_is_killed() {
    sweep_change(KILLS_AND_LOST_REPLIES, None, |_| {}, Some(&ingress("web")), &["out-0"], &["svc:web"]);
}

#[test]
fn scaling_down_with_an_entry_removed_converges_wherever_it_is_killed() {
    let (before, after) = (
        format!("type: egress, replicas: 2, egress: [{DB}, {DNS}]"),
        format!("type: egress, replicas: 1, tags: ['tag:new'], egress: [{DNS}]"),
    );
    sweep_change(KILLS, Some(&before), |_| {}, Some(&after), &["out-0"], &[]);
}

#[test]
fn a_change_of_services_converges_wherever_it_is_killed() {
    sweep_change(KILLS, Some(&ingress("web")), |_| {}, Some(&ingress("shop")), &["out-0"], &["svc:shop"]);
}

#[test]
fn an_https_entry_converges_wherever_it_is_killed() {
    let approve = |site: &Site| site.state().tailnet.auto_approve = true;
    sweep_change(KILLS, None, approve, Some(HTTPS), &["out-0"], &["svc:web"]);
    sweep_change(KILLS, Some(&ingress("web")), approve, Some(HTTPS), &["out-0"], &["svc:web"]);
}

#[test]
fn a_certificate_that_is_lost_or_dropped_converges_wherever_it_is_killed() {
    let lose_certificate = |site: &Site| site.kube.delete("Secret", "web.tail1234.ts.net");
    sweep_change(KILLS, Some(HTTPS), lose_certificate, Some(HTTPS), &["out-0"], &["svc:web"]);
    sweep_change(KILLS, Some(HTTPS), |_| {}, Some(&ingress("web")), &["out-0"], &["svc:web"]);
}

#[test]
fn a_saved_plan_finishes_when_a_second_certificate_comes_while_the_first_is_half_advertised() {
    let site = Site::stand_in();
    site.set_env("TRUEUP_TIME_SCALE", "0.004");
    site.state().tailnet.auto_approve = false;
    let both = HTTPS.replace("}]", "}, {name: shop, https: {backend: 'shop.example.com:80'}}]");
    site.declare(&both).try_apply().fails().says("has no certificate");
    let node = site.device_of(0);
    site.state().tailnet.services.get_mut("svc:web").unwrap().approved.insert(node);
    site.run(&["plan", "--out", "saved.json"]).succeeds();
    site.strike(Fault::KillAfter, |write| write.path.ends_with("out-0-config"));
    site.run(&["apply", "saved.json"]).exits(-libc::SIGKILL);
    site.clear_hooks();
    site.state().tailnet.auto_approve = true;
    site.run(&["apply", "saved.json"]).succeeds();
    site.assert_in_sync();
}

#[test]
fn a_repair_converges_wherever_it_is_killed() {
    let (group, lose_device) = (Some("type: egress, replicas: 1"), |site: &Site| site.state().tailnet.devices.clear());
    sweep_change(KILLS_AND_LOST_REPLIES, group, lose_device, group, &["out-0"], &[]);
}

#[test]
fn a_delete_converges_wherever_it_is_killed() {
    sweep_change(KILLS_AND_LOST_REPLIES, Some(&ingress("web")), |_| {}, None, &[], &[]);
}

#[test]
fn a_replacement_by_the_operator_converges_wherever_it_is_killed() {
    let install = |site: &Site| site.kube.install_operator();
    sweep_change(
        KILLS,
        Some("type: egress, replicas: 0"),
        install,
        Some(&format!("type: egress, mode: operator, image: example.com/proxy:7, egress: [{DB}]")),
        &[],
        &[],
    );
}

#[test]
fn a_key_that_was_never_stored_goes_when_the_change_is_taken_back() {
    let site = Site::stand_in();
    site.declare("type: egress, replicas: 1").apply();
    let killer = site.killer();
    site.once(|request| request.is_write && request.path.ends_with("out-1-config"), move |_| killer.kill());
    site.declare("type: egress, replicas: 2").try_apply().exits(-libc::SIGKILL);
    assert_eq!(site.tailnet().live_keys().len(), 1);
    site.declare("type: egress, replicas: 1").apply();
    assert_tailnet(&site, &["out-0"]);
}

#[test]
fn a_saved_plan_does_not_cover_a_repair_that_it_did_not_show() {
    let site = Site::stand_in();
    site.declare("type: egress").apply();
    site.declare("type: egress, replicas: 3").run(&["plan", "--out", "saved.json"]).succeeds();
    let device = site.device_of(0);
    site.state().tailnet.devices.remove(&device);
    site.run_read_only(&["apply", "saved.json"]).fails().says("replica/out-0");
}

#[test]
fn two_applies_at_once_leave_no_key_or_device_over() {
    let site = Site::stand_in();
    site.declare(&ingress("web").replace("replicas: 1", "replicas: 2"));
    for apply in [(); 2].map(|()| site.command(&["apply", "--auto-approve", "--timeout", "20s"]).spawn()) {
        without_secrets(apply.wait());
    }
    site.apply();
    assert_tailnet(&site, &["out-0", "out-1"]);
}
