//! Numbers for topic records, so that a long list can be held as four bytes a row.

use crate::{NamespaceRecord, Survey, TopicKey, TopicRecord};
use pulsarscope_core::NamespaceName;
use std::sync::{Arc, OnceLock};

/// The order of a table's records. When it ends, whoever still holds it gets their keys in that order.
#[derive(Clone, Debug, Default)]
pub(super) struct Order(Arc<OnceLock<Vec<TopicKey>>>);

impl Order {
    /// To be called before any of the records changes its place.
    pub fn end(&mut self, records: &[TopicRecord]) {
        if Arc::strong_count(&self.0) > 1 {
            self.0.get_or_init(|| records.iter().map(TopicRecord::partition_key).collect());
            *self = Self::default();
        }
    }
}

pub type Namespace<'a> = (&'a NamespaceName, &'a NamespaceRecord);

/// Counts through the records of some namespaces. A number stays its record's while topics come and go.
pub struct Numbering {
    /// Each with the number of its first record.
    namespaces: Vec<(u32, NamespaceName, Order)>,
}

impl Numbering {
    pub fn of(namespaces: &[Namespace<'_>]) -> Self {
        let mut next = 0;
        let numbered = namespaces.iter().map(|(name, record)| {
            let first = next;
            next += record.topics.records().len() as u32;
            (first, (*name).clone(), record.topics.order.clone())
        });
        Self { namespaces: numbered.collect() }
    }

    /// The number of each namespace's first record.
    pub fn firsts(&self) -> impl Iterator<Item = u32> {
        self.namespaces.iter().map(|(first, ..)| *first)
    }

    /// The index of its namespace, and that of the record there, as they were at the beginning.
    pub fn indexes(&self, number: u32) -> Option<(usize, usize)> {
        let at = self.namespaces.partition_point(|(first, ..)| *first <= number).checked_sub(1)?;
        Some((at, (number - self.namespaces.get(at)?.0) as usize))
    }

    /// `None` if its namespace has gone.
    pub fn find<'a>(&self, survey: &'a Survey, number: u32) -> Option<(Namespace<'a>, TopicKey)> {
        let (at, index) = self.indexes(number)?;
        let (_, name, Order(order)) = self.namespaces.get(at)?;
        let (name, record) = survey.namespaces.get_key_value(name)?;
        let key = match Arc::ptr_eq(order, &record.topics.order.0) {
            true => record.topics.records().get(index)?.partition_key(),
            false => order.get()?.get(index)?.clone(),
        };
        Some(((name, record), key))
    }
}
