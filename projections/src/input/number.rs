//! Unquoted scalars that are no plain integers, but that some YAML readers take for numbers.

/// The float that `text` spells, or `None` if every reader takes it for text.
///
/// # Errors
/// If it is a number to some readers and not to others, or one that JSON cannot hold.
pub(super) fn float(text: &str) -> Result<Option<f64>, String> {
    let bare = text.strip_prefix(['+', '-']).unwrap_or(text);
    let refuse = |what: &str| {
        Err(format!("`{text:.100}` is {what}; write a plain decimal number, or put it in quotes"))
    };
    if [".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"].contains(&bare) {
        return refuse("no finite number");
    }
    if !bare.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return Ok(None);
    }
    let bare = bare.replace('_', "");
    let digits = |text: &str, radix| !text.is_empty() && text.chars().all(|it| it.is_digit(radix));
    let in_radix = |prefix, radix| bare.strip_prefix(prefix).is_some_and(|it| digits(it, radix));
    let (whole, fraction) = bare.split_once('.').map_or((&*bare, None), |(a, b)| (a, Some(b)));
    let in_base_60 = whole.split_once(':').is_some_and(|(first, rest)| {
        let sixtieths = |part: &str| part.len() <= 2 && digits(part, 10);
        digits(first, 10)
            && fraction.map_or(!first.starts_with('0'), |it| digits(it, 10))
            && rest.split(':').all(|part| sixtieths(part) && (part.len() == 1 || part < "6"))
    });
    if in_radix("0x", 16) || in_radix("0b", 2) || in_radix("0", 8) || in_base_60 {
        return refuse("a number in another base to some YAML readers, and text to others");
    }
    if digits(&bare, 10) && !bare.starts_with('0') {
        return refuse("too large");
    }
    // An exponent needs its sign, so that a code such as `12e34` stays text.
    let signed = bare.split_once(['e', 'E']).map(|(_, exponent)| exponent.starts_with(['+', '-']));
    match text.replace('_', "").parse::<f64>() {
        Ok(number) if signed.unwrap_or(fraction.is_some()) => {
            if number.is_finite() {
                Ok(Some(number))
            } else {
                refuse("too large")
            }
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::float;

    #[test]
    fn fractions_are_numbers_codes_are_text_and_the_ambiguous_is_refused() {
        for (text, number) in [("2.50", 2.5), ("-.5", -0.5), ("1_000.", 1e3), ("1e-07", 1e-7)] {
            assert_eq!(float(text), Ok(Some(number)), "{text}");
        }
        for text in ["12e34", "1.2.3", "2031-03-03", "089", "09:30", "17:60", "nan", ".", "3-ACT"] {
            assert_eq!(float(text), Ok(None), "{text}");
        }
        for text in ["010", "0x1F", "17:30", "-.inf", ".nan", "1.0e+999", "99999999999999999999"] {
            assert!(float(text).is_err(), "{text}");
        }
    }
}
