//! EKS's own findings on whether a cluster is ready for a Kubernetes minor.

use aws_sdk_eks::types::{Category, InsightSummary, InsightsFilter};
use serde::Serialize;

use crate::api::ApiError;
use crate::api::aws::EksClient;

#[derive(Debug, Serialize)]
pub struct Insight {
    pub cluster: String,
    pub name: String,
    /// `ERROR`, `WARNING` or `UNKNOWN`.
    pub status: String,
    pub reason: String,
}

impl Insight {
    pub fn blocks(&self) -> bool {
        self.status == "ERROR"
    }
}

/// Those that do not pass. `cloud_name` is the cluster's name in EKS, and `cluster` that in the manifest.
pub(super) async fn read(
    client: &EksClient,
    cloud_name: &str,
    cluster: &str,
    running: &str,
) -> Result<Vec<Insight>, ApiError> {
    // EKS has insights only for the minor after the running one, which is the first step to any later one.
    let Some(number) = running.strip_prefix("1.").and_then(|number| number.parse::<u32>().ok()) else {
        return Ok(Vec::new());
    };
    let minor = format!("1.{}", number + 1);
    let filter = InsightsFilter::builder().categories(Category::UpgradeReadiness).kubernetes_versions(minor).build();
    let pages = client.pages(
        "ListInsights",
        |sdk, token| sdk.list_insights().cluster_name(cloud_name).filter(filter.clone()).set_next_token(token).send(),
        |page| (Some(page.insights.unwrap_or_default()), page.next_token),
    );
    let insight = |summary: &InsightSummary| {
        let status = summary.insight_status();
        Insight {
            cluster: cluster.to_owned(),
            name: summary.name().unwrap_or_default().to_owned(),
            status: status.and_then(|found| found.status()).map_or("UNKNOWN", |value| value.as_str()).to_owned(),
            reason: status.and_then(|found| found.reason()).or(summary.description()).unwrap_or_default().to_owned(),
        }
    };
    Ok(pages.await?.iter().map(insight).filter(|insight| insight.status != "PASSING").collect())
}
