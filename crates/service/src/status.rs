//! How fresh and how complete the survey is, in words.

use pulsarscope_client::precautions::SIGHTINGS_PER_SECOND;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::units::{age, capitalised, plural, short_list};
use pulsarscope_engine::broker_names;
use pulsarscope_protocol::views::{Gap, Session, Status, Viewer};
use pulsarscope_survey::{Asking, Survey, SurveyFilter};

/// How much longer than its period a report may take to be made and read.
const LATE_MS: u64 = 15_000;

pub fn status(survey: &Survey, area: &SurveyFilter, now: u64) -> Status {
    let forbidden = |error: &Error| error.kind() == ErrorKind::Forbidden;
    let failure = survey.outage();
    let age_of = |at: Option<u64>| at.map(|at| now.saturating_sub(at));
    let figures_age_ms = age_of(survey.figures_made_after());
    Status {
        session: Session::default(),
        viewer: Viewer::default(),
        cluster: survey.facts.cluster.clone(),
        version: survey.facts.version.clone(),
        brokers: survey.live_brokers().count(),
        brokers_answered: survey
            .live_brokers()
            .filter(|(_, broker)| broker.silence.is_none())
            .count(),
        age_ms: age_of(survey.owners_read_at(now).or(survey.catalogue_at)),
        figures_age_ms,
        figures_are_late: figures_age_ms > Some(survey.facts.figures_period() + LATE_MS),
        failure: failure.map(ToString::to_string),
        gaps: if failure.is_some() { Vec::new() } else { gaps(survey, area, now) },
        jobs: Vec::new(),
        has_worker: false,
        problems: Vec::new(),
        needs_tenant: *area == SurveyFilter::Cluster
            && !survey.tenants_listed
            && survey.listing_problems.first().is_some_and(forbidden),
    }
}

/// One gap for all that failed in one way, with the first one's error.
fn shared_gap<'a>(
    failures: impl Iterator<Item = (String, &'a Error)>,
    what: impl Fn(&[String]) -> String,
) -> Option<Gap> {
    let (names, errors): (Vec<String>, Vec<&Error>) = failures.unzip();
    let why = match errors.first()? {
        error if error.kind() == ErrorKind::NoDirectRoute => {
            "Only a proxy can be reached, and it cannot direct that call to one broker. Give the brokers' addresses with --broker-url.".to_owned()
        }
        error => format!("{}.", capitalised(&error.to_string())),
    };
    Some(Gap { what: what(&names), why })
}

fn gaps(survey: &Survey, area: &SurveyFilter, now: u64) -> Vec<Gap> {
    let names = broker_names(survey);
    let label = |slot: usize| names.get(&slot).map(|name| name.label.clone()).unwrap_or_default();
    let silent = survey
        .live_brokers()
        .filter_map(|(slot, broker)| Some((label(slot), broker.silence.as_ref()?)));
    let answering = survey.live_brokers().filter(|(_, broker)| broker.silence.is_none());
    let is_proxied = survey.asking == Asking::ThroughProxy;
    let unreported = answering
        .filter_map(|(slot, broker)| Some((label(slot), broker.figures_problem.as_ref()?)))
        .filter(|_| !is_proxied);
    let visible = || survey.namespaces.iter().filter(|(name, _)| area.contains(name));
    let unread =
        visible().filter_map(|(name, record)| Some((name.to_string(), record.problem.as_ref()?)));
    let unlisted = visible().filter(|(_, record)| record.problem.is_none());
    let unlisted = unlisted
        .filter_map(|(name, record)| Some((name.to_string(), record.topics_problem.as_ref()?)));
    let unsighted = visible()
        .filter(|(_, record)| record.problem.is_none())
        .filter_map(|(name, record)| Some((name.to_string(), record.sightings.problem()?)));
    // These can name any tenant.
    let listing = survey
        .listing_problems
        .iter()
        .filter(|_| !matches!(area, SurveyFilter::Tenants(_)))
        .map(|error| (String::new(), error));

    let no_brokers = survey.brokers_problem.as_ref().map(|error| Gap {
        what: "Owners and traffic are unknown.".to_owned(),
        why: format!("{}. Pulsar shows them only to a superuser.", capitalised(&error.to_string())),
    });
    let proxy = is_proxied.then(|| Gap {
        what: "Owners come from a call that can deadlock a busy broker, and traffic figures are missing.".to_owned(),
        why: "Only a proxy can be reached, which leaves no other way. Give the brokers' addresses with --broker-url, or do without owners with --owners-by-bundle.".to_owned(),
    });
    let unseen = Some(survey.unseen_bundles(|name| area.contains(name)))
        .filter(|count| *count > 0 && survey.is_complete())
        .map(|count| Gap {
            what: format!("{} still to be asked about.", capitalised(&plural(count, "bundle"))),
            why: format!("No broker's report names them, and at most {SIGHTINGS_PER_SECOND} are asked about in a second."),
        });
    let departed = survey.departed(now).map(|broker| Gap {
        what: format!(
            "{} left the cluster {} ago.",
            broker.id,
            age(now.saturating_sub(broker.left_at.unwrap_or(now)))
        ),
        why: "Each of its bundles gets a new owner when a client next looks it up.".to_owned(),
    });
    let unknown = Some(survey.unknown_topics(area)).filter(|names| !names.is_empty()).map(|names| Gap {
        what: format!("{} of an unknown kind: {}.", capitalised(&plural(names.len(), "topic")), short_list(&names)),
        why: "This release of pulsarscope does not know such topics. It counts their load, but does not list or examine them.".to_owned(),
    });
    let shared = [
        unknown,
        shared_gap(silent, |names| {
            format!(
                "{} did not answer, so bundles that no other broker has are unknown.",
                short_list(names)
            )
        }),
        shared_gap(unreported, |names| {
            format!("Traffic figures of {} are missing or old.", short_list(names))
        }),
        shared_gap(listing, |_| {
            if survey.tenants_listed {
                "Some namespaces are missing."
            } else {
                "Only tenants that were named are shown."
            }
            .to_owned()
        }),
        shared_gap(unread, |names| {
            format!(
                "{} could not be read: {}.",
                capitalised(&plural(names.len(), "namespace")),
                short_list(names)
            )
        }),
        shared_gap(unsighted, |names| {
            format!("Some owners in {} are unknown or old.", short_list(names))
        }),
        shared_gap(unlisted, |names| {
            format!("The topics of {} could not be listed.", short_list(names))
        }),
    ];
    let first = [no_brokers, proxy].into_iter().chain(shared).chain([unseen]);
    first.flatten().chain(departed).collect()
}
