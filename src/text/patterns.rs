//! The regular expressions that recognise formats.

use regex::Regex;

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::text::patterns::compile($source));
        &*PATTERN
    }};
}

/// Takes `\d`, `\w` and `\W` as ASCII. Compiling their Unicode forms would take longer than
/// reading most logs.
pub fn compile(source: &str) -> Regex {
    let source =
        source.replace(r"\d", "[0-9]").replace(r"\w", "[[:word:]]").replace(r"\W", "[[:^word:]]");
    Regex::new(&source).expect("a valid pattern")
}
