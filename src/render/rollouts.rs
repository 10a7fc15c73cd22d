//! The rollouts that are under way, with which `status` opens.

use super::markdown::Comment;
use super::table::{Table, paragraph};
use super::text::BOLD;
use super::{inert, minute};
use crate::plan::{UnderWay, WaveProgress};
use crate::text::list_some;

fn headline(rollout: &UnderWay) -> String {
    let state = if rollout.stopped { "Stopped rolling out" } else { "Rolling out" };
    format!("{state} {}: {}", rollout.resource, list_some(&rollout.change))
}

fn waiting(rollout: &UnderWay) -> String {
    match rollout.next_due {
        Some(time) => format!("Waiting until {}: {}.", minute(time), rollout.waiting_for),
        None => format!("Waiting for: {}.", rollout.waiting_for),
    }
}

fn table(rollout: &UnderWay) -> Table {
    let row = |wave: &WaveProgress| {
        let name =
            wave.group.as_ref().map_or_else(|| wave.wave.to_string(), |group| format!("{} ({group})", wave.wave));
        let health = if wave.unhealthy == 0 { "healthy".to_owned() } else { format!("{} unhealthy", wave.unhealthy) };
        let expected = wave.expected_at.map_or_else(|| "-".to_owned(), minute);
        [name, format!("{}/{}", wave.done, wave.total), health, expected].map(|cell| vec![cell]).to_vec()
    };
    Table { header: vec!["WAVE", "DONE", "HEALTH", "EXPECTED"], rows: rollout.waves.iter().map(row).collect() }
}

pub fn text(rollouts: &[UnderWay], width: usize) -> String {
    let block = |rollout: &UnderWay| {
        let [headline, waiting] =
            [headline(rollout), waiting(rollout)].map(|text| paragraph(&inert(&text), width, "").join("\n"));
        format!("{BOLD}{headline}{BOLD:#}\n{}{waiting}\n\n", table(rollout).text_within(width))
    };
    rollouts.iter().map(block).collect()
}

pub fn add_markdown(comment: &mut Comment, rollouts: &[UnderWay]) {
    for rollout in rollouts {
        comment.remark(&headline(rollout));
        comment.table(&table(rollout).markdown());
        comment.remark(&waiting(rollout));
    }
}
