//! The valid name that a wrong one was probably meant to be.

/// Says that `name` is no known `what`, with the nearest of the `known` names or else all of them.
pub fn unknown_name<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<&str> = known.into_iter().map(clipped).collect();
    let name = clipped(name);
    match nearest(name, known.iter().copied()) {
        Some(nearest) => format!("unknown {what} `{name}`; did you mean `{nearest}`?"),
        None if known.is_empty() => format!("unknown {what} `{name}`; there is none"),
        None => format!("unknown {what} `{name}`; expected one of {}", known.join(", ")),
    }
}

/// The one of the `known` names that `name` is, or is near enough to be a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lowered = clipped(name).to_lowercase();
    let likeness =
        |other: &str| strsim::normalized_damerau_levenshtein(&lowered, &other.to_lowercase());
    let near = known.into_iter().map(|other| (likeness(other), other)).filter(|it| it.0 > 0.6);
    near.max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
}

/// Comparing two names takes time and memory for the product of their lengths.
fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(100)]
}
