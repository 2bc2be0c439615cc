//! `export --format csv` and `--format parquet`.

use std::process::Command;

use super::*;

/// A campaign of three, and an episode whose agent is named like a formula and was excluded.
fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(REFERENCE, 0);
    sandbox.write(
        "tape",
        "{\"kind\":\"FAULT\",\"code\":\"DOWN\",\"detail\":\"prompt is too long\"}\n",
    );
    let mut run = sandbox.command("run-maintenance --scenario V1 --agent-name =1+\"é,2");
    Ran::of(run.args(["--agent-cmd", "cat tape"])).exits(2);
    sandbox
}

#[test]
#[cfg(unix)]
fn csv_has_three_tables_and_text_stays_text() {
    let sandbox = recorded();
    let written = sandbox.json("export --format csv --output tables", 0);
    let listed = sandbox.json("list", 0);
    let records =
        listed["episodes"].as_array().unwrap().iter().map(|it| it["records"].as_u64().unwrap());
    for (at, (table, rows)) in
        [("episodes", 4), ("dimensions", 36), ("events", records.sum())].iter().enumerate()
    {
        assert_eq!(written["tables"][at]["rows"], *rows);
        assert_eq!(sandbox.read(&format!("tables/{table}.csv")).lines().count() as u64, rows + 1);
    }
    let episodes = sandbox.read("tables/episodes.csv");
    assert!(episodes.contains(r#","'=1+""é,2","#), "{episodes}");
    // No verdict is null, and not false.
    assert!(episodes.contains(r#","excluded","DOWN",,,,"#), "{episodes}");

    sandbox.run("export --campaign last --output one.csv", 0).says("3 rows of episodes");
    for format in ["bundle", "csv"] {
        sandbox.run(&format!("export --format {format} --output -"), 1).says("not a regular file");
    }
    sandbox.run("export --format csv --table dimensions --output one.csv", 0).says("36 rows");
    sandbox
        .run("export --format csv --table events --output runs/ledger.redb", 1)
        .says("never overwritten");
    sandbox.run("export --format csv --proofs-only --output x", 1).says("bundle");
    sandbox.run("export --table events --output x", 1).says("--table");
}

#[test]
#[cfg(not(feature = "parquet"))]
fn a_build_without_parquet_says_how_to_get_it() {
    recorded().run("export --format parquet --output tables", 1).says("--features parquet");
}

#[test]
#[ignore = "needs Python with DuckDB"]
fn interop_duckdb_reads_the_tables_and_finds_the_reports_figures() {
    const QUERIES: &str = r#"
import duckdb, json, sys
for table in ("episodes", "dimensions", "events"):
    duckdb.sql(f"create view {table} as from 'tables/{table}.{sys.argv[1]}'")
print(json.dumps([duckdb.sql(query).fetchall() for query in (
    "select count(*), count(reliable), sum(reliable::int), count(campaign_id) from episodes",
    "select scenario_id, dimension from episodes join dimensions using (operation_instance_id) where not ok order by all",
    "select count(*) = (select sum(records) from episodes), bool_and(json_valid(payload)) from events",
    "select count(*) from episodes where simulated_minutes * 60 = (select epoch(max(simulated_at)) - epoch(min(simulated_at)) from events where events.operation_instance_id = episodes.operation_instance_id)",
    "select ltrim(agent_id, '''') from episodes where state = 'excluded'",
)]))
"#;
    let sandbox = recorded();
    for format in ["csv"].into_iter().chain(cfg!(feature = "parquet").then_some("parquet")) {
        sandbox.run(&format!("export --format {format} --output tables"), 0);
        let mut python = Command::new("python3");
        let found = Ran::of(python.args(["-c", QUERIES, format]).current_dir(sandbox.path("")));
        let expected = serde_json::json!([
            [[4, 3, 2, 3]],
            [["V2", "obligations"], ["V2", "recovery"]],
            [[true, true]],
            [[4]],
            [["=1+\"é,2"]],
        ]);
        assert_eq!(found.exits(0).json(), expected, "{format}");
    }
}

#[test]
#[ignore = "needs Python"]
fn interop_junit_is_well_formed_and_counts_its_own_cases() {
    const COUNT: &str = "
import sys, xml.etree.ElementTree as tree
suite = tree.parse(sys.argv[1]).find('testsuite')
for key, tag in (('tests', 'testcase'), ('failures', 'failure'), ('skipped', 'skipped')):
    assert int(suite.get(key)) == len(suite.findall('.//' + tag)) > 0, key
";
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{REFERENCE} --label ]]><&\"\u{fffe}"), 0);
    sandbox.run("report --min-reliable 1 --output report.xml", 2);
    Ran::of(Command::new("python3").args(["-c", COUNT]).arg(sandbox.path("report.xml"))).exits(0);
}
