//! The items of a list that match its filter, for a bulk change.

use crate::lists::{self, TopicFilter};
use crate::ranking::ListQuery;
use crate::subscriptions;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::units::count;
use pulsarscope_engine::bulk::{Item, MOST_ITEMS};
use pulsarscope_engine::request::Subscription;
use pulsarscope_survey::Surveyor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Namespaces,
    Topics,
    Subscriptions,
}

impl List {
    pub const ALL: [Self; 3] = [Self::Namespaces, Self::Topics, Self::Subscriptions];

    pub fn key(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Topics => "topics",
            Self::Subscriptions => "subscriptions",
        }
    }

    pub fn parse(key: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|list| list.key() == key);
        known.ok_or_else(|| "it takes namespaces, topics or subscriptions".to_owned())
    }

    /// In the order of their names. Pulsar's own are never among them.
    pub fn matching(
        self,
        surveyor: &Surveyor,
        filter: &TopicFilter,
        query: ListQuery,
    ) -> Result<Vec<Item>, Error> {
        let query = &ListQuery {
            sort: String::new(),
            reversed: false,
            offset: 0,
            limit: MOST_ITEMS,
            with_system: false,
            ..query
        };
        let rows = match self {
            Self::Namespaces => lists::namespaces(&surveyor.survey(), &filter.area, query)
                .map(|row| Item::Namespace(row.name)),
            Self::Topics => lists::topics(surveyor, query, filter).map(|row| Item::Topic(row.name)),
            Self::Subscriptions => {
                subscriptions::ranked(surveyor, &filter.area, query, |_, own| {
                    Item::Subscription(Subscription {
                        topic: own.topic(),
                        name: own.name.to_owned(),
                    })
                })
            }
        };
        if rows.total > MOST_ITEMS {
            let why = format!(
                "{} {} match, and a bulk change takes {}; narrow the filter",
                count(rows.total as u64),
                self.key(),
                count(MOST_ITEMS as u64)
            );
            return Err(Error::new(ErrorKind::InvalidInput, why));
        }
        Ok(rows.rows.filter(|item| !item.namespace().is_system()).collect())
    }
}
