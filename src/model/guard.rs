//! Decides whether what would be written now is still what was approved.

use super::{Action, Change, Difference};

/// How a change departs from the approved one.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unapproved {
    #[error(
        "`{}` was approved, and it now needs `{}`{}",
        approved.word(),
        now.word(),
        first.as_ref().map(|difference| format!(" ({difference})")).unwrap_or_default()
    )]
    Action { approved: Action, now: Action, first: Option<Box<Difference>> },
    #[error("{0} was not approved")]
    Value(Box<Difference>),
    #[error("a hidden value in {0} is not the one that was approved")]
    Hidden(String),
    #[error(
        "its entry in the manifest, or what that leads to, such as its cluster or recommended policies, is not the approved one"
    )]
    Source,
    #[error("this loss was not approved: {0}")]
    Loss(String),
    #[error("it was made anew since, and the approval was for the one before")]
    Instance,
}

/// `Ok` when `now` is the approved change, or what remains of it after an earlier attempt.
pub fn covers(approved: &Change, now: &Change) -> Result<(), Unapproved> {
    if now.action == Action::Wait {
        return Ok(());
    }
    if !follows_from(approved.action, now) {
        let first = now.diff.first().cloned().map(Box::new);
        return Err(Unapproved::Action { approved: approved.action, now: now.action, first });
    }
    // The digest ties the approval to the whole entry, so a resource that is being built may get
    // any value that it still lacks, though the plan showed only the main ones.
    let is_being_built = matches!(approved.action, Action::Create | Action::Replace) && now.action != Action::Replace;
    for difference in &now.diff {
        if difference.routine || approved.diff.iter().any(|listed| continues(listed, difference)) {
            continue;
        }
        // A value from the environment is no part of the entry, so the digest does not cover it. If it is not
        // the one that was approved, it is refused even for a resource that is being built.
        if difference.concealed.is_some() && approved.diff.iter().any(|listed| looks_alike(listed, difference)) {
            return Err(Unapproved::Hidden(difference.path.clone()));
        }
        if !(is_being_built && difference.before.is_null()) {
            return Err(Unapproved::Value(Box::new(difference.clone())));
        }
    }
    let mut losses = now.losses.iter().zip(&now.loss_codes);
    if let Some((loss, _)) = losses.find(|(_, code)| !approved.loss_codes.contains(code)) {
        return Err(Unapproved::Loss(loss.clone()));
    }
    let is_a_namesake = approved.instance.as_ref().zip(now.instance.as_ref()).is_some_and(|(then, now)| then != now);
    if is_a_namesake && !is_being_built {
        return Err(Unapproved::Instance);
    }
    if approved.digest != now.digest {
        return Err(Unapproved::Source);
    }
    Ok(())
}

/// Whether the approved action, carried out in part, can leave `now`'s action to do.
fn follows_from(approved: Action, now: &Change) -> bool {
    use Action::{Adopt, Create, Delete, Release, Replace, Update, Wait};
    match (approved, now.action) {
        (Create | Adopt | Replace, Update) | (Replace, Create) => true,
        (Wait, Update) => now.diff.iter().all(|difference| difference.routine),
        // All that is left of a removal is trueup's own trace of the resource.
        (Delete | Update, Release) => !now.diff.is_empty() && now.diff.iter().all(|difference| difference.routine),
        _ => approved == now.action,
    }
}

/// Whether both show the same values at the same path, whatever they hide.
fn looks_alike(approved: &Difference, now: &Difference) -> bool {
    approved.path == now.path && approved.before == now.before && approved.after == now.after
}

/// Whether `now` leads to the approved value, from a point on the approved way to it.
fn continues(approved: &Difference, now: &Difference) -> bool {
    let is_on_the_way = (approved.before == now.before || approved.via.contains(&now.before))
        && now.via.iter().all(|step| approved.via.contains(step));
    approved.path == now.path && approved.after == now.after && approved.concealed == now.concealed && is_on_the_way
}

#[cfg(test)]
mod tests {
    use Action::{Adopt, Create, Delete, Replace, Update, Wait};

    use super::*;
    use crate::model::Digest;

    fn change(action: Action, diff: &[Difference]) -> Change {
        Change::example(action, diff.to_vec())
    }

    fn of(instance: &str, change: Change) -> Change {
        Change { instance: Some(instance.to_owned()), ..change }
    }

    fn version(before: Option<u32>, via: &[u32], after: u32) -> Difference {
        Difference { via: via.iter().map(|&step| step.into()).collect(), ..Difference::new(["version"], before, after) }
    }

    fn password(before: &str, after: &str) -> Change {
        change(Update, &[Difference::new(["env", "password"], before, after)])
    }

    fn new_password(value: &str) -> Change {
        change(Create, &[Difference::new(["env", "password"], (), value)])
    }

    #[test]
    fn what_remains_of_an_approved_change_is_covered() {
        let (upgrade, tag) = (version(Some(1), &[2, 3], 4), Difference::new(["tags", "team"], (), "core"));
        let cases = [
            (change(Update, &[upgrade.clone(), tag.clone()]), change(Update, std::slice::from_ref(&tag))),
            (change(Adopt, std::slice::from_ref(&upgrade)), change(Update, &[version(Some(2), &[3], 4)])),
            (change(Create, &[version(None, &[], 4)]), change(Update, std::slice::from_ref(&tag))),
            (of("old", change(Replace, &[])), of("new", change(Update, std::slice::from_ref(&tag)))),
            (change(Wait, &[]), change(Update, &[tag.routine()])),
            (change(Delete, &[]), change(Wait, &[])),
            (
                change(Update, &[upgrade.clone().losing("hurt", "it hurts")]),
                change(Update, &[upgrade.clone().losing("hurt", "it does harm")]),
            ),
            (password("a", "b"), password("a", "b")),
            (new_password("a"), new_password("a")),
        ];
        for (approved, now) in cases {
            assert_eq!(covers(&approved, &now), Ok(()), "{now:?}");
        }
    }

    #[test]
    fn anything_else_is_refused_with_its_reason() {
        let upgrade = || change(Update, &[version(Some(1), &[], 4)]);
        let another_entry = Digest { whole: "other".to_owned(), ..Digest::default() };
        let cases = [
            (upgrade(), change(Update, &[version(Some(2), &[], 4)]), "version: 2 -> 4 was not approved"),
            (upgrade(), change(Update, &[version(Some(1), &[], 5)]), "version: 1 -> 5 was not approved"),
            (upgrade(), change(Update, &[version(Some(1), &[3], 4)]), "was not approved"),
            (upgrade(), change(Delete, &[]), "it now needs `delete`"),
            (change(Create, &[]), change(Adopt, &[]), "it now needs `adopt`"),
            (change(Wait, &[]), upgrade(), "it now needs `update`"),
            (
                upgrade(),
                change(Update, &[version(Some(1), &[], 4).losing("hurt", "it hurts")]),
                "loss was not approved: it hurts",
            ),
            (of("old", change(Delete, &[])), of("new", change(Delete, &[])), "made anew since"),
            (of("old", change(Replace, &[])), of("new", change(Replace, &[])), "made anew since"),
            (upgrade(), Change { digest: another_entry, ..upgrade() }, "its entry in the manifest"),
            (password("a", "b"), password("rotated", "b"), "a hidden value in env.password"),
            (password("a", "b"), password("a", "other"), "a hidden value in env.password"),
            (new_password("a"), new_password("other"), "a hidden value in env.password"),
        ];
        for (approved, now, reason) in cases {
            let refusal = covers(&approved, &now).expect_err(reason).to_string();
            assert!(refusal.contains(reason), "{refusal}");
        }
    }
}
