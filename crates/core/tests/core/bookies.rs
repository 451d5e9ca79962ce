use pulsarscope_core::internal::bookies::BookieState::{self, Gone, ReadOnly, Unknown, Writable};
use pulsarscope_core::internal::bookies::{Bookie, Bookies, Quorum, in_metadata};

/// In two racks by turns.
pub fn bookies(states: &[BookieState]) -> Bookies {
    let bookie = |(index, state): (usize, &BookieState)| Bookie {
        id: format!("bookie-{index}:3181"),
        state: *state,
        group: "default".to_owned(),
        rack: format!("/rack-{}", index % 2),
        host: String::new(),
        disk: None,
    };
    let unasked = states.contains(&Unknown).then(|| "no address is configured".to_owned());
    Bookies {
        all: states.iter().enumerate().map(bookie).collect(),
        under_replicated: unasked.is_none().then_some(0),
        required_racks: None,
        unasked,
    }
}

fn quorum([ensemble, write, ack]: [usize; 3]) -> Quorum {
    Quorum { ensemble, write, ack }
}

#[test]
fn a_quorum_takes_writable_bookies_and_the_racks_that_brokers_insist_on() {
    let racks = |states| Bookies { required_racks: Some(2), ..bookies(states) };
    for (bookies, sizes, why) in [
        (bookies(&[Writable]), [3, 3, 2], Some("takes 3 bookies, and 1 is writable")),
        (bookies(&[Unknown]), [3, 3, 2], Some("and 1 is registered")),
        (bookies(&[Writable, ReadOnly, Gone]), [2, 2, 2], Some("and 1 is writable")),
        (bookies(&[Writable, Gone, Writable]), [2, 2, 2], None),
        (racks(&[Writable, Gone, Writable]), [2, 2, 2], Some("are in 1 rack")),
        (racks(&[Writable, Gone, Writable]), [1, 1, 1], None),
    ] {
        let found = bookies.shortage(quorum(sizes), None);
        assert_eq!(found.is_some(), why.is_some(), "{found:?} {sizes:?}");
        assert!(found.zip(why).is_none_or(|(found, why)| found.contains(why)), "{why:?}");
    }
}

#[test]
fn a_bookie_can_be_spared_only_if_that_is_known() {
    let four = || bookies(&[Writable; 4]);
    for (bookies, sizes, verdict, why) in [
        (four(), [2, 2, 2], Some(true), ""),
        (four(), [4, 3, 2], Some(false), "3 would be left"),
        (four(), [2, 1, 1], Some(false), "the only copy"),
        (Bookies { under_replicated: Some(7), ..four() }, [2, 2, 2], Some(false), "7 now"),
        (Bookies { under_replicated: None, ..four() }, [2, 2, 2], None, "lack copies"),
        (bookies(&[Writable, Writable, Writable, Gone]), [2, 2, 2], Some(false), "last copy"),
        (bookies(&[Unknown; 4]), [2, 2, 2], None, "how many of them run"),
        (bookies(&[ReadOnly, Writable, Writable]), [2, 2, 2], Some(true), ""),
        (bookies(&[Gone, Writable, Writable]), [2, 2, 2], None, "down already"),
    ] {
        let spare = bookies.can_spare(&bookies.all[0], &[quorum(sizes)].into());
        assert!(spare.verdict == verdict && spare.why.contains(why), "{spare:?} for {why}");
    }
}

#[test]
fn a_ledgers_metadata_names_the_bookies_of_every_ensemble() {
    let metadata = "LedgerMetadata{formatVersion=3, ensembles={0=[b:3181, a:3181], 90=[a:3181, c:3181]}, customMetadata={x=[1]}}";
    assert_eq!(in_metadata(metadata), ["a:3181", "b:3181", "c:3181"]);
    assert!(in_metadata("ensembles={").is_empty());
}
