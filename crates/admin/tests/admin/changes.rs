use crate::lab::{self, Lab, demo, serve};
use pulsarscope_admin::ErrorKind;
use pulsarscope_core::internal::http::{Method, Query, Response};
use pulsarscope_engine::change::views::{Affected, Ending, Impact, Preview, Receipt};
use pulsarscope_engine::change::{self, PolicyChange};
use pulsarscope_protocol::page::View;
use pulsarscope_service::ClusterService;

fn draft(query: &str) -> PolicyChange {
    PolicyChange::from_query(&View::parse(query)).unwrap()
}

async fn preview(console: &ClusterService, query: &str) -> Preview {
    console.await_topics().await;
    change::preview(console.client(), console.surveyor(), &draft(query)).await.unwrap()
}

async fn impact(console: &ClusterService, query: &str) -> Vec<Affected> {
    console.await_topics().await;
    change::impact(
        console.client(),
        console.surveyor(),
        &draft(query),
        Query::parse(query).get("from"),
    )
    .await
    .unwrap()
    .rows
}

async fn save(console: &ClusterService, query: &str) -> Receipt {
    lab::save(console.client(), &draft(query), None).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn an_impact_reads_only_the_policy_being_changed() {
    let lab = Lab::new(demo());
    let console = serve(lab.client()).console;
    let rows = impact(&console, "policy=message-ttl&namespace=shop/carts&f.value=1h").await;
    let fate = |name: &str| rows.iter().find(|row| row.topic.local_name() == name).unwrap().fate;
    assert_eq!((fate("abandoned"), fate("item-added")), (Impact::Shielded, Impact::Changes));
    let requests = lab.take_requests();
    let of_topics: Vec<_> = requests
        .iter()
        .filter(|request| {
            request.url.contains("/persistent/shop/carts/") && !request.url.contains("/partition")
        })
        .collect();
    assert!(
        of_topics.len() <= 2 * rows.len()
            && of_topics.iter().all(|request| request.url.contains("/messageTTL"))
    );
    assert!(requests.iter().all(|request| request.method == Method::Get));
}

#[tokio::test(start_paused = true)]
async fn a_namespace_shields_its_topics_from_the_brokers_without_their_being_read() {
    let lab = Lab::new(demo());
    let console = serve(lab.client()).console;
    let rows =
        impact(&console, "policy=dispatch-rate&level=broker&f.messages=9&from=shop/orders").await;
    assert!(!rows.is_empty() && rows.iter().all(|row| row.fate == Impact::Shielded));
    assert!(lab.take_requests().iter().all(|request| !request.url.contains("/dispatchRate")));
}

#[tokio::test(start_paused = true)]
async fn an_evicting_quota_is_at_stake_only_where_the_backlog_is_above_it() {
    let console = serve(Lab::new(demo()).client()).console;
    for (limit, at_stake) in [("1MiB", true), ("900MiB", false)] {
        let query = format!(
            "policy=backlog-quota-size&namespace=shop/carts&f.limit={limit}&f.action=drop-oldest"
        );
        let plan = preview(&console, &query).await.plan.unwrap();
        let rows = impact(&console, &query).await;
        let measured: Vec<Affected> =
            rows.into_iter().filter(|row| !row.topic.local_name().starts_with("session")).collect();
        assert_eq!(
            plan.at_stake(&measured, true)
                .is_some_and(|stake| stake.starts_with("abandoned: The backlog is")),
            at_stake
        );
        assert!(plan.at_stake(&[], false).is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn someone_elses_change_stops_the_write() {
    let lab = Lab::new(demo());
    let console = serve(lab.client()).console;
    let slot = "policy=max-consumers&namespace=shop/search";
    let shown = preview(&console, slot).await.shown;
    save(&console, &format!("{slot}&f.value=7")).await;
    lab.take_requests();
    let stale = draft(&format!("{slot}&f.value=9"));
    let error = lab::save(console.client(), &stale, Some(&shown)).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Refused && error.to_string().contains("“7”"), "{error}");
    assert!(lab.take_requests().iter().all(|request| request.method == Method::Get));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_does_not_show_is_accepted_but_not_visible() {
    for unset in [Response::empty(204), Response::empty(200), Response::json(200, "{}")] {
        let lab = Lab::behind(demo(), move |request, cluster| {
            match request.method == Method::Get && request.url.ends_with("/paid/retention") {
                true => Some(unset.clone()),
                false => cluster(request),
            }
        });
        let receipt =
            save(&serve(lab.client()).console, "policy=retention&topic=shop/orders/paid&f.time=9d")
                .await;
        let requests = lab.take_requests();
        assert_eq!(
            (
                receipt.ending,
                requests.iter().filter(|request| request.method == Method::Post).count()
            ),
            (Ending::NotVisible, 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_mask_with_no_secret_behind_it_is_never_stored() {
    let console = serve(Lab::new(demo()).client()).console;
    let json = r#"{"managedLedgerOffloadDriver":"filesystem","s3ManagedLedgerOffloadCredentialSecret":"<redacted>"}"#;
    let error = lab::save(
        console.client(),
        &draft(&format!("policy=offload-policies&namespace=shop/orders&json={json}")),
        None,
    )
    .await
    .unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains("<redacted>"));
    assert_eq!(
        save(&console, "policy=offload-policies&namespace=data/audit&json=null").await.undo,
        None
    );
}

#[tokio::test(start_paused = true)]
async fn the_command_that_marks_subscriptions_names_their_namespace() {
    let stock = pulsarscope_sim::Config { dialect: pulsarscope_sim::Dialect::Stock, ..demo() };
    let console = serve(Lab::new(stock).client()).console;
    let query = "policy=replicate-subscription-state&namespace=shop/payments&f.value=on";
    let note = preview(&console, query).await.plan.unwrap().command_note.unwrap();
    assert!(note.contains("`pulsarscope reconcile shop/payments`"), "{note}");
}
