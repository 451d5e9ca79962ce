//! The times, subjects, series and maps that a view asks for, as far as its caller may see them.

use super::{Recorder, figures};
use crate::guard::Guard;
use crate::map;
use futures_util::future::join_all;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{CallSender, Error, ErrorKind};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::functions::{FunctionName, Kind};
use pulsarscope_engine::moments::parse_time;
use pulsarscope_history::{DAY, Figures, Grid, MINUTE, Series, Subject};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::links;
use pulsarscope_protocol::views::Map;
use pulsarscope_survey::SurveyFilter;
use std::ops::Range;

const SHORTEST_MS: u64 = 5 * MINUTE;
const LONGEST_MS: u64 = 5 * 366 * DAY;
/// So many of the charts that were opened last are recorded, each for so long.
const OPENED: (usize, u64) = (200, DAY);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Own,
    Prometheus,
}

pub struct Charted {
    pub series: Series,
    pub source: Source,
    /// Why it is not from Prometheus, as a clause.
    pub remark: Option<String>,
}

fn invalid(problem: String) -> Error {
    Error::new(ErrorKind::InvalidInput, problem)
}

impl Recorder {
    /// The latest first.
    pub(super) fn opened_lately(&self, now: u64) -> Vec<Subject> {
        let mut opened = lock(&self.opened);
        opened.retain(|_, at| now < *at + OPENED.1);
        let mut all = Vec::from_iter(opened.iter());
        all.sort_by_key(|(_, at)| std::cmp::Reverse(**at));
        all.into_iter().map(|(subject, _)| subject.clone()).collect()
    }

    fn notice_opened(&self, subject: &Subject, now: u64) {
        let mut opened = lock(&self.opened);
        opened.insert(subject.clone(), now);
        if opened.len() > OPENED.0 {
            let stalest = opened.iter().min_by_key(|(_, at)| **at).map(|(own, _)| own.clone());
            opened.retain(|own, _| Some(own) != stalest.as_ref());
        }
    }
}

impl Guard {
    /// The end of the history, which for a snapshot is when it was taken.
    pub fn present(&self) -> u64 {
        self.console.snapshot_at.unwrap_or_else(|| self.transport().now())
    }

    /// `None` if it is not given. Nothing is later than the present.
    pub fn moment(&self, view: &View, param: Param<'_>) -> Result<Option<u64>, String> {
        match view.text(param).trim() {
            "" => Ok(None),
            "now" => Ok(Some(self.present())),
            typed => parse_time(typed, self.present()).map(|at| Some(at.min(self.present()))),
        }
    }

    /// The view's `from` and `until`, or else the last `usual` milliseconds. An error names its parameter.
    pub fn times(&self, view: &View, usual: u64) -> Result<Range<u64>, (Param<'static>, String)> {
        let moment = |param| self.moment(view, param).map_err(|problem| (param, problem));
        let (from, until) = (moment(Param::From)?, moment(Param::Until)?.unwrap_or(self.present()));
        let from = from.unwrap_or(until.saturating_sub(usual));
        match until.checked_sub(from) {
            None | Some(0) => {
                Err((Param::From, "give a beginning that is before the end".to_owned()))
            }
            Some(LONGEST_MS..) => {
                Err((Param::From, "give a range of at most five years".to_owned()))
            }
            Some(_) => Ok(from.min(until.saturating_sub(SHORTEST_MS))..until + 1),
        }
    }

    /// The narrowest that the view names.
    pub fn subject(&self, view: &View) -> Result<Subject, Error> {
        let given = |param| view.get(param).filter(|text| !text.is_empty());
        let subject = if let Some(topic) = given(Param::Topic) {
            let topic = topic.parse::<pulsarscope_core::TopicName>()?.base();
            match given(Param::Subscription) {
                Some(name) => Subject::Subscription(topic, name.to_owned()),
                None => Subject::Topic(topic),
            }
        } else if let Some(key) = given(Param::Bundle) {
            let wrong = || {
                invalid(format!(
                    "`{key}` is not a bundle, such as shop/orders/0x00000000_0x40000000"
                ))
            };
            links::parse_bundle_key(key)
                .map(|(name, range)| Subject::Bundle(name, range))
                .ok_or_else(wrong)?
        } else if let Some(name) = given(Param::Function) {
            let kind = Kind::parse(view.text(Param::Kind)).unwrap_or(Kind::Function);
            Subject::Function(FunctionName::new(kind, &view.text(Param::Namespace).parse()?, name))
        } else if let Some(name) = given(Param::Namespace) {
            Subject::Namespace(name.parse()?)
        } else if let Some(name) = given(Param::Tenant) {
            check_part("tenant", name).map_err(invalid)?;
            Subject::Tenant(name.to_owned())
        } else {
            given(Param::Broker).map_or(Subject::Cluster, |id| Subject::Broker(id.to_owned()))
        };
        let scope = match &subject {
            Subject::Cluster => Scope::Shared,
            other => other.tenant().map_or(Scope::Cluster, Scope::Tenant),
        };
        self.require(Demand::new(Role::Viewer, scope), &format!("show the history of {subject}"))?;
        Ok(subject)
    }

    /// Those whose figures add up to the subject's, for this caller.
    fn summands(&self, subject: &Subject) -> Vec<Subject> {
        match (self.rights.tenants(), subject) {
            (None, _) => vec![subject.clone()],
            (Some(all), Subject::Cluster) => all.into_iter().map(Subject::Tenant).collect(),
            (Some(all), _) => {
                let is_theirs = all.iter().any(|own| subject.tenant() == Some(own));
                Vec::from_iter(is_theirs.then(|| subject.clone()))
            }
        }
    }

    /// By the brokers' last reports.
    pub fn present_figures(&self, subject: &Subject) -> Option<Figures> {
        let survey = self.console.surveyor.survey();
        Figures::sum(&Vec::from_iter(
            self.summands(subject).iter().filter_map(|own| figures::present(&survey, own)),
        ))
    }

    async fn prometheus_series(
        &self,
        subjects: &[Subject],
        grid: Grid,
    ) -> Option<Result<Series, String>> {
        let prometheus = self.console.recorder.prometheus.as_ref()?;
        let Some(cluster) = self.console.surveyor.survey().facts.cluster.clone() else {
            return Some(Err("Pulsar's name for the cluster is not known".to_owned()));
        };
        let answers =
            join_all(subjects.iter().map(|own| prometheus.series(own, &cluster, grid))).await;
        let answers = answers.into_iter().map(|answer| {
            answer
                .unwrap_or_else(|| Err("Prometheus has not answered yet".to_owned()))
                .map(|own| (*own).clone())
        });
        Some(answers.collect::<Result<Vec<_>, _>>().and_then(|all| {
            let none = || "Prometheus has no series of it in this range".to_owned();
            Some(Series::sum(grid, &all)).filter(|sum| sum.first().is_some()).ok_or_else(none)
        }))
    }

    /// Unless a source is `chosen`, Prometheus is asked only for what our own history does not reach.
    pub async fn series(&self, subject: &Subject, grid: Grid, chosen: Option<Source>) -> Charted {
        let (recorder, subjects) = (&self.console.recorder, self.summands(subject));
        if subject.topic().is_some() && !subjects.is_empty() {
            recorder.notice_opened(subject, self.present());
        }
        self.console.record();
        let each = Vec::from_iter(subjects.iter().map(|own| recorder.history.series(own, grid)));
        let own = Charted { series: Series::sum(grid, &each), source: Source::Own, remark: None };
        let begins = own.series.first().unwrap_or(usize::MAX);
        let suffices = begins <= grid.count / 20 && !own.series.is_coarse;
        if chosen.map_or(suffices, |source| source == Source::Own) {
            return own;
        }
        let reaches_further = |series: &Series| {
            own.series.is_coarse || series.first().is_some_and(|first| first + 1 < begins)
        };
        match self.prometheus_series(&subjects, grid).await {
            Some(Ok(series)) if chosen.is_some() || reaches_further(&series) => {
                Charted { series, source: Source::Prometheus, remark: None }
            }
            Some(Err(why)) => Charted { remark: Some(why), ..own },
            _ => own,
        }
    }

    /// The last map that was kept by then, with its time.
    pub fn past_map(&self, at: u64, with_system: bool) -> Option<(u64, Map)> {
        let (area, hidden) = (self.area(), std::cell::Cell::new(0));
        let (kept_at, mut map) = self.console.recorder.history.map_at(at, |name| {
            let is_hidden = area.contains(name) && name.is_system() && !with_system;
            hidden.set(hidden.get() + usize::from(is_hidden));
            area.contains(name) && !is_hidden
        })?;
        map.hidden_namespaces = hidden.get();
        map.balance = map.assess().filter(|_| area == SurveyFilter::Cluster);
        Some((kept_at, map))
    }

    /// That of the view's `at`, which is empty if there is none, or else the present one.
    pub fn map_of(&self, view: &View) -> Map {
        let with_system = view.flag(Param::System);
        match self.moment(view, Param::At) {
            Ok(None) => map(&self.console.surveyor.survey(), &self.area(), with_system),
            Ok(Some(at)) => self.past_map(at, with_system).map(|(_, map)| map).unwrap_or_default(),
            Err(_) => Map::default(),
        }
    }
}
