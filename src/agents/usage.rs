//! Reading the token counts of any provider's usage object.

use serde_json::Value;

use super::lenient::whole;
use crate::projections::Usage;

/// The tokens that `usage` counts. What is not understood is merely not measured.
pub(super) fn tokens(usage: &Value) -> Usage {
    let count = |places: &[&str]| {
        places.iter().find_map(|place| u32::try_from(whole(usage.pointer(place)?)?).ok())
    };
    // Anthropic counts cached input beside the rest, and the others count it as a part of it.
    let read_beside = count(&["/cache_read_input_tokens"]);
    let written_beside = count(&["/cache_creation_input_tokens"]);
    let input = count(&["/prompt_tokens"]).or_else(|| {
        let parts = [count(&["/input_tokens"]), read_beside, written_beside];
        parts.into_iter().flatten().reduce(u32::saturating_add)
    });
    // Some servers bill reasoning, but count it only in the total.
    let rest = input.and_then(|input| count(&["/total_tokens"])?.checked_sub(input));
    let output = count(&["/output_tokens", "/completion_tokens"]).max(rest);
    let read = count(&[
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
        "/prompt_cache_hit_tokens",
    ]);
    let written = count(&[
        "/prompt_tokens_details/cache_write_tokens",
        "/input_tokens_details/cache_write_tokens",
    ]);
    let mut usage = Usage::new(input, output, None);
    usage.cache_read_tokens = read.or(read_beside).map(u64::from);
    usage.cache_write_tokens = written.or(written_beside).map(u64::from);
    usage
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_dialect_gives_the_same_counts() {
        let details = json!({"cached_tokens": 70, "cache_write_tokens": 20});
        for dialect in [
            json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": details}),
            json!({"input_tokens": 100.0, "output_tokens": 5, "input_tokens_details": details}),
            json!({"prompt_tokens": 100, "completion_tokens": 2, "total_tokens": 105,
                   "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}),
            json!({"input_tokens": 10, "output_tokens": 5,
                   "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}),
        ] {
            let it = tokens(&dialect);
            let counts =
                [it.input_tokens, it.cache_read_tokens, it.cache_write_tokens, it.output_tokens];
            assert_eq!(counts, [100, 70, 20, 5].map(Some), "{dialect}");
        }
    }
}
