//! A scalable topic's segments.

use pulsarscope_core::internal::scalable::KeyRange;
use serde_json::{Map, Value, json};

#[derive(Clone, Debug)]
pub struct Segment {
    pub keys: KeyRange,
    parents: Vec<u32>,
    /// Each with its epoch and its time.
    created: (u64, u64),
    pub sealed: Option<(u64, u64)>,
}

/// A segment's id is its index. It is empty for any other kind of topic.
#[derive(Clone, Debug, Default)]
pub struct Segments(pub Vec<Segment>);

impl Segments {
    pub fn even(count: u32, now: u64) -> Self {
        let bound = |index: u32| 65_536 / count * index;
        let segment = |index| {
            let end = if index + 1 == count { u16::MAX } else { (bound(index + 1) - 1) as u16 };
            let keys = KeyRange { start: bound(index) as u16, end };
            Segment { keys, parents: Vec::new(), created: (0, now), sealed: None }
        };
        Self((0..count).map(segment).collect())
    }

    pub fn get(&self, id: u32) -> Option<&Segment> {
        self.0.get(id as usize)
    }

    fn epoch(&self) -> u64 {
        self.0.last().map_or(0, |last| last.created.0)
    }

    fn active_keys(&self, id: u32) -> Option<KeyRange> {
        self.get(id).filter(|own| own.sealed.is_none()).map(|own| own.keys)
    }

    fn replace(&mut self, parents: &[u32], children: &[KeyRange], now: u64) {
        let created = (self.epoch() + 1, now);
        for id in parents {
            self.0.get_mut(*id as usize).into_iter().for_each(|own| own.sealed = Some(created));
        }
        let child = |&keys| Segment { keys, parents: parents.to_vec(), created, sealed: None };
        self.0.extend(children.iter().map(child));
    }

    pub fn split(&mut self, id: u32, now: u64) -> Option<()> {
        let halves = self.active_keys(id)?.halves()?;
        self.replace(&[id], &halves, now);
        Some(())
    }

    pub fn merge(&mut self, first: u32, second: u32, now: u64) -> Option<()> {
        let keys = self.active_keys(first)?.joined(self.active_keys(second)?)?;
        self.replace(&[first, second], &[keys], now);
        Some(())
    }

    pub fn metadata(&self) -> Value {
        let segment = |(id, own): (u32, &Segment)| {
            let children = (0..).zip(&self.0).filter(|(_, other)| other.parents.contains(&id));
            let sealed = own.sealed.map_or((-1, -1), |(epoch, at)| (epoch as i64, at as i64));
            let fields = json!({
                "segmentId": id,
                "hashRange": {"start": own.keys.start, "end": own.keys.end},
                "state": if own.sealed.is_some() { "SEALED" } else { "ACTIVE" },
                "parentIds": own.parents,
                "childIds": children.map(|(child, _)| child).collect::<Vec<u32>>(),
                "createdAtEpoch": own.created.0, "createdAtMs": own.created.1,
                "sealedAtEpoch": sealed.0, "sealedAtMs": sealed.1,
            });
            (id.to_string(), fields)
        };
        let segments: Map<_, _> = (0..).zip(&self.0).map(segment).collect();
        json!({"epoch": self.epoch(), "nextSegmentId": self.0.len(), "segments": segments, "properties": {}})
    }
}
