//! What is live, for `status`: the unhealthy first, then all else with what is alike folded, then counts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use textwrap::core::display_width;

use super::table::{GAP, Table, paragraph};
use super::text::{BOLD, RED};
use super::{fold, groups};
use crate::model::{Action, Address, Cluster, Status};
use crate::text::{MOST_LISTED, list_some};

/// A grid's first column, in which a longer list of clusters wraps.
const CLUSTERS_WIDTH: usize = 20;
const NOTHING: &str = "-";

/// One resource, as the JSON has it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub address: Address,
    pub kind: &'static str,
    pub owners: Vec<String>,
    /// `None` for what the manifest has no say in.
    pub in_sync: Option<bool>,
    pub action: Option<Action>,
    /// Why its entry or its cluster is paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<String>,
    /// The minor of an EKS cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<String>,
    #[serde(flatten)]
    pub status: Status,
    #[serde(skip)]
    pub cluster: Arc<Cluster>,
}

impl Row {
    /// One that has no owner, and that the manifest has no say in.
    pub fn new(address: Address, kind: &'static str, cluster: Arc<Cluster>, status: Status) -> Self {
        let owners = Vec::new();
        Self { address, kind, owners, in_sync: None, action: None, paused: None, kubernetes: None, status, cluster }
    }

    pub fn is_unhealthy(&self) -> bool {
        self.status.healthy == Some(false)
    }

    /// How it stands to the manifest or, where that has no say, whose it is.
    fn state(&self) -> String {
        match (self.in_sync, self.action) {
            (Some(true), _) if self.paused.is_some() => "paused".to_owned(),
            (Some(false), _) if self.paused.is_some() => "paused, out of sync".to_owned(),
            (Some(true), _) => "in sync".to_owned(),
            (Some(false), Some(action)) => format!("to {}", action.word()),
            _ if self.owners.is_empty() => "no owner".to_owned(),
            _ => format!("owner: {}", self.owners.join(", ")),
        }
    }

    /// The version, and under it all that is not as it should be.
    fn cell(&self) -> Vec<String> {
        let version = Some(self.status.version.clone()).filter(|version| !version.is_empty());
        let health = (self.status.healthy != Some(true)).then(|| self.status.health.clone());
        let state = (self.in_sync != Some(true) || self.paused.is_some()).then(|| self.state());
        version.into_iter().chain(health).chain(state).collect()
    }
}

pub struct View<'a> {
    /// Sorted by address.
    pub rows: Vec<&'a Row>,
    /// Whether a long list of clusters is spelt out.
    pub list_all: bool,
}

impl<'a> View<'a> {
    pub fn text(&self, width: usize) -> String {
        let (unhealthy, others): (Vec<&Row>, Vec<&Row>) = self.rows.iter().partition(|row| row.is_unhealthy());
        let mut blocks = Vec::new();
        if let Some(first) = unhealthy.first() {
            let advice = paragraph(&format!("For more: trueup describe {}", first.address), width, "").join("\n");
            let list = self.list(&unhealthy).text_with_notes(width);
            blocks.push(format!("{RED}{BOLD}Unhealthy{BOLD:#}\n{list}{advice}\n"));
        }
        let mut listed = Vec::new();
        for kind in fold(others, |row| row.kind) {
            match self.grids(&kind, width) {
                Some(grids) => blocks.extend(grids.iter().map(|grid| grid.text_within(width))),
                None => listed.extend(kind),
            }
        }
        if !listed.is_empty() {
            blocks.push(self.list(&listed).text_with_notes(width));
        }
        blocks.iter().map(|block| format!("{block}\n")).collect()
    }

    /// All rows in one list, the unhealthy first.
    pub fn table(&self) -> Table {
        let mut rows = self.rows.clone();
        rows.sort_by_key(|row| !row.is_unhealthy());
        self.list(&rows)
    }

    /// Resources of one name that are in the same state share a line. Unhealthy ones are all named, however many they are.
    fn list(&self, rows: &[&'a Row]) -> Table {
        let groups = fold(rows.iter().copied(), |row| {
            let status = &row.status;
            (row.address.resource(), &status.version, &status.health, row.state(), &status.details)
        });
        let cells = |group: &Vec<&Row>| {
            let row = group[0];
            let (address, whereabouts) = match group.len() {
                1 => (row.address.to_string(), None),
                _ => {
                    let names: Vec<_> = group.iter().map(|row| row.address.cluster()).collect();
                    let names = super::clusters(&names, self.list_all || row.is_unhealthy());
                    (format!("*/{}", row.address.resource()), Some(format!("on {names}")))
                }
            };
            let version = if row.status.version.is_empty() { NOTHING } else { &row.status.version };
            let notes = whereabouts.into_iter().chain(row.status.details.iter().cloned()).collect();
            vec![vec![address], vec![version.to_owned()], vec![row.status.health.clone()], vec![row.state()], notes]
        };
        Table {
            header: vec!["ADDRESS", "VERSION", "HEALTH", "STATE", "DETAILS"],
            rows: groups.iter().map(cells).collect(),
        }
    }

    /// One kind's clusters by its resources, in as many grids as it takes to fit. `None` where a list
    /// serves better: for one cluster, for resources with details to tell, and on a very narrow screen.
    fn grids(&self, rows: &[&Row], width: usize) -> Option<Vec<Table<String>>> {
        let clusters: BTreeSet<_> = rows.iter().map(|row| row.address.cluster()).collect();
        if clusters.len() < 2 || rows.iter().any(|row| !row.status.details.is_empty()) {
            return None;
        }
        // The unhealthy have their place in the grid too, where a gap would say that they are not there.
        let mut columns: BTreeMap<&str, Column> = BTreeMap::new();
        for row in self.rows.iter().filter(|row| row.kind == rows[0].kind) {
            let title = row.address.name().unwrap_or(row.address.noun());
            let column = columns.entry(title).or_insert_with(|| Column { title, cells: BTreeMap::new() });
            column.cells.insert(row.address.cluster(), row.cell());
        }
        // A name is followed by a comma, and may stand on a line that is indented.
        let longest_name =
            columns.values().flat_map(|column| column.cells.keys()).map(|name| display_width(name)).max()?;
        let first_width = CLUSTERS_WIDTH.max(longest_name + 3);
        let of_kind = self.rows.iter().filter(|row| row.kind == rows[0].kind);
        let minors = of_kind.filter_map(|row| Some((row.address.cluster(), vec![row.kubernetes.clone()?])));
        let minors = Some(Column { title: "K8S", cells: minors.collect() }).filter(|column| !column.cells.is_empty());
        let bands = bands(minors.into_iter().chain(columns.into_values()), width.checked_sub(first_width)?)?;
        Some(bands.iter().map(|band| self.grid(band, first_width)).collect())
    }

    /// Clusters that are the same in all of these columns share a row. The largest group comes last. A large
    /// one goes by the labels that set it apart.
    fn grid(&self, columns: &[Column], first_width: usize) -> Table<String> {
        let cells = |cluster: &str| -> Vec<Vec<String>> {
            let cell = |column: &Column| column.cells.get(cluster).cloned().unwrap_or_else(|| vec![NOTHING.to_owned()]);
            columns.iter().map(cell).collect()
        };
        let clusters: BTreeSet<&str> = columns.iter().flat_map(|column| column.cells.keys().copied()).collect();
        let kinds: BTreeSet<_> =
            self.rows.iter().filter(|row| clusters.contains(row.address.cluster())).map(|row| row.kind).collect();
        let of_kinds = self.rows.iter().filter(|row| kinds.contains(row.kind));
        let by_name: BTreeMap<_, _> = of_kinds.map(|row| (row.address.cluster(), &*row.cluster)).collect();
        let mut groups = fold(clusters, |cluster| cells(cluster));
        groups.sort_by_key(Vec::len);
        let row = |names: &Vec<&str>| {
            let by_labels = || groups::by_labels(names, &by_name).filter(|_| names.len() > MOST_LISTED);
            let label = match groups.len() {
                _ if self.list_all => names.join(", "),
                _ if let Some(label) = by_labels() => label,
                _ if names.len() <= MOST_LISTED || Some(names) != groups.last() => list_some(names),
                1 if names.len() == by_name.len() => format!("all {}", names.len()),
                1 => format!("{} clusters", names.len()),
                _ => format!("{} others", names.len()),
            };
            [vec![paragraph(&label, first_width, "")], cells(names[0])].concat()
        };
        let titles = columns.iter().map(|column| column.title.to_owned());
        Table {
            header: std::iter::once("CLUSTERS".to_owned()).chain(titles).collect(),
            rows: groups.iter().map(row).collect(),
        }
    }
}

/// One resource's cells, by cluster.
struct Column<'a> {
    title: &'a str,
    cells: BTreeMap<&'a str, Vec<String>>,
}

/// Splits the columns into runs that each fit in `room`. `None` if one does not fit by itself.
fn bands<'a>(columns: impl Iterator<Item = Column<'a>>, room: usize) -> Option<Vec<Vec<Column<'a>>>> {
    let mut bands: Vec<Vec<Column>> = Vec::new();
    let mut left = 0;
    for column in columns {
        let lines = column.cells.values().flatten().map(|line| display_width(line));
        let needed = GAP + lines.fold(display_width(column.title), usize::max);
        if needed > left {
            bands.push(Vec::new());
            left = room;
        }
        left = left.checked_sub(needed)?;
        bands.last_mut()?.push(column);
    }
    Some(bands)
}

/// The number that are live of each kind. A kind's `type` fact, such as egress or ingress, is counted apart.
pub fn counts(rows: &[Row]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for row in rows.iter().filter(|row| !row.status.is_absent()) {
        let of_type = row.status.facts.get("type").and_then(|fact| fact.as_str()).map(|word| format!("{word} "));
        *counts.entry(format!("{}{}", of_type.unwrap_or_default(), row.kind)).or_default() += 1;
    }
    counts
}

/// The closing sentences. `stack` is `None` where no manifest has a say.
pub fn summary(rows: &[Row], stack: Option<&str>) -> Vec<String> {
    let count = |test: fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
    let live: Vec<_> = counts(rows).iter().map(|(what, count)| format!("{count} {what}")).collect();
    let live = format!("Live: {}.", if live.is_empty() { "nothing".to_owned() } else { live.join(", ") });
    let health =
        format!("{} unhealthy, {} healthy.", count(Row::is_unhealthy), count(|row| row.status.healthy == Some(true)));
    let sync = stack.map(|stack| {
        let (in_sync, not) = (count(|row| row.in_sync == Some(true)), count(|row| row.in_sync == Some(false)));
        format!("Stack {stack}: {in_sync} in sync, {not} out of sync.")
    });
    let minors: BTreeSet<_> = rows.iter().filter_map(|row| row.kubernetes.as_ref()).collect();
    let minors = (!minors.is_empty()).then(|| format!("Kubernetes: {}.", list_some(&Vec::from_iter(minors))));
    [live].into_iter().chain(minors).chain(sync).chain([health]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADDONS: [&str; 4] = ["aws-ebs-csi-driver", "coredns", "kube-proxy", "vpc-cni"];

    /// 40 clusters of 4 add-ons, with one that is unhealthy and one that has drifted.
    fn fleet() -> Vec<Row> {
        let row = |cluster: usize, addon: &str| Row {
            address: Address::new(&format!("prod-{cluster:02}"), "addon", Some(addon)),
            kind: "eksAddons",
            owners: vec!["platform".into()],
            in_sync: Some(true),
            action: None,
            paused: None,
            kubernetes: None,
            cluster: Arc::default(),
            status: Status {
                version: "v1.11.4-eksbuild.2".into(),
                health: "ACTIVE".into(),
                healthy: Some(true),
                ..Status::default()
            },
        };
        let mut rows: Vec<_> = (0..40).flat_map(|cluster| ADDONS.map(|addon| row(cluster, addon))).collect();
        let details = vec!["InsufficientNumberOfReplicas: The add-on is unhealthy because it lacks replicas.".into()];
        rows[33].status =
            Status { health: "DEGRADED".into(), healthy: Some(false), details, ..rows[33].status.clone() };
        rows[83].in_sync = Some(false);
        rows[83].action = Some(Action::Update);
        rows
    }

    fn shown(rows: &[Row], width: usize) -> String {
        let text = View { rows: rows.iter().collect(), list_all: false }.text(width);
        anstream::adapter::strip_str(&text).to_string()
    }

    #[test]
    fn a_fleet_folds_into_a_screen_with_the_unhealthy_on_top() {
        let rows = fleet();
        insta::assert_snapshot!(shown(&rows, 80) + &summary(&rows, Some("platform")).join("\n"), @r"
        Unhealthy
        ADDRESS                VERSION             HEALTH    STATE
        prod-08/addon/coredns  v1.11.4-eksbuild.2  DEGRADED  in sync
            InsufficientNumberOfReplicas: The add-on is unhealthy because it lacks
              replicas.
        For more: trueup describe prod-08/addon/coredns

        CLUSTERS   aws-ebs-csi-driver  coredns             kube-proxy
        prod-08    v1.11.4-eksbuild.2  v1.11.4-eksbuild.2  v1.11.4-eksbuild.2
                                       DEGRADED
        39 others  v1.11.4-eksbuild.2  v1.11.4-eksbuild.2  v1.11.4-eksbuild.2

        CLUSTERS   vpc-cni
        prod-20    v1.11.4-eksbuild.2
                   to update
        39 others  v1.11.4-eksbuild.2

        Live: 160 eksAddons.
        Stack platform: 159 in sync, 1 out of sync.
        1 unhealthy, 159 healthy.
        ");
    }

    #[test]
    fn it_fits_any_width_without_cutting_a_name_or_a_version() {
        for width in [36, 40, 60, 80, 120, 200] {
            let text = shown(&fleet(), width);
            assert!(text.lines().all(|line| line.chars().count() <= width), "{width}\n{text}");
            assert!(ADDONS.iter().chain(&["v1.11.4-eksbuild.2", "prod-20"]).all(|word| text.contains(word)), "{text}");
        }
    }
}
