//! Figures over time: by the minute for two days, and by the half hour for thirty.

use crate::store::{Kind, Row, SHARDS};
use crate::{Figure, Figures, Grid, HOUR, History, MINUTE, Subject};
use pulsarscope_client::transport::lock;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

pub(crate) const HALF_HOUR: u64 = HOUR / 2;
/// The points of a list's small trend, which covers an hour.
const TREND_POINTS: usize = 20;
const TREND_STEP: u64 = HOUR / TREND_POINTS as u64;

/// It stands for a subject in a row. A hash that cannot be aimed keeps one tenant from naming a
/// topic so that it shows another's figures.
pub(crate) type Id = [u8; 8];

pub(crate) fn id_of(subject: &Subject) -> Id {
    let hash = Sha256::digest(serde_json::to_vec(subject).unwrap_or_default());
    hash.first_chunk().copied().unwrap_or_default()
}

fn shard_of(id: &Id) -> u8 {
    id[0] % SHARDS
}

/// One for each shard that has something. `kind` tells it from the shard.
pub(crate) fn rows(
    kind: fn(u8) -> Kind,
    at: u64,
    all: impl IntoIterator<Item = (Id, Figures)>,
) -> Vec<Row> {
    let mut shards = BTreeMap::<u8, Vec<(Id, Vec<u8>)>>::new();
    for (id, figures) in all {
        let packed = postcard::to_allocvec(&figures.codes()).unwrap_or_default();
        shards.entry(shard_of(&id)).or_default().push((id, packed));
    }
    let row = |(shard, entries)| {
        Some(Row { kind: kind(shard), at, data: postcard::to_allocvec(&entries).ok()? })
    };
    shards.into_iter().filter_map(row).collect()
}

fn entries<'a>(
    data: &'a [u8],
    is_wanted: impl Fn(&Id) -> bool + 'a,
) -> impl Iterator<Item = (Id, Figures)> + 'a {
    let all: Vec<(Id, &[u8])> = postcard::from_bytes(data).unwrap_or_default();
    all.into_iter().filter(move |(id, _)| is_wanted(id)).filter_map(|(id, packed)| {
        Some((id, Figures::from_codes(&postcard::from_bytes::<Vec<u64>>(packed).ok()?)))
    })
}

/// The last hour of every subject, since a list cannot wait for the file at each key.
#[derive(Default)]
pub(crate) struct Trends {
    /// The number of the last point's step.
    last: u64,
    all: BTreeMap<Id, [Option<f32>; TREND_POINTS]>,
}

impl Trends {
    fn advance(&mut self, at: u64) {
        let steps = (at / TREND_STEP).saturating_sub(self.last).min(TREND_POINTS as u64) as usize;
        self.last = self.last.max(at / TREND_STEP);
        if steps > 0 {
            for points in self.all.values_mut() {
                points.iter_mut().take(steps).for_each(|point| *point = None);
                points.rotate_left(steps);
            }
            self.all.retain(|_, points| points.iter().any(Option::is_some));
        }
    }

    /// It follows the throughput or, where there is none, the backlog.
    fn add(&mut self, id: Id, at: u64, figures: &Figures) {
        let bytes = figures.get(Figure::BytesIn).zip(figures.get(Figure::BytesOut));
        let value =
            bytes.map(|(inward, outward)| inward + outward).or(figures.get(Figure::Backlog));
        let back = self.last.saturating_sub(at / TREND_STEP).min(TREND_POINTS as u64) as usize;
        if let Some(point) = self.all.entry(id).or_default().iter_mut().rev().nth(back) {
            *point = point.or(value.map(|value| value as f32));
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub grid: Grid,
    /// `None` is a gap.
    pub points: Vec<Option<Figures>>,
    /// Whether some are means of a longer time than the grid's step.
    pub is_coarse: bool,
}

impl Series {
    pub fn empty(grid: Grid) -> Self {
        Self { grid, points: vec![None; grid.count], is_coarse: false }
    }

    /// The index of its first point.
    pub fn first(&self) -> Option<usize> {
        self.points.iter().position(Option::is_some)
    }

    pub fn sum(grid: Grid, all: &[Self]) -> Self {
        let at = |index| {
            Figures::sum(&Vec::from_iter(all.iter().filter_map(|own| *own.points.get(index)?)))
        };
        let is_coarse = all.iter().any(|own| own.is_coarse);
        Self { grid, points: (0..grid.count).map(at).collect(), is_coarse }
    }
}

impl History {
    /// Once in each minute.
    pub fn add_figures(&self, now: u64, all: &[(Subject, Figures)]) {
        let all: Vec<(Id, Figures)> =
            all.iter().map(|(own, figures)| (id_of(own), *figures)).collect();
        self.recall_trends(now);
        let mut trends = lock(&self.trends);
        all.iter().for_each(|(id, figures)| trends.add(*id, now, figures));
        drop(trends);
        self.add(rows(Kind::minutes, now / MINUTE * MINUTE, all), now);
        self.condense(now);
        self.tidy(now);
    }

    pub fn recall_trends(&self, now: u64) {
        let mut trends = lock(&self.trends);
        let is_new = trends.last == 0;
        trends.advance(now);
        for shard in (0..SHARDS).filter(|_| is_new) {
            self.read(Kind::minutes(shard), now.saturating_sub(HOUR)..now + 1, |at, data| {
                entries(data, |_| true).for_each(|(id, figures)| trends.add(id, at, &figures));
                true
            });
        }
    }

    /// Gives each half hour that is over its row of means.
    fn condense(&self, now: u64) {
        let mut added = Vec::new();
        for shard in 0..SHARDS {
            let done =
                self.latest(Kind::half_hours(shard), now).map_or(0, |(at, _)| at + HALF_HOUR);
            let mut halves = BTreeMap::<u64, BTreeMap<Id, Vec<Figures>>>::new();
            self.read(Kind::minutes(shard), done..now / HALF_HOUR * HALF_HOUR, |at, data| {
                let half = halves.entry(at / HALF_HOUR * HALF_HOUR).or_default();
                entries(data, |_| true).for_each(|(id, own)| half.entry(id).or_default().push(own));
                true
            });
            for (at, half) in halves {
                let means =
                    half.into_iter().filter_map(|(id, all)| Some((id, Figures::mean(&all)?)));
                added.extend(rows(Kind::half_hours, at, means));
            }
        }
        if !added.is_empty() {
            self.add(added, now);
        }
    }

    /// The last hour, the oldest first. Empty if the subject is not recorded.
    pub fn trend(&self, subject: &Subject) -> Vec<Option<f32>> {
        let id = id_of(subject);
        lock(&self.trends).all.get(&id).map(|points| points.to_vec()).unwrap_or_default()
    }

    pub fn series(&self, subject: &Subject, grid: Grid) -> Series {
        let id = id_of(subject);
        let (fine, coarse) = (Kind::minutes(shard_of(&id)), Kind::half_hours(shard_of(&id)));
        // Half hours serve before this time, and minutes from it on.
        let cut = match grid.step >= HALF_HOUR {
            true => self.latest(coarse, grid.end()).map_or(0, |(at, _)| at + HALF_HOUR),
            false => self.oldest(fine).map_or(u64::MAX, |at| at / HALF_HOUR * HALF_HOUR),
        };
        let (mut steps, mut is_coarse) = (vec![Vec::new(); grid.count], false);
        let mut put = |at: u64, figures: Figures| {
            grid.index(at).and_then(|index| steps.get_mut(index)).map(|own| own.push(figures))
        };
        self.read(fine, grid.start.max(cut)..grid.end(), |at, data| {
            for (_, figures) in entries(data, |own| *own == id) {
                put(at, figures);
            }
            true
        });
        self.read(coarse, grid.start / HALF_HOUR * HALF_HOUR..cut.min(grid.end()), |at, data| {
            for (_, figures) in entries(data, |own| *own == id) {
                is_coarse = grid.step < HALF_HOUR;
                for covered in (at..at + HALF_HOUR).step_by(grid.step.min(HALF_HOUR) as usize) {
                    put(covered, figures);
                }
            }
            true
        });
        Series { grid, points: steps.iter().map(|all| Figures::mean(all)).collect(), is_coarse }
    }
}
