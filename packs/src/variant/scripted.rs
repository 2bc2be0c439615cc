//! A generator that is a script: `generate()` gives one scenario, and what it changes in the spec.

use std::sync::LazyLock;

use operatebench_ledger::json::{Json, Object};
use operatebench_projections::{
    input::{InputError, Source},
    script::{Language, Reply, Request, Scene, Script, Value},
};
use serde::Deserialize;

use super::{Dice, Recipe, Variant};
use crate::folder::lasting;

const GENERATE: &str = "generate";

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    Language::strict(&["spec"])
        .function("between", 2..=2, |request| {
            let (low, high) = (whole(request, 0, "lowest")?, whole(request, 1, "highest")?);
            if !(0..1 << 31).contains(&high.saturating_sub(low)) {
                return Err(request.misfit(1, "highest", "from the lowest to 2^31 above it"));
            }
            Ok(Reply::Keep(dice(request, number(request))?.between(low, high).into()))
        })
        .function("chance", 1..=1, |request| {
            let percent = whole(request, 0, "percentage")?;
            if !(0..=100).contains(&percent) {
                return Err(request.misfit(0, "percentage", "from 0 to 100"));
            }
            Ok(Reply::Keep(dice(request, number(request))?.chance(percent).into()))
        })
        .function("pick", 1..=1, |request| {
            let mut items = choices(request)?;
            dice(request, number(request))?.shuffle(&mut items);
            Ok(Reply::Keep(items.swap_remove(0)))
        })
        .function("deal", 1..=1, |request| {
            let mut deck = choices(request)?;
            let (dealt, size) = (number(request) - 1, deck.len() as i64);
            dice(request, dealt / size)?.shuffle(&mut deck);
            Ok(Reply::Keep(deck.swap_remove(dealt.rem_euclid(size) as usize)))
        })
        .function("random_id", 1..=1, |request| {
            let id = dice(request, number(request))?.id(&request.text(0, "prefix")?);
            Ok(Reply::Keep(id.as_str().into()))
        })
});

fn whole(request: &Request, index: usize, what: &str) -> Result<i64, String> {
    request.args[index].as_int().ok_or_else(|| request.misfit(index, what, "a whole number"))
}

fn choices(request: &Request) -> Result<Vec<Value>, String> {
    let items = request.args[0].items().filter(|it| !it.is_empty());
    items.ok_or_else(|| request.misfit(0, "choice", "a list that is not empty"))
}

fn number(request: &Request) -> i64 {
    request.global("number").as_int().unwrap_or(1)
}

/// Dice for this one call.
fn dice(request: &Request, number: i64) -> Result<Dice, String> {
    let prefix = request.args[0].as_str().unwrap_or_default();
    let purpose = format!("{} {} {prefix}", request.name, request.repeats()?);
    Ok(Dice::new(&request.global("seed").as_str().unwrap_or_default(), number, &purpose))
}

/// A script, and the spec that it varies.
pub(crate) struct Generator {
    pack: String,
    script: Script,
    /// The spec without its scenarios.
    spec: Object,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Generated {
    scenario: Object,
    #[serde(default)]
    features: Vec<String>,
    #[serde(default)]
    spec: Object,
}

impl Generator {
    /// Compiles `text`, which messages call `file`.
    pub fn new(pack: &str, file: &str, text: &str, spec: &Source) -> Result<Self, InputError> {
        let script = LANGUAGE.compile(file, text)?;
        script.expect(GENERATE, &[])?;
        let mut spec: Object = spec.decode()?;
        spec.remove("scenarios");
        Ok(Self { pack: pack.into(), script, spec })
    }

    pub fn variant(&self, recipe: &Recipe, number: u32) -> Result<Variant, InputError> {
        if recipe.keep_names {
            return Err(InputError::new(&self.pack, "its generator cannot keep the names"));
        }
        let mut spec = Json::Object(self.spec.clone());
        let scene = Scene::new(10 * Scene::FEW_STEPS)
            .with("spec", (&spec).into())
            .with("seed", format!("{}\n{}", self.pack, recipe.seed).as_str().into())
            .with("number", i64::from(number).into());
        let given = self.script.call(GENERATE, [], scene)?.value.to_json();
        let Generated { scenario, mut features, spec: mut changes } =
            given.decode().map_err(|cause| {
                let keys = "a map with `scenario`, and perhaps `features` and `spec`";
                self.script.error_in(GENERATE, format_args!("it must give {keys}: {cause}"))
            })?;
        self.check(&changes).map_err(|cause| self.script.error_in(GENERATE, cause))?;
        let id = Variant::scenario_id(number);
        let scenarios = Object::from_iter([(id.as_str().into(), Json::Object(scenario))]);
        changes.insert("scenarios".into(), Json::Object(scenarios));
        merge(&mut spec, Json::Object(changes));
        features.sort();
        features.dedup();
        // JSON is YAML too. The seed is left out, so that one file gives no other away.
        let text = serde_json::to_string_pretty(&spec).expect("it is JSON") + "\n";
        Ok(Variant::new(id, text, features.iter().map(|it| lasting(it)).collect()))
    }

    /// Refuses `changes` that would count variants as other stories, or leave a rule as it was.
    fn check(&self, changes: &Object) -> Result<(), String> {
        if let Some(key) =
            ["semantic_scenario_id", "operation_id"].iter().find(|it| changes.contains_key(**it))
        {
            return Err(format!("it may not change `{key}`: variants are one sample"));
        }
        let (Some(Json::Object(changed)), Some(Json::Object(known))) =
            (changes.get("policy"), self.spec.get("policy"))
        else {
            return Ok(());
        };
        let unknown = changed.keys().find(|it| !known.contains_key(*it));
        unknown.map_or(Ok(()), |key| Err(format!("the spec's policy has no `{key}` to change")))
    }
}

/// Merges maps key by key. Anything else replaces what was there.
fn merge(into: &mut Json, changes: Json) {
    match (into, changes) {
        (Json::Object(members), Json::Object(changes)) => {
            for (key, change) in changes {
                merge(members.entry(key).or_default(), change);
            }
        }
        (into, change) => *into = change,
    }
}

/// [`Pack::try_variant`](crate::Pack::try_variant), by the `generate.rhai` beside the calling file.
macro_rules! scripted_variants {
    () => {
        fn try_variant(
            &self,
            recipe: &$crate::Recipe,
            number: u32,
        ) -> Result<Option<$crate::Variant>, InputError> {
            static GENERATOR: std::sync::OnceLock<$crate::variant::Generator> =
                std::sync::OnceLock::new();
            let compile = || {
                let (spec, text) =
                    (self.builtin_specs()[0].source()?, include_str!("generate.rhai"));
                $crate::variant::Generator::new(self.info().id, "generate.rhai", text, &spec)
            };
            let generator = GENERATOR.get_or_init(|| compile().expect("it is valid"));
            generator.variant(recipe, number).map(Some)
        }
    };
}
pub(crate) use scripted_variants;
