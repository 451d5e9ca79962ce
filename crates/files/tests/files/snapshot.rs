use pulsarscope_core::internal::snapshot::{Reply, Store};
use pulsarscope_files::snapshot::{LIMIT, Writer, read, write};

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
fn replies_that_were_added_as_they_came_are_in_the_file() {
    let (writer, mut taken) = (Writer::default(), read(VERSION_1.as_bytes()).unwrap());
    let (key, reply) = ("a \"key\"", Reply { at: 9, status: 200, body: "{\"é\":\n1}".to_owned() });
    writer.add(key, &reply);
    taken.missing.push("Something.".to_owned());
    let file = writer.finish(taken.clone()).unwrap();
    taken.replies.insert(key.to_owned(), reply);
    assert_eq!(read(&file).unwrap(), taken);
}

#[test]
fn a_small_file_that_unpacks_past_the_limit_is_refused() {
    let mut taken = read(VERSION_1.as_bytes()).unwrap();
    taken.cluster = "a".repeat(1 << 20);
    let error = read(&write(&taken).unwrap().repeat((LIMIT >> 20) + 1)).unwrap_err();
    assert!(error.to_string().contains("over the limit of 512 MiB"), "{error}");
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
