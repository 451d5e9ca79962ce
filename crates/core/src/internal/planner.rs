//! Decides where bundles go. Brokers and bundles are only indices here.

use std::cmp::Ordering;

/// Two brokers count as even while they differ by less than this share of the mean load.
const TOLERANCE: f64 = 0.2;
/// Emptying a broker around a bundle with this share of its load would gain little.
const DOMINANT: f64 = 0.8;

#[derive(Clone, Debug, Default)]
pub struct Board {
    pub brokers: usize,
    pub namespaces: Vec<Group>,
}

/// One namespace.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// The brokers that may be given its bundles.
    pub allowed: Vec<usize>,
    pub bundles: Vec<Piece>,
}

/// One bundle.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub owner: Option<usize>,
    /// What it adds to its broker's total. Above zero.
    pub weight: f64,
    /// Whether the plan may place or move it. The others only count.
    pub selected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub namespace: usize,
    pub bundle: usize,
    /// `None` if no broker is allowed to take it.
    pub to: Option<usize>,
}

/// A figure for each broker.
struct Tally(Vec<f64>);

impl Tally {
    fn of<'a>(
        brokers: usize,
        pieces: impl Iterator<Item = &'a Piece>,
        figure: fn(&Piece) -> f64,
    ) -> Self {
        let mut tally = Self(vec![0.0; brokers]);
        pieces.for_each(|piece| tally.add(piece.owner, figure(piece)));
        tally
    }

    fn get(&self, broker: usize) -> f64 {
        self.0.get(broker).copied().unwrap_or(0.0)
    }

    fn add(&mut self, broker: Option<usize>, amount: f64) {
        if let Some(sum) = broker.and_then(|broker| self.0.get_mut(broker)) {
            *sum += amount;
        }
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        self.get(a).total_cmp(&self.get(b))
    }
}

impl Board {
    fn totals(&self) -> Tally {
        let pieces = self.namespaces.iter().flat_map(|group| &group.bundles);
        Tally::of(self.brokers, pieces, |piece| piece.weight)
    }

    /// Each namespace's bundles per broker.
    fn counts(&self) -> Vec<Tally> {
        self.namespaces
            .iter()
            .map(|group| Tally::of(self.brokers, group.bundles.iter(), |_| 1.0))
            .collect()
    }
}

/// Places the selected bundles that have no owner, and moves none. Each goes to a broker with the
/// fewest of its namespace's bundles, and among those to the lightest.
pub fn spread(board: &Board) -> Vec<Choice> {
    place(board, |count, _| count)
}

/// `crowding` ranks a broker by its count of a namespace's bundles and the even count. Among the
/// least crowded, the lightest broker is chosen.
fn place(board: &Board, crowding: impl Fn(f64, f64) -> f64) -> Vec<Choice> {
    let (mut totals, mut counts) = (board.totals(), board.counts());
    let mut waiting = Vec::new();
    for (namespace, group) in board.namespaces.iter().enumerate() {
        let free = group
            .bundles
            .iter()
            .enumerate()
            .filter(|(_, piece)| piece.selected && piece.owner.is_none());
        waiting.extend(free.map(|(bundle, piece)| (namespace, bundle, group, piece.weight)));
    }
    // The light ones come last, to fill the gaps that the heavy ones leave.
    waiting.sort_by(|a, b| b.3.total_cmp(&a.3));
    let choose = |(namespace, bundle, group, weight): (usize, usize, &Group, f64)| {
        let counts = counts.get_mut(namespace)?;
        let even = group.bundles.len().div_ceil(group.allowed.len().max(1)) as f64;
        let crowding = |broker| crowding(counts.get(broker), even);
        let allowed = group.allowed.iter().copied();
        let to = allowed.min_by(|&a, &b| {
            crowding(a).total_cmp(&crowding(b)).then_with(|| totals.compare(a, b))
        });
        counts.add(to, 1.0);
        totals.add(to, weight);
        Some(Choice { namespace, bundle, to })
    };
    let mut choices: Vec<Choice> = waiting.into_iter().filter_map(choose).collect();
    choices.sort_by_key(|choice| (choice.namespace, choice.bundle));
    choices
}

/// New places for the selected bundles of one broker. These carry load, so the totals come first,
/// as long as no broker gets more than its even count of a namespace.
pub fn drain(board: &Board, broker: usize) -> Vec<Choice> {
    let mut board = board.clone();
    for group in &mut board.namespaces {
        group.allowed.retain(|allowed| *allowed != broker);
        for piece in &mut group.bundles {
            piece.selected &= piece.owner == Some(broker);
            piece.owner = piece.owner.filter(|_| !piece.selected);
        }
    }
    place(&board, |count, even| count.max(even - 1.0))
}

/// At most `limit` moves that even out the brokers' totals, the most useful first. No bundle moves
/// twice, no broker both gives and takes, and every move narrows the gap between two brokers.
pub fn rebalance(board: &Board, limit: usize) -> Vec<Choice> {
    let mut state = Rebalancing::new(board);
    std::iter::from_fn(|| state.next_move()).take(limit).collect()
}

struct Rebalancing<'a> {
    board: &'a Board,
    totals: Tally,
    counts: Vec<Tally>,
    /// What each broker may still give away: namespace, bundle and weight.
    movable: Vec<Vec<(usize, usize, f64)>>,
    has_given: Vec<bool>,
    /// Smaller gaps and lighter bundles are not worth a reconnection.
    least_gap: f64,
    least_weight: f64,
    /// The most that a broker may carry and count as even.
    highest_even: f64,
}

impl<'a> Rebalancing<'a> {
    fn new(board: &'a Board) -> Self {
        let totals = board.totals();
        let mut movable = vec![Vec::new(); board.brokers];
        let mut weights = Vec::new();
        for (namespace, group) in board.namespaces.iter().enumerate() {
            for (bundle, piece) in
                group.bundles.iter().enumerate().filter(|(_, piece)| piece.selected)
            {
                if let Some(list) = piece.owner.and_then(|owner| movable.get_mut(owner)) {
                    list.push((namespace, bundle, piece.weight));
                    weights.push(piece.weight);
                }
            }
        }
        let sum: f64 = totals.0.iter().sum();
        let all_alike = weights.windows(2).all(|pair| pair.first() == pair.last());
        weights.sort_by(f64::total_cmp);
        Self {
            board,
            counts: board.counts(),
            has_given: vec![false; board.brokers],
            least_gap: if all_alike { 0.0 } else { TOLERANCE * sum / board.brokers as f64 },
            highest_even: (1.0 + TOLERANCE) * sum / board.brokers as f64,
            least_weight: weights.get(weights.len() / 2).map_or(0.0, |median| median / 2.0),
            totals,
            movable,
        }
    }

    fn next_move(&mut self) -> Option<Choice> {
        let mut by_weight: Vec<usize> = (0..self.board.brokers).collect();
        by_weight.sort_by(|&a, &b| self.totals.compare(a, b));
        let takers: Vec<usize> = by_weight
            .iter()
            .copied()
            .filter(|broker| self.has_given.get(*broker) == Some(&false))
            .collect();
        let mut turns = vec![None; self.board.brokers];
        for (turn, &taker) in takers.iter().enumerate() {
            *turns.get_mut(taker)? = Some(turn);
        }
        let lightest = |allowed: &[usize]| {
            let turn = match allowed.len() == self.board.brokers {
                true => 0,
                false => allowed.iter().filter_map(|broker| *turns.get(*broker)?).min()?,
            };
            takers.get(turn).copied()
        };
        let (from, index, to) = by_weight.iter().rev().find_map(|&from| {
            let (index, to) = self.best_gift(from, lightest)?;
            Some((from, index, to))
        })?;
        let (namespace, bundle, weight) = self.movable.get_mut(from)?.swap_remove(index);
        self.movable.get_mut(to)?.clear();
        *self.has_given.get_mut(from)? = true;
        for (broker, sign) in [(from, -1.0), (to, 1.0)] {
            self.totals.add(Some(broker), sign * weight);
            self.counts.get_mut(namespace)?.add(Some(broker), sign);
        }
        Some(Choice { namespace, bundle, to: Some(to) })
    }

    /// The index among the broker's movable bundles of the one that helps most, and its taker.
    /// `lightest` picks the taker among the brokers that are allowed.
    fn best_gift(
        &self,
        from: usize,
        lightest: impl Fn(&[usize]) -> Option<usize>,
    ) -> Option<(usize, usize)> {
        let (own, total) = (self.movable.get(from)?, self.totals.get(from));
        let dominated = own.iter().any(|(.., weight)| *weight >= DOMINANT * total);
        let gift = |(index, &(namespace, _, weight)): (usize, &(usize, usize, f64))| {
            let to = lightest(&self.board.namespaces.get(namespace)?.allowed)?;
            let gap = total - self.totals.get(to);
            let counts = self.counts.get(namespace)?;
            let worth = gap > weight.max(self.least_gap) && weight >= self.least_weight;
            // A heavy bundle can make its taker the hot broker, which then may give nothing away.
            // If it stays, the lighter ones around it can go.
            let peak_if_kept = (weight / DOMINANT).max(total - weight).max(self.highest_even);
            let spreads = self.totals.get(to) + weight <= peak_if_kept;
            // Among equally useful moves, one that also evens out the bundle's namespace.
            let merit = (spreads, weight * (gap - weight), counts.get(from) - counts.get(to));
            worth.then_some((merit, (index, to)))
        };
        let gifts = own.iter().enumerate().filter(|_| !dominated).filter_map(gift);
        Some(gifts.max_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal))?.1)
    }
}
