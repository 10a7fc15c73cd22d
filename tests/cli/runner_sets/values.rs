//! An entry as the chart's values.

use super::*;

const VALUES_FILE: &str = r#"
    name: the-release
    runnerScaleSetName: "linux"
    maxRunners:
    namespaceOverride: ""
    githubConfigUrl: "https://github.example.com/enterprises/acme/"
    githubConfigSecret:
      github_token: {fromEnv: GH_TOKEN}
      github_app_id: ""
    scaleSetLabels: []
    runnerGroup: ""
    proxy:
      http: {url: "http://proxy:3128"}
      noProxy: [10.0.0.1, .svc]
    githubServerTLS:
      certificateFrom: {configMapKeyRef: {name: ca, key: ca.crt}}
      runnerMountPath: /usr/local/share/ca-certificates/
    containerMode:
      type: "dind"
      kubernetesModeServiceAccount:
        annotations:
    listenerTemplate:
      spec:
        containers:
          - name: listener
            securityContext: {runAsUser: 1000}
    listenerMetrics:
      histograms:
        gha_job_startup_duration_seconds: {labels: [repository], buckets: [0.5, 1.0, 60]}
    template:
      metadata: {labels: {tier: 1.10}}
      spec:
        tolerations: [{key: ci, operator: Exists}]
        nodeSelector:
        priorityClassName:
        affinity: null
        volumes: [{name: cache, emptyDir: {}}, {name: work, emptyDir: {sizeLimit: 2Gi}}]
        containers:
          - name: helper
            image: example.com/helper
            args: ["${HOME}", "$(POD)"]
            env:
            ports: [{containerPort: 8080}]
            envFrom: [{secretRef: {name: settings}}]
          - name: runner
            image: ghcr.io/actions/actions-runner:2.330.0
            env: [{name: DOCKER_HOST, value: "tcp://localhost:2375"}, {name: DEBUG, value: no}]
            resources: {limits: {cpu: 0.5, memory: 1Gi}, requests: {cpu: 1}}
    labels: {team: core}
    annotations: {example.com/cost-center: 0042}
    resourceMeta:
      managerRole: {labels: {only: role}}
      autoscalingListener: {labels: {app.kubernetes.io/component: watcher}}
      ephemeralRunner: {annotations: {only: runner}}
"#;

fn apply_values(site: &Site, values: &str) {
    let entry = textwrap::indent(&textwrap::dedent(values), "    ");
    let first = format!("\n  - namespace: {}{entry}", site.kube.namespace);
    site.manifest(&manifest("").replace(" []", &first));
    site.apply();
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_values_file_pastes_in() {
    let site = Site::real();
    site.kube.apply("ConfigMap", "ca", json!({"data": {"ca.crt": "…"}}));
    apply_values(&site, VALUES_FILE);
    let (set, pod) = (site.set(), site.pod());
    assert_eq!(set["spec"]["githubConfigUrl"], "https://github.example.com/enterprises/acme");
    assert_eq!(set["spec"]["ephemeralRunnerMetadata"], json!({"annotations": {"only": "runner"}}));
    assert_eq!(set["spec"]["template"]["metadata"]["labels"]["tier"], "1.10");
    assert_eq!(set["metadata"]["annotations"]["example.com/cost-center"], "0042");
    assert_eq!(names(&pod["initContainers"]), ["init-dind-externals", "dind"]);
    assert_eq!(pod["initContainers"][0]["image"], "ghcr.io/actions/actions-runner:2.330.0");
    assert_eq!(pod["initContainers"][1]["restartPolicy"], "Always");
    assert_eq!(names(&pod["containers"]), ["runner", "helper"]);
    assert_eq!(pod["containers"][1]["args"], json!(["${HOME}", "$(POD)"]));
    assert_eq!(names(&pod["volumes"]), ["github-server-tls-cert", "dind-sock", "dind-externals", "work", "cache"]);
    assert_eq!(pod["volumes"][3]["emptyDir"]["sizeLimit"], "2Gi");
    let runner = &pod["containers"][0];
    assert_eq!(runner["command"], json!(["/home/runner/run.sh"]));
    assert_eq!(
        runner["env"],
        json!([
            {"name": "DOCKER_HOST", "value": "tcp://localhost:2375"},
            {"name": "DEBUG", "value": "no"},
            {"name": "RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", "value": "120"},
            {"name": "NODE_EXTRA_CA_CERTS", "value": "/usr/local/share/ca-certificates/ca.crt"},
            {"name": "RUNNER_UPDATE_CA_CERTS", "value": "1"},
        ])
    );
    let role = site.kube.get("Role", "linux-gha-rs-manager");
    assert_eq!([&role["metadata"]["labels"]["only"], &role["metadata"]["labels"]["team"]], ["role", "core"]);
    assert_eq!(role["rules"].as_array().unwrap().last().unwrap()["resources"], json!(["configmaps"]));
    assert!(set["metadata"]["labels"]["only"].is_null());
}

#[test]
fn every_mistake_is_reported_at_once_with_its_line() {
    let world = World::new();
    world.manifest(
        "
        stack: ci
        vars: {group: ''}
        clusters: [{name: prod, kube: {context: prod}}]
        x-base: &base {namespace: runners, githubConfigUrl: 'https://github.com/acme', githubConfigSecret: github}
        runnerScaleSets:
          - {<<: *base, name: a-name-that-is-longer-than-the-forty-five-characters}
          - {<<: *base, name: my_runners}
          - {<<: *base, name: bounds, minRunners: 5, maxRunners: 2}
          - {<<: *base, name: url, githubConfigUrl: 'https://github.com'}
          - {<<: *base, name: literal, githubConfigSecret: {github_token: hunter2-hunter2}}
          - {<<: *base, name: half, githubConfigSecret: {github_app_id: 1}}
          - {<<: *base, name: claim, containerMode: {type: kubernetes}}
          - {<<: *base, name: one, scaleSetLabels: [a], runnerScaleSetLabels: [b]}
          - {<<: *base, name: labels, labels: {app.kubernetes.io/version: 0.1.0}, resourceMeta: {managerRoles: {}}}
          - {<<: *base, name: pod, template: {spec: {containers: [{name: main, image: x, resources: {limits: {memory: 1GB}}}]}}}
          - {<<: *base, name: typo, template: {spec: {nodeSelectors: {}}}}
          - {<<: *base, name: group, runnerGroup: '${var.group}'}
          - {name: bare}
        ",
    );
    insta::assert_snapshot!(world.run(&["plan"]).fails().never_says("hunter2").stderr, @r"
    error: trueup.yaml:6:23: the name has 52 characters, and a runner set's at most 45; shorten it
    error: trueup.yaml:7:23: `name` must be a name of lower-case letters, digits, hyphens and dots, with a letter or digit first and last, not `my_runners`
    error: trueup.yaml:8:43: `minRunners` (5) is above `maxRunners` (2); lower it, or raise that
    error: trueup.yaml:9:45: `githubConfigUrl` must be the URL of an organization, a repository or an enterprise, such as https://github.com/acme, not `https://github.com`
    error: trueup.yaml:10:67: `github_token` must be written as {fromEnv: VARIABLE}, since a manifest holds no credential
    error: trueup.yaml:11:49: `githubConfigSecret` lacks github_app_installation_id and github_app_private_key; it takes either github_token, or all of github_app_id, github_app_installation_id, github_app_private_key
    error: trueup.yaml:12:45: `kubernetes` mode needs `kubernetesModeWorkVolumeClaim`, or a volume named `work`; add one, or use `kubernetes-novolume`
    error: trueup.yaml:13:71: `scaleSetLabels` has another value at trueup.yaml:13:44; remove one of the two
    error: trueup.yaml:14:40: trueup or the controller sets `app.kubernetes.io/version`; remove it
    error: trueup.yaml:14:90: unknown key `managerRoles` in `resourceMeta`; did you mean `managerRole`?
    error: trueup.yaml:15:58: the controller needs a container named `runner`; rename or add one
    error: trueup.yaml:15:111: `memory` must be a Kubernetes quantity, such as 500m, 0.5 or 256Mi
    error: trueup.yaml:16:47: unknown key `nodeSelectors` in `spec`; did you mean `nodeSelector`?
    error: trueup.yaml:17:43: `runnerGroup` is empty here; give its variable a value, or write `default`
    error: trueup.yaml:18:5: `runnerScaleSets` lacks `githubConfigSecret`; add `githubConfigSecret: …`
    error: trueup.yaml:18:5: `runnerScaleSets` lacks `githubConfigUrl`; add `githubConfigUrl: …`
    error: trueup.yaml:18:5: `runnerScaleSets` lacks `namespace`; add `namespace: …`
    ");
    assert!(world.requests().is_empty());
}

#[test]
fn a_plan_shows_the_entry_rather_than_its_objects() {
    let site = Site::stand_in();
    site.declare(&format!("{FROM_ENV}, maxRunners: 20, containerMode: {{type: dind}}"));
    assert_eq!(
        site.diff(),
        [
            r#"containerMode.type null -> "dind""#,
            r#"githubConfigSecret.github_token null -> "(sensitive)""#,
            r#"githubConfigUrl null -> "https://github.com/acme""#,
            "maxRunners null -> 20",
            r#"namespace null -> "runners""#,
            r#"version null -> "0.14.2""#,
        ]
    );
    site.apply();
    assert_eq!(
        site.declare("maxRunners: 30, containerMode: {type: dind}, labels: {team: core}").diff(),
        [
            r#"labels.team null -> "core""#,
            r#"githubConfigSecret "linux-gha-rs-github-secret" -> "github""#,
            "maxRunners 20 -> 30",
            r#"Secret/linux-gha-rs-github-secret "no longer needed" -> null"#,
        ]
    );
}
