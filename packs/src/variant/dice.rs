//! The only source of chance. It is SHA-256 over a counter, so no library's release can change it,
//! and one variant says nothing of the others of its seed.

use operatebench_ledger::Digest;

pub(crate) struct Dice {
    key: Digest,
    thrown: u64,
}

impl Dice {
    /// Dice for one `purpose`, so that throws for another purpose cannot change their results.
    pub fn new(seed: &str, number: i64, purpose: &str) -> Self {
        let key = format!("operatebench.variants.v2\n{purpose}\n{number}\n{seed}");
        Self { key: Digest::of(key), thrown: 0 }
    }

    fn throw(&mut self) -> u32 {
        self.thrown += 1;
        let digest = Digest::of_parts([&self.key.as_bytes()[..], &self.thrown.to_be_bytes()]);
        let [a, b, c, d, ..] = *digest.as_bytes();
        u32::from_be_bytes([a, b, c, d])
    }

    /// A number from `low` to `high`, both included.
    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        low + i64::from(self.throw()) % (high - low + 1)
    }

    /// As [`Self::between`], but often exactly `high`, as mistakes gather at a limit.
    pub fn up_to(&mut self, low: i64, high: i64) -> i64 {
        let within = self.between(low, high);
        if self.chance(10) { high } else { within }
    }

    pub fn chance(&mut self, percent: i64) -> bool {
        self.between(1, 100) <= percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.throw() as usize % choices.len()]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.throw() as usize % (last + 1)));
    }

    /// An id that tells nothing but its `kind`.
    pub fn id(&mut self, kind: &str) -> String {
        format!("{kind}_{:08x}", self.throw())
    }
}
