use pulsarscope_history::Subject;
use pulsarscope_history::prometheus::{Labels, queries};

#[test]
fn a_name_stays_text_in_a_query() {
    let labels = Labels {
        fixed: [("job".to_owned(), "bro\"ker".to_owned())].into(),
        broker: "pod".to_owned(),
    };
    let topic = || r#"shop/orders/a.*|"}"#.parse().unwrap();
    for (subject, expected) in [
        (Subject::Tenant("a.b".into()), r#"namespace=~"a\\.b/.+"})"#),
        (
            Subject::Topic(topic()),
            r#"namespace="shop/orders",topic=~"persistent://shop/orders/a\\.\\*\\|\"\\}(-partition-[0-9]+)?"})"#,
        ),
        (
            Subject::Subscription(topic(), "\"} or up{a=\"\n".into()),
            r#",subscription="\"} or up{a=\"\n"})"#,
        ),
        (
            Subject::Broker("b-1.svc:80".into()),
            r#"pod=~"b-1\\.svc:80|b-1\\.svc|b-1",namespace!=""})"#,
        ),
    ] {
        let (_, query) = queries(&subject, "us-east", &labels).remove(0);
        assert!(
            query.contains(r#"{cluster="us-east",job="bro\"ker","#) && query.ends_with(expected),
            "{query}"
        );
    }
}
