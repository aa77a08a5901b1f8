//! Errors that say where the problem is and what to do about it.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    file: Option<String>,
    line: Option<usize>,
    problem: String,
    remedy: String,
}

impl Error {
    pub fn new(problem: impl fmt::Display, remedy: impl fmt::Display) -> Error {
        Error { file: None, line: None, problem: problem.to_string(), remedy: remedy.to_string() }
    }

    /// The problem and its remedy, as part of a sentence.
    pub fn sentence(&self) -> String {
        format!("{}; {}.", self.problem, self.remedy)
    }

    /// Names the file, unless an inner step already has.
    pub fn in_file(mut self, file: impl fmt::Display) -> Error {
        self.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Lines count from 1.
    pub fn at_line(mut self, line: usize) -> Error {
        self.line = Some(line);
        self
    }

    /// Names the line, unless an inner step already has.
    pub fn or_at_line(mut self, line: usize) -> Error {
        self.line.get_or_insert(line);
        self
    }

    /// Points at the line of `text` that holds the byte at `offset`.
    pub fn at_offset(self, text: &str, offset: usize) -> Error {
        self.at_line(1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
    }

    /// A TOML error, with the line it refers to.
    pub fn toml(error: &toml::de::Error, text: &str, remedy: impl fmt::Display) -> Error {
        let located = Error::new(error.message().trim_end(), remedy);
        match error.span() {
            Some(span) => located.at_offset(text, span.start),
            None => located,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        write!(f, "{}\nhelp: {}", self.problem, self.remedy)
    }
}

impl std::error::Error for Error {}

impl From<bench_mpi::Error> for Error {
    fn from(error: bench_mpi::Error) -> Error {
        let remedy = match error {
            bench_mpi::Error::Connection(_) => "check that this machine allows TCP on 127.0.0.1",
            bench_mpi::Error::Garbled(_) => "run the same version of wormcal on every host",
            bench_mpi::Error::Corrupt { .. } => {
                "check the network, the memory and the MPI library of these hosts"
            }
        };
        Error::new(error, remedy)
    }
}
