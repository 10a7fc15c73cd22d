//! Egress entries of a standalone group.

use serde_json::json;

use super::*;

const DB: &str = "{name: db, fqdn: db.tail1234.ts.net, ports: [5432]}";
const DNS: &str = "{name: dns, ip: 100.64.9.9, ports: [53, {port: 53, protocol: udp}]}";
const CACHE: &str = "{name: cache, fqdn: Cache.tail1234.ts.net., ports: [6379]}";

fn group(entries: &[&str]) -> String {
    format!("type: egress, egress: [{}]", entries.join(", "))
}

fn rules(site: &Site) -> Value {
    serde_json::from_str(site.kube.get("ConfigMap", "out-egress-config")["data"]["egress-services"].as_str().unwrap())
        .unwrap()
}

fn pod_ports(site: &Site, service: &str) -> Vec<u64> {
    site.kube.get("Service", service)["spec"]["ports"]
        .as_array()
        .unwrap()
        .iter()
        .map(|port| port["targetPort"].as_u64().unwrap())
        .collect()
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn port_numbers_stay_as_entries_come_and_go() {
    let site = Site::real();
    site.declare(&group(&[DB, DNS]))
        .apply()
        .says(&format!("out-db.{}.svc.cluster.local port 5432", site.kube.namespace));
    let ports = json!([{"protocol": "TCP", "matchPort": 10000, "targetPort": 5432}]);
    assert_eq!(
        rules(&site)["db"],
        json!({"healthCheckEndpoint": "", "tailnetTarget": {"ip": "", "fqdn": "db.tail1234.ts.net"}, "ports": ports})
    );
    assert_eq!((pod_ports(&site, "out-db"), pod_ports(&site, "out-dns")), (vec![10000], vec![10001, 10002]));
    assert_eq!(site.kube.get("Service", "out-db")["spec"]["selector"], site.template()["metadata"]["labels"]);
    let template = site.template();

    site.declare(&group(&[CACHE, DNS]));
    assert_eq!(
        site.diff(),
        [
            r#"egress.cache null -> "cache.tail1234.ts.net port 6379""#,
            r#"egress.db "db.tail1234.ts.net port 5432" -> null"#
        ]
    );
    site.clear_log();
    site.apply();
    let order: Vec<_> = site
        .writes()
        .iter()
        .map(|write| format!("{} {}", write.method, write.path.rsplit('/').next().unwrap()))
        .collect();
    let anchor = "PATCH trueup-proxygroup-out";
    assert_eq!(order, [anchor, "DELETE out-db", "PATCH out-egress-config", "PATCH out-cache", anchor]);
    assert_eq!((pod_ports(&site, "out-cache"), pod_ports(&site, "out-dns")), (vec![10003], vec![10001, 10002]));
    assert_eq!(site.template(), template);

    let before = rules(&site);
    site.kube.delete("ConfigMap", "out-egress-config");
    site.apply();
    assert_eq!(rules(&site), before, "the Services remember the numbers");

    site.declare(&group(&[&DNS.replace(", {port: 53, protocol: udp}", "")])).apply();
    assert_eq!(pod_ports(&site, "out-dns"), [10001]);
}

#[test]
fn apply_waits_until_every_pod_reports_the_rules() {
    let site = Site::stand_in();
    site.declare(&group(&[DB])).apply();
    site.kube.actors(|actors| actors.hold_egress_rules = true);
    let mut apply =
        site.declare(&group(&[&DB.replace("db.tail", "db2.tail")])).command(&["apply", "--auto-approve"]).spawn();
    apply.wait_for("pod out-0 has not reported the rules for egress `db`");
    site.kube.actors(|actors| actors.hold_egress_rules = false);
    apply.wait().succeeds();
    site.assert_in_sync();
}

#[test]
fn a_name_that_does_not_resolve_makes_the_group_unhealthy_in_either_mode() {
    for mode in ["standalone", "operator"] {
        let site = Site::stand_in();
        site.kube.install_operator();
        site.state().tailnet.unresolvable.insert("bd.tail1234.ts.net".into());
        let declare = |db: &str| site.declare(&format!("mode: {mode}, {}", group(&[db, DNS])));
        declare(&DB.replace("db.tail", "bd.tail")).try_apply().fails().says("bd.tail1234.ts.net did not resolve");
        assert_unhealthy(&site, "egress `db` carries nothing");
        declare(DB).apply();
    }
}

#[test]
fn a_number_that_a_pod_still_forwards_goes_to_no_other_host() {
    let site = Site::stand_in();
    site.declare(&group(&[DB, CACHE])).apply();
    let freed = pod_ports(&site, "out-db");
    site.kube.actors(|actors| actors.hold_egress_rules = true);
    site.declare(&group(&[CACHE])).apply();

    let mut apply = site.declare(&group(&[CACHE, DNS])).command(&["apply", "--auto-approve"]).spawn();
    apply.wait_for("has not reported the rules for egress `dns`");
    assert_eq!((freed, pod_ports(&site, "out-dns")), (vec![10001], vec![10002, 10003]));
    site.kube.actors(|actors| actors.hold_egress_rules = false);
    apply.wait().succeeds();
    site.assert_in_sync();
}
