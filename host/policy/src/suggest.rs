//! What to say after "unknown name".

/// The closest of `known`, if `typed` could be a slip for it.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = ebbtide_model::text::truncated(typed, 64).to_lowercase();
    let scored = known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(score, _)| *score > 0.8).map(|(_, name)| name)
}

pub fn hint<'a>(typed: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    if let Some(name) = closest(typed, known.clone()) {
        return format!("did you mean `{name}`?");
    }
    match known.into_iter().take(20).collect::<Vec<_>>().as_slice() {
        [] => "there is none".into(),
        names => format!("expected one of {}", names.join(", ")),
    }
}
