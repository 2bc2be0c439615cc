//! A stranger's scripts: as a rule file, and as the guards of a folder pack.

use std::sync::LazyLock;

use operatebench::{
    Assignment, Registration,
    evaluator::{Rules, View},
    projections::{Episode, folder::Folder},
};

use crate::{REGISTRY, sample_streams};

fn shipment() -> &'static Folder {
    REGISTRY.find("shipment").unwrap().folder().unwrap()
}

static VIEW: LazyLock<View> = LazyLock::new(|| {
    let view = |stream| Some(View::of_stored(&Episode::decode(&stream).ok()?, &stream));
    sample_streams().find_map(view).unwrap()
});

pub fn seeds() -> Vec<Vec<u8>> {
    let small = [
        "episode.records.filter(|it| it.seq % 2 == 0).map(|it| finding(\"a\", it.kind, it))",
        "let s = \"x\"; for i in 0..9 { s += s; s.replace(\"xx\", `${i}x`); } s.split(\"1\"); []",
        "let m = #{a: [1]}; m.a += m.a; m += episode.policy; parse_json(to_json(m)); []",
        "let f = |x| x * 2; try { range(0, 9).map(f).reduce(|a, b| a + b, 0) } catch (e) {} []",
    ];
    let file = |body| format!("fn dimensions() {{ [\"a\"] }}\nfn grade(episode) {{ {body} }}");
    let whole = [Folder::GRADER, Folder::RULES].map(|it| shipment().text(it).to_owned());
    small.map(file).into_iter().chain(whole).map(String::into_bytes).collect()
}

/// A script is refused, or gives the same twice, within limits that are the same on every machine.
pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(rules) = Rules::parse("fuzz", &text) {
        let graded = rules.grade(&VIEW);
        assert_eq!(graded, rules.grade(&VIEW));
        let is_wrong =
            graded.is_err_and(|it| it.is_cut_off || it.cause == "the interpreter failed");
        assert!(!is_wrong);
    }
    if !text.contains("fn on_complete") {
        return;
    }
    let texts =
        Folder::FILES.map(|it| if it == Folder::RULES { &text } else { shipment().text(it) });
    let Ok(pack) = Registration::of_folder(Folder::new("fuzz", texts)) else { return };
    let (spec, agent) = (pack.spec(None).unwrap(), pack.agent("reference").unwrap());
    let assignment = Assignment::new(&pack, spec, "correction", agent.identity()).unwrap();
    if let Ok(recorded) = assignment.play(&mut *agent.instantiate()) {
        assert!(recorded.grade.dimension("deterministic_replay").unwrap().ok);
    }
}
