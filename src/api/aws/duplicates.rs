//! Entries for EKS clusters of one name and region, which only their accounts tell apart.
//! If two lead to one cluster, one could delete what the other declares.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::model::Eks;

struct Entry {
    name: String,
    eks: Eks,
    account: Option<String>,
}

/// By region and the cluster's name there.
#[derive(Default)]
pub struct Duplicates(Mutex<HashMap<(String, String), Vec<Entry>>>);

impl Duplicates {
    pub fn add(&self, name: &str, eks: &Eks) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entries = all.entry((eks.region.clone(), eks.name.clone())).or_default();
        if entries.iter().all(|entry| entry.name != name) {
            entries.push(Entry { name: name.to_owned(), eks: eks.clone(), account: None });
        }
    }

    /// Notes the account that an entry leads to. Once two lead to the same, it fails for both.
    pub fn settle(&self, eks: &Eks, account: &str) -> Result<(), String> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(entries) = all.get_mut(&(eks.region.clone(), eks.name.clone())) else { return Ok(()) };
        for entry in entries.iter_mut().filter(|entry| has_same_credentials(&entry.eks, eks)) {
            entry.account.get_or_insert_with(|| account.to_owned());
        }
        let in_account: Vec<_> = entries.iter().filter(|entry| entry.account.as_deref() == Some(account)).collect();
        match in_account[..] {
            [first, second, ..] => Err(format!(
                "{} and {} lead to the same cluster, in account {account}; declare it once",
                second.name, first.name
            )),
            _ => Ok(()),
        }
    }
}

/// Discovery fills in the account of an entry that states none, so that alone makes no difference.
fn has_same_credentials(entry: &Eks, used: &Eks) -> bool {
    let (entry, used) = (&entry.access, &used.access);
    entry.profile == used.profile
        && entry.role_arn == used.role_arn
        && (entry.account.is_none() || entry.account == used.account)
}
