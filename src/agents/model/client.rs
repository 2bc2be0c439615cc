//! What to do after each request of a question: take its answer, ask again, or give up.

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use serde_json::{Map, Value};

use super::{
    Api, Settings, SettingsError,
    exchange::{Completion, Fault, Request},
    retry::{LONGEST_PAUSE, Retries, Throttle},
    wire::{Failure, Limit, Sent, Wire},
};
use crate::{
    agents::{Budget, CapReached, blame::Cause, clock::Stopwatch, secrets::Secrets},
    projections::{Call, NanoUsd, Usage},
};

/// More than the tokens that a provider adds to a request to explain its tools.
const ADDED_TOKENS: u32 = 1024;
/// The default output limit is never lowered below this.
const LEAST_OUTPUT_TOKENS: u32 = 2000;
/// How a refusal shows that a lower output limit might pass.
const ABOUT_THE_LIMIT: &str = "max tokens|max completion tokens|max output tokens|max new tokens|\
    output tokens|in the completion|for the completion|in the output|request too large for";
/// What stands in for the changing part of a question, to learn whether that was the obstacle.
const CONTROL: &str = "\n\nThis is only a test of the connection. Call any one tool.";
/// People are told of waits no more often than this.
const NOTICES: Duration = Duration::from_secs(30);

/// Calls one model. Threads may share it.
pub(in crate::agents) struct Client {
    wire: Wire,
    throttle: Throttle,
    has_new_limit_name: AtomicBool,
    /// The output limit with which the provider first answered; 0 until it has.
    accepted_limit: AtomicU32,
    /// Whether a request has run out of retries since the last answer.
    is_given_up: AtomicBool,
    noticed_at: Mutex<Option<Instant>>,
}

/// Where one question stands.
#[derive(Default)]
pub(in crate::agents) struct Attempts {
    retries: Retries,
    pause: Duration,
    lowered_limit: Option<u32>,
    has_reconnected: bool,
    step: Step,
}

/// A refusal that may be of the prompt or of the settings is put to the test, whatever its words.
#[derive(Default, Clone)]
enum Step {
    #[default]
    Asking,
    /// After this refusal, the same settings are tried with a harmless question.
    Control(Fault),
    /// That passed, so the question is put once more.
    Confirming,
}

/// What came of one request.
pub(in crate::agents) enum Progress {
    Answered(Completion),
    /// Another request is to follow.
    Again,
    /// The provider takes other prompts, and will not take this one.
    Unanswerable(Fault),
    Failed(Fault),
    Capped(CapReached),
}

impl Client {
    /// Checks `settings`. Nothing is contacted yet.
    pub fn new(settings: Settings) -> Result<Self, SettingsError> {
        let wire = Wire::new(settings)?;
        Ok(Self {
            has_new_limit_name: (wire.host() == "api.openai.com").into(),
            wire,
            throttle: Throttle::default(),
            accepted_limit: 0.into(),
            is_given_up: false.into(),
            noticed_at: Mutex::default(),
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.wire.settings
    }

    /// Its options, without their credentials.
    pub fn public_options(&self) -> &Map<String, Value> {
        &self.wire.public_options
    }

    pub fn secrets(&self) -> &Secrets {
        &self.wire.secrets
    }

    /// Makes the next request for a question, as a call of `budget`, and adds it to `calls`.
    /// `is_first` says that the episode has no answer yet.
    pub fn attempt(
        &self,
        request: &Request<'_>,
        is_first: bool,
        attempts: &mut Attempts,
        budget: &Budget,
        calls: &mut Vec<Call>,
    ) -> Progress {
        let watch = Stopwatch::start();
        thread::sleep(std::mem::take(&mut attempts.pause));
        let control;
        let mut request = *request;
        if let Step::Control(_) = attempts.step {
            control = format!("{}{CONTROL}", &request.question[..request.constant]);
            request.question = &control;
        }
        let accepted = Some(self.accepted_limit.load(Relaxed)).filter(|tokens| *tokens > 0);
        let asked_for = self.settings().max_output_tokens;
        let limit = Limit {
            tokens: attempts.lowered_limit.or(accepted).unwrap_or(asked_for),
            has_new_name: self.has_new_limit_name.load(Relaxed),
        };
        let body = self.wire.body(&request, limit);
        let permit = match budget.reserve(Some(self.dearest(&body, limit.tokens))) {
            Ok(permit) => permit,
            Err(cap) => return Progress::Capped(cap),
        };
        self.throttle.wait();
        let sent_at = Instant::now();
        let may_be_stale = self.wire.keeps_alive.load(Relaxed);
        let Sent { mut call, result, cost } = self.wire.send(&request, &body);
        if let Some(cost) = cost {
            permit.settle(cost);
        }
        call.max_output_tokens = (limit.tokens != asked_for).then_some(limit.tokens);
        calls.push(call);
        attempts.retries.spent += watch.elapsed();
        match result {
            Ok(completion) => self.answered(completion, limit, attempts),
            // A server may close an idle connection just as it is used again.
            Err(Failure { fault: Fault { cause: Cause::Disconnected, .. }, .. })
                if may_be_stale && !attempts.has_reconnected =>
            {
                attempts.has_reconnected = true;
                Progress::Again
            }
            Err(failure) if failure.fault.cause.may_pass() => self.wait(failure, sent_at, attempts),
            Err(failure) => self.refused(failure, limit, is_first, attempts),
        }
    }

    fn answered(&self, completion: Completion, limit: Limit, attempts: &mut Attempts) -> Progress {
        self.throttle.speed_up();
        self.is_given_up.store(false, Relaxed);
        let is_first =
            self.accepted_limit.compare_exchange(0, limit.tokens, Relaxed, Relaxed).is_ok();
        if is_first && limit.tokens != self.settings().max_output_tokens {
            self.tell(&format!(
                "the provider refuses the default output limit, so it is {} tokens; \
                 --max-output-tokens sets another",
                limit.tokens
            ));
        }
        if let Step::Control(_) = attempts.step {
            attempts.step = Step::Confirming;
            return Progress::Again;
        }
        Progress::Answered(completion)
    }

    fn wait(&self, failure: Failure, sent_at: Instant, attempts: &mut Attempts) -> Progress {
        let Failure { fault, asked, .. } = failure;
        if let Some(asked) = asked.filter(|asked| *asked > LONGEST_PAUSE) {
            let detail = format!("it asks for a pause of {} s: {}", asked.as_secs(), fault.detail);
            let is_limit = fault.cause == Cause::RateLimited;
            return Progress::Failed(Fault {
                cause: if is_limit { Cause::Quota } else { fault.cause },
                detail,
            });
        }
        // An address that has never responded is more likely wrong than down.
        let is_expected_back =
            self.wire.was_reached.load(Relaxed) && !self.is_given_up.load(Relaxed);
        let shared =
            (fault.cause == Cause::RateLimited).then(|| self.throttle.slow_down(sent_at, asked));
        let Some(own) = attempts.retries.next(self.settings().retries, is_expected_back, asked)
        else {
            self.is_given_up.store(true, Relaxed);
            return Progress::Failed(fault);
        };
        if shared.is_none() {
            attempts.pause = own;
        }
        let mut noticed_at = self.noticed_at.lock().unwrap_or_else(PoisonError::into_inner);
        if noticed_at.is_none_or(|at| at.elapsed() > NOTICES) {
            *noticed_at = Some(Instant::now());
            self.tell(&format!("waiting to try again, after {}", fault.detail));
        }
        Progress::Again
    }

    fn refused(
        &self,
        Failure { fault, complaint, .. }: Failure,
        limit: Limit,
        is_first: bool,
        attempts: &mut Attempts,
    ) -> Progress {
        let settings = self.settings();
        let says = |phrases| complaint.as_ref().is_some_and(|it| it.says(phrases));
        let is_of_request =
            matches!(fault.cause, Cause::Settings | Cause::Unclear | Cause::TooLong);
        if is_of_request
            && settings.api == Api::OpenAi
            && !limit.has_new_name
            && says("max completion tokens")
            && says("use|unsupported|not supported")
        {
            self.has_new_limit_name.store(true, Relaxed);
            return Progress::Again;
        }
        let is_default = settings.max_output_tokens == Settings::MAX_OUTPUT_TOKENS;
        if is_of_request
            && is_default
            && limit.tokens > LEAST_OUTPUT_TOKENS
            && says(ABOUT_THE_LIMIT)
        {
            attempts.lowered_limit = Some(limit.tokens / 2);
            return Progress::Again;
        }
        let has_answered = self.accepted_limit.load(Relaxed) > 0;
        match (fault.cause, attempts.step.clone()) {
            (Cause::TooLong | Cause::Filtered | Cause::Unclear, Step::Control(first)) => {
                Progress::Failed(Fault { cause: Cause::Settings, ..first })
            }
            (Cause::TooLong | Cause::Filtered | Cause::Unclear, Step::Confirming) => {
                Progress::Unanswerable(fault)
            }
            (Cause::TooLong | Cause::Filtered, _) if !is_first => Progress::Unanswerable(fault),
            // A context that the first prompt does not fit would exclude every episode.
            (Cause::TooLong, _) if !has_answered => Progress::Failed(fault),
            (Cause::TooLong | Cause::Filtered | Cause::Unclear, _) => {
                attempts.step = Step::Control(fault);
                Progress::Again
            }
            _ => Progress::Failed(fault),
        }
    }

    /// The most that `body` can cost: no token is shorter than a byte, and each may have the
    /// highest price.
    fn dearest(&self, body: &str, output_tokens: u32) -> NanoUsd {
        let Some(mut prices) = self.settings().full_prices() else { return NanoUsd(0) };
        prices.input =
            prices.input.max(prices.cache_read.max(prices.cache_write).unwrap_or_default());
        let input = u32::try_from(body.len()).unwrap_or(u32::MAX).saturating_add(ADDED_TOKENS);
        prices.cost(Usage::new(Some(input), Some(output_tokens), None)).unwrap_or_default()
    }

    fn tell(&self, notice: &str) {
        self.settings().notify.iter().for_each(|notify| notify(notice));
    }
}
