//! The extension beside an open transaction, which only this cluster's `remote` can have.

use super::real;
use crate::Outcome;
use crate::cluster::Cluster;
use crate::driver::Driver;
use pulsarscope_admin::SubscriptionUnload;
use pulsarscope_core::TopicName;

crate::cases![an_unload_keeps_an_open_transaction];

async fn an_unload_keeps_an_open_transaction(cluster: &Cluster) -> Outcome {
    let client = pulsarscope_admin::Client::connect(&real(cluster).1.admin_url, None).unwrap();
    let topic: TopicName = format!("public/default/{}", cluster.tenant).parse().unwrap();
    let mut java = Driver::at(cluster, &real(cluster).1.service_url)?;
    java.count("subscriptions", &topic, "1");
    assert_eq!(java.count("send", &topic, "3 10"), 3);
    // One message is acknowledged in a transaction, which is committed after the unload.
    java.answer("start-acknowledgement", &topic, "open s0");
    let plan = client.plan_unload(&SubscriptionUnload::new(topic.clone(), "s0")).await.unwrap();
    assert!(client.run_unload(&plan).await.unwrap().is_complete());
    java.answer("stop", &topic, "open");
    assert_eq!(java.count("drain", &topic, "s0 3"), 2);
    Ok(())
}
