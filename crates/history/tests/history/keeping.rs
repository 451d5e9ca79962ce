use crate::{map, minute, orders, seeded};
use proptest::prelude::*;
use pulsarscope_core::internal::snapshot::PastRows;
use pulsarscope_history::{
    DAY, Event, Figure, Figures, Grid, HOUR, History, MINUTE, Subject, What,
};

fn backlog(value: u64) -> Vec<(Subject, Figures)> {
    vec![(Subject::Cluster, Figures::default().with(Figure::Backlog, value as f64))]
}

fn backlogs(history: &History, from: u64, until: u64) -> (Vec<Option<f64>>, bool) {
    let series = history.series(&Subject::Cluster, Grid::over(&(from..until)));
    (series.points.iter().map(|own| own.as_ref()?.get(Figure::Backlog)).collect(), series.is_coarse)
}

#[test]
fn a_minute_that_was_not_recorded_is_a_gap_and_another_subject_has_nothing() {
    let history = History::default();
    for number in [0, 1, 4] {
        history.add_figures(minute(number) + 59_999, &backlog(number));
    }
    let expected = vec![Some(0.0), Some(1.0), None, None, Some(4.0)];
    assert_eq!(backlogs(&history, minute(0), minute(5)), (expected, false));
    let other = history.series(&Subject::Namespace(orders()), Grid::over(&(minute(0)..minute(5))));
    assert_eq!(other.first(), None);
    assert_eq!(history.trend(&Subject::Cluster)[17..], [None, Some(0.0), Some(4.0)]);
}

#[test]
fn minutes_last_two_days_and_the_means_of_half_hours_thirty() {
    let history = History::default();
    for number in 0..45 {
        history.add_figures(minute(number), &backlog(2 * number));
    }
    // The last half hour has no row of its own yet.
    let week = backlogs(&history, minute(45) - 6 * DAY, minute(45)).0;
    assert_eq!(week[week.len() - 3..], [None, Some(29.0), Some(74.0)]);

    history.add_figures(minute(0) + 2 * DAY, &backlog(1));
    assert_eq!(backlogs(&history, minute(29), minute(31)), (vec![Some(58.0), Some(60.0)], false));
    history.add_figures(minute(0) + 29 * DAY, &backlog(1));
    assert_eq!(backlogs(&history, minute(29), minute(31)), (vec![Some(29.0), Some(74.0)], true));
    history.add_figures(minute(0) + 31 * DAY, &backlog(1));
    assert_eq!(backlogs(&history, minute(29), minute(31)).0, [None, None]);
}

#[test]
fn too_many_events_are_cut_at_their_old_end_and_say_so() {
    let history = History::default();
    let events =
        Vec::from_iter((0..9).map(|own| Event::new(minute(own), Subject::Cluster, What::Created)));
    history.add_events(minute(9), &events);
    let (cut, whole) = (history.events(0..u64::MAX, 4, Some), history.events(0..u64::MAX, 9, Some));
    assert_eq!((cut.all, cut.cut_at), (events[5..].to_vec(), Some(minute(5))));
    assert_eq!((whole.all, whole.cut_at), (events, None));
}

#[test]
fn the_rows_of_format_version_1_are_read() {
    let rows: PastRows = serde_json::from_str(include_str!("version-1.json")).unwrap();
    let history = History::of_rows(&rows);
    assert_eq!(backlogs(&history, minute(0), minute(2)).0, [Some(18_723.0), None]);
    assert_eq!(history.map_at(minute(1), |_| true), Some((minute(0), map("12", "12-?"))));
    let events = history.events(0..u64::MAX, usize::MAX, Some).all;
    assert_eq!(Vec::from_iter(events.iter().map(Event::headline)), ["broker-3 left"]);

    let later = History::of_rows(&PastRows { version: 2, ..rows });
    assert!(later.problem().unwrap().contains("format version 2") && later.begins_at().is_none());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn counts_stay_exact_and_the_rest_keeps_three_digits(count in 0..1_u64 << 50, digits in 1.0..10.0_f64, tens in 0..15) {
        let (history, size) = (History::default(), digits * 10_f64.powi(tens));
        let figures = Figures::default().with(Figure::Backlog, count as f64).with(Figure::Storage, size);
        history.add_figures(minute(0), &[(Subject::Cluster, figures.partial(true))]);
        let read = history.series(&Subject::Cluster, Grid::over(&(minute(0)..minute(5)))).points[0].unwrap();
        prop_assert_eq!((read.get(Figure::Backlog), read.get(Figure::Published), read.is_partial), (Some(count as f64), None, true));
        prop_assert!((read.get(Figure::Storage).unwrap() / size - 1.0).abs() <= 0.005);
    }

    #[test]
    fn a_grid_covers_its_range_with_a_few_hundred_points(from in 0..minute(0), span in 5 * MINUTE..2000 * DAY) {
        let grid = Grid::over(&(from..from + span));
        prop_assert!(grid.start <= from && from + span <= grid.end() && grid.count <= 302);
    }

    #[test]
    fn damaged_rows_are_passed_over(data in prop::collection::vec(any::<u8>(), 0..60)) {
        use base64::Engine;
        let packed = [data.clone(), miniz_oxide::deflate::compress_to_vec(&data, 1)];
        let each = (1..264).flat_map(|kind| packed.iter().map(move |own| (kind, minute(0), base64::prelude::BASE64_STANDARD.encode(own))));
        let history = History::of_rows(&PastRows { version: 1, rows: each.collect() });
        history.recall_trends(minute(1));
        history.map_at(minute(1), |_| true);
        prop_assert!(history.events(0..u64::MAX, 9, Some).all.is_empty() && history.last_seen().at.is_none());
        prop_assert!(backlogs(&history, minute(0), minute(0) + HOUR).0.iter().all(Option::is_none));
    }
}
