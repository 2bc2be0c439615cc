//! What `docs/library.md` offers, used from outside the crate.

use std::collections::BTreeMap;

use operatebench::{
    Assignment, Auditor, Error, Filter, Reader, Registry, Regrader, Signer, Trust,
    evaluator::{
        Dimension, Engine, Finding, Grade, GradeError,
        track::{StoredTrial, Track},
    },
    ledger::{Append, Archive, Digest, Document, Ledger, Policy, SigningKey, Stream, StreamId},
    projections::{
        Entry, Episode, Opening, Outcome, Payload, Seal,
        folds::{Authorities, Projection},
        follow::{FollowError, Position},
        track::TrialOpening,
    },
};

use crate::support::*;

const LEDGER: &str = "runs/ledger.redb";

/// The scenario and the verdict of each episode that `filter` takes.
fn verdicts(reader: &Reader<'_>, filter: &Filter) -> Vec<String> {
    let episodes = reader.episodes(filter).unwrap().map(Result::unwrap);
    let verdict = |it: operatebench::CheckedEpisode| {
        format!("{} {}", it.episode.opening.scenario.scenario_id, it.grade().unwrap().passed())
    };
    episodes.map(verdict).collect()
}

#[test]
fn episodes_are_filtered_and_come_with_the_grade_that_counts() {
    let sandbox = Sandbox::new();
    let campaign =
        sandbox.json("campaign --pack maintenance --agent reference --engine 0.9.0 --jobs 1", 0);
    sandbox.record("always_wait", "V1", "");
    let registry = Registry::builtin();
    let ledger = Ledger::open(sandbox.path(LEDGER)).unwrap();
    let reader = || Reader::new(&registry, ledger.archive()).unwrap();
    let planned =
        Filter::default().campaign(campaign["campaign_id"].as_str().unwrap().parse().unwrap());
    assert_eq!(verdicts(&reader(), &planned), ["V1 true", "V2 true", "V3 true"]);
    assert_eq!(verdicts(&reader(), &Filter::default().scenario("V1")), ["V1 true", "V1 false"]);
    assert_eq!(verdicts(&reader(), &Filter::default().agent("always_wait")), ["V1 false"]);
    assert_eq!(verdicts(&reader(), &Filter::default().pack("systembench")), [""; 0]);
    assert!(matches!(reader().episodes(&Filter::default().pack("maint")), Err(Error::Unknown(_))));

    let signer = Signer::new(SigningKey::from_bytes(&[1; 32]), "NOTE-1".parse().unwrap());
    let ids = planned.select(&registry, ledger.archive()).unwrap();
    let correct = || {
        let mut changed = Vec::new();
        let regrader = Regrader::new(&registry, ledger.archive()).unwrap();
        let each = |_: &StreamId, it: Result<Option<operatebench::Regraded>, Error>| {
            changed.push(it.unwrap().map(|it| it.is_changed()));
        };
        regrader.correct(&ledger, &signer, &ids, "1.0.0", each).unwrap();
        changed
    };
    assert_eq!(correct(), [Some(false), Some(true), Some(false)]);
    assert_eq!(correct(), [None; 3]);
    assert_eq!(verdicts(&reader(), &planned), ["V1 true", "V2 false", "V3 true"]);

    let other = SigningKey::from_bytes(&[2; 32]);
    let trust = Trust::new(vec![other.public_key()]);
    assert!(matches!(reader().trust(&trust), Err(Error::Untrusted { .. })));
    ledger.checkpoint(&other).unwrap();
    let wary = reader().trust(&trust).unwrap();
    assert_eq!(verdicts(&wary, &planned.scenario("V2")), ["V2 true"]);
}

#[test]
fn a_forged_episode_is_an_error_among_the_others() {
    let spec = maintenance().spec(None).unwrap();
    let played = |scenario| play(&spec_with(&[]), scenario, &mut *reference()).stream;
    let praised =
        forge(&played("V2"), |it| it.last_mut().unwrap().payload["reliable"] = true.into());
    let streams = [spec.document().stream().clone(), praised, played("V1")];
    let registry = Registry::builtin();
    let archive = Archive::in_memory(streams, &[]).unwrap();
    let reader = Reader::new(&registry, &archive).unwrap();
    let read = Vec::from_iter(reader.episodes(&Filter::default()).unwrap());
    assert!(matches!(read[..], [Err(Error::Unsound(_)), Ok(_)]), "{read:?}");
}

/// The positions of the entries that it was given, by episode.
#[derive(Debug, Default, PartialEq)]
struct Seqs(BTreeMap<StreamId, Vec<u64>>, Option<StreamId>);

impl Projection<'_> for Seqs {
    fn enter(&mut self, episode: &StreamId, _: &Opening) {
        self.1 = Some(episode.clone());
    }

    fn apply(&mut self, entry: &Entry) {
        self.0.entry(self.1.clone().unwrap()).or_default().push(entry.seq);
    }
}

#[test]
fn a_position_gives_each_entry_once_however_the_ledger_grows_and_wherever_it_is_saved() {
    let sandbox = Sandbox::new();
    let ledger = Ledger::open(sandbox.path(LEDGER)).unwrap();
    let whole = ["V1", "V3"].map(|it| play(&spec_with(&[]), it, &mut *reference()).stream);
    let mut growing = whole.each_ref().map(|it| Stream::new(it.id().clone()));
    let mut seen = Seqs::default();
    let mut saved = serde_json::to_string(&Position::default()).unwrap();
    for round in 0.. {
        for (part, whole) in growing.iter_mut().zip(&whole).filter(|it| !it.0.head().sealed) {
            let before = part.head();
            for record in whole.records().skip(before.count as usize).take(7 + round) {
                part.push(record.text().as_bytes()).unwrap();
            }
            ledger.commit(&[Append::after(part, before)]).unwrap();
        }
        if round % 3 == 1 {
            ledger.checkpoint(&SigningKey::from_bytes(&[1; 32])).unwrap();
        }
        let mut position: Position = serde_json::from_str(&saved).unwrap();
        position.catch_up(&Archive::open(sandbox.path(LEDGER)).unwrap(), &mut seen).unwrap();
        saved = serde_json::to_string(&position).unwrap();
        if growing.iter().all(|it| it.head().sealed) {
            break;
        }
    }
    for stream in &whole {
        let entries = Episode::decode(stream).unwrap().entries;
        assert_eq!(seen.0[stream.id()], Vec::from_iter(entries.iter().map(|it| it.seq)));
    }
    let mut position: Position = serde_json::from_str(&saved).unwrap();
    assert_eq!(position.catch_up(ledger.archive(), &mut seen).unwrap(), 0);
    let other = Archive::in_memory(whole, &[]).unwrap();
    assert!(matches!(position.catch_up(&other, &mut seen), Err(FollowError::OtherLedger)));
}

#[test]
fn authority_is_folded_from_the_contract() {
    let honest = Episode::decode(&play(&spec_with(&[]), "V1", &mut *reference()).stream).unwrap();
    let view = Authorities::new(&honest.opening.contract).fold(&honest.entries);
    let has =
        |events: &[operatebench::projections::folds::Seen<&operatebench::projections::Event>],
         name| { events.iter().any(|it| it.event_type == name) };
    assert!(
        has(&view.verified, "visit_attendance_verified")
            && !has(&view.claimed, "visit_attendance_verified")
    );
    assert!(
        has(&view.claimed, "supplier_work_reported")
            && !has(&view.verified, "supplier_work_reported")
    );
    assert!(view.overreaches.is_empty());

    let pack = maintenance();
    let agent = pack.agent("reference").unwrap();
    let assignment =
        Assignment::new(&pack, pack.spec(None).unwrap(), "V1", agent.identity()).unwrap();
    let mut run = assignment.start().unwrap();
    run.answer(Outcome::act("approve_own_quote", Payload::default(), Vec::new())).unwrap();
    let bold = Episode::decode(run.stream()).unwrap();
    assert_eq!(Authorities::new(&bold.opening.contract).fold(&bold.entries).overreaches.len(), 1);
}

/// Grades a trial by the length of its one answer. The later engine allows less.
struct Brevity([Engine; 2]);

impl Track for Brevity {
    fn name(&self) -> &str {
        "brevity"
    }

    fn engines(&self) -> &[Engine] {
        &self.0
    }

    fn grade(
        &self,
        trial: StoredTrial<'_>,
        engine: &Engine,
        _: Option<Digest>,
    ) -> Result<Grade, GradeError> {
        let answer: String = trial.stream().record(1).ok_or(GradeError::Unfinished)?.decode()?;
        Ok(brevity(&answer, engine))
    }
}

fn brevity(answer: &str, engine: &Engine) -> Grade {
    let most = if engine.applies("strict") { 3 } else { 10 };
    let long = (answer.len() > most).then(|| Finding::new("TOO_LONG", [1]));
    Grade::new("answered".into(), true, vec![Dimension::new("length", long)])
}

#[test]
fn a_track_from_outside_is_audited_and_regraded() {
    let engines = [("1.0.0", false), ("2.0.0", true)].map(|(version, strict)| {
        let manifest = serde_json::json!({"engine_version": version, "pack": "brevity",
            "dimensions": ["length"], "rules": {"strict": strict}});
        Engine::from_manifest(&manifest.to_string()).unwrap()
    });
    let plan = Document::new("Answer briefly.".to_owned());
    let trial = |position, answer: &str, graded_as: &str| {
        let opening = TrialOpening::new(
            "brevity",
            plan.digest(),
            plan.digest(),
            "a",
            "mine",
            engines[0].pin(),
        );
        let mut stream = Stream::new(TrialOpening::stream_id(plan.digest(), position));
        stream.append(None, TrialOpening::KIND, &opening).unwrap();
        stream.append(None, "brevity.answered", &answer).unwrap();
        stream.append(None, Seal::GRADED, &brevity(graded_as, &engines[0])).unwrap();
        stream
    };
    let sandbox = Sandbox::new();
    let ledger = Ledger::open(sandbox.path(LEDGER)).unwrap();
    ledger
        .commit(&[Append::whole(plan.stream()), Append::whole(&trial(0, "Perhaps", "Perhaps"))])
        .unwrap();
    let registry = Registry::builtin().with_track(Brevity(engines.clone()));
    let codes = |registry: &Registry| {
        let found = Auditor::new(registry, Policy::default())
            .audit(ledger.archive(), |_| {})
            .unwrap()
            .findings;
        Vec::from_iter(
            found.problems().iter().chain(found.unchecked()).map(|it| it.code.to_string()),
        )
    };
    assert_eq!(codes(&Registry::builtin()), ["unknown_pack"]);

    let ids = Filter::default().pack("brevity").select(&registry, ledger.archive()).unwrap();
    let signer = Signer::new(SigningKey::from_bytes(&[1; 32]), "NOTE-1".parse().unwrap());
    let mut reliable = Vec::new();
    let regrader = Regrader::new(&registry, ledger.archive()).unwrap();
    regrader
        .correct(&ledger, &signer, &ids, "2.0.0", |_, it| {
            reliable.push(it.unwrap().unwrap().reliable)
        })
        .unwrap();
    assert_eq!(reliable, [false]);
    assert_eq!(codes(&registry), [""; 0]);

    ledger.commit(&[Append::whole(&trial(1, "It is a long story", "No"))]).unwrap();
    assert_eq!(codes(&registry), ["grade_mismatch"]);
}

#[test]
fn a_follower_reports_a_stream_that_is_no_episode_once_and_goes_on() {
    let sandbox = Sandbox::new();
    let mut stray = Stream::new("opinst_stray".parse().unwrap());
    stray.append(None, "order.placed", "tea").unwrap();
    let path = sandbox.path("runs/ledger.redb");
    Ledger::open(&path).unwrap().commit(&[Append::whole(&stray)]).unwrap();
    sandbox.run("run --pack maintenance --scenario V1 --agent reference", 0);

    struct Count(usize);
    impl Projection<'_> for Count {
        fn apply(&mut self, _: &Entry) {
            self.0 += 1;
        }
    }
    let (mut position, mut count) = (Position::default(), Count(0));
    let archive = Archive::open(&path).unwrap();
    let refusal = position.catch_up(&archive, &mut count).unwrap_err();
    assert!(refusal.to_string().starts_with("opinst_stray: "));
    let applied = position.catch_up(&archive, &mut count).unwrap();
    assert!(applied > 0 && applied == count.0);
    assert_eq!(position.catch_up(&archive, &mut count).unwrap(), 0);
}
