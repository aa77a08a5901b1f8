//! Errors that say where the problem is and what to do about it.

use std::fmt;

/// The result of anything that a user's input or machine can make fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A problem, its remedy, and the file and line if there are such.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Details>);

/// Boxed, since the readers return a `Result` for every word.
#[derive(Clone, Debug, PartialEq)]
struct Details {
    file: Option<String>,
    line: Option<usize>,
    problem: String,
    remedy: String,
}

impl Error {
    /// Both start in lower case and end without a full stop.
    pub fn new(problem: impl fmt::Display, remedy: impl fmt::Display) -> Error {
        let (problem, remedy) = (problem.to_string(), remedy.to_string());
        Error(Box::new(Details { file: None, line: None, problem, remedy }))
    }

    /// The problem and its remedy, as part of a sentence.
    pub fn sentence(&self) -> String {
        format!("{}; {}.", self.0.problem, self.0.remedy)
    }

    /// Names the file, unless an inner step already has.
    pub fn in_file(mut self, file: impl fmt::Display) -> Error {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Lines count from 1.
    pub fn at_line(mut self, line: usize) -> Error {
        self.0.line = Some(line);
        self
    }

    /// Names the line, unless an inner step already has.
    pub fn or_at_line(mut self, line: usize) -> Error {
        self.0.line.get_or_insert(line);
        self
    }

    /// Points at the line of `text` that holds the byte at `offset`.
    pub fn at_offset(self, text: &str, offset: usize) -> Error {
        self.at_line(1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
    }

    /// A TOML error, with the line it refers to.
    pub fn toml(error: &toml::de::Error, text: &str, remedy: impl fmt::Display) -> Error {
        let problem =
            ["u64", "u32"].iter().fold(error.message().trim_end().to_owned(), |problem, kind| {
                problem.replace(&format!("expected {kind}"), "expected a whole number, 0 or more")
            });
        let Some(span) = error.span() else { return Error::new(problem, remedy) };
        let error = match editors_mark(text, span.start) {
            Some((cause, cure)) => Error::new(cause, cure),
            None => Error::new(problem, remedy),
        };
        error.at_offset(text, span.start)
    }
}

/// What an editor or a web page left on the line at `offset` that looks right and is not TOML.
fn editors_mark(text: &str, offset: usize) -> Option<(String, &'static str)> {
    let (before, after) = text.split_at_checked(offset)?;
    let line = text[before.rfind('\n').map_or(0, |end| end + 1)
        ..offset + after.find('\n').unwrap_or(after.len())]
        .trim_end_matches('\r');
    if line.contains('\r') {
        return Some((
            "its lines end with a carriage return alone".into(),
            "save it with Unix or Windows line endings",
        ));
    }
    // Comments and quoted text may hold anything.
    let mut bare = line.split('"').step_by(2).flat_map(str::chars).take_while(|&c| c != '#');
    bare.find_map(|c| {
        let (name, cure) = match c {
            '\u{a0}' | '\u{202f}' => ("a no-break space", "type a plain space in its place"),
            '\u{200b}' | '\u{feff}' => ("an invisible character", "type the line again"),
            '“' | '”' | '‘' | '’' => {
                ("a curly quote", "type a straight quote in its place")
            }
            c if c.is_whitespace() && !c.is_ascii() => {
                ("an unusual space", "type a plain space in its place")
            }
            _ => return None,
        };
        Some((format!("the line holds {name} (U+{:04X})", u32::from(c)), cure))
    })
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        write!(f, "{}\nhelp: {}", self.0.problem, self.0.remedy)
    }
}

impl std::error::Error for Error {}

impl From<bench_mpi::Error> for Error {
    fn from(error: bench_mpi::Error) -> Error {
        let remedy = match error {
            bench_mpi::Error::Connection(_) => "check that this machine allows TCP on 127.0.0.1",
            bench_mpi::Error::Memory(_) => "measure smaller sizes, or give each rank more memory",
            bench_mpi::Error::Garbled(_) => "run the same version of wormcal on every host",
            bench_mpi::Error::Corrupt { .. } => {
                "check the network, the memory and the MPI library of these hosts"
            }
        };
        Error::new(error, remedy)
    }
}
