use crate::binary::{Server, run};
use expect_test::expect_file;
use serde_json::{Value, json};

#[test]
fn the_published_json_schema_is_that_of_the_catalogue() {
    expect_file!["../../../../docs/settings.schema.json"]
        .assert_eq(&run(&["export", "--json-schema"]).out);
}

#[test]
fn a_folder_is_compared_explained_and_applied() {
    let (brokers, folder) =
        (Server::start(&["simulate", "--topics", "0"]), tempfile::tempdir().unwrap());
    let (path, exported) = (folder.path().display(), brokers.run("export shop/payments").out);
    let save = |text: &str| std::fs::write(folder.path().join("payments.yaml"), text).unwrap();
    save(&exported);
    assert_eq!(brokers.json(&format!("diff -f {path}"))["changes"], json!([]));

    save(&exported.replace("time: 30d", "time: 3d"));
    let diff = brokers.run(&format!("diff -f {path} --output json"));
    let found: Value = serde_json::from_str(&diff.out).unwrap();
    let change = &found["changes"][0];
    assert_eq!(
        (diff.status, &change["subject"], &change["key"]),
        (3, &json!("shop/payments"), &json!("retention"))
    );
    assert_eq!(found["effects"].as_array().unwrap().len(), 4);
    let explained = run(&["explain", "shop/payments/captured", "--file", &path.to_string()]).out;
    assert!(explained.contains("3 days") && explained.contains("10 minutes"), "{explained}");

    assert_eq!(brokers.run(&format!("apply -f {path}")).status, 2, "less retention needs consent");
    assert_eq!(brokers.json(&format!("apply -f {path} --yes"))["steps"][0]["result"], "verified");
    assert_eq!(brokers.json(&format!("apply -f {path}"))["steps"], json!([]));

    save(&exported.replace("retention:", "retentoin:"));
    let wrong = brokers.run(&format!("apply -f {path}"));
    assert!(
        wrong.status == 2
            && wrong.err.contains("payments.yaml, line 6")
            && wrong.err.contains("mean `retention`"),
        "{}",
        wrong.err
    );
}

#[test]
fn storage_names_the_largest_holder_first_and_a_bulk_change_needs_a_selection() {
    let brokers = Server::start(&["simulate", "--topics", "0"]);
    let holder = brokers.json("storage shop/carts/abandoned")["topics"][0]["held_by"][0].take();
    assert_eq!(
        (&holder["kind"], &holder["name"]),
        (&json!("subscription"), &json!("newsletter-2024"))
    );
    for line in ["bulk delete topics --yes", "bulk delete topics --yes --filter="] {
        assert_eq!(brokers.run(line).status, 2, "{line}");
    }
}
