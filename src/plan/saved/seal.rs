//! Lets a saved plan recognise a hidden value without helping anybody to guess it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use argon2::{Algorithm, Argon2, Block, Params, Version};
use serde_json::{Value, json};

use crate::text::digest;

/// Argon2id's cost. It is part of the stored format, so it is not left to the library's defaults.
const MEMORY_IN_KIB: u32 = 19 * 1024;
const PASSES: u32 = 2;

pub struct Sealer<'a> {
    salt: &'a str,
    /// A fleet mostly shares its secrets, and each hash takes tens of milliseconds.
    known: HashMap<String, String>,
    /// All hashes share one block of working memory. The allocator does not reuse a freed one, so a block
    /// for each would add up to gigabytes on a large fleet.
    memory: Vec<Block>,
}

impl<'a> Sealer<'a> {
    pub fn new(salt: &'a str) -> Self {
        Self { salt, known: HashMap::new(), memory: Vec::new() }
    }

    pub fn values(&mut self, before: &Value, after: &Value) -> Result<String> {
        self.slow_hash(json!([before, after]).to_string())
    }

    /// To try a guess against the result, one must first put it through the slow hash.
    pub fn digest(&mut self, whole: &str, secrets: Option<&str>) -> Result<String> {
        match secrets {
            Some(secrets) => Ok(digest(&(self.slow_hash(secrets.to_owned())? + whole))),
            None => Ok(whole.to_owned()),
        }
    }

    fn slow_hash(&mut self, text: String) -> Result<String> {
        if let Some(hash) = self.known.get(&text) {
            return Ok(hash.clone());
        }
        let mut bytes = [0; 32];
        let cost = Params::new(MEMORY_IN_KIB, PASSES, 1, Some(bytes.len())).context("cannot hash a hidden value")?;
        self.memory.resize(cost.block_count(), Block::default());
        Argon2::new(Algorithm::Argon2id, Version::V0x13, cost)
            .hash_password_into_with_memory(text.as_bytes(), self.salt.as_bytes(), &mut bytes, &mut self.memory)
            .context("cannot hash a hidden value")?;
        let hash: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        self.known.insert(text, hash.clone());
        Ok(hash)
    }
}
