//! Composing pipeline text. The empty text is the empty pipeline, and leaves no trace in another.

/// The pipelines one after another. One written `condition => pipeline` is there only if that holds.
macro_rules! passes {
    ($($first:expr $(=> $then:expr)?),* $(,)?) => {
        $crate::text::join([$(passes!(@one $first $(=> $then)?)),*])
    };
    (@one $passes:expr) => {
        String::from($passes)
    };
    (@one $condition:expr => $passes:expr) => {
        if $condition { String::from($passes) } else { String::new() }
    };
}

pub(crate) fn join(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(",")
}

/// `passes` inside a manager, such as `loop`.
pub(crate) fn nest(manager: &str, passes: impl AsRef<str>) -> String {
    let passes = passes.as_ref();
    if passes.is_empty() { String::new() } else { format!("{manager}({passes})") }
}

pub(crate) fn function(passes: impl AsRef<str>) -> String {
    nest("function", passes)
}
