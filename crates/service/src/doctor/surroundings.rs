//! What bears on a topic from outside: other clusters, transactions, bookies and shared limits.

use pulsarscope_client::Client;
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::diagnosis::{
    Look, RemoteSide, SharedRates, Surroundings, is_behind,
};
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::policy::Settings;
use pulsarscope_survey::{Listed, Survey, Surveyor, remote};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// A cluster that did not answer is not asked again for so long, whichever topic it is about.
const SILENT_MS: u64 = 15_000;

#[derive(Default)]
pub struct Outside {
    /// By cluster: until when, and the error.
    silent: Mutex<BTreeMap<String, (u64, String)>>,
}

impl Outside {
    pub async fn read(
        &self,
        client: &Client,
        surveyor: &Surveyor,
        listed: &Listed,
        looks: &[Look],
        settings: &Settings,
    ) -> Surroundings {
        let is_held = |look: &Look| {
            look.stats.ongoing_txn_count > 0
                && look.stats.subscriptions.values().any(|own| own.msg_backlog > 0)
        };
        let transactions = match looks.iter().any(is_held) {
            true => Api(client).open_transactions(None).await.unwrap_or_default(),
            false => Vec::new(),
        };
        let (remotes, bookies) =
            (self.remotes(surveyor, listed, looks).await, surveyor.bookies().await.ok());
        let shared_rates = match looks.iter().any(|look| look.stats.publish_rate_limited_times > 0)
        {
            true => shared_rates(&surveyor.survey(), listed, settings),
            false => SharedRates::default(),
        };
        Surroundings { remotes, transactions, bookies, shared_rates }
    }

    /// Each cluster is asked about the partition that has most waiting for it.
    async fn remotes(
        &self,
        surveyor: &Surveyor,
        listed: &Listed,
        looks: &[Look],
    ) -> BTreeMap<String, RemoteSide> {
        let mut late = Vec::new();
        for look in looks {
            for (cluster, own) in &look.stats.replication {
                let backlog = own.replication_backlog.max(0) as u64;
                if backlog > 0 && (!own.connected || is_behind(backlog, own.msg_rate_out.or_zero()))
                {
                    late.push(((!own.connected, backlog), cluster, &look.name));
                }
            }
        }
        late.sort();
        let worst: BTreeMap<_, _> =
            late.into_iter().map(|(_, cluster, part)| (cluster, part)).collect();
        let partitions = surveyor.survey().partitions(&listed.topic);
        let here = partitions.map_or(0, |own| own.count.declared as u32);
        let (client, mut sides) = (&surveyor.client, BTreeMap::new());
        for (cluster, part) in worst {
            let now = client.transport().now();
            let silent = lock(&self.silent).get(cluster).filter(|(until, _)| now < *until).cloned();
            if let Some((_, why)) = silent {
                sides.insert(cluster.clone(), RemoteSide::Unreachable(why));
                continue;
            }
            let Some(there) = remote::named(client, cluster).await else { continue };
            let side = remote::side(there, part, here).await;
            if let RemoteSide::Unreachable(why) = &side {
                let until = client.transport().now() + SILENT_MS;
                lock(&self.silent).insert(cluster.clone(), (until, why.clone()));
            }
            sides.insert(cluster.clone(), side);
        }
        sides
    }
}

fn shared_rates(survey: &Survey, listed: &Listed, settings: &Settings) -> SharedRates {
    let taken = |load: Load| [load.messages_in.into(), load.bytes_in.into()];
    let resource_group = settings.resource_group_name().and_then(|group| {
        let members = survey.members_of(group);
        survey.total(|name| members.contains(name))
    });
    let owners = survey
        .live_brokers()
        .filter(|(_, own)| listed.parts.iter().any(|part| part.owner.as_ref() == Some(&own.id)));
    let loads = owners.filter_map(|(slot, _)| survey.total_of_broker(slot));
    let broker = loads.max_by(|a, b| a.messages_in.total_cmp(&b.messages_in));
    SharedRates { resource_group: resource_group.map(taken), broker: broker.map(taken) }
}
