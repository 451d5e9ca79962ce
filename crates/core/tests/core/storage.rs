use proptest::prelude::*;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::storage::{Holder, Ledger, Retention, Stored, summed};

const MIB: u64 = 1 << 20;
const NOW: u64 = 100 * 60_000;

/// Three closed ledgers of 10 MiB, closed 30, 20 and 10 minutes ago, and an open one of 4 MiB.
fn stored(cursors: &[(&str, i64, i64)]) -> Stored {
    let ledger = |id: i64, mebibytes: u64| Ledger {
        id,
        entries: 100,
        bytes: mebibytes * MIB,
        closed_at: NOW - (40 - 10 * id as u64) * 60_000,
        is_offloaded: false,
    };
    let cursor =
        |&(name, ledger, entry): &(&str, i64, i64)| (name.to_owned(), Position { ledger, entry });
    Stored {
        closed: (1..4).map(|id| ledger(id, 10)).collect(),
        open: ledger(4, 4),
        cursors: cursors.iter().map(cursor).collect(),
    }
}

#[test]
fn each_holder_has_its_bytes_and_what_its_removal_frees() {
    use Holder::*;
    type Case<'a> = (&'a [(&'a str, i64, i64)], (i64, i64), &'a [(Holder, &'a str, [u64; 3])]);
    let cases: [Case<'_>; 9] = [
        // One unacknowledged entry holds its whole ledger, and all that follow.
        (&[("a", 1, 98)], (0, 0), &[(Subscription, "a", [34, 30, 4])]),
        (
            &[("a", 1, 99)],
            (0, 0),
            &[(Subscription, "a", [24, 20, 4]), (Retention, "expired", [10, 10, 0])],
        ),
        (
            &[("a", 1, -1), ("b", 1, -1)],
            (0, 0),
            &[(Subscription, "a", [34, 0, 0]), (Subscription, "b", [34, 0, 0])],
        ),
        (
            &[("a", 1, -1), ("pulsar.repl.west", 3, 5)],
            (0, 0),
            &[(Subscription, "a", [34, 20, 0]), (Replication, "west", [14, 0, 0])],
        ),
        (
            &[("a", 4, 99)],
            (15, -1),
            &[(Retention, "expired", [20, 20, 0]), (Retention, "", [14, 10, 4])],
        ),
        (&[("__compaction", 1, -1)], (-1, 12), &[(Compaction, "__compaction", [34, 20, 14])]),
        (&[("pulsar.dedup", 1, -1)], (-1, -1), &[(Deduplication, "pulsar.dedup", [34, 0, 0])]),
        (
            &[("a", 4, 24)],
            (0, 0),
            &[
                (Retention, "expired", [30, 30, 0]),
                (Subscription, "a", [3, 0, 3]),
                (OpenLedger, "", [1, 0, 1]),
            ],
        ),
        // A size of 0 keeps nothing, whatever the time.
        (&[], (4320, 0), &[(Retention, "expired", [30, 30, 0]), (OpenLedger, "", [4, 0, 4])]),
    ];
    for (cursors, (minutes, mebibytes), expected) in cases {
        let retention = pulsarscope_core::internal::storage::Retention { minutes, mebibytes };
        let all = summed(stored(cursors).holdings(retention, NOW));
        let found = all.iter().map(|own| {
            (
                own.kind,
                &*own.name,
                [own.bytes, own.frees_soon, own.frees_later].map(|bytes| bytes / MIB),
            )
        });
        assert_eq!(Vec::from_iter(found), expected, "{cursors:?} {retention:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_byte_has_a_holder_and_none_frees_more_than_it_holds(
        marks in prop::collection::vec((0_i64..6, -1_i64..100), 0..4),
        minutes in -1_i64..40,
        mebibytes in -1_i64..40,
    ) {
        let cursors = Vec::from_iter(["a", "b", "c"].into_iter().zip(marks).map(|(name, (ledger, entry))| (name, ledger, entry)));
        let all = stored(&cursors).holdings(Retention { minutes, mebibytes }, NOW);
        let (of_cursors, others): (Vec<_>, Vec<_>) = all.iter().partition(|own| own.kind == Holder::Subscription);
        let held = of_cursors.iter().map(|own| own.bytes).max().unwrap_or(0) + others.iter().map(|own| own.bytes).sum::<u64>();
        prop_assert_eq!(held, 34 * MIB);
        prop_assert!(all.iter().all(|own| own.frees_soon + own.frees_later <= own.bytes));
    }
}
