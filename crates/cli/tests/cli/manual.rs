//! The manual's examples.

use crate::binary::{Server, run};
use expect_test::expect_file;
use std::path::Path;

/// The lines of a page's shell blocks that call the binary, up to any redirection or comment.
fn examples(page: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(page);
    let text = std::fs::read_to_string(path).unwrap();
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines = blocks.flat_map(str::lines).filter(|line| line.starts_with("pulsarscope "));
    lines.filter_map(|line| Some(line.split(['>', '#']).next()?.trim().to_owned())).collect()
}

#[test]
fn every_example_has_options_that_exist() {
    let docs = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")).unwrap();
    let pages = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let pages = pages.filter(|page| page.ends_with(".md")).chain(["README.md".to_owned()]);
    let lines: Vec<String> = pages.flat_map(|page| examples(&page)).collect();
    assert!(lines.len() > 20, "{lines:?}");
    // Options are read in order, so a wrong one fails before the help is reached.
    assert_eq!(run(&["doctor", "--no-such-option", "--help"]).status, 2);
    for line in lines {
        let words = shlex::split(&format!("{line} --help")).unwrap();
        let ran = run(&words.iter().skip(1).map(String::as_str).collect::<Vec<_>>());
        assert_eq!(ran.status, 0, "{line}: {}", ran.err);
    }
}

#[test]
fn the_table_of_proofs_has_every_policy_and_no_gap() {
    let page = include_str!("../../../../docs/proofs.md");
    for key in pulsarscope_core::policy::keys() {
        let row = page.lines().find_map(|line| line.strip_prefix(&format!("| `{key}` |")));
        let cells = Vec::from_iter(row.unwrap_or_default().split_terminator('|').map(str::trim));
        assert!(
            cells.len() == 4 && cells.iter().all(|cell| !["", "FAILED"].contains(cell)),
            "{key}"
        );
    }
}

#[test]
fn the_examples_of_scalable_topics_and_upgrades_work() {
    let brokers = Server::start(&["simulate", "--pulsar", "5.0"]);
    let lines = [examples("docs/scalable-topics.md"), examples("docs/upgrading.md")].concat();
    assert_eq!(lines.len(), 7);
    for line in lines {
        let ran = brokers.run_pasted(&line, &[]);
        assert_eq!(ran.status, 0, "{line}: {}{}", ran.out, ran.err);
    }
}

#[test]
fn the_examples_of_bulk_changes_storage_and_clients_work() {
    // Both change the same subscription.
    for page in ["docs/many-at-once.md", "docs/storage.md"] {
        let (brokers, lines) = (Server::start(&["simulate", "--topics", "0"]), examples(page));
        assert!(lines.len() > 2);
        for line in lines {
            let ran = brokers.run_pasted(&line, &["--yes"]);
            assert!(ran.status == 0 && !ran.out.is_empty(), "{line}: {}{}", ran.out, ran.err);
        }
    }
}

#[test]
fn the_examples_of_functions_work() {
    let (brokers, lines) = (Server::simulate("stock"), examples("docs/functions.md"));
    // The last takes a file of the reader's, as the test on real workers does.
    let lines = Vec::from_iter(lines.iter().filter(|line| !line.contains(".yaml")));
    assert_eq!(lines.len(), 3);
    for line in lines {
        let ran = brokers.run_pasted(line, &[]);
        assert!(ran.status == 0 && !ran.out.is_empty(), "{line}: {}{}", ran.out, ran.err);
    }
}

#[test]
fn the_examples_of_messages_work() {
    let brokers = Server::simulate("stock");
    let printed = [
        r#""orderId":3000,"#,
        "created-partition-5",
        "goes to persistent://shop/orders/refunded",
        "verified",
    ];
    let lines = examples("docs/messages.md");
    assert_eq!(lines.len(), printed.len());
    for (line, words) in lines.iter().zip(printed) {
        let ran = brokers.run_pasted(line, &[]);
        assert!(ran.status == 0 && ran.out.contains(words), "{line}: {}{}", ran.out, ran.err);
    }
}

#[test]
fn the_examples_of_tasks_do_what_they_did() {
    let brokers = Server::simulate("stock");
    let transcript = examples("docs/command-line.md").into_iter().map(|line| {
        let ran = brokers.run_pasted(&line, &[]);
        // Which broker owns what, and the figures, differ from run to run.
        let out =
            if line.contains(" list") { ran.out.split(' ').next().unwrap() } else { &ran.out };
        let out: Vec<&str> = out.lines().filter_map(|line| line.split(" is now").next()).collect();
        format!("$ {line}\n{}\nexit {}\n\n", out.join("\n"), ran.status)
    });
    expect_file!["golden/examples.txt"].assert_eq(&transcript.collect::<String>());
}
