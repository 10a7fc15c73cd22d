//! Routes EKS requests and answers the reads.

use base64::prelude::*;
use serde_json::{Value, json};

use super::catalog::PLATFORM;
use super::write::Writer;
use super::{Aws, EksCluster, cluster_key, credential_part, error, identity, invalid, not_found, tags};
use crate::sandbox::wire::{Answer, as_strs, without_nulls};
use crate::sandbox::{Endpoints, Reply, Request, State};

/// The operation's name, and the cluster's.
pub(super) fn route(request: &Request) -> (&'static str, String) {
    let segments = request.segments();
    let path = as_strs(&segments);
    let operation = match (request.method.as_str(), path.as_slice()) {
        ("GET", ["clusters"]) => "ListClusters",
        ("GET", ["clusters", _]) => "DescribeCluster",
        ("GET", ["clusters", _, "addons"]) => "ListAddons",
        ("POST", ["clusters", _, "addons"]) => "CreateAddon",
        ("GET", ["clusters", _, "addons", _]) => "DescribeAddon",
        ("DELETE", ["clusters", _, "addons", _]) => "DeleteAddon",
        ("POST", ["clusters", _, "addons", _, "update"]) => "UpdateAddon",
        ("GET", ["clusters", _, "updates"]) => "ListUpdates",
        ("GET", ["clusters", _, "updates", _]) => "DescribeUpdate",
        ("GET", ["clusters", _, "pod-identity-associations"]) => "ListPodIdentityAssociations",
        ("GET", ["clusters", _, "pod-identity-associations", _]) => "DescribePodIdentityAssociation",
        ("POST", ["clusters", _, "insights"]) => "ListInsights",
        ("GET", ["addons", "supported-versions"]) => "DescribeAddonVersions",
        ("GET", ["addons", "configuration-schemas"]) => "DescribeAddonConfiguration",
        ("GET", ["tags", _]) => "ListTagsForResource",
        ("POST", ["tags", _]) => "TagResource",
        ("DELETE", ["tags", _]) => "UntagResource",
        _ => "",
    };
    let cluster = match path.as_slice() {
        ["clusters", name, ..] => name,
        ["tags", arn] => arn.split('/').nth(1).unwrap_or_default(),
        _ => "",
    };
    (operation, cluster.to_owned())
}

pub(in crate::sandbox) fn eks(request: &Request, state: &mut State, endpoints: &Endpoints) -> Answer {
    let State { aws, clock, settings, .. } = state;
    let caller = identity::caller(request, aws)?;
    let operation = request.operation.as_str();
    if request.is_write && caller.read_only {
        let message = format!("User: {} is not authorized to perform: eks:{operation}", caller.arn);
        return Err(error(403, "AccessDeniedException", &message));
    }
    let region = credential_part(request, 2).unwrap_or_default();
    let key = cluster_key(&caller.account, region, &request.cluster);
    let pager = Pager { request, size: settings.page_size };

    let body = match operation {
        "" => return Err(error(404, "UnknownOperationException", "Unknown operation")),
        "ListClusters" => {
            let here = aws.clusters.range(key.clone()..).take_while(|(found, _)| found.starts_with(&key));
            pager.page("clusters", here.map(|(_, cluster)| json!(cluster.name)))?
        }
        "DescribeAddonVersions" => {
            let (name, minor) = (request.param("addonName"), request.param("kubernetesVersion"));
            let offers = aws.catalog.iter().filter(|(found, _)| name.as_ref().is_none_or(|n| n == *found));
            pager.page("addons", offers.filter_map(|(name, offer)| offer.describe(name, minor.as_deref())))?
        }
        "DescribeAddonConfiguration" => describe_configuration(request, aws)?,
        "TagResource" | "UntagResource" | "ListTagsForResource" => tags::handle(request, aws.clusters.get_mut(&key))?,
        _ => {
            let missing = || not_found(&format!("No cluster found for name: {}.", request.cluster));
            let cluster = aws.clusters.get_mut(&key).ok_or_else(missing)?;
            cluster.advance();
            if request.is_write {
                aws.iam.check_passed_roles(&request.json(), settings.operation_time)?;
                let writer = Writer {
                    cluster,
                    catalog: &aws.catalog,
                    scripts: &mut aws.scripts,
                    clock: *clock,
                    duration: settings.operation_time,
                    hide_new_addons: aws.hide_new_addons,
                };
                writer.handle(request)?
            } else {
                read(&pager, cluster, endpoints)?
            }
        }
    };
    Ok(Reply::json(200, body))
}

fn describe_configuration(request: &Request, aws: &Aws) -> Result<Value, Reply> {
    let param = |name| request.param(name).unwrap_or_default();
    let (name, version) = (param("addonName"), param("addonVersion"));
    let missing = || not_found("The add-on or its version was not found");
    let offer = aws.catalog.get(&name).ok_or_else(missing)?;
    let release = offer.release(&version).ok_or_else(missing)?;
    Ok(json!({
        "addonName": name, "addonVersion": version, "podIdentityConfiguration": offer.describe_accounts(release),
        "configurationSchema": release.schema.to_string(),
    }))
}

fn read(pager: &Pager, cluster: &EksCluster, endpoints: &Endpoints) -> Result<Value, Reply> {
    let request = pager.request;
    let item = request.segments().into_iter().nth(3).unwrap_or_default();
    let addon = request.param("addonName");
    match request.operation.as_str() {
        "DescribeCluster" => Ok(json!({"cluster": {
            "name": cluster.name, "arn": cluster.arn("cluster", ""), "version": cluster.version,
            "status": cluster.status, "tags": cluster.tags, "platformVersion": format!("eks.{PLATFORM}"),
            "createdAt": 1_735_689_600, "endpoint": endpoints.kube_server(&cluster.kube),
            "identity": {"oidc": {"issuer": format!("https://{}", cluster.oidc_issuer())}},
            "computeConfig": {"enabled": cluster.has_auto_mode},
            "id": cluster.is_local.then(|| format!("id-of-{}", cluster.name)),
            "outpostConfig": cluster.is_local.then(|| json!({"outpostArns": [], "controlPlaneInstanceType": "m5.large"})),
            "certificateAuthority": {"data": endpoints.ca_base64()},
            "roleArn": format!("arn:aws:iam::{}:role/eks-cluster", cluster.account),
        }})),
        "ListAddons" if cluster.is_local => {
            Err(error(400, "InvalidRequestException", "Add-ons are not supported for local clusters"))
        }
        "ListAddons" => {
            let shown = cluster.addons.iter().filter(|(_, addon)| !addon.is_hidden());
            pager.page("addons", shown.map(|(name, _)| json!(name)))
        }
        "DescribeAddon" => match cluster.addons.get(&item) {
            Some(addon) if !addon.is_hidden() => Ok(cluster.describe_addon(&item)),
            _ => Err(no_addon(cluster, &item)),
        },
        "ListUpdates" => {
            let updates = cluster.updates.iter().filter(|(_, update)| addon.as_ref() == Some(&update.addon));
            pager.page("updateIds", updates.map(|(id, _)| json!(id)))
        }
        "DescribeUpdate" => match cluster.updates.get(&item) {
            Some(update) if addon.as_ref() == Some(&update.addon) => Ok(cluster.describe_update(&item)),
            _ => Err(not_found(&format!("No update found for ID: {item}"))),
        },
        "ListInsights" => Ok(list_insights(request, cluster)),
        "ListPodIdentityAssociations" => {
            let allows = |name, value: &str| request.param(name).is_none_or(|wanted| wanted == value);
            let matching = cluster.associations.iter().filter(|(_, found)| {
                allows("namespace", &found.namespace) && allows("serviceAccount", &found.service_account)
            });
            pager.page("associations", matching.map(|(id, _)| summarize_association(cluster, id)))
        }
        _ => {
            let missing = || not_found(&format!("Association not found: {item}"));
            let role = &cluster.associations.get(&item).ok_or_else(missing)?.role;
            let mut association = summarize_association(cluster, &item);
            association["roleArn"] = json!(role);
            Ok(json!({"association": association}))
        }
    }
}

fn list_insights(request: &Request, cluster: &EksCluster) -> Value {
    let body = request.json();
    let minors = body["filter"]["kubernetesVersions"].as_array();
    let asked =
        cluster.insights.iter().filter(|found| minors.is_none_or(|minors| minors.contains(&json!(found.minor))));
    let insights = asked.map(|insight| {
        json!({
            "name": insight.name, "category": "UPGRADE_READINESS", "kubernetesVersion": insight.minor,
            "insightStatus": {"status": insight.status, "reason": insight.reason},
        })
    });
    json!({"insights": insights.collect::<Vec<_>>()})
}

pub(super) fn no_addon(cluster: &EksCluster, name: &str) -> Reply {
    not_found(&format!("No addon: {name} found in cluster: {}", cluster.name))
}

fn summarize_association(cluster: &EksCluster, id: &str) -> Value {
    let association = &cluster.associations[id];
    without_nulls(json!({
        "clusterName": cluster.name, "associationId": id, "associationArn": cluster.association_arn(id),
        "namespace": association.namespace, "serviceAccount": association.service_account,
        "ownerArn": association.owner.as_ref().and_then(|owner| cluster.addon_arn(owner)),
    }))
}

struct Pager<'a> {
    request: &'a Request,
    size: usize,
}

impl Pager<'_> {
    fn page(&self, field: &str, all: impl Iterator<Item = Value>) -> Result<Value, Reply> {
        let size = match self.request.param("maxResults").map(|text| text.parse()) {
            None => self.size,
            Some(Ok(asked @ 1..=100)) => self.size.min(asked),
            Some(_) => return Err(invalid("maxResults must be between 1 and 100")),
        };
        let decode = |token: String| -> Option<usize> {
            str::from_utf8(&BASE64_STANDARD.decode(token).ok()?).ok()?.parse().ok()
        };
        let start = self.request.param("nextToken").map_or(Some(0), decode);
        let start = start.ok_or_else(|| invalid("The nextToken is not valid"))?;
        let mut rest = all.skip(start);
        let page: Vec<_> = rest.by_ref().take(size).collect();
        let next = rest.next().map(|_| BASE64_STANDARD.encode((start + size).to_string()));
        Ok(json!({field: page, "nextToken": next}))
    }
}
