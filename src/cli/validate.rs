//! `trueup validate`.

use anyhow::Result;
use serde_json::json;

use super::args::{Format, ManifestArgs};
use super::console::{self, Console};
use super::errors_of;
use crate::manifest::Manifest;
use crate::model::FORMAT_VERSION;
use crate::render;
use crate::render::markdown::Comment;

pub fn run(args: &ManifestArgs, console: Console) -> Result<u8> {
    let loaded = args.load();
    let errors = loaded.as_ref().err().map(errors_of).unwrap_or_default();
    let manifest = loaded.ok();
    let warnings = manifest.as_ref().map(|manifest| manifest.warnings.clone()).unwrap_or_default();
    let checks = manifest.as_ref().map(Manifest::check_names).unwrap_or_default();
    let stack = manifest.map(|manifest| manifest.stack);
    let verdict = match &stack {
        Some(stack) if checks.is_empty() => format!("The manifest of stack {stack} is valid."),
        Some(stack) => {
            let listed: Vec<_> = checks.iter().map(|(name, sort)| format!("{name} ({sort})")).collect();
            format!("The manifest of stack {stack} is valid. Its checks were not run: {}.", listed.join(", "))
        }
        None => "The manifest is not valid.".to_owned(),
    };
    console::print(&match console.format {
        Format::Text if errors.is_empty() => verdict + "\n",
        Format::Text => String::new(),
        Format::Json => render::json(&json!({
            "formatVersion": FORMAT_VERSION,
            "valid": errors.is_empty(),
            "stack": stack,
            "checks": Vec::from_iter(checks.iter().map(|(name, sort)| json!({"name": name, "type": sort}))),
            "warnings": warnings,
            "errors": errors,
        })),
        Format::Markdown => {
            let mut comment = Comment::new("validate", &verdict);
            // The reader of a comment cannot run it again with -v.
            let list_all = true;
            comment.errors("Errors", &errors, list_all);
            comment.warnings(&warnings, list_all);
            comment.finish()
        }
    })?;
    Ok(console.conclude(&warnings, &errors))
}
