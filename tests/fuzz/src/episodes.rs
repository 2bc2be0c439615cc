//! Episodes and trials with edited records, chained anew.

use std::sync::LazyLock;

use operatebench::{
    Depth, Replayer,
    ledger::{Stream, StreamId, json},
    projections::track::Subject,
};
use serde_json::{Value, json};

use crate::{REGISTRY, SAMPLES, edit};

static REPLAYER: LazyLock<Replayer> = LazyLock::new(|| Replayer::new(&REGISTRY, &SAMPLES));
static LOGS: LazyLock<Vec<(StreamId, Value)>> = LazyLock::new(|| {
    let streams = crate::sample_streams().filter(|stream| Subject::decode(stream).is_ok());
    let logs = streams.map(|stream| {
        let records = stream.records().map(|record| {
            let payload: Value = record.decode().unwrap();
            json!({"at": record.at(), "kind": record.kind(), "payload": payload})
        });
        (stream.id().clone(), records.collect())
    });
    logs.collect()
});

pub fn seeds() -> Vec<Vec<u8>> {
    edit::seeds(LOGS.len())
}

/// Any log is refused or graded, by every engine of every pack. A grade can be stored, and its
/// findings cite records that exist.
pub fn check(input: &[u8]) {
    let Some(((id, log), edits)) = edit::choose(&LOGS, input) else { return };
    let Some(stream) = chain(id, &edit::apply(log, edits)) else { return };
    let Ok(subject) = Subject::decode(&stream) else { return };
    drop(REPLAYER.replay(&subject, Depth::Execution));
    let Some(episode) = subject.episode() else { return };
    for grader in REGISTRY.packs().iter().map(|pack| pack.grader()) {
        for grade in grader.engines().iter().flat_map(|engine| grader.grade(engine, episode)) {
            json::to_string(&grade).unwrap();
            let mut cited = grade.findings().flat_map(|finding| &finding.seqs);
            assert!(cited.all(|seq| stream.record(*seq).is_some()));
        }
    }
}

fn chain(id: &StreamId, log: &Value) -> Option<Stream> {
    let mut stream = Stream::new(id.clone());
    for record in log.as_array()? {
        let at = serde_json::from_value(record["at"].clone()).ok()?;
        stream.append(at, record["kind"].as_str()?, &record["payload"]).ok()?;
    }
    Some(stream)
}
