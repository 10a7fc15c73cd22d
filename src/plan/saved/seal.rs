//! Lets a saved plan recognise a hidden value without helping anybody to guess it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use argon2::{Algorithm, Argon2, Params, Version};
use serde_json::json;

use crate::model::{Concealed, Digest};
use crate::text::digest;

/// Argon2id's cost. It is part of the stored format, so it is not left to the library's defaults.
const MEMORY_IN_KIB: u32 = 19 * 1024;
const PASSES: u32 = 2;

pub struct Sealer<'a> {
    salt: &'a str,
    /// A fleet mostly shares its secrets, and each hash takes tens of milliseconds.
    known: HashMap<String, String>,
}

impl<'a> Sealer<'a> {
    pub fn new(salt: &'a str) -> Self {
        Self { salt, known: HashMap::new() }
    }

    pub fn values(&mut self, values: &Concealed) -> Result<String> {
        self.slow_hash(json!([values.before, values.after]).to_string())
    }

    /// To try a guess against the result, one must first put it through the slow hash.
    pub fn digest(&mut self, of_change: &Digest) -> Result<String> {
        match &of_change.secrets {
            Some(secrets) => Ok(digest(&(self.slow_hash(secrets.clone())? + &of_change.whole))),
            None => Ok(of_change.whole.clone()),
        }
    }

    fn slow_hash(&mut self, text: String) -> Result<String> {
        if let Some(hash) = self.known.get(&text) {
            return Ok(hash.clone());
        }
        let mut bytes = [0; 32];
        Params::new(MEMORY_IN_KIB, PASSES, 1, Some(bytes.len()))
            .map(|cost| Argon2::new(Algorithm::Argon2id, Version::V0x13, cost))
            .and_then(|argon2| argon2.hash_password_into(text.as_bytes(), self.salt.as_bytes(), &mut bytes))
            .context("cannot hash a hidden value")?;
        let hash: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        self.known.insert(text, hash.clone());
        Ok(hash)
    }
}
