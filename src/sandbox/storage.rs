//! The folder that holds the state and the clients' configuration files.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::State;
use crate::file::{self, Mode};

const STATE_FILE: &str = "state.json";

pub(super) enum Storage {
    Persistent { folder: PathBuf, _lock: File },
    Temporary(TempDir),
}

impl Storage {
    pub fn open(dir: Option<&Path>) -> Result<Self> {
        let Some(dir) = dir else {
            return Ok(Self::Temporary(TempDir::with_prefix("trueup-sandbox-")?));
        };
        let open = || -> std::io::Result<Self> {
            fs::create_dir_all(dir)?;
            let lock = File::create(dir.join("lock"))?;
            if lock.try_lock().is_err() {
                eprintln!("Waiting for another trueup that uses {}", dir.display());
                lock.lock()?;
            }
            Ok(Self::Persistent { folder: std::path::absolute(dir)?, _lock: lock })
        };
        open().with_context(|| format!("cannot use {} as the sandbox's folder", dir.display()))
    }

    pub fn folder(&self) -> &Path {
        match self {
            Self::Persistent { folder, .. } => folder,
            Self::Temporary(folder) => folder.path(),
        }
    }

    pub fn is_persistent(&self) -> bool {
        matches!(self, Self::Persistent { .. })
    }

    pub fn load(&self) -> Result<State> {
        let path = self.folder().join(STATE_FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(State::default()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is damaged; delete it to start a new sandbox", path.display()))
    }

    pub fn save(&self, state: &[u8]) -> Result<()> {
        file::write(&self.folder().join(STATE_FILE), state, Mode::Private)
    }
}
