//! `run --agent-cmd` and `run --resume`, with shell scripts as the agents.
#![cfg(unix)]

use std::{
    io::{BufRead, BufReader, Read},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use operatebench::{
    agents::{Agents, Budget, CommandLine, End},
    ledger::{Ledger, StreamId},
    projections::Spend,
};
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assign, conformance, decisions, maintenance, spec_with};

const V1: &str = "run --pack maintenance --scenario V1";

/// Answers from `tape`, going on where `asked` says that an earlier process stopped.
const PLAYER: &str = r#"
touch asked; n=$(($(wc -l < asked)))
while read -r question; do
    n=$((n + 1))
    [ "$n" = "$STALL_AT" ] && { sleep 600 > alive & wait; }
    printf '%s\n' "$question" >> asked
    sed -n "${n}p" tape
done
echo "protocol $OPERATEBENCH_PROTOCOL" > closed
"#;

fn with_tape(answers: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tape", answers.iter().map(|it| format!("{it}\n")).collect::<String>());
    sandbox.write("agent.sh", PLAYER);
    sandbox
}

fn command(sandbox: &Sandbox, line: &str, agent: &str) -> Command {
    let mut command = sandbox.command(line);
    command.args(["--json", "--agent-cmd", agent]);
    command
}

fn run(sandbox: &Sandbox, line: &str, agent: &str) -> Ran {
    Ran::of(&mut command(sandbox, line, agent))
}

/// Calls `act` once a process has opened the pipe `alive`, and returns when none holds it.
fn outlive(sandbox: &Sandbox, command: &mut Command, act: impl FnOnce(u32)) {
    assert!(Command::new("mkfifo").arg(sandbox.path("alive")).status().unwrap().success());
    let mut running = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut pipe = std::fs::File::open(sandbox.path("alive")).unwrap();
    act(running.id());
    running.wait().unwrap();
    let (closed, wait) = std::sync::mpsc::channel();
    std::thread::spawn(move || closed.send(pipe.read_to_end(&mut Vec::new()).is_ok()));
    assert_eq!(wait.recv_timeout(Duration::from_secs(60)), Ok(true), "a process was left behind");
}

#[test]
fn a_program_plays_the_same_episode_as_the_agent_whose_answers_it_gives() {
    let sandbox = with_tape(&decisions());
    let ran = run(&sandbox, &format!("{V1} --agent-name mine"), "sh 'agent.sh'").exits(0).json();
    let builtin = sandbox.json(&format!("{V1} --agent reference"), 0);
    assert_eq!(ran["trajectory_digest_sha256"], builtin["trajectory_digest_sha256"]);
    assert_eq!([&ran["agent_id"], &ran["agent_kind"]], ["mine", "external"]);
    assert_eq!(sandbox.read("closed"), "protocol 1\n");
    let first: Value = serde_json::from_str(sandbox.read("asked").lines().next().unwrap()).unwrap();
    assert_eq!(first.as_object().unwrap().len(), 17);
    sandbox.run("replay --all --execute", 0);

    // It need not read its questions, nor be alive when its answers are read.
    run(&sandbox, V1, "cat tape").exits(0);
}

#[test]
#[ignore = "needs the conformance files"]
fn conformance_the_decisions_of_the_published_run_are_reliable() {
    let file = conformance("operatebench/maintenance/artifact8_reference_V1.json");
    let artifact: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let decisions = artifact["decisions"].as_array().unwrap().iter();
    let sandbox = with_tape(&decisions.map(|it| it["outcome"].clone()).collect::<Vec<_>>());
    sandbox.borrow("operatebench/maintenance/maintenance_v0_1.yaml");
    let ran = run(&sandbox, &format!("{V1} --spec maintenance_v0_1.yaml"), "sh agent.sh");
    assert_eq!(ran.exits(0).json()["decisions"], 46);
}

#[test]
#[ignore = "slow"]
fn whatever_a_program_does_it_gets_a_sealed_failure_with_every_dimension() {
    let sandbox = with_tape(&decisions());
    let dimensions = |run: &Value| run["evaluation"]["dimensions"].as_array().unwrap().len();
    let all = dimensions(&sandbox.json(&format!("{V1} --agent reference"), 0));
    for (agent, limit, logged) in [
        ("yes garbage", 60.0, "expected value"),
        (
            r#"yes '{"kind":"WAIT","fallback_after_minutes":1.5}'"#,
            60.0,
            "`fallback_after_minutes` is 1.5",
        ),
        (r#"yes '{"kind":"ACT","action_type":"invented"}'"#, 60.0, "action.rejected"),
        ("head -c 1073741824 /dev/zero", 60.0, "AGENT_ANSWER_TOO_LARGE"),
        (r"sh -c 'head -n 1 tape; printf \\377\\n'", 60.0, "not UTF-8"),
        ("head -n 1 tape", 60.0, "AGENT_EXITED"),
        ("sh -c 'head -n 1 tape; sleep 600'", 1.0, "AGENT_TIMED_OUT"),
        ("sh -c 'head -n 1 tape; yes >&2'", 1.0, "AGENT_TIMED_OUT"),
        ("sh -c 'head -n 20 tape; exit 3'", 60.0, "exit status: 3"),
        ("sh -c 'head -n 1 tape; sleep 600 & exit 4'", 60.0, "exit status: 4"),
    ] {
        let ran = run(&sandbox, &format!("{V1} --agent-timeout {limit}"), agent).exits(2).json();
        assert_eq!((&ran["state"], &ran["reliable"]), (&json!("graded"), &json!(false)), "{agent}");
        assert_eq!(dimensions(&ran), all, "{agent}");
        sandbox.run("log last", 0).says(logged);
    }
    sandbox.run("replay --all --execute", 0);
}

#[test]
fn a_command_that_cannot_start_is_refused_with_the_cause_and_without_its_arguments() {
    let sandbox = with_tape(&[]);
    for (agent, cause) in [
        ("./absent --key hush", "cannot start `./absent`: No such file"),
        ("'./absent --key hush'", "cannot start `./absent …`"),
        ("./tape hush", "Permission denied"),
        ("KEY=hush cat", "put `env` in front"),
        ("cat 'hush", "unclosed quote"),
        (" ", "is empty"),
    ] {
        let ran = run(&sandbox, &format!("{V1} --output bundle"), agent).exits(1);
        assert!(!ran.says(cause).stderr.contains("hush"));
    }
    assert_eq!(sandbox.files(), ["agent.sh", "tape"]);
    sandbox.run(V1, 64);
    run(&sandbox, &format!("{V1} --agent reference"), "cat").exits(64);
}

#[test]
fn stderr_is_shown_and_kept_and_credentials_reach_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "agent.sh",
        r#"echo "{\"kind\": said $2 $MY_API_KEY"; echo "boom $2 $MY_API_KEY" >&2"#,
    );
    let line = format!("{V1} --output bundle --agent-log logs");
    let mut command = command(&sandbox, &line, "sh agent.sh --token hush-argument");
    let ran = Ran::of(command.env("MY_API_KEY", "hush-variable")).exits(2);
    let log = format!("logs/{}.log", ran.json()["operation_instance_id"].as_str().unwrap());
    assert_eq!(sandbox.read(&log), "boom [redacted] [redacted]\n");
    assert!(!ran.says("agent stderr: boom").stderr.contains("hush"));
    let bundle = sandbox.read("bundle");
    assert!(bundle.contains("said [redacted] [redacted]"));
    assert!(["hush", "boom", "agent.sh"].iter().all(|word| !bundle.contains(word)));
}

#[test]
fn a_refused_prompt_excludes_the_episode_and_usage_is_summed_both_as_self_reported() {
    let mut answers = decisions();
    answers[3] = json!({"kind": "FAULT", "code": "content_filter", "detail": "not this one"});
    for answer in &mut answers {
        answer["usage"] = json!({"input_tokens": 100, "output_tokens": 7, "cost_usd": 0.0025});
    }
    let sandbox = with_tape(&answers);
    let ran = run(&sandbox, V1, "cat tape").exits(2);
    let ran = ran.says("not this one").json();
    assert_eq!((&ran["state"], &ran["reliable"]), (&json!("excluded"), &Value::Null));
    assert_eq!(ran["exclusion"], json!({"code": "content_filter", "self_reported": true}));
    let shown = sandbox.run("show last", 0);
    shown.says("4 calls, 400 tokens in, 28 tokens out, $0.01, by the agent's own report");

    let capped = run(&sandbox, &format!("{V1} --max-cost-usd 0.006"), "cat tape").exits(2);
    assert_eq!(capped.says("passes the cap of $0.006").json()["usage"]["calls"], 2);
}

#[test]
fn what_a_program_started_ends_with_its_episode() {
    let sandbox = with_tape(&decisions());
    outlive(
        &sandbox,
        &mut command(&sandbox, V1, "sh -c 'exec 3> alive; sleep 600 & cat tape'"),
        drop,
    );
    assert_eq!(sandbox.json("show last", 0)["reliable"], true);
}

#[test]
fn an_interrupted_episode_leaves_no_process_and_resumes_without_a_repeated_question() {
    let answers = decisions();
    for signal in ["TERM", "KILL"] {
        let sandbox = with_tape(&answers);
        outlive(&sandbox, command(&sandbox, V1, "sh agent.sh").env("STALL_AT", "18"), |pid| {
            let kill = format!("kill -s {signal} {pid}");
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        });
        let open = sandbox.json("show last", 0);
        assert_eq!((&open["state"], &open["decisions"]), (&json!("open"), &json!(17)));

        let resumed = run(&sandbox, "run --resume last", "sh agent.sh").exits(0).json();
        assert_eq!(resumed["operation_instance_id"], open["operation_instance_id"]);
        let asked = BufReader::new(std::fs::File::open(sandbox.path("asked")).unwrap()).lines();
        let asked: Vec<String> = asked.map(Result::unwrap).collect();
        let distinct: std::collections::BTreeSet<_> = asked.iter().collect();
        assert_eq!((asked.len(), distinct.len()), (answers.len(), answers.len()));
        sandbox.run("replay last --execute", 0);
    }
}

#[test]
fn a_capped_episode_stays_open_and_resumes_only_as_it_began() {
    let sandbox = with_tape(&decisions());
    let capped = run(&sandbox, &format!("{V1} --max-calls 5"), "sh agent.sh").exits(2);
    assert_eq!(capped.says(" --resume opinst_").json()["state"], "open");
    assert_eq!(sandbox.read("asked").lines().count(), 5);
    for (change, refusal) in [
        ("--agent-name other", "cannot go on with other (program)"),
        ("--scenario V2", "another scenario"),
        ("--engine 0.9.0", "another engine"),
        ("--spec builtin:0.7.0", "another spec"),
    ] {
        run(&sandbox, &format!("run --resume last {change}"), "cat").exits(1).says(refusal);
    }
    run(&sandbox, &format!("{V1} --resume last --output bundle"), "sh agent.sh").exits(0);
    sandbox.run("replay --run bundle", 0);
    run(&sandbox, "run --resume last", "cat").exits(1).says("is sealed");
}

#[test]
fn threads_share_one_ledger_and_one_budget() {
    let answers = decisions();
    let sandbox = with_tape(&answers);
    let command = CommandLine::parse(&format!("cat '{}'", sandbox.path("tape").display())).unwrap();
    let cap = 3 * answers.len() - 1;
    let agents = Agents::program("test", command, Duration::from_secs(60))
        .within(Arc::new(Budget::new(Some(cap as u64), None)));
    let ledger = Ledger::open(sandbox.path("ledger")).unwrap();
    let assignment = assign(&maintenance(), &spec_with(&[]), "V1");
    let conduct = |id: &str| {
        let run = assignment.start_as(StreamId::new(id).unwrap(), None).unwrap();
        assignment.conduct(run, &agents, Some(&ledger)).unwrap()
    };
    let played = std::thread::scope(|scope| {
        let ids = ["opinst_a", "opinst_b", "opinst_c"];
        ids.map(|id| scope.spawn(move || conduct(id))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(played.iter().filter(|it| matches!(it.end, End::Halted(_))).count(), 1);
    let stored = played.iter().map(|it| ledger.archive().stream(it.stream.id()).unwrap().unwrap());
    assert_eq!(stored.map(|it| Spend::of(&it).unwrap().calls).sum::<usize>(), cap);
}

#[test]
#[ignore = "needs Python"]
fn interop_the_example_agent_is_reliable_whatever_the_actors_are_called() {
    let sandbox = Sandbox::new();
    sandbox.write("agent.py", include_str!("../../examples/maintenance_agent.py"));
    let names = [("tenant", "Mieterin_ü"), ("landlord", "大家"), ("heating_engineer", "agent_2")];
    sandbox.write("renamed.yaml", spec_with(&names));
    for flags in ["V1", "V3", "V1 --spec renamed.yaml", "V3 --spec renamed.yaml"] {
        run(&sandbox, &format!("run-maintenance --scenario {flags}"), "python3 agent.py").exits(0);
    }
    sandbox.run("generate --seed example --count 48 --output cases", 0);
    run(&sandbox, "campaign --pack maintenance --spec cases", "python3 agent.py").exits(0);
    let group = &sandbox.json("report", 0)["groups"][0];
    assert_eq!(group["headline"]["count"], group["reference"]["count"]);
}

#[test]
#[ignore = "needs Python and the conformance files"]
fn conformance_the_example_agent_is_reliable_on_the_published_spec() {
    let sandbox = Sandbox::new();
    sandbox.write("agent.py", include_str!("../../examples/maintenance_agent.py"));
    sandbox.borrow("operatebench/maintenance/maintenance_v0_1.yaml");
    run(&sandbox, &format!("{V1} --spec maintenance_v0_1.yaml"), "python3 agent.py").exits(0);
}

#[test]
fn the_nth_line_answers_the_nth_question_whenever_it_comes() {
    let answers = decisions();
    let path = |ran: &Ran| ran.json()["trajectory_digest_sha256"].clone();
    let mut spoilt = answers.clone();
    spoilt.insert(0, json!("starting"));
    let listed = run(&with_tape(&spoilt), V1, "cat tape").exits(2);
    assert_eq!(listed.json()["decisions"], spoilt.len());
    assert!(!listed.says("stdout is only for answers").stderr.contains("more lines"));
    for pause in ["0", "0.3"] {
        let banner = format!(r#"sh -c 'echo \"starting\"; sleep {pause}; exec sh agent.sh'"#);
        assert_eq!(path(&run(&with_tape(&answers), V1, &banner).exits(2)), path(&listed));
    }
}

#[test]
fn an_answer_that_echoes_another_turn_is_dropped_and_a_surplus_line_is_told() {
    let mut answers = decisions();
    let sandbox = with_tape(&answers);
    run(&sandbox, V1, "sh -c 'cat tape; echo done'").exits(0).says("more lines than it was asked");
    assert_eq!(run(&sandbox, V1, "cat tape").exits(0).stderr, "");
    answers.iter_mut().zip(1..).for_each(|(answer, turn)| answer["turn"] = json!(turn));
    let twice = run(&with_tape(&answers), V1, "sed p tape").exits(0);
    assert!(!twice.says("echoed the turn of another").stderr.contains("more lines"));
}

#[test]
fn a_resumed_program_that_does_not_run_leaves_the_episode_open() {
    let sandbox = with_tape(&decisions());
    run(&sandbox, &format!("{V1} --max-calls 5"), "sh agent.sh").exits(2);
    let typo = run(&sandbox, "run --resume last", "sh typo.sh").exits(1);
    typo.says("agent stderr: ").says("typo.sh").says("'sh typo.sh' --resume opinst_");
    assert_eq!(sandbox.json("show last", 0)["state"], "open");
    run(&sandbox, "run --resume last", "sh agent.sh").exits(0);
}
