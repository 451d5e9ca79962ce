//! What is asked of a list.

use crate::conditions::Conditions;
use pulsarscope_core::internal::scalable::split_segment;
use pulsarscope_core::internal::split_partition;
use pulsarscope_protocol::page::{Param, View};

const PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 1000;

/// The parameters that all lists share.
#[derive(Clone, Default)]
pub struct ListQuery {
    /// In lower case. All must occur in the name.
    pub words: Vec<String>,
    pub conditions: Conditions,
    /// The partition that a word names. The word itself is then its topic's name.
    pub partition: Option<u32>,
    /// The key of a figure; empty for the order of names.
    pub sort: String,
    pub reversed: bool,
    pub offset: usize,
    pub limit: usize,
    pub with_system: bool,
}

impl ListQuery {
    /// For a list whose rows have figures that conditions can test.
    pub fn with_conditions(query: &View) -> Self {
        let typed = query.text(Param::Filter).to_lowercase();
        let (conditions, names) = Conditions::split(&typed);
        match conditions.is_empty() {
            true => Self::of(query),
            false => Self {
                conditions,
                ..Self::of(&query.clone().with(Param::Filter, &names.join(" ")))
            },
        }
    }

    pub fn of(query: &View) -> Self {
        let number = |name| query.get(name).and_then(|text| text.parse::<usize>().ok());
        // A pasted full name, or a partition's or a segment's, finds its topic.
        let bare = |word: &str| {
            let segment = word.strip_prefix("segment://").and_then(split_segment);
            let other = || split_partition(word.rsplit("://").next().unwrap_or(word)).0;
            segment.map_or_else(other, |(topic, ..)| topic).to_owned()
        };
        Self {
            words: query
                .get(Param::Filter)
                .unwrap_or_default()
                .to_lowercase()
                .split_whitespace()
                .map(bare)
                .collect(),
            conditions: Conditions::default(),
            partition: query.get(Param::Filter).and_then(|typed| {
                typed.split_whitespace().find_map(|word| split_partition(word).1)
            }),
            sort: query.get(Param::Sort).unwrap_or_default().to_owned(),
            reversed: query.flag(Param::Reverse),
            offset: number(Param::Offset).unwrap_or(0),
            limit: number(Param::Limit).unwrap_or(PAGE_SIZE).clamp(1, MAX_PAGE_SIZE),
            with_system: query.flag(Param::System),
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let name = name.to_lowercase();
        let mut partitions = name
            .split([' ', ','])
            .filter_map(|word| self.partition.and(split_partition(word).1))
            .peekable();
        self.words.iter().all(|word| name.contains(word))
            && (partitions.peek().is_none() || partitions.any(|index| self.admits(Some(index))))
    }

    /// A row for a whole topic passes a filter for any of its partitions.
    pub fn admits(&self, partition: Option<u32>) -> bool {
        self.partition.zip(partition).is_none_or(|(wanted, own)| wanted == own)
    }
}
