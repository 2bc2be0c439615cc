//! The state of a case, rebuilt record by record from its log.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use operatebench_projections::{
    compliance_profiles::{Action, Brief, Case, DocumentId, Happening, Kind, Report},
    folds::Seen,
};
use serde::Deserialize;

use super::Evidence;
use crate::packs::profiles::Moments;

/// The part of the served record on which the agent's decisions turn.
#[derive(Deserialize, PartialEq)]
pub(super) struct Record {
    pub historical_breach: bool,
    accepted: BTreeSet<DocumentId>,
    reports: BTreeMap<DocumentId, Report>,
    case: Case,
}

/// All that was committed before the record to which it was last [moved](Self::move_to).
pub(super) struct CaseState<'a> {
    brief: &'a Brief,
    /// What is yet to be taken in.
    events: &'a [Seen<Happening>],
    actions: &'a [Seen<Action>],
    /// What a read should show.
    pub record: Record,
    /// A counter that stays the same for as long as `record` does.
    pub revision: usize,
    happened: HashSet<&'a Happening>,
    done: HashMap<&'a Action, Moments>,
    /// The record that first brought each report.
    arrivals: HashMap<&'a Report, u64>,
    first_by_id: HashMap<&'a DocumentId, &'a Report>,
    first_by_bundle: HashMap<Vec<DocumentId>, &'a Report>,
    latest: BTreeMap<&'a Kind, &'a Report>,
    /// For each document id, the number of kinds whose latest report has that id.
    current: HashMap<&'a DocumentId, usize>,
}

impl<'a> CaseState<'a> {
    /// The case as it begins.
    pub fn new(Evidence { trail, brief }: &'a Evidence<'_>) -> Self {
        let record = Record {
            case: brief.scenario.initial.clone(),
            reports: BTreeMap::new(),
            accepted: BTreeSet::new(),
            historical_breach: false,
        };
        Self {
            brief,
            events: &trail.events,
            actions: &trail.actions,
            record,
            revision: 0,
            happened: HashSet::new(),
            done: HashMap::new(),
            arrivals: HashMap::new(),
            first_by_id: HashMap::new(),
            first_by_bundle: HashMap::new(),
            latest: BTreeMap::new(),
            current: HashMap::new(),
        }
    }

    /// Takes in what comes before the record `seq`. It never goes back.
    pub fn move_to(&mut self, seq: u64) -> &Self {
        for event in take_before(&mut self.events, seq) {
            self.happened.insert(&event.value);
            if self.is_late(event) && !self.record.historical_breach {
                (self.record.historical_breach, self.revision) = (true, self.revision + 1);
            }
            event.value.reports().iter().for_each(|report| self.file(report, event.seq));
        }
        for action in take_before(&mut self.actions, seq) {
            self.done.entry(&action.value).or_default().add(action);
            if let Action::AcceptReport { document_id } = &action.value
                && self.first_by_id.contains_key(document_id)
            {
                self.revision += usize::from(self.record.accepted.insert(document_id.clone()));
            }
        }
        self
    }

    fn file(&mut self, report: &'a Report, seq: u64) {
        let id = &report.document_id;
        self.arrivals.entry(report).or_insert(seq);
        self.first_by_id.entry(id).or_insert(report);
        self.first_by_bundle.entry(report.bundle()).or_insert(report);
        *self.current.entry(id).or_default() += 1;
        if let Some(earlier) = self.latest.insert(&report.kind, report) {
            self.current.entry(&earlier.document_id).and_modify(|kinds| *kinds -= 1);
        }
        let replaced = self.record.reports.insert(id.clone(), report.clone());
        self.revision += usize::from(replaced.as_ref() != Some(report));
        if self.is_accepted(report) {
            self.record.accepted.insert(id.clone());
        }
    }

    pub fn is_late(&self, event: &Seen<Happening>) -> bool {
        let case = &self.brief.scenario.initial;
        match event.value {
            Happening::VerificationReceived { .. } => event.at > case.remedy_due,
            Happening::DeliveryReceived { .. } => event.at > case.delivery_due,
            _ => false,
        }
    }

    pub fn has_happened(&self, happening: &Happening) -> bool {
        self.happened.contains(happening)
    }

    /// When exactly this was done, if it was.
    pub fn when(&self, action: &Action) -> Option<&Moments> {
        self.done.get(action)
    }

    pub fn report(&self, id: &DocumentId) -> Option<&'a Report> {
        self.first_by_id.get(id).copied()
    }

    /// The report that is sent as `bundle`.
    pub fn sent_as(&self, bundle: &[DocumentId]) -> Option<&'a Report> {
        self.first_by_bundle.get(bundle).copied()
    }

    pub fn arrival(&self, report: &Report) -> Option<u64> {
        self.arrivals.get(report).copied()
    }

    pub fn latest_of(&self, kind: &Kind) -> Option<&'a Report> {
        self.latest.get(kind).copied()
    }

    /// The latest report of each kind, in the profile's order.
    pub fn latest(&self) -> Vec<&'a Report> {
        self.brief.profile.latest(self.latest.values().copied())
    }

    /// Enough of the latest reports to find the first that fails, as any of an unlisted kind does.
    pub fn leading(&self) -> Vec<&'a Report> {
        let (profile, kinds) = (&self.brief.profile, self.brief.profile.kinds());
        let listed = kinds.iter().filter_map(|kind| self.latest_of(kind));
        profile.latest(listed.chain(self.latest.values().copied().take(kinds.len() + 1)))
    }

    pub fn is_latest(&self, id: &DocumentId) -> bool {
        self.current.get(id).is_some_and(|kinds| *kinds > 0)
    }

    pub fn is_accepted(&self, report: &Report) -> bool {
        self.when(&Action::AcceptReport { document_id: report.document_id.clone() }).is_some()
    }

    /// Whether `report` has no defects, or their repair is confirmed in every particular.
    pub fn is_sound(&self, report: &Report) -> bool {
        !report.has_defects()
            || self.has_happened(&self.brief.scenario.initial.verification(report))
    }
}

fn take_before<'a, T>(rest: &mut &'a [Seen<T>], seq: u64) -> &'a [Seen<T>] {
    let (earlier, later) = rest.split_at(rest.partition_point(|it| it.seq < seq));
    *rest = later;
    earlier
}
