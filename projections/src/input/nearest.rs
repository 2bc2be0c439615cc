//! The valid name that a wrong one was probably meant to be.

/// Says that `name` is no known `what`, with the nearest of the `known` names or else all of them.
pub fn unknown_name<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<&str> = known.into_iter().map(clipped).collect();
    let name = clipped(name);
    let lowered = name.to_lowercase();
    let likeness =
        |other: &str| strsim::normalized_damerau_levenshtein(&lowered, &other.to_lowercase());
    let nearest = known.iter().map(|other| (likeness(other), other));
    match nearest.max_by(|a, b| a.0.total_cmp(&b.0)) {
        None => format!("unknown {what} `{name}`; there is none"),
        Some((likeness, nearest)) if likeness > 0.6 => {
            format!("unknown {what} `{name}`; did you mean `{nearest}`?")
        }
        Some(_) => format!("unknown {what} `{name}`; expected one of {}", known.join(", ")),
    }
}

/// Comparing two names takes time and memory for the product of their lengths.
fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(100)]
}
