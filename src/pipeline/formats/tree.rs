//! Conversations that are saved as a tree, in which an edited prompt is a sibling of the one that it replaces.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

pub struct Node<'a, Message> {
    pub id: &'a str,
    pub parent: &'a str,
    pub time: Option<Timestamp>,
    pub message: Message,
}

/// The messages from the root to `current` or, if no node has that id, to the newest leaf.
/// Where no node names a parent, they are all one branch.
pub fn shown_branch<Message>(nodes: Vec<Node<Message>>, current: &str) -> Vec<Message> {
    let parents: HashSet<&str> = nodes.iter().map(|node| node.parent).collect();
    if !nodes.iter().any(|node| !node.id.is_empty() && parents.contains(node.id)) {
        return nodes.into_iter().map(|node| node.message).collect();
    }
    let newest =
        nodes.iter().filter(|node| !parents.contains(node.id)).max_by_key(|node| node.time).map(|node| node.id);
    let mut nodes: HashMap<_, _> = nodes.into_iter().map(|node| (node.id, node)).collect();
    let (mut next, mut branch) = (nodes.remove(current).or_else(|| nodes.remove(newest?)), Vec::new());
    while let Some(node) = next {
        next = nodes.remove(node.parent);
        branch.push(node.message);
    }
    branch.reverse();
    branch
}
