//! The only place that knows of the sandbox: it makes the manifest's clusters there, and leads the
//! real clients to it through their own environment variables.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::args::{Format, Global, ManifestArgs};
use super::console::Console;
use super::sandbox_args::{Advance, Command, DegradeArgs, ServeArgs, TroubleArgs};
use super::signals::Signals;
use super::{console, kinds};
use crate::kind::Prerequisite;
use crate::manifest::inventory::KubeEntry;
use crate::manifest::{Discovery, Manifest, Problems};
use crate::model::access::AwsAccess;
use crate::model::cluster::{KubeAccess, KubeSource};
use crate::model::tags::Tags;
use crate::model::{Aks, Cloud, Cluster, Eks, Warning};
use crate::render::{self, inert};
use crate::sandbox::rehearsal::{self, Trouble};
use crate::sandbox::{Running, Sandbox, Seed, SeedCloud, SeedCluster, Settings, State};
use crate::text::{digest, suggest};

const REAL_SETTINGS: [&str; 9] =
    ["AWS_", "AZURE_", "ARM_", "TAILSCALE_", "KUBE", "ACTIONS_ID_TOKEN_", "SSL_CERT_", "IDENTITY_", "MSI_"];
/// How many clusters a `discover` entry finds in each region or subscription.
const CLUSTERS_TO_FIND: usize = 3;

/// Must be called before any other thread exists.
pub fn enter(folder: &Path, manifest: &mut Manifest) -> Result<Running> {
    redirect(manifest);
    crate::api::mark_simulated();
    let sandbox = Sandbox::open(Some(folder), &seed(manifest), Settings::default())?;
    // SAFETY: the process has one thread: neither the runtime nor the sandbox's server has started.
    unsafe {
        real_settings().iter().for_each(|name| std::env::remove_var(name));
        sandbox.environment().iter().for_each(|(name, value)| std::env::set_var(name, value));
    }
    manifest.rehearsal_url = Some(sandbox.checks_url());
    console::diagnose(&format!(
        "Sandbox: the clouds are simulated, with their state in {}\n",
        inert(&folder.display().to_string())
    ));
    Ok(sandbox.start())
}

/// The variables that are set now, and would lead a client to a real service.
fn real_settings() -> Vec<String> {
    let is_real = |name: &str| REAL_SETTINGS.iter().any(|prefix| name.starts_with(prefix)) || name.ends_with("_PROXY");
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| is_real(&name.to_uppercase())).collect()
}

/// Commands that lead a POSIX shell's clients to the sandbox, and nowhere else.
fn shell_script(environment: &[(String, String)]) -> String {
    let is_left_over = |name: &String| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && environment.iter().all(|(ours, _)| ours != name)
    };
    let unset = real_settings().into_iter().filter(is_left_over).map(|name| format!("unset {name}\n"));
    let export = |(name, value): &(String, String)| format!("export {name}='{}'\n", value.replace('\'', r"'\''"));
    unset.chain(environment.iter().map(export)).collect()
}

/// No variable leads a client away from a kubeconfig that the manifest names.
fn still_real(manifest: &Manifest) -> Vec<String> {
    let names_a_file = |cluster: &&Cluster| {
        matches!(cluster.kube, Some(KubeAccess { source: KubeSource::Context { kubeconfig: Some(_), .. }, .. }))
    };
    let declared = manifest.clusters.iter().filter(names_a_file).map(|cluster| format!("cluster {}", cluster.name));
    let discovered = manifest.discover.iter().filter(
        |discovery| matches!(&discovery.entry.kube, Some(KubeEntry::Settings(settings)) if settings.kubeconfig.is_some()),
    );
    let subjects = declared.chain(discovered.map(|_| "a `discover` entry".to_owned()));
    subjects
        .map(|subject| {
            format!("{subject} names its own kubeconfig, which is used as it is unless trueup runs with --sandbox")
        })
        .collect()
}

pub fn run(command: &Command, global: &Global, _: Console) -> Result<u8> {
    let spoil = |args: &TroubleArgs, trouble| {
        rehearse(&args.manifest, global, |state| {
            rehearsal::spoil(state, &args.name, args.version.as_deref(), &args.clusters, &trouble)
        })
    };
    match command {
        Command::Serve(args) => serve(args, global),
        Command::Degrade(DegradeArgs { trouble, check: Some(name) }) => {
            let known = manifest_if_any(&trouble.manifest)?.map(|manifest| manifest.check_names());
            if let Some(known) = known.filter(|known| !known.contains_key(name)) {
                bail!("--check {name} names no check; {}", suggest(name, known.keys().map(String::as_str)));
            }
            spoil(trouble, Trouble::FailsCheck(name.clone()))
        }
        Command::Degrade(args) => spoil(&args.trouble, Trouble::Degraded),
        Command::Fail(args) => spoil(args, Trouble::Failed),
        Command::Heal(args) => {
            rehearse(&args.manifest, global, |state| rehearsal::heal(state, args.name.as_deref(), &args.clusters))
        }
        Command::Upgrade(args) => rehearse(&args.manifest, global, |state| rehearsal::upgrade(state, &args.clusters)),
        Command::Advance(args) => rehearse(&args.manifest, global, |state| {
            let span = match args.time {
                Advance::By(span) => span,
                Advance::To(time) => (time.duration_since(state.now()).try_into().ok()).with_context(|| {
                    format!("it is {:.0} in the sandbox, and its clock never goes back", state.now())
                })?,
            };
            state.skip(span)?;
            Ok(vec![format!("It is now {} in the sandbox.", state.now().strftime("%a %F %R UTC"))])
        }),
    }
}

fn folder_of(global: &Global) -> &Path {
    global.sandbox.as_deref().unwrap_or(Path::new(".trueup-sandbox"))
}

/// The sandbox's own commands need no manifest once its clusters exist.
fn manifest_if_any(args: &ManifestArgs) -> Result<Option<Manifest>> {
    let has_manifest = !args.files.is_empty() || Path::new("trueup.yaml").exists();
    has_manifest.then(|| args.load()).transpose()
}

/// Changes the sandbox's state, and prints the lines that say how.
fn rehearse(
    args: &ManifestArgs,
    global: &Global,
    change: impl FnOnce(&mut State) -> Result<Vec<String>>,
) -> Result<u8> {
    let mut manifest = manifest_if_any(args)?;
    manifest.iter_mut().for_each(redirect);
    let done = crate::sandbox::edit(folder_of(global), &manifest.as_ref().map(seed).unwrap_or_default(), change)?;
    console::print(&done.iter().map(|line| format!("{}\n", inert(line))).collect::<String>())?;
    Ok(0)
}

fn serve(args: &ServeArgs, global: &Global) -> Result<u8> {
    let manifest = manifest_if_any(&args.manifest)?;
    let warnings: Vec<_> = manifest.iter().flat_map(still_real).map(Warning::of_run).collect();
    console::diagnose(&render::text::warnings(&warnings, global.verbose > 0));
    let seed = manifest.as_ref().map(seed).unwrap_or_default();
    let defaults = Settings::default();
    let settings = Settings {
        latency: args.latency.unwrap_or(defaults.latency),
        rate_limit: args.rate_limit,
        operation_time: args.operation_time.unwrap_or(defaults.operation_time),
        ..defaults
    };
    let folder = if args.ephemeral { None } else { Some(folder_of(global)) };
    let sandbox = Sandbox::open(folder, &seed, settings)?;
    let environment = sandbox.environment();
    let _running = sandbox.start();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let signals = Signals::listen()?;
        signals.wind_down_first();
        console::print(&match args.output.format {
            Format::Json => render::json(&environment.into_iter().collect::<Tags>()),
            Format::Text | Format::Markdown => shell_script(&environment),
        })?;
        console::diagnose("Sandbox: serving simulated clouds on loopback until interrupted\n");
        signals.stop.cancelled().await;
        Ok(signals.exit_code().unwrap_or(0))
    })
}

/// The account that an identity has in the sandbox. A profile with no `account` gets one of its own.
fn account(access: &AwsAccess) -> Option<String> {
    let invented =
        |profile: &String| digest(profile).bytes().take(12).map(|byte| char::from(b'0' + byte % 10)).collect();
    access.account().map(str::to_owned).or_else(|| access.profile.as_ref().map(invented))
}

/// The profile that gives a cluster with only an `account` credentials for that account.
fn own_profile(access: &AwsAccess) -> Option<String> {
    if access.role_arn.is_some() {
        return None;
    }
    access.account.as_ref().map(|account| format!("account-{account}"))
}

/// Takes back the profile that [`redirect`] has added.
pub fn restore_access(cluster: &mut Cluster) {
    if let Some(Cloud::Eks(eks)) = &mut cluster.cloud
        && eks.access.profile == own_profile(&eks.access)
    {
        eks.access.profile = None;
    }
}

/// Points the manifest's own profiles and kubeconfig files at the sandbox's.
fn redirect(manifest: &mut Manifest) {
    let with_profile = |access: &mut AwsAccess| {
        access.profile = access.profile.clone().or_else(|| own_profile(access));
    };
    for cluster in &mut manifest.clusters {
        if let Some(Cloud::Eks(eks)) = &mut cluster.cloud {
            with_profile(&mut eks.access);
        }
        if let Some(KubeAccess { source: source @ KubeSource::Context { .. }, .. }) = &mut cluster.kube {
            *source = KubeSource::Context { context: cluster.name.clone(), kubeconfig: None };
        }
    }
    for discovery in &mut manifest.discover {
        discovery.entry.access = discovery.entry.aws_access();
        with_profile(&mut discovery.entry.access);
        discovery.context = None;
        if let Some(KubeEntry::Settings(settings)) = &mut discovery.entry.kube {
            settings.context = None;
            settings.kubeconfig = None;
        }
    }
}

/// A cluster for the sandbox to make.
struct ClusterToMake {
    cluster: Cluster,
    /// Its tags in the cloud, by which discovery finds it.
    tags: Tags,
}

fn seed(manifest: &Manifest) -> Seed {
    let declared = manifest.clusters.iter().filter(|cluster| !cluster.retired);
    let declared = declared.map(|cluster| ClusterToMake { cluster: cluster.clone(), tags: Tags::new() });
    let all: Vec<_> = declared.chain(manifest.discover.iter().flat_map(to_find)).collect();
    let accesses = all.iter().filter_map(|one| one.cluster.eks()).map(|eks| &eks.access);
    let profiles: BTreeSet<_> =
        accesses.filter_map(|access| Some((access.profile.clone()?, account(access)))).collect();
    Seed {
        profiles: profiles.into_iter().collect(),
        clusters: all.iter().map(|one| seed_cluster(manifest, &one.cluster, &one.tags)).collect(),
    }
}

/// Clusters for a `discover` entry to find. They are named after its first tag, where that can be a name.
fn to_find(discovery: &Discovery) -> Vec<ClusterToMake> {
    let entry = &discovery.entry;
    let tags = entry.match_tags.clone().unwrap_or_default();
    let stem = match tags.values().next() {
        Some(value) if value.chars().all(|c| c.is_ascii_alphanumeric()) => value.as_str(),
        _ => "found",
    };
    let prefix = entry.prefix.as_ref().map_or("", |prefix| prefix);
    let to_make = |name: &str, place: &str, cloud: Cloud| {
        let cluster = Cluster {
            name: format!("{prefix}{name}.{place}"),
            cloud: Some(cloud),
            labels: tags.clone().into_iter().chain(entry.labels.clone().unwrap_or_default()).collect(),
            vars: entry.vars.clone().unwrap_or_default(),
            ..Cluster::default()
        };
        ClusterToMake { cluster: cluster.with_built_in_labels(), tags: tags.clone() }
    };
    let mut found = Vec::new();
    for number in 1..=CLUSTERS_TO_FIND {
        let name = format!("{stem}-{number}");
        for region in entry.eks.iter().flat_map(|eks| &eks.regions) {
            let eks =
                Eks { region: region.to_string(), name: name.clone(), access: entry.aws_access(), exclusive: false };
            found.push(to_make(&name, region, Cloud::Eks(eks)));
        }
        for id in entry.aks.iter().flat_map(|aks| &aks.subscriptions) {
            let group = format!("fleet-{}", &digest(id)[..4]);
            let aks = Aks { subscription: id.to_string(), resource_group: group.clone(), name: name.clone() };
            found.push(to_make(&name, &group, Cloud::Aks(aks)));
        }
    }
    found
}

/// A cluster with what the manifest's entries expect to find on it.
fn seed_cluster(manifest: &Manifest, cluster: &Cluster, tags: &Tags) -> SeedCluster {
    let cloud = match cluster.cloud.clone() {
        Some(Cloud::Eks(eks)) => SeedCloud::Eks { account: account(&eks.access), region: eks.region, name: eks.name },
        Some(Cloud::Aks(Aks { subscription, resource_group, name })) => {
            SeedCloud::Aks { subscription, resource_group, name, pools: Vec::new() }
        }
        None => SeedCloud::None,
    };
    let context = match &cluster.kube {
        Some(KubeAccess { source: KubeSource::Context { context, .. }, .. }) => context.clone(),
        _ => cluster.name.clone(),
    };
    let mut seed = SeedCluster { context, cloud, tags: tags.clone(), ..SeedCluster::default() };
    for kind in kinds::all() {
        let Some(section) = manifest.sections.get(kind.key()) else { continue };
        let merged = section.merged(&section.within_reach(cluster), cluster, &manifest.vars, &mut Problems::default());
        let entries: Vec<_> = merged.into_iter().map(|merged| merged.node).collect();
        for prerequisite in kind.prerequisites(&entries) {
            provide(&mut seed, prerequisite);
        }
    }
    seed
}

fn provide(seed: &mut SeedCluster, prerequisite: Prerequisite) {
    match prerequisite {
        Prerequisite::NodePool(name) => {
            if let SeedCloud::Aks { pools, .. } = &mut seed.cloud {
                pools.push(name);
            }
        }
        Prerequisite::ControllerOf(of) => {
            seed.controllers.insert(of.api_version.to_owned());
        }
        Prerequisite::Object(object) => seed.objects.push(object.json),
    }
}
