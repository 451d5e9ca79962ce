//! A file that fails costs at most history, and says so.

use crate::lab::START;
use pulsarscope_gateway::HistoryFile;
use pulsarscope_history::{Event, History, MINUTE, Subject, What};
use std::path::Path;

fn open(path: &Path, limit: u64) -> History {
    History::in_file(Box::new(HistoryFile::new(path.to_owned())), limit)
}

fn add(history: &History, minute: u64, bytes: usize) {
    let (at, subject) = (START + minute * MINUTE, Subject::Tenant("t".repeat(bytes)));
    history.add_events(at, &[Event::new(at, subject, What::Created)]);
}

fn told(history: &History) -> Vec<String> {
    history.events(0..u64::MAX, usize::MAX, Some).all.iter().map(Event::headline).collect()
}

#[test]
fn the_file_keeps_to_its_limit_by_dropping_the_oldest_and_shrinks_to_a_lower_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state/h");
    let on_disk = || -> u64 {
        let files = std::fs::read_dir(path.parent().unwrap()).unwrap();
        files.map(|own| own.unwrap().metadata().unwrap().len()).sum()
    };
    let history = open(&path, 30_000_000);
    for minute in 0..900 {
        add(&history, minute, 50_000);
        assert!(on_disk() <= 30_000_000, "{}", on_disk());
    }
    let kept = history.events(0..u64::MAX, usize::MAX, Some).all;
    assert!(kept.len() > 400 && kept[0].at == START + (900 - kept.len() as u64) * MINUTE);
    drop(history);
    add(&open(&path, 10_000_000), 900, 1);
    assert!(on_disk() <= 10_000_000, "{}", on_disk());
}

#[test]
fn a_damaged_file_is_set_aside_and_the_timeline_says_so() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [|file| file[..50].fill(7), |file| file[20_000..].fill(0xff), |file| file.truncate(40_000)];
    for damage in damages {
        let folder = tempfile::tempdir().unwrap();
        let (path, aside) = (folder.path().join("h"), folder.path().join("h.damaged"));
        let history = open(&path, 1 << 30);
        (0..50).for_each(|minute| add(&history, minute, 5000));
        drop(history);
        let mut bytes = std::fs::read(&path).unwrap();
        damage(&mut bytes);
        std::fs::write(&path, &bytes).unwrap();

        let history = open(&path, 1 << 30);
        (50..53).for_each(|minute| add(&history, minute, 1));
        let mut all = told(&history);
        all.sort();
        assert_eq!(
            all,
            ["The history up to here was lost", "t was created", "t was created", "t was created"]
        );
        assert!(history.problem().is_none() && aside.exists());
    }
}

#[test]
fn a_file_that_is_not_ours_to_write_is_left_alone_and_memory_takes_over() {
    let folder = tempfile::tempdir().unwrap();
    let (later, foreign, plain) =
        (folder.path().join("later"), folder.path().join("foreign"), folder.path().join("plain"));
    add(&open(&later, 1 << 30), 0, 1);
    rusqlite::Connection::open(&later).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    rusqlite::Connection::open(&foreign)
        .unwrap()
        .execute_batch("CREATE TABLE history (a)")
        .unwrap();
    std::fs::write(&plain, "").unwrap();
    for (path, words) in [
        (later, "is of format version 2, and this release reads version 1"),
        (foreign, "is another program's database"),
        (plain.join("h"), "cannot be created"),
    ] {
        let (before, history) = (std::fs::read(&path).ok(), open(&path, 1 << 30));
        add(&history, 1, 1);
        assert!(history.problem().unwrap().contains(words), "{:?}", history.problem());
        assert_eq!(
            (told(&history).len(), history.failures(), std::fs::read(&path).ok()),
            (1, 1, before)
        );
    }
}

#[test]
fn a_second_gateway_takes_the_file_over_when_the_first_has_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("h");
    let (first, second) = (open(&path, 1 << 30), open(&path, 1 << 30));
    add(&first, 0, 1);
    add(&second, 1, 2);
    assert!(second.problem().unwrap().ends_with("is in use by another gateway"));
    drop(first);
    add(&second, 2, 3);
    assert_eq!(second.problem(), None);
    drop(second);
    assert_eq!(told(&open(&path, 1 << 30)), ["t was created", "tt was created", "ttt was created"]);
}
