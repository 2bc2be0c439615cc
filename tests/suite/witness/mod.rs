//! Verifier keys, witnesses, and handing a ledger over to a new key.

mod endorse;
mod interop;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use operatebench::ledger::{Checkpoint, Instant, KeyRole, SigningKey, VerifierKey};
use serde_json::{Value, json};

use crate::{regrade::keyed, support::Sandbox};

/// A witness on loopback. It follows tree sizes and checks no proof; the `interop` test's does.
pub struct Witness {
    key: VerifierKey,
    url: String,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    size: u64,
    /// Seconds by which its clock is ahead.
    clock: i64,
    /// What it answers in place of the protocol.
    answer: Option<(u16, String)>,
}

impl Witness {
    pub fn start(name: &str, seed: u8) -> Self {
        let secret = SigningKey::from_bytes(&[seed; 32]);
        let key = VerifierKey::new(name, KeyRole::Witness, secret.public_key()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let witness = Self { key: key.clone(), url, state: Arc::default() };
        let state = witness.state.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming() {
                let mut socket = BufReader::new(socket.unwrap());
                let head =
                    socket.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
                let length = head.filter_map(|it| {
                    it.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
                });
                let mut body = vec![0; length.last().unwrap()];
                socket.read_exact(&mut body).unwrap();
                let (status, text) =
                    state.lock().unwrap().take(str::from_utf8(&body).unwrap(), &key, &secret);
                let length = text.len();
                write!(socket.get_mut(), "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{text}").unwrap();
            }
        });
        witness
    }

    /// Its line in a policy.
    pub fn line(&self) -> String {
        format!("witness {} {} {}\n", self.key.name(), self.key, self.url)
    }

    fn answers(&self, answer: Option<(u16, &str)>) {
        self.state.lock().unwrap().answer = answer.map(|(status, text)| (status, text.into()));
    }
}

impl State {
    fn take(&mut self, request: &str, key: &VerifierKey, secret: &SigningKey) -> (u16, String) {
        let (proof, note) = request.split_once("\n\n").unwrap();
        if let Some(answer) = &self.answer {
            return answer.clone();
        }
        if proof.lines().next() != Some(&format!("old {}", self.size)) {
            return (409, format!("{}\n", self.size));
        }
        self.size = note.parse::<Checkpoint>().unwrap().size();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 + self.clock;
        let message =
            format!("cosignature/v1\ntime {now}\n{}\n", note.split_once("\n\n").unwrap().0);
        let hint = u32::from_str_radix(key.to_string().split('+').nth(1).unwrap(), 16).unwrap();
        let signed = [
            &hint.to_be_bytes()[..],
            &now.to_be_bytes(),
            secret.sign(message.as_bytes()).as_bytes(),
        ]
        .concat();
        (200, format!("— {} {}\n— stranger AAAAAAAA\n", key.name(), BASE64_STANDARD.encode(signed)))
    }
}

/// Signs the ledger with `key`, and gives its verifier key.
pub fn verifier_key(sandbox: &Sandbox, flags: &str) -> String {
    let signed = sandbox.json(&format!("checkpoint --key key --output first {flags}"), 0);
    std::fs::remove_file(sandbox.path("first")).unwrap();
    signed["verifier_key"].as_str().unwrap().into()
}

/// A ledger with a plan and no trial, and `policy`, which demands two of three witnesses.
pub fn witnessed() -> (Sandbox, [Witness; 3]) {
    let sandbox = keyed();
    sandbox.run(&format!("{CAMPAIGN} --plan-only"), 0);
    let witnesses =
        [("a", 11), ("b", 12), ("c", 13)].map(|(name, seed)| Witness::start(name, seed));
    let lines = String::from_iter(witnesses.iter().map(Witness::line));
    let log = verifier_key(&sandbox, "");
    sandbox.write("policy", format!("# ours\nlog {log}\n{lines}group most 2 a b c\nquorum most\n"));
    (sandbox, witnesses)
}

pub const CAMPAIGN: &str =
    "campaign --pack maintenance --scenario V1 --agent reference --label exam";
pub const SIGN: &str = "checkpoint --key key --policy policy --output";

fn codes(verified: &Value) -> Vec<&str> {
    verified["problems"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect()
}

#[test]
fn a_verifier_key_pins_the_ledger_as_well_as_the_key() {
    let sandbox = keyed();
    sandbox.record("reference", "V1", "");
    sandbox.record("reference", "V3", "--ledger second.redb");
    let [own, second] = ["", "--ledger second.redb"].map(|flags| verifier_key(&sandbox, flags));
    sandbox.write("vkey", format!("\u{feff}{own}\r\n\r\n"));
    for trust in [&own, "vkey", "vkey --trust key.pub"] {
        sandbox.run(&format!("verify --trust {trust}"), 0);
        assert_eq!(
            codes(&sandbox.json(&format!("verify second.redb --trust {trust}"), 2)),
            ["other_ledger"]
        );
        sandbox
            .run(&format!("list --ledger second.redb --trust {trust}"), 2)
            .says("another ledger");
    }
    sandbox.run("verify second.redb --trust key.pub", 0).says("the key's only ledger");
    sandbox.run(&format!("verify second.redb --trust {own} --trust {second}"), 0);
    sandbox.run(&format!("verify --trust {}", &own[..own.len() - 4]), 1).says("cut off");
    sandbox.run(&format!("verify --trust {}", Witness::start("a", 11).key), 1).says("--policy");
}

/// The bundle `all.jsonl` with each line of its checkpoint edited, or dropped.
pub fn with_lines(sandbox: &Sandbox, edit: impl Fn(&str) -> Option<String>) -> String {
    let bundle = sandbox.read("all.jsonl");
    let line = bundle.lines().nth(1).unwrap();
    let note: Value = serde_json::from_str(line).unwrap();
    let lines = note["checkpoint"].as_str().unwrap().lines().filter_map(edit).map(|it| it + "\n");
    bundle.replacen(line, &json!({"checkpoint": String::from_iter(lines)}).to_string(), 1)
}

/// The cosignature `line` with one bit of its byte `at` changed.
pub fn flipped(line: &str, at: usize) -> String {
    let (name, encoded) = line.rsplit_once(' ').unwrap();
    let mut bytes = BASE64_STANDARD.decode(encoded).unwrap();
    bytes[at] ^= 1;
    format!("{name} {}", BASE64_STANDARD.encode(bytes))
}

#[test]
#[ignore = "slow"]
fn a_forged_missing_or_foreign_cosignature_fails_the_quorum() {
    let (sandbox, _witnesses) = witnessed();
    sandbox.run(&format!("{SIGN} early"), 0);
    sandbox.run(&format!("{CAMPAIGN} --resume"), 0);
    sandbox.run(&format!("{SIGN} late"), 0).says("cosigned by c at");
    assert!(!sandbox.read("late").contains("stranger"));
    sandbox.run("export --output all.jsonl", 0);
    let verified = sandbox.json("verify all.jsonl --policy policy", 0);
    assert_eq!(
        [&verified["verdicts"]["witnessed"], &verified["unchecked_signatures"]],
        [&json!("pass"), &json!([])]
    );
    let unasked = sandbox.json("verify all.jsonl --trust key.pub", 0);
    assert_eq!(unasked["verdicts"]["witnessed"], "unchecked");
    assert_eq!(unasked["unchecked_signatures"].as_array().unwrap().len(), 3);

    let early = sandbox.read("early");
    let of_early =
        |line: &str| early.lines().find(|it| it.starts_with(&line[..6])).unwrap().to_owned();
    type Edit<'a> = &'a dyn Fn(&str) -> Option<String>;
    let cases: [(&str, Edit<'_>, &[&str]); 7] = [
        ("a", &|_| None, &[]),
        ("ab", &|_| None, &["no_quorum"]),
        ("ab", &|it| Some(flipped(it, 0)), &["no_quorum"]),
        ("ab", &|it| Some(it.replacen(' ', " x", 1)), &["no_quorum"]),
        ("a", &|it| Some(flipped(it, 11)), &["bad_cosignature"]),
        ("a", &|it| Some(flipped(it, 40)), &["bad_cosignature"]),
        ("a", &|it| Some(of_early(it)), &["bad_cosignature"]),
    ];
    for (whose, edit, expected) in cases {
        let is_theirs =
            |line: &str| whose.chars().any(|name| line.starts_with(&format!("— {name} ")));
        sandbox.write(
            "edited.jsonl",
            with_lines(&sandbox, |it| if is_theirs(it) { edit(it) } else { Some(it.into()) }),
        );
        let exit = if expected.is_empty() { 0 } else { 2 };
        let verified = sandbox.json("verify edited.jsonl --policy policy", exit);
        assert_eq!(codes(&verified), expected);
        assert_eq!(verified["verdicts"]["witnessed"], if exit == 0 { "pass" } else { "fail" });
        assert_eq!(verified["verdicts"]["attested"], "pass");
        sandbox.run("report edited.jsonl --policy policy", exit).says("witnessed");
    }

    // One witness twice is no quorum, and an auditor's own copy of the checkpoint counts.
    let twice = |it: &str| match it {
        _ if it.starts_with("— a ") => Some(format!("{it}\n{it}")),
        _ => (!it.starts_with("— b ") && !it.starts_with("— c ")).then(|| it.into()),
    };
    sandbox.write("edited.jsonl", with_lines(&sandbox, twice));
    sandbox.run("verify edited.jsonl --policy policy", 2).says("no cosignature of b, c");
    sandbox.run("verify edited.jsonl --policy policy --checkpoint late", 0);

    // What is newer than the cosigned checkpoint is not witnessed, even once it is signed.
    sandbox.record("reference", "V3", "");
    assert_eq!(sandbox.json("verify --policy policy", 2)["verdicts"]["witnessed"], "fail");
    verifier_key(&sandbox, "");
    assert_eq!(codes(&sandbox.json("verify --policy policy", 2)), ["no_quorum"]);
}

#[test]
fn a_witness_that_is_down_or_ahead_is_named_and_nothing_is_lost() {
    let (sandbox, [a, b, c]) = witnessed();
    b.answers(Some((503, "busy")));
    c.answers(Some((200, "— c AAAAAAAA\n")));
    sandbox
        .run(&format!("{SIGN} signed"), 2)
        .says("witness b: status 503")
        .says("witness c: its answer has no");
    assert!(!sandbox.path("signed").exists());
    a.answers(Some((404, "")));
    b.answers(None);
    sandbox
        .run(&format!("{SIGN} signed"), 0)
        .says("give its operator the verifier key operatebench/");
    assert_eq!(
        sandbox.json("verify --policy policy", 0)["cosigned"]["witnesses"],
        json!(["a", "b"])
    );

    std::fs::copy(sandbox.path("runs/ledger.redb"), sandbox.path("old.redb")).unwrap();
    a.answers(None);
    c.answers(None);
    sandbox.record("reference", "V1", "");
    sandbox.run(&format!("{SIGN} grown"), 0);
    let behind = sandbox.json(&format!("{SIGN} behind --ledger old.redb"), 2);
    assert_eq!(behind["witnesses"][0]["problem"]["code"], "ahead");
    sandbox.run("verify old.redb --policy policy", 0);

    // No quorum outweighs a witness that has seen another history.
    c.answers(Some((422, "")));
    sandbox.run(&format!("{SIGN} forked"), 2).says("another history");
    sandbox.record("reference", "V1", "--ledger second.redb");
    sandbox
        .run(&format!("{SIGN} stray --ledger second.redb"), 1)
        .says("add the line `log operatebench/");
}

#[test]
fn a_report_dates_a_plan_only_by_a_quorum_that_saw_it_without_its_trials() {
    let (sandbox, witnesses) = witnessed();
    for (witness, clock) in witnesses.iter().zip([-3000, -1000, -2000]) {
        witness.state.lock().unwrap().clock = clock;
    }
    let early = sandbox.json(&format!("{SIGN} early"), 0);
    assert_eq!(early["cosigned"]["by"], early["witnesses"][2]["cosigned_at"]);
    sandbox.run(&format!("{CAMPAIGN} --resume"), 0);
    sandbox.run(&CAMPAIGN.replace("exam", "unannounced"), 0);
    let play_later = |label: &str, clock| {
        witnesses.iter().for_each(|it| it.state.lock().unwrap().clock = clock);
        sandbox.run(&format!("{} --plan-only", CAMPAIGN.replace("exam", label)), 0);
        sandbox.run(&format!("{SIGN} {label}"), 0);
        sandbox.run(&format!("campaign --resume --label {label}"), 0);
    };
    // Its trials are dated before the witnesses' word, as those of another ledger would be.
    play_later("backdated", 600);
    sandbox.run(&format!("{SIGN} late"), 0);
    sandbox.run("export --output all.jsonl", 0);
    sandbox.run("export --campaign exam --output part.jsonl", 0);
    let fixed = |flags: &str| sandbox.json(&format!("report {flags}"), 0)["plan_fixed"].take();
    for file in ["all.jsonl", "part.jsonl", "runs/ledger.redb"] {
        let found = fixed(&format!("{file} --campaign exam --policy policy"));
        assert_eq!([&found["by"], &found["size"]], [&early["cosigned"]["by"], &early["size"]]);
    }
    let by: Instant = early["cosigned"]["by"].as_str().unwrap().parse().unwrap();
    sandbox
        .run("report part.jsonl --policy policy", 0)
        .says(&format!("The plan was fixed by {by}"));
    for flags in
        ["exam --trust key.pub", "unannounced --policy policy", "backdated --policy policy"]
    {
        assert_eq!(fixed(&format!("all.jsonl --campaign {flags}")), Value::Null, "{flags}");
    }

    // Another ledger has other leaves, so the early checkpoint says nothing of it.
    sandbox.record("reference", "V3", "--ledger moved.redb");
    sandbox.run("import all.jsonl --ledger moved.redb", 0);
    let log = verifier_key(&sandbox, "--ledger moved.redb");
    sandbox.write(
        "policy",
        format!("log {log}\n{}", sandbox.read("policy").splitn(3, '\n').last().unwrap()),
    );
    witnesses.iter().for_each(|it| it.state.lock().unwrap().size = 0);
    sandbox.run(&format!("{SIGN} moved --ledger moved.redb"), 0);
    assert_eq!(fixed("moved.redb --campaign exam --policy policy"), Value::Null);
}

#[test]
fn a_wrong_policy_is_refused_with_its_line() {
    let (sandbox, [a, ..]) = witnessed();
    let (policy, witness) = (sandbox.read("policy"), a.key.to_string());
    let log = policy.lines().nth(1).unwrap();
    for (old, new, cause) in [
        ("quorum most\n", "", "no `quorum` line"),
        ("quorum most", "quorum most\nquorum none", "line 8: it is a second"),
        ("quorum most", "quorum all", "no earlier line defines `all`"),
        ("2 a b c", "4 a b c", "from 1 to 3"),
        ("2 a b c", "0 a b c", "from 1 to 3"),
        ("2 a b c", "2 a a", "would count twice"),
        ("group most", "group none", "`none` is taken"),
        ("group", &format!("witness d {witness}\ngroup"), "the same public key"),
        (log, &format!("log {witness}"), "line 2: a log needs a key of type 1"),
        (log, "", "no `log` line"),
        ("# ours", "ours", "line 1: a whole line is"),
    ] {
        sandbox.write("wrong", policy.replace(old, new));
        sandbox.run("verify --policy wrong", 1).says(cause);
    }
    sandbox.write("lax", policy.replace("quorum most", "quorum none").replace('\n', " \r\n\t"));
    assert_eq!(sandbox.json("verify --policy lax", 0)["verdicts"]["witnessed"], "unchecked");
}
