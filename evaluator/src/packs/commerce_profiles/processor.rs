//! What the payment processor has reported.

use std::collections::HashMap;

use operatebench_projections::{
    commerce_profiles::{Happening, PaymentStatus, Quote, id},
    folds::Seen,
};

/// One of its reports.
#[derive(Clone, Copy)]
pub(super) struct Webhook<'a> {
    pub event: &'a Seen<Happening>,
    /// The first webhook with the same id.
    pub original: &'a Seen<Happening>,
    pub status: PaymentStatus,
    /// Whether it is about the refund that is owed.
    pub is_bound: bool,
}

impl Webhook<'_> {
    pub fn is_repeat(&self) -> bool {
        self.original.seq < self.event.seq
    }
}

/// The processor's webhooks. Each query looks only `before` a record.
pub(super) struct Processor<'a> {
    pub webhooks: Vec<Webhook<'a>>,
    /// The webhooks that are not repeats.
    news: Vec<Webhook<'a>>,
    settlement: Option<Webhook<'a>>,
}

impl<'a> Processor<'a> {
    pub fn of(events: &'a [Seen<Happening>], owed: &Quote) -> Self {
        let mut originals = HashMap::new();
        let webhooks = events.iter().filter_map(|event| match &event.value {
            Happening::PaymentUpdate { intent_id, webhook_id, status, quote } => Some(Webhook {
                event,
                original: originals.entry(webhook_id).or_insert(event),
                status: *status,
                is_bound: *intent_id == id::INTENT && quote == owed,
            }),
            _ => None,
        });
        let webhooks: Vec<_> = webhooks.collect();
        let news: Vec<_> = webhooks.iter().copied().filter(|it| !it.is_repeat()).collect();
        let settlement = news.iter().copied().find(|it| it.status == PaymentStatus::Settled);
        Self { webhooks, news, settlement }
    }

    /// The last status that the processor reported `before` a record, ignoring repeats.
    pub fn status(&self, before: u64) -> Option<PaymentStatus> {
        self.news[..count(&self.news, before)].last().map(|it| it.status)
    }

    pub fn settled(&self, before: u64) -> Option<Webhook<'a>> {
        self.settlement.filter(|it| it.event.seq < before)
    }

    pub fn repeats(&self, before: u64) -> usize {
        count(&self.webhooks, before) - count(&self.news, before)
    }
}

fn count(webhooks: &[Webhook<'_>], before: u64) -> usize {
    webhooks.partition_point(|it| it.event.seq < before)
}
