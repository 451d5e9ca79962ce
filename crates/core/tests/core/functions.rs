//! Functions: their configurations, their secrets and their findings.

use proptest::prelude::*;
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity};
use pulsarscope_core::internal::functions::{Config, FunctionName, Kind, Observed};
use pulsarscope_core::internal::secrets::{MASK, unmask};
use serde_json::{Value, json};

const NOW: u64 = 1_800_000_000_000;

fn name(kind: Kind) -> FunctionName {
    FunctionName::parse(kind, "shop/orders/enrich").unwrap()
}

/// As Pulsar 4.2.4 gives it back.
fn stored(kind: Kind) -> Config {
    let spec = json!({"schemaProperties": {}, "poolMessages": false, "regexPattern": false});
    let document = json!({
        "tenant": "shop", "namespace": "orders", "name": "enrich", "parallelism": 2,
        "inputSpecs": {"shop/orders/created": spec}, "output": "shop/orders/enriched",
        "resources": {"cpu": 1.0, "ram": 1024}, "retainOrdering": false,
        kind.settings_key(): {"password": "hunter2", "size": 200.0, "url": "https://a.example"},
    });
    Config::new(kind, document)
}

#[test]
fn an_update_changes_what_pulsar_would_change() {
    let settings = |all: Value| json!({"userConfig": all});
    let kept = json!({"password": MASK, "size": 200, "url": "https://a.example"});
    for (wanted, changes) in [
        (json!({}), ""),
        (stored(Kind::Function).written(), ""),
        (json!({"inputs": ["persistent://shop/orders/created"], "jar": "a.jar"}), ""),
        (json!({"output": "persistent://shop/orders/enriched", "paralelism": 3}), ""),
        (json!({"resources": {"cpu": 1}}), ""),
        (settings(kept), ""),
        (json!({"parallelism": 3}), "parallelism goes from 2 to 3"),
        (json!({"resources": {"ram": 2048}}), "resources.ram goes from 1024 to 2048"),
        (json!({"logTopic": "a/b/c"}), "logTopic is set to a/b/c"),
        (json!({"inputs": ["a/b/c"]}), "inputs goes from shop/orders/created to a/b/c"),
        (settings(json!({"password": MASK, "size": 200})), "userConfig.url is removed"),
        // A right guess and a wrong one look alike.
        (
            settings(json!({"password": "hunter2", "size": 200, "url": "https://a.example"})),
            "userConfig.password is set anew",
        ),
        (
            settings(json!({"password": "other", "size": 200, "url": "https://a.example"})),
            "userConfig.password is set anew",
        ),
    ] {
        let found = stored(Kind::Function).changes(&wanted);
        assert_eq!(
            Vec::from_iter(found.iter().map(ToString::to_string)).join("; "),
            changes,
            "{wanted}"
        );
    }
}

#[test]
fn a_check_tells_a_stored_secret_from_another() {
    let sent = |password| json!({"userConfig": {"password": password, "size": 200, "url": "https://a.example"}});
    assert_eq!(stored(Kind::Function).holds(&sent("hunter2")), Ok(()));
    assert_eq!(
        stored(Kind::Function).holds(&sent("other")),
        Err(vec!["userConfig.password".to_owned()])
    );
}

#[test]
fn a_pattern_takes_the_topics_that_it_matches_whole() {
    let config = Config::new(Kind::Sink, json!({"topicsPattern": "persistent://shop/orders/pa.*"}));
    let input = config.inputs().pop_first().unwrap();
    for (topic, takes) in [
        ("shop/orders/paid", true),
        ("shop/orders/paid-partition-1", true),
        ("eshop/orders/paid", false),
    ] {
        assert_eq!(input.takes(&topic.parse().unwrap()), takes, "{topic}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_secret_is_shown_and_each_is_put_back(secret in "[1-9][0-9]{9}", form in 0..8_usize) {
        let number: u64 = secret.parse().unwrap();
        let settings = [
            json!({"password": secret}),
            json!({"password": number}),
            json!({"pin": secret}),
            json!({"credentials": {"id": secret}}),
            json!({"servers": [{"host": "a", "apiKey": secret}]}),
            json!({"jdbcUrl": format!("jdbc:mysql://user:{secret}@db/orders")}),
            json!({"jaas": format!("Module required username=\"a\" password=\"{secret}\";")}),
            json!({"options": json!({"token": secret}).to_string()}),
        ];
        let mut config = Config::new(Kind::Sink, json!({"configs": settings[form]}));
        config.sensitive.insert("pin".to_owned());
        let mut masked = config.masked();
        prop_assert!(!masked.to_string().contains(&secret), "{masked}");
        prop_assert!(config.changes(&masked).is_empty());
        let status = json!({"instances": [{"instanceId": 0, "status": {"error": format!("refused: {secret}")}}]});
        let observed = Observed::new(name(Kind::Sink), config.clone(), serde_json::from_value(status).unwrap(), NOW);
        prop_assert_eq!(&observed.status.instances[0].error, &format!("refused: {MASK}"));
        prop_assert!(unmask(&mut masked, &config.document));
        prop_assert_eq!(masked, config.document);
    }
}

fn observed(kind: Kind, instances: &Value, at: u64) -> Observed {
    let each = instances.as_array().unwrap().iter().enumerate();
    let all = Vec::from_iter(each.map(|(id, status)| json!({"instanceId": id, "status": status})));
    Observed::new(
        name(kind),
        stored(kind),
        serde_json::from_value(json!({"instances": all})).unwrap(),
        at,
    )
}

fn on_input(code: &'static str) -> Finding {
    let finding =
        Finding::new(code, Severity::Warning, "", "Its backlog is 9.", "Start its consumers.");
    let finding = finding.about(&"shop/orders/created".parse().unwrap());
    Finding { subscription: Some("shop/orders/enrich".to_owned()), ..finding }
}

#[test]
fn each_trouble_has_its_finding() {
    use Severity::{Danger, Note, Warning};
    let well = json!({"running": true, "numReceived": 900, "numSuccessfullyProcessed": 900});
    let throwing = |thrown: u64, ago: u64| {
        json!([{
            "running": true, "numReceived": 900, "numSuccessfullyProcessed": 900 - thrown,
            "numUserExceptions": thrown,
            "latestUserExceptions": [{"exceptionString": "no", "timestampMs": NOW - ago}],
        }])
    };
    let down = |restarts: u64| json!({"running": false, "error": "no", "numRestarts": restarts});
    let sink = |written: u64| json!([{"running": true, "numReadFromPulsar": 900, "numWrittenToSink": written}]);
    let quota = |stops_producers| Finding {
        stops_producers,
        ..on_input("quota-reached").about(&"shop/orders/enriched".parse().unwrap())
    };
    let another = Finding { subscription: Some("other".to_owned()), ..on_input("falling-behind") };
    let function = Kind::Function;
    for (kind, instances, of_topics, expected) in [
        (function, json!([well]), None, None),
        (function, json!([{"running": false}]), None, Some(("function-stopped", Warning))),
        (function, json!([well, {"running": false}]), None, Some(("function-stopped", Note))),
        (function, json!([down(0)]), None, Some(("function-down", Danger))),
        (function, json!([well, down(1)]), None, Some(("function-down", Warning))),
        (function, json!([down(6)]), None, Some(("function-restarting", Danger))),
        (function, json!([{"running": true, "numRestarts": 6}]), None, None),
        (function, throwing(900, 1000), None, Some(("function-exceptions", Danger))),
        (function, throwing(90, 1000), None, Some(("function-exceptions", Warning))),
        (function, throwing(1, 1000), None, Some(("function-exceptions", Note))),
        (function, throwing(90, 3_600_000), None, None),
        (
            function,
            json!([well]),
            Some(on_input("falling-behind")),
            Some(("input-piling-up", Warning)),
        ),
        (function, json!([well]), Some(another), None),
        (function, json!([well]), Some(quota(true)), Some(("output-blocked", Danger))),
        (function, json!([well]), Some(quota(false)), None),
        (Kind::Sink, sink(900), None, None),
        (Kind::Sink, sink(0), None, Some(("sink-writes-nothing", Danger))),
        (
            Kind::Sink,
            sink(900),
            Some(on_input("not-acknowledging")),
            Some(("sink-writes-nothing", Danger)),
        ),
    ] {
        let found = observed(kind, &instances, NOW).findings(&Vec::from_iter(of_topics));
        let found = Vec::from_iter(found.iter().map(|own| (own.code, own.severity)));
        assert_eq!(found, Vec::from_iter(expected), "{instances}");
    }
}

#[test]
fn two_readings_give_rates_and_show_restarts_that_go_on() {
    let reading = |received: u64, restarts: u64, at| {
        let instances =
            json!([{"running": true, "numReceived": received, "numRestarts": restarts}]);
        observed(Kind::Function, &instances, at)
    };
    let first = reading(100, 5, NOW);
    let second = reading(150, 5, NOW + 10_000).after(&first);
    assert_eq!((first.rates, second.rates.unwrap().received), (None, 5.0));
    assert!(second.findings(&[]).is_empty());
    let restarted = reading(20, 6, NOW + 20_000).after(&second);
    assert_eq!(restarted.rates.unwrap().received, 2.0);
    assert_eq!(restarted.findings(&[])[0].code, "function-restarting");
}

#[test]
fn a_stuck_subscription_names_its_function_as_the_cause() {
    let stopped = observed(Kind::Function, &json!([{"running": false}]), NOW);
    let mut finding = on_input("no-consumers");
    stopped.claim(&mut finding, stopped.findings(&[]).first());
    let words =
        "The cause is the function shop/orders/enrich. The function is stopped. Its backlog is 9.";
    assert_eq!((finding.evidence.as_str(), finding.remedy), (words, Some(Remedy::StartFunction)));
}
