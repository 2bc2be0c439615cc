//! Looks at many bytes of JSON at once. Each mask has a bit for each byte, the first one lowest.

use wide::u8x16;

/// How many bytes a mask stands for.
pub(super) const BLOCK: usize = 64;

/// One block of input, padded with zeros beyond the end.
#[derive(Clone, Copy)]
pub(super) struct Block([u8x16; 4]);

impl Block {
    #[inline(always)]
    pub(super) fn at(bytes: &[u8], at: usize) -> Self {
        let rest = bytes.get(at..).unwrap_or_default();
        let block = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
        let (lanes, _) = block.as_chunks();
        Self([0, 1, 2, 3].map(|nth| u8x16::from_array(lanes[nth])))
    }

    #[inline(always)]
    fn mask(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let [a, b, c, d] = self.0;
        let bits = |lane| u64::from(test(lane).to_bitmask());
        bits(a) | bits(b) << 16 | bits(c) << 32 | bits(d) << 48
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        self.mask(|lane| lane.simd_eq(u8x16::splat(byte)))
    }

    /// Where `brace` is, or the square bracket that differs from it by one bit.
    #[inline(always)]
    fn brackets(self, brace: u8) -> u64 {
        self.mask(|lane| (lane | u8x16::splat(0x20)).simd_eq(u8x16::splat(brace)))
    }

    /// Where the quotes, backslashes and control characters are.
    #[inline(always)]
    pub(super) fn specials(self) -> u64 {
        self.mask(is_special)
    }
}

fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    block
}

#[inline(always)]
fn is_special(lane: u8x16) -> u8x16 {
    let is = |byte| lane.simd_eq(u8x16::splat(byte));
    is(b'"') | is(b'\\') | lane.min(u8x16::splat(0x1f)).simd_eq(lane)
}

/// The next quote, backslash or control character at or after `at`, or else the end.
#[inline]
pub fn next_special(bytes: &[u8], mut at: usize) -> usize {
    while let Some(lane) = bytes[at..].first_chunk() {
        match is_special(u8x16::from_array(*lane)).to_bitmask() {
            0 => at += lane.len(),
            hits => return at + hits.trailing_zeros() as usize,
        }
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}

/// Where the array or object that opens at `start` ends, in text that has been checked.
pub(super) fn container_end(bytes: &[u8], start: usize) -> usize {
    // What one block leaves to the next: all ones inside a string, and 1 after a lone backslash.
    let mut depth = 0_usize;
    let mut in_string = 0;
    let mut escaping = 0;
    for base in (start..bytes.len()).step_by(BLOCK) {
        let block = Block::at(bytes, base);
        let mut escaped = std::mem::take(&mut escaping);
        let mut backslashes = block.equal(b'\\') & !escaped;
        while backslashes != 0 {
            let first = 1 << backslashes.trailing_zeros();
            (escaped, escaping) = (escaped | first << 1, first >> (BLOCK - 1));
            backslashes &= !(first | first << 1);
        }
        // A byte is in a string if an odd number of quotes lead up to it.
        let quotes = block.equal(b'"') & !escaped;
        let strings =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, by| odd ^ odd << by) ^ in_string;
        in_string = (strings >> (BLOCK - 1)).wrapping_neg();

        let opening = block.brackets(b'{');
        let mut brackets = (opening | block.brackets(b'}')) & !strings;
        while brackets != 0 {
            let nth = brackets.trailing_zeros();
            depth = if opening >> nth & 1 == 1 { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return base + nth as usize + 1;
            }
            brackets &= brackets - 1;
        }
    }
    bytes.len()
}
