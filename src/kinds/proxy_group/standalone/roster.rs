//! Who serves a Tailscale Service. A Service belongs to the whole tailnet, so its comment, a stored
//! format, lists its groups: `trueup v1 stack:STACK members:CLUSTER/GROUP@INSTANCE+…`.
//!
//! Version 2 has one such section for each of several stacks, and the first of them owns the Service.
//! In version 3, `=PORT,PORT` follows a member that has moved to other ports than the Service's.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::api::tailscale::Service;

/// A Service's ports or tags, as the API spells them.
pub type Names = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub stack: String,
    /// `CLUSTER/GROUP`, for people. Clusters are renamed and rebuilt, so it identifies nothing.
    pub name: String,
    /// `None` before the group has an anchor.
    pub instance: Option<String>,
    /// The ports that it has moved to, while the Service keeps its own for other members.
    pub ports: Option<Names>,
}

impl Member {
    pub fn new(stack: &str, cluster: &str, group: &str, instance: Option<String>) -> Self {
        Self { stack: stack.to_owned(), name: format!("{cluster}/{group}"), instance, ports: None }
    }

    /// By its name, so it misses a member whose cluster has been renamed since.
    pub fn is_on(&self, stack: &str, cluster: &str) -> bool {
        self.stack == stack && self.name.rsplit_once('/').is_some_and(|(own, _)| own == cluster)
    }

    fn is(&self, other: &Self) -> bool {
        self.instance.is_some() && self.instance == other.instance
    }

    /// Whether it is an earlier group that had the other's stack, cluster and name.
    fn precedes(&self, other: &Self) -> bool {
        self.stack == other.stack && self.name == other.name && !self.is(other)
    }

    fn entry(&self) -> String {
        let ports = self.ports.as_ref().map(|ports| format!("={}", Vec::from_iter(ports.iter().cloned()).join(",")));
        format!("{}@{}{}", self.name, self.instance.as_deref().unwrap_or_default(), ports.unwrap_or_default())
    }
}

/// The owner's members come first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster(Vec<Member>);

impl Roster {
    /// `None` when the comment is not one that this release can read.
    pub fn of(service: &Service) -> Option<Self> {
        let mut sections = service.comment.as_ref()?.split(" stack:");
        sections.next().filter(|header| ["trueup v1", "trueup v2", "trueup v3"].contains(header))?;
        let mut members = Vec::new();
        for section in sections {
            let (stack, entries) = section.split_once(" members:")?;
            for entry in entries.split('+') {
                let (name, rest) = entry.rsplit_once('@')?;
                let mut parts = rest.split('=');
                members.push(Member {
                    stack: stack.to_owned(),
                    name: name.to_owned(),
                    instance: parts.next().map(str::to_owned),
                    ports: parts.next().map(|ports| ports.split(',').map(str::to_owned).collect()),
                });
            }
        }
        Some(Self(members))
    }

    /// The roster of a Service that `member` may serve: it is on it, or a group of its stack is.
    pub fn admitting(service: &Service, member: &Member) -> Result<Self> {
        let is_trueups = service.comment.as_ref().is_some_and(|comment| comment.starts_with("trueup v"));
        let why = match Self::of(service) {
            Some(roster) if roster.find(member).is_some() || roster.has_stack(&member.stack) => return Ok(roster),
            Some(roster) => format!("belongs to stack {}", roster.owner().unwrap_or_default()),
            None if is_trueups => "has a comment that was edited, or needs a newer trueup".to_owned(),
            None => "was not made by trueup".to_owned(),
        };
        bail!(
            "the Tailscale Service {} exists and {why}, so it is left alone; use another name for the entry",
            service.name
        )
    }

    pub fn comment(&self) -> String {
        let section = |members: &[Member]| {
            let entries: Vec<_> = members.iter().map(Member::entry).collect();
            format!(" stack:{} members:{}", members[0].stack, entries.join("+"))
        };
        let sections: Vec<_> = self.0.chunk_by(|one, next| one.stack == next.stack).map(section).collect();
        let version = match sections.len() {
            _ if self.0.iter().any(|member| member.ports.is_some()) => 3,
            2.. => 2,
            _ => 1,
        };
        format!("trueup v{version}{}", sections.concat())
    }

    pub fn members(&self) -> &[Member] {
        &self.0
    }

    /// The stack that decides the Service's ports and tags.
    pub fn owner(&self) -> Option<&str> {
        self.0.first().map(|member| member.stack.as_str())
    }

    pub fn has_stack(&self, stack: &str) -> bool {
        self.0.iter().any(|member| member.stack == stack)
    }

    /// How the group is listed, which may be under an earlier stack or name.
    pub fn find(&self, member: &Member) -> Option<&Member> {
        self.0.iter().find(|listed| listed.is(member))
    }

    pub fn without(&self, member: &Member) -> Self {
        Self(self.0.iter().filter(|listed| !listed.is(member)).cloned().collect())
    }

    pub fn has_predecessor_of(&self, member: &Member) -> bool {
        self.0.iter().any(|listed| listed.precedes(member))
    }

    pub fn without_predecessors_of(&self, member: &Member) -> Self {
        Self(self.0.iter().filter(|listed| !listed.precedes(member)).cloned().collect())
    }

    /// The names of the members that have not moved to these ports.
    pub fn unmoved(&self, ports: &Names) -> Vec<&str> {
        self.0.iter().filter(|member| member.ports.as_ref() != Some(ports)).map(|member| member.name.as_str()).collect()
    }

    /// The roster once the Service has changed its ports, so that no member waits for that.
    pub fn moved(self) -> Self {
        Self(self.0.into_iter().map(|member| Member { ports: None, ..member }).collect())
    }

    /// The owner stays the owner for as long as it has a member.
    pub fn with(&self, member: &Member) -> Self {
        let mut members = self.without(member).0;
        members.push(member.clone());
        members.sort_by_cached_key(|member| (self.owner() != Some(member.stack.as_str()), member.clone()));
        Self(members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHARED: &str = "trueup v1 stack:net members:a/in@1+b/in@2";

    fn service(comment: &str) -> Service {
        Service { name: "svc:web".to_owned(), comment: Some(comment.to_owned()), ..Service::default() }
    }

    fn member(stack: &str, cluster: &str, instance: &str) -> Member {
        Member::new(stack, cluster, "in", Some(instance.to_owned()))
    }

    #[test]
    fn joining_changes_only_the_entry_of_that_very_group() {
        let mixed = "trueup v2 stack:net members:b/in@2 stack:new members:a/in@1";
        let moving = "trueup v3 stack:net members:a/in@1=tcp:443,tcp:8080+b/in@2";
        let ports = Some(["tcp:443", "tcp:8080"].map(str::to_owned).into());
        let cases = [
            (SHARED, Member { ports, ..member("net", "a", "1") }, moving),
            (moving, member("net", "a", "1"), SHARED),
            (SHARED, member("net", "a", "1"), SHARED),
            (SHARED, member("net", "z", "1"), "trueup v1 stack:net members:b/in@2+z/in@1"),
            (SHARED, member("net", "a", "3"), "trueup v1 stack:net members:a/in@1+a/in@3+b/in@2"),
            (SHARED, member("new", "a", "1"), mixed),
            (mixed, member("new", "b", "2"), "trueup v1 stack:new members:a/in@1+b/in@2"),
            (SHARED, member("early", "b", "2"), "trueup v2 stack:net members:a/in@1 stack:early members:b/in@2"),
        ];
        for (before, member, after) in cases {
            let joined = Roster::admitting(&service(before), &member).unwrap().with(&member);
            assert_eq!(joined.comment(), after);
            assert_eq!(Roster::of(&service(after)), Some(joined));
        }
    }

    #[test]
    fn a_group_does_not_leave_for_another_of_the_same_name() {
        let roster = Roster::of(&service(SHARED)).unwrap();
        assert_eq!(roster.without(&member("net", "a", "3")), roster);
        assert_eq!(roster.without(&Member::new("net", "a", "in", None)), roster);
    }

    #[test]
    fn a_service_of_others_is_refused() {
        let cases = [
            (SHARED, "belongs to stack net"),
            ("by hand", "was not made by trueup"),
            ("trueup v4 anything", "needs a newer trueup"),
        ];
        for (comment, why) in cases {
            let error = Roster::admitting(&service(comment), &member("other", "a", "3")).unwrap_err();
            assert!(error.to_string().contains(why), "{error}");
        }
    }
}
