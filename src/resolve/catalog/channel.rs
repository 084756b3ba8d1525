//! A channel's upgrade graph.

use std::collections::{HashMap, HashSet};

use crate::bundle::Edges;
use crate::diagnostic::{Id, Place, Result, listed};
use crate::yaml::Node;

#[derive(Debug)]
pub struct Channel {
    pub entries: Vec<ChannelEntry>,
    pub place: Place,
}

#[derive(Debug)]
pub struct ChannelEntry {
    pub name: String,
    pub edges: Edges,
}

impl Channel {
    pub(super) fn read(document: &Node, place: Place) -> Self {
        let entry = |node: &Node| ChannelEntry {
            name: node["name"].str().into(),
            edges: Edges::read(node, &node["skipRange"]),
        };
        Self { entries: document["entries"].items().iter().map(entry).collect(), place }
    }

    /// The head, then what it replaces and so on, less what an earlier entry skips. Versions play no part.
    pub fn order(&self, name: &str) -> Result<Vec<&ChannelEntry>> {
        let invalid = |why: String| {
            Id::InvalidCatalog.at(
                self.place.clone(),
                format!("the channel {name} {why}"),
                "correct its `replaces` and `skips`, or use another channel",
            )
        };
        let by_name: HashMap<&str, &ChannelEntry> =
            self.entries.iter().map(|entry| (entry.name.as_str(), entry)).collect();
        let chain = |first| {
            std::iter::successors(Some(first), |entry: &&ChannelEntry| {
                by_name.get(entry.edges.replaces.as_str()).copied()
            })
        };

        let mut first_met_from = HashMap::new();
        for (start, entry) in self.entries.iter().enumerate() {
            let met_again =
                chain(entry).find_map(|link| first_met_from.insert(&link.name, start).map(|from| (link, from)));
            if let Some((link, _)) = met_again.filter(|(_, from)| *from == start) {
                return Err(invalid(format!("has a cycle through {}", link.name)));
            }
        }
        let superseded: HashSet<&String> = self.entries.iter().flat_map(|entry| entry.edges.named()).collect();
        let heads: Vec<&ChannelEntry> = self.entries.iter().filter(|entry| !superseded.contains(&entry.name)).collect();
        let head = match heads[..] {
            [head] => head,
            [] => return Err(invalid("has no head".into())),
            _ => return Err(invalid(format!("has several heads: {}", listed(heads.iter().map(|head| &head.name))))),
        };
        let mut skipped = HashSet::new();
        let kept = |entry: &&ChannelEntry| {
            let keep = !skipped.contains(&entry.name);
            skipped.extend(entry.edges.skips.iter().cloned());
            keep
        };
        Ok(chain(head).filter(kept).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(entries: &str) -> std::result::Result<String, String> {
        let document = crate::yaml::read_unplaced(&format!("entries: [{entries}]")).unwrap().remove(0);
        let channel = Channel::read(&document, Place::default());
        channel.order("c").map(|order| listed(order.iter().map(|entry| &entry.name))).map_err(|error| error.message)
    }

    #[test]
    fn order_follows_replaces_past_skipped_and_missing_entries() {
        let entries =
            "{name: a, replaces: gone}, {name: c, replaces: b, skips: [b, x]}, {name: b, replaces: a}, {name: x}";
        assert_eq!(order(entries).unwrap(), "c, a");
    }

    #[test]
    fn a_graph_with_no_single_head_is_refused() {
        assert!(order("").unwrap_err().contains("no head"));
        assert!(order("{name: a}, {name: b, skipRange: '<9.0.0'}").unwrap_err().contains("several heads: a, b"));
        assert!(order("{name: h}, {name: a, replaces: b}, {name: b, replaces: a}").unwrap_err().contains("cycle"));
    }
}
