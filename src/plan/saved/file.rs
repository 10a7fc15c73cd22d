//! Writes and reads the file of a saved plan.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::{NEWEST_VERSION, SavedPlan};
use crate::file::{self, Mode};
use crate::model::{Change, FORMAT_VERSION};
use crate::text::{self, digest};

const MAX_BYTES: u64 = 256 << 20;

impl SavedPlan {
    pub fn write(&self, path: &Path) -> Result<()> {
        ensure!(path != Path::new("-"), "--out needs a file, such as plan.json; `-o json` prints a plan");
        let is_input = |file: &PathBuf| file.canonicalize().ok() == path.canonicalize().ok();
        let may_be_manifest = is_yaml(path) || self.options.files.iter().any(is_input);
        ensure!(
            !path.exists() || (path.is_file() && (!may_be_manifest || Self::read(path).is_ok())),
            "--out would replace {}, which is no saved plan; name another file, such as plan.json",
            path.display()
        );
        let mut document = serde_json::to_value(self)?;
        document["formatVersion"] = self.version.into();
        document["checksum"] = digest(&document.to_string()).into();
        file::write(path, text::json(&document).as_bytes(), Mode::Private)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "{name} is past the limit of {} MiB for a saved plan",
            MAX_BYTES >> 20
        );
        let advice =
            if is_yaml(path) { "a manifest is named with -f" } else { "make a new one with `trueup plan --out FILE`" };
        let damaged = |why: &str| anyhow!("{name} is damaged, or is no saved plan: {why}; {advice}");

        let document = text::decode(&bytes).ok().and_then(|text| serde_json::from_str(&text).ok());
        let Some(Value::Object(mut document)) = document else { return Err(damaged("it is not a whole JSON object")) };
        let version =
            document.get("formatVersion").and_then(Value::as_u64).ok_or_else(|| damaged("it has no formatVersion"))?;
        ensure!(
            version <= NEWEST_VERSION,
            "{name} has format version {version}, which needs a newer trueup; upgrade, or plan again with this one"
        );
        let checksum =
            document.remove("checksum").ok_or_else(|| damaged("it has no checksum, like the output of `-o json`"))?;
        let document = Value::Object(document);
        if checksum != digest(&document.to_string()) {
            return Err(damaged("its checksum does not match, so it was edited"));
        }
        let mut saved: Self = serde_json::from_value(document).map_err(|error| damaged(&error.to_string()))?;
        saved.version = version;
        // Version 1 lists no losses, though its deletes are some.
        if version == 1 {
            saved.plan.changes = saved.plan.changes.into_iter().map(Change::with_losses).collect();
            saved.plan.summary.losses = saved.plan.changes.iter().map(|change| change.losses.len()).sum();
        }
        saved.plan.format_version = FORMAT_VERSION;
        Ok(saved)
    }
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}
