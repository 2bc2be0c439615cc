//! MT19937, seeded and drawn from as Python's `random.Random` does.

const WORDS: usize = 624;

/// A generator that repeats for a seed. It is of no use for secrets.
#[derive(Debug, Clone)]
pub struct Random {
    state: [u32; WORDS],
    next: usize,
}

impl Random {
    /// Starts from the magnitude of `seed`; its sign plays no part.
    pub fn new(seed: i128) -> Self {
        let magnitude = seed.unsigned_abs();
        let key_words = (u128::BITS - magnitude.leading_zeros()).div_ceil(32).max(1);
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for at in 1..WORDS {
            state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let mut places = (1..WORDS).cycle();
        let mut stir = |factor: u32, addend: &dyn Fn(u32) -> u32| {
            let at = places.next().expect("a cycle has no end");
            state[at] = (state[at] ^ spread(state[at - 1], factor)).wrapping_add(addend(at as u32));
            if at == WORDS - 1 {
                state[0] = state[at];
            }
        };
        for word in (0..key_words).cycle().take(WORDS) {
            stir(1_664_525, &|_| ((magnitude >> (32 * word)) as u32).wrapping_add(word));
        }
        for _ in 1..WORDS {
            stir(1_566_083_941, &u32::wrapping_neg);
        }
        state[0] = 1 << 31;
        Self { state, next: WORDS }
    }

    /// The next 32 bits.
    pub fn next_u32(&mut self) -> u32 {
        if self.next == WORDS {
            self.twist();
        }
        let mut word = self.state[self.next];
        self.next += 1;
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }

    /// A number from 0 to `bound` − 1, each as likely.
    ///
    /// # Panics
    /// If `bound` is 0.
    pub fn below(&mut self, bound: u32) -> u32 {
        assert!(bound > 0, "there is no number below 0 to draw");
        loop {
            let drawn = self.next_u32() >> bound.leading_zeros();
            if drawn < bound {
                return drawn;
            }
        }
    }

    fn twist(&mut self) {
        for at in 0..WORDS {
            let joined = (self.state[at] & 1 << 31) | (self.state[(at + 1) % WORDS] & !(1 << 31));
            self.state[at] =
                self.state[(at + 397) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        }
        self.next = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From CPython: `random.Random(seed).getrandbits(32)` and `.randrange(n)`.
    #[test]
    fn it_draws_what_python_draws() {
        let thousandth = |seed| {
            let mut random = Random::new(seed);
            (0..1000).fold(0, |_, _| random.next_u32())
        };
        assert_eq!(
            [0, -41, 1 << 32, (1 << 100) + 3].map(thousandth),
            [2971151651, 1113926050, 6718883, 902791045]
        );
        let mut random = Random::new(99);
        assert_eq!(
            [1, 2, 16, 16, 17, 1000, 1000].map(|bound| random.below(bound)),
            [0, 1, 6, 5, 7, 254, 136]
        );
    }
}
