//! The events of a variant, and their YAML.
//!
//! Times are minutes from the start, for an agent that does what is due at once.

use operatebench_ledger::Minutes;

use super::cast::Cast;

/// What sets events off, and when it happens.
#[derive(Clone)]
pub(super) struct Cue {
    /// The line that names it; none for the start of the episode.
    trigger: Option<String>,
    pub at: i64,
}

impl Cue {
    pub const START: Self = Self { trigger: None, at: 0 };

    pub fn action(kind: &str, cycle: &str, at: i64) -> Self {
        Self { trigger: Some(format!("on_action: {{type: {kind}, cycle_id: {cycle}}}")), at }
    }

    pub fn nth_action(nth: u32, kind: &str, cycle: &str, at: i64) -> Self {
        let trigger = format!("on_action: {{type: {kind}, cycle_id: {cycle}, nth: {nth}}}");
        Self { trigger: Some(trigger), at }
    }

    pub fn event(kind: &str, cycle: &str, at: i64) -> Self {
        Self { trigger: Some(format!("on_event: {{type: {kind}, cycle_id: {cycle}}}")), at }
    }

    /// The moment `delay` minutes after it.
    pub fn after(&self, delay: i64) -> Moment {
        Moment { cue: self.clone(), delay }
    }
}

#[derive(Clone)]
pub(super) struct Moment {
    cue: Cue,
    delay: i64,
}

impl Moment {
    pub fn at(&self) -> i64 {
        self.cue.at + self.delay
    }

    /// The moment `minutes` later, or earlier, counted from the same cue.
    pub fn plus(&self, minutes: i64) -> Self {
        self.cue.after(self.delay + minutes)
    }
}

/// One event.
#[derive(Clone)]
pub(super) struct Beat {
    /// Its part in the story.
    pub name: String,
    pub kind: &'static str,
    pub actor: &'static str,
    pub when: Moment,
    /// The inside of a flow mapping.
    pub payload: String,
    pub wakes: bool,
    /// The refusal that it is meant to meet, and why.
    pub bounce: Option<(&'static str, &'static str)>,
}

/// The keys `expected_event_rejections` and `events` of a scenario that is final at `final_at`.
pub(super) fn write(mut beats: Vec<Beat>, final_at: i64, cast: &mut Cast) -> String {
    // Sort by time: that reads best, and an episode without time delivers in script order.
    beats.sort_by_key(|beat| beat.when.at());
    let (mut rejections, mut events) = (String::new(), String::new());
    for Beat { name, kind, actor, when, payload, wakes, bounce } in beats {
        let id = cast.id("event", &name);
        let late = ("AFTER_REPLAY_FINAL", "The case is final by then.");
        if let Some((code, reason)) = if when.at() > final_at { Some(late) } else { bounce } {
            rejections += &format!("\n      - {{event_id: {id}, code: {code}, reason: {reason}}}");
        }
        let timing = match &when.cue.trigger {
            Some(trigger) => format!("{trigger}\n        delay_minutes: {}", when.delay),
            None => format!("at: {}", cast.starts_at + Minutes(when.delay)),
        };
        let silent = if wakes { "" } else { "\n        triggers_agent: false" };
        events += &format!(
            "
      # Day {day}: {note}
      - event_id: {id}
        type: {kind}
        actor: {actor}
        {timing}{silent}
        payload: {{{payload}}}",
            day = when.at() / 1440 + 1,
            note = name.replace('_', " "),
        );
    }
    let none = if rejections.is_empty() { " []" } else { "" };
    format!("    expected_event_rejections:{none}{rejections}\n    events:{events}\n")
}
