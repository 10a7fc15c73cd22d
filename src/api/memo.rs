//! Reads that many clusters share, made once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::error::{ApiError, Class};

/// How long a failure stands for those who ask next.
const SHARED_FOR: Duration = Duration::from_secs(2);

type Cell<V> = Arc<tokio::sync::Mutex<Option<(Result<V, ApiError>, Instant)>>>;

/// Callers that ask at once share one read, and its failure too; a later caller tries again.
pub struct Memo<K, V>(Mutex<HashMap<K, Cell<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn cells(&self) -> std::sync::MutexGuard<'_, HashMap<K, Cell<V>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn get<F: Future<Output = Result<V, ApiError>>>(
        &self,
        key: K,
        read: impl FnOnce() -> F,
    ) -> Result<V, ApiError> {
        self.get_if(key, |_| true, read).await
    }

    /// Reads again when the value that is held no longer passes `is_fresh`.
    pub async fn get_if<F>(
        &self,
        key: K,
        is_fresh: impl FnOnce(&V) -> bool,
        read: impl FnOnce() -> F,
    ) -> Result<V, ApiError>
    where
        F: Future<Output = Result<V, ApiError>>,
    {
        let asked = Instant::now();
        let cell = self.cells().entry(key).or_default().clone();
        let mut held = cell.lock().await;
        match &*held {
            Some((Ok(value), at)) if *at > asked || is_fresh(value) => return Ok(value.clone()),
            Some((Err(error), at)) if asked.duration_since(*at) < SHARED_FOR => {
                return Err(error.clone());
            }
            _ => {}
        }
        let result = Box::pin(read()).await;
        // A read that was withheld, as when its own change has timed out, says nothing about the API.
        // It is not remembered, so the others that wait for this value read it themselves.
        if !result.as_ref().is_err_and(|error| error.class == Class::Withheld) {
            *held = Some((result.clone(), Instant::now()));
        }
        result
    }

    /// The value that is held, if there is one. It makes no read.
    pub fn peek(&self, key: &K) -> Option<V> {
        let cell = self.cells().get(key)?.clone();
        cell.try_lock().ok()?.as_ref()?.0.as_ref().ok().cloned()
    }

    pub fn forget(&self, key: &K) {
        self.cells().remove(key);
    }

    pub fn clear(&self) {
        self.cells().clear();
    }
}
