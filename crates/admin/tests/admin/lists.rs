//! The lists take short cuts, so each is held against a plain filter and sort.

use crate::lab::{Lab, serve, watch};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Target, figures, routes};
use pulsarscope_core::internal::http::encode;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_protocol::views::{Answer, ListPage, TopicRow};
use pulsarscope_service::guard::Guard;
use pulsarscope_service::lists::{self, TopicFilter};
use pulsarscope_service::ranking::ListQuery;
use pulsarscope_service::subscriptions::ranked;
use pulsarscope_sim::{Config, Health};
use pulsarscope_survey::{SubscriptionSummary, SurveyFilter, Surveyor};

async fn rows(console: &Guard, query: &str) -> Vec<TopicRow> {
    let json = console.answer(&format!("topics?limit=1000&{query}")).await.unwrap();
    serde_json::from_slice::<Answer<ListPage<TopicRow>>>(&json).unwrap().data.rows
}

#[tokio::test(start_paused = true)]
async fn a_search_finds_exactly_the_names_that_hold_every_word() {
    let lab = Lab::new(Config::demo(3, 300));
    let odd = ["Paid", "PAID-late", "paid-", "pa", "ÉTÉ", "étés", "ét", "İi", "İx", "a-orders"];
    for local in odd {
        let topic = format!("shop/orders/{local}").parse().unwrap();
        lab.client()
            .send(&Target::Service, &Call::on_topic(routes::CREATE_TOPIC, &topic))
            .await
            .unwrap();
    }
    let console = serve(lab.client());
    let path = |row: &TopicRow| {
        format!("{}/{}", row.name.namespace(), row.name.local_name()).to_lowercase()
    };
    let all: Vec<String> = rows(&console, "").await.iter().map(path).collect();
    let mut typed = vec!["p".to_owned(), "id-l pa".to_owned(), "zzz".to_owned()];
    for (index, name) in all
        .iter()
        .enumerate()
        .filter(|(index, name)| index % 9 == 0 || name.starts_with("shop/orders"))
    {
        let letters: Vec<char> = name.chars().collect();
        let part = |from_end: usize, length| {
            letters
                .iter()
                .skip(letters.len().saturating_sub(from_end))
                .take(length)
                .collect::<String>()
        };
        typed.extend([
            part(2, 2),
            part(1 + index % 14, 2 + index % 9),
            format!("{} {}", part(9, 3), part(1, 1)),
        ]);
    }
    for words in typed {
        let expected = all.iter().filter(|name| words.split(' ').all(|word| name.contains(word)));
        let found: Vec<String> =
            rows(&console, &format!("q={}", encode(&words))).await.iter().map(path).collect();
        assert_eq!(found, expected.cloned().collect::<Vec<_>>(), "{words}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_figure_sorts_as_it_is_shown_and_what_has_none_comes_last() {
    let lab = Lab::new(Config::demo(3, 300));
    let console = serve(lab.client());
    for health in [Health::Up, Health::Gone] {
        lab.simulator.set_health(1, health);
        watch::<ListPage<TopicRow>>(&console, "topics").await;
        for metric in Metric::ALL {
            let rows = rows(&console, &format!("sort={}", metric.key())).await;
            let shown: Vec<f64> = rows
                .iter()
                .map(|row| row.coverage.complete(row.load, metric))
                .map(|load| load.map_or(-1.0, |load| metric.of(&load)))
                .collect();
            assert!(shown[0] > 0.0 && shown.last() == Some(&-1.0));
            assert!(shown.is_sorted_by(|a, b| a + a.abs() * 1e-6 >= *b), "{metric:?}: {shown:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_keeps_its_topics_when_others_come_and_go_before_its_rows_are_made() {
    let (lab, area) = (Lab::new(Config::demo(3, 300)), SurveyFilter::Cluster);
    let client = lab.client();
    let send = async |route, local: &str| {
        let topic = format!("shop/orders/{local}").parse().unwrap();
        client.send(&Target::Service, &Call::on_topic(route, &topic)).await.unwrap();
    };
    let surveyor = Surveyor::of_area(&client, &area, &[]).await.unwrap();
    // After the reports, since a topic stays for as long as one has it.
    send(routes::CREATE_TOPIC, "b-goes").await;
    surveyor.refresh_topic_lists().await;
    let filter = TopicFilter { area: area.clone(), bundle: None, members: None };
    let query = ListQuery { sort: "backlog".into(), limit: usize::MAX, ..Default::default() };
    let topics = || lists::topics(&surveyor, &query, &filter).rows.map(|row| row.name);
    let subscriptions =
        || ranked(&surveyor, &area, &query, |_, own| (own.topic(), own.name.to_owned())).rows;
    let (mut before, subscriptions_before) =
        (Vec::from_iter(topics()), Vec::from_iter(subscriptions()));

    let (begun, subscriptions_begun) = (topics(), subscriptions());
    for local in ["a-comes", "a-comes-too", "a-comes-also"] {
        send(routes::CREATE_TOPIC, local).await;
        surveyor.refresh_topic_lists().await;
    }
    send(routes::DELETE_TOPIC, "b-goes").await;
    surveyor.refresh_topic_lists().await;

    assert_eq!(topics().count(), before.len() + 2);
    before.retain(|name| name.local_name() != "b-goes");
    assert_eq!(Vec::from_iter(begun), before);
    assert_eq!(Vec::from_iter(subscriptions_begun), subscriptions_before);
}

#[tokio::test(start_paused = true)]
async fn what_the_reports_leave_out_is_what_a_pass_over_all_topics_finds() {
    let (lab, area) = (Lab::new(Config::demo(3, 300)), SurveyFilter::Cluster);
    let surveyor = Surveyor::of_area(&lab.client(), &area, &[]).await.unwrap();
    let mut earlier = Vec::new();
    let topic = "shop/orders/idle".parse().unwrap();
    for route in [routes::CREATE_TOPIC, routes::UNLOAD_TOPIC, routes::DELETE_TOPIC] {
        lab.client().send(&Target::Service, &Call::on_topic(route, &topic)).await.unwrap();
        tokio::time::advance(std::time::Duration::from_secs(70)).await;
        surveyor.refresh_topic_lists().await;
        surveyor.follow_ownership().await;
        surveyor.refresh_figures(0).await;
        let survey = surveyor.survey();
        for (name, record) in &survey.namespaces {
            let placements = survey.placements(record);
            let placed = |part| (part, record.index_of(part).and_then(|at| placements.get(at)));
            let own = record.topics.records().iter().filter(|part| !part.internal);
            let plain = survey.coverage_of_parts(own.map(placed));
            assert_eq!(survey.coverage_of(record, &placements), plain, "{name}");
        }
        assert!(survey.coverage(&area).unknown > 0);
        earlier.push(survey.coverage(&area).earlier);
    }
    assert_eq!(earlier, [0, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn the_largest_backlogs_and_the_suspects_are_those_of_a_pass_over_all() {
    let (lab, area) = (Lab::new(Config::demo(3, 4000)), SurveyFilter::Cluster);
    let surveyor = Surveyor::of_area(&lab.client(), &area, &[]).await.unwrap();
    let (mut all, mut suspects, mut found) = (Vec::new(), Vec::new(), Vec::new());
    surveyor.survey().each_subscription(&area, |own| {
        all.push((own.backlog, own.topic(), own.name.to_owned()));
        suspects.extend(own.suspicion.map(|suspicion| (own.topic(), suspicion)));
    });
    surveyor.survey().each_suspect(&area, |own, suspicion| found.push((own.topic(), suspicion)));
    assert!(all.len() > 5200 && suspects.len() > 10);
    assert_eq!(found, suspects);

    all.sort_by_key(|(backlog, ..)| std::cmp::Reverse(*backlog));
    for offset in [0, 60, 900, 5100] {
        let query = ListQuery { sort: "backlog".into(), offset, limit: 50, ..Default::default() };
        let page = ranked(&surveyor, &area, &query, |_, own| {
            (own.backlog, own.topic(), own.name.to_owned())
        })
        .collected();
        assert_eq!((page.total, &page.rows[..]), (all.len(), &all[offset..offset + 50]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_of_subscriptions_is_that_of_a_plain_search_of_all() {
    let (lab, area) = (Lab::new(Config::demo(3, 3000)), SurveyFilter::Cluster);
    let surveyor = Surveyor::of_area(&lab.client(), &area, &[]).await.unwrap();
    let name = |own: &SubscriptionSummary<'_>| {
        (own.consumers, format!("{}/{} {}", own.namespace, own.topic().local_name(), own.name))
    };
    let mut all = Vec::new();
    surveyor.survey().each_subscription(&area, |own| all.push(name(&own)));
    let some_name = all[4000].1.rsplit(' ').next().unwrap();
    for typed in ["", "e", "1", "-01", "shop/ fulfil", some_name, &format!("2 {some_name}")] {
        let words = Vec::from_iter(typed.split_whitespace().map(str::to_lowercase));
        let matches =
            |own: &&(u32, String)| words.iter().all(|word| own.1.to_lowercase().contains(word));
        let mut expected = Vec::from_iter(all.iter().filter(matches).cloned());
        assert!(!expected.is_empty(), "{typed}");
        for sort in ["", "consumers"] {
            expected.sort_by_key(|own| std::cmp::Reverse(if sort.is_empty() { 0 } else { own.0 }));
            for offset in [0, 7, 1501, 1_000_000] {
                let query = ListQuery {
                    words: words.clone(),
                    sort: sort.into(),
                    offset,
                    limit: 50,
                    ..Default::default()
                };
                let page = ranked(&surveyor, &area, &query, |_, own| name(own)).collected();
                let start =
                    if offset < expected.len() { offset } else { (expected.len() - 1) / 50 * 50 };
                let rows = &expected[start..expected.len().min(start + 50)];
                assert_eq!(
                    (page.total, page.offset, &page.rows[..]),
                    (expected.len(), start, rows),
                    "{typed} {sort} {offset}"
                );
            }
        }
    }
}

#[test]
fn only_the_flag_itself_makes_a_subscription_blocked() {
    let report = |consumer: &str| {
        format!(
            r#"{{"a/b":{{"0x00000000_0xffffffff":{{"persistent":{{"t":{{"subscriptions":{{"s":{{"consumers":[{{}},{consumer}]}}}}}}}}}}}}}}"#
        )
    };
    for (consumer, blocked) in [
        (r#"{"blockedConsumerOnUnackedMsgs":true}"#, true),
        (r#"{"consumerName":"}]\"{" , "blockedConsumerOnUnackedMsgs" : true }"#, true),
        (r#"{"blockedConsumerOnUnackedMsgs":false,"other":true}"#, false),
        (r#"{"metadata":{"blockedConsumerOnUnackedMsgs":true}}"#, false),
    ] {
        let text = report(consumer);
        let own = figures::parse(text.as_bytes()).unwrap()[0].1[0].1[0].1.subscriptions[0].clone();
        assert_eq!((own.consumers.count(), own.consumers.blocked()), (2, blocked), "{consumer}");
        assert!(figures::parse(&text.as_bytes()[..text.len() - 1]).unwrap_err().is_eof());
    }
}

#[tokio::test(start_paused = true)]
async fn a_scan_finds_what_was_made_after_the_last_listing() {
    for area in [SurveyFilter::Cluster, SurveyFilter::Tenants(vec!["shop".to_owned()])] {
        let client = Lab::new(Config::demo(3, 0)).client();
        let surveyor = Surveyor::of_area(&client, &SurveyFilter::Cluster, &[]).await.unwrap();
        let namespace = Call::on_namespace(routes::CREATE_NAMESPACE, &"shop/new".parse().unwrap());
        client.send(&Target::Service, &namespace).await.unwrap();
        let made = ["shop/new/first", "shop/orders/later"].map(|name| name.parse().unwrap());
        for topic in &made {
            let create = Call::on_topic(routes::CREATE_TOPIC, topic);
            client.send(&Target::Service, &create).await.unwrap();
        }
        tokio::time::sleep(std::time::Duration::from_secs(3)).await;
        let (mut seen, mut from) = (Vec::new(), None);
        loop {
            let (page, batch) = surveyor.turn::<()>(&area, from.as_deref()).await.unwrap();
            seen.extend(page.unwrap().topics.into_iter().map(|own| own.topic));
            from = batch.next;
            if from.is_none() {
                break;
            }
        }
        assert!(made.iter().all(|topic| seen.contains(topic)), "{area:?}: {seen:?}");
    }
}
