//! Runs a kubeconfig's exec plugin. The `kube` crate would run it several times for one client,
//! on the runtime's own threads, with no time limit, and would put its output into errors.

use std::pin::pin;
use std::process::{Output, Stdio};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::config::{AuthInfo, ExecConfig};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::api::ApiError;
use crate::clock::Clock;

const TIME_LIMIT: Duration = Duration::from_secs(20);
/// Plugins are heavy programs: a fleet's worth at once would all time out.
const AT_ONCE: usize = 16;
/// A plugin this slow gives up its slot, so that one which hangs does not hold up the others.
const SLOW: Duration = Duration::from_secs(2);

pub struct Plugins {
    slots: Semaphore,
    clock: Clock,
}

impl Plugins {
    pub fn new(clock: &Clock) -> Self {
        Self { slots: Semaphore::new(AT_ONCE), clock: clock.clone() }
    }

    /// Puts the plugin's credential into `user`, and says when it expires.
    pub async fn log_in(
        &self,
        plugin: &ExecConfig,
        context: &str,
        user: &mut AuthInfo,
    ) -> Result<Option<SystemTime>, ApiError> {
        let program = plugin.command.as_deref().unwrap_or_default();
        let failure = |what: &str| {
            ApiError::fatal(format!(
                "the exec plugin `{program}` of the kubeconfig context {context} {what}; run `kubectl --context {context} version` to log in or see why"
            ))
        };
        let output = match self.run(command(program, plugin)).await {
            None => return Err(failure("did not finish in time")),
            Some(Err(error)) => return Err(failure(&format!("cannot be started: {error}"))),
            Some(Ok(output)) if !output.status.success() => {
                return Err(failure(&format!("failed ({})", output.status)));
            }
            Some(Ok(output)) => output,
        };
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let field = |name: &str| reply["status"][name].as_str().filter(|text| !text.is_empty());
        user.token = field("token").map(Into::into);
        match field("clientCertificateData").zip(field("clientKeyData")) {
            Some((certificate, key)) => {
                user.client_certificate_data = Some(STANDARD.encode(certificate));
                user.client_key_data = Some(STANDARD.encode(key).into());
            }
            None if user.token.is_none() => return Err(failure("printed no credential")),
            None => {}
        }
        Ok(field("expirationTimestamp").and_then(|end| end.parse::<jiff::Timestamp>().ok()).map(SystemTime::from))
    }

    async fn run(&self, mut command: Command) -> Option<std::io::Result<Output>> {
        let slot = self.slots.acquire().await;
        let mut running = pin!(timeout(self.clock.scaled_limit(TIME_LIMIT), command.output()));
        if let Ok(finished) = timeout(SLOW, &mut running).await {
            return finished.ok();
        }
        drop(slot);
        running.await.ok()
    }
}

fn command(program: &str, plugin: &ExecConfig) -> Command {
    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": false}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
}
