//! trueup in an operator's shell: the commands that only read, help, the sandbox and the examples.

mod completions;
mod describe;
mod diff;
mod examples;
mod export;
mod generated;
mod help;
mod init;
mod outdated;
mod sandbox;
mod status;
mod untidy;

const AKS: &str = "00000000-0000-0000-0000-000000000000/platform/eu";
/// Both clusters of `two_clouds`, named with no manifest.
const AD_HOC: [&str; 6] = ["--eks", "us", "--region", "us-east-1", "--aks", AKS];

fn in_repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
