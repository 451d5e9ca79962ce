//! What of a topic's messages is hidden, and from whom.

use super::access::Role;
use super::dead_letters;
use crate::TopicName;
use wildmatch::WildMatch;

/// One table of the configuration.
#[derive(Clone, Debug, PartialEq)]
pub struct MaskRule {
    /// Each is `tenant/namespace/topic`, where `*` stands for any text.
    pub topics: Vec<String>,
    pub roles: Vec<Role>,
    pub mask: Mask,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mask {
    /// Names between dots. A field is hidden wherever its path ends in them. `*` is the whole value.
    pub fields: Vec<String>,
    pub key: bool,
    /// `*` stands for any text.
    pub properties: Vec<String>,
}

impl MaskRule {
    /// Dead letters are copies, so a topic's rule holds for them too.
    fn covers(&self, topic: &TopicName) -> bool {
        let origins = dead_letters::possible_origins(topic).into_iter().map(|own| own.topic);
        std::iter::once(topic.base()).chain(origins).any(|topic| {
            let name = format!("{}/{}", topic.namespace(), topic.local_name());
            self.topics.iter().any(|pattern| WildMatch::new(pattern).matches(&name))
        })
    }
}

impl Mask {
    /// All that these rules hide from a role on a topic.
    pub fn of(rules: &[MaskRule], topic: &TopicName, role: Role) -> Self {
        let mut all = Self::default();
        for rule in rules.iter().filter(|rule| rule.roles.contains(&role) && rule.covers(topic)) {
            all.fields.extend(rule.mask.fields.iter().cloned());
            all.properties.extend(rule.mask.properties.iter().cloned());
            all.key |= rule.mask.key;
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn hides_whole_value(&self) -> bool {
        self.fields.iter().any(|field| field == "*")
    }

    /// `path` has the names from the value's root down to the field.
    pub fn hides_field(&self, path: &[impl AsRef<str>]) -> bool {
        self.fields.iter().any(|field| {
            // A name can have dots of its own.
            let mut names = path.iter().rev().flat_map(|name| name.as_ref().rsplit('.'));
            field.rsplit('.').all(|own| names.next().is_some_and(|it| it.eq_ignore_ascii_case(own)))
        })
    }

    pub fn hides_property(&self, name: &str) -> bool {
        self.properties.iter().any(|own| WildMatch::new_case_insensitive(own).matches(name))
    }
}
