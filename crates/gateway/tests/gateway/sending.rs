//! Sending and replaying, by their forms.

use crate::lab::{Lab, PUBLISH, button, says};
use crate::searching::{LETTERS, still};
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Method, Response};
use serde_json::{Value, json};

const REFUNDED: (&str, &str) = ("topic", "shop/orders/refunded");
const ORDER: &str = r#"{"orderId": 9007199254740993, "customer": "Zoë", "totalCents": 5}"#;

impl Lab {
    async fn replayed(&self, topic: &str) -> Vec<Value> {
        let time = pulsarscope_engine::moments::rfc3339(crate::lab::START);
        self.found(&[
            ("topic", topic),
            ("from", "time"),
            ("at", &time),
            ("where", "producer.contains('sender')"),
            ("limit", "5000"),
        ])
        .await
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_is_checked_encoded_audited_without_its_contents_and_linked_to() {
    let lab = Lab::new(still());
    says(&lab.task("send", &[REFUNDED], &[]).await, "totalCents");
    for (value, words) in
        [("{", "not JSON"), (r#"{"orderId": "a"}"#, "orderId"), (r#"{"orderId": 1}"#, "customer")]
    {
        let form = lab.task("send", &[REFUNDED], &[("f.value", value)]).await;
        assert_eq!(button(&form), None, "{value}");
        says(&json!(crate::lab::all(&form, "problem")), words);
    }
    let form = lab
        .task(
            "send",
            &[REFUNDED],
            &[("f.value", ORDER), ("f.key", "secret-key"), ("f.properties", "a=b")],
        )
        .await;
    says(&form, "Every subscription of refunded gets it: analytics and fulfilment");
    for (role, messages) in [(Role::Viewer, true), (Role::Operator, false)] {
        says(
            &lab.as_role(role, messages).start(&button(&form).unwrap()).await.unwrap_err(),
            "forbidden",
        );
    }
    says(&lab.press(&form).await, "Show the message");
    let sent = lab.replayed(REFUNDED.1).await;
    let value = json!({"orderId": 9_007_199_254_740_993_u64, "customer": "Zoë", "totalCents": 5, "currency": "EUR"});
    assert!(
        matches!(sent.as_slice(), [only] if only["value"] == value && only["properties"] == json!({"a": "b"})),
        "{sent:?}"
    );
    let kept = [lab.ask(Method::Get, "audit", "").await, lab.ask(Method::Get, "jobs", "").await];
    says(&kept[0], "send 1 message to persistent://shop/orders/refunded");
    says(&kept[0], "search messages of persistent://shop/orders/refunded");
    assert!(
        !json!(kept).to_string().contains("secret-key") && !json!(kept).to_string().contains("Zoë")
    );
}

#[tokio::test(start_paused = true)]
async fn a_replay_goes_on_where_a_refusal_ended_it_and_a_second_sends_nothing() {
    let (lab, of) = (Lab::new(still()), [("topic", LETTERS)]);
    let mut published = 0;
    lab.tamper(move |call, simulated| {
        published += usize::from(call.route == PUBLISH);
        Ok(if call.route == PUBLISH && published == 40 {
            Response::empty(500)
        } else {
            simulated()
        })
    });
    let form = lab.task("replay", &of, &[]).await;
    says(&form, "150 messages go to persistent://shop/orders/created.");
    says(&form, "gets them again, also one that has handled them: analytics and fulfilment");
    says(&lab.press(&form).await, "Partly done");
    says(&lab.press(&lab.task("replay", &of, &[]).await).await, "replayed.");
    says(&lab.task("replay", &of, &[]).await, "has no message that is not replayed yet");

    says(
        &lab.ask(Method::Get, "audit", "").await,
        &format!("replay messages of persistent://{LETTERS}"),
    );

    let gist = |own: &Value| {
        format!("{} {} {}", own["properties"]["REAL_TOPIC"], own["key"], own["value"])
    };
    let replayed = lab.replayed("shop/orders/created").await;
    assert!(replayed.iter().all(|own| own["topic"] == own["properties"]["REAL_TOPIC"]
        && own["properties"]["RECONSUMETIMES"].is_null()));
    let [mut letters, mut replayed] = [lab.found(&[of[0], ("limit", "500")]).await, replayed]
        .map(|all| Vec::from_iter(all.iter().map(gist)));
    letters.sort();
    replayed.sort();
    assert_eq!(letters, replayed);
}

#[tokio::test(start_paused = true)]
async fn a_part_of_a_batch_is_replayed_once_with_its_edit() {
    let (lab, of) = (Lab::new(still()), [REFUNDED, ("f.into", "shop/orders/cancelled")]);
    let batch = ("f.where", "value.orderId >= 9 && value.orderId <= 11");
    let middle = lab
        .found(&[REFUNDED, ("from", "earliest"), ("where", "value.orderId == 10"), ("limit", "1")])
        .await
        .remove(0);
    let one = [("f.ids", middle["id"].as_str().unwrap()), ("f.edit", "true"), ("f.value", ORDER)];
    says(&lab.press(&lab.task("replay", &of, &one).await).await, "1 message is replayed");
    says(&lab.task("replay", &of, &one).await, "no such message that is not replayed yet");
    says(&lab.press(&lab.task("replay", &of, &[batch]).await).await, "2 messages are replayed");
    let replayed = lab.replayed("shop/orders/cancelled").await;
    let ids = Vec::from_iter(replayed.iter().map(|own| own["value"]["orderId"].as_u64().unwrap()));
    assert_eq!((ids, &replayed[0]["key"]), (vec![9_007_199_254_740_993, 9, 11], &middle["key"]));

    for (into, words) in [
        ("", "Nothing says which topic it came from"),
        ("shop/carts/abandoned", "no schema that equals version 1"),
    ] {
        says(
            &json!(
                lab.task("replay", &[REFUNDED], &[batch, ("f.into", into)])
                    .await
                    .to_string()
                    .replace("nothing", "Nothing")
            ),
            words,
        );
    }
}
