use pulsarscope_files::snapshot::{read, write};

/// It must stay readable.
const VERSION_1: &str = r#"{"format":"pulsarscope-snapshot","version":1,"snapshot":{"takenAt":7,"cluster":"a","tenants":["shop"],"replicateSubscriptionState":true,
    "replies":{"/admin/v2/tenants":{"at":8,"status":200,"body":"[\"shop\"]"}},"earlier":{}}}"#;

#[test]
fn version_1_opens_packed_or_not() {
    let taken = read(VERSION_1.as_bytes()).unwrap();
    assert_eq!((taken.taken_at, &*taken.replies["/admin/v2/tenants"].body), (7, r#"["shop"]"#));
    let packed = write(&taken).unwrap();
    assert_eq!((&packed[..2], read(&packed).unwrap()), (&[0x1f, 0x8b][..], taken));
}

#[test]
fn a_file_that_cannot_be_opened_says_why() {
    let packed = write(&read(VERSION_1.as_bytes()).unwrap()).unwrap();
    let (later, damaged, nested) = (
        VERSION_1.replace("\"version\":1", "\"version\":2"),
        VERSION_1.replace(":200", ":true"),
        "[".repeat(100_000),
    );
    for (file, message) in [
        (&packed[..packed.len() - 9], "cut short"),
        (&VERSION_1.as_bytes()[..90], "cut short"),
        (later.as_bytes(), "version 2"),
        (damaged.as_bytes(), "line 2: it is damaged"),
        (nested.as_bytes(), "not a pulsarscope snapshot"),
        (b"", "not a pulsarscope snapshot"),
        (b"{\"a\":1}", "not a pulsarscope snapshot"),
        (b"\x89PNG\0", "not a pulsarscope snapshot"),
    ] {
        let error = read(file).unwrap_err().to_string();
        assert!(error.contains(message), "{message}: {error}");
    }
}
