use std::fmt;

/// A file that is broken, or that could be read in more than one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileError {
    line: Option<usize>,
    problem: String,
}

impl FileError {
    #[doc(hidden)]
    pub fn new(line: Option<usize>, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }

    /// The line at fault, counted from 1, unless it is the file as a whole.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

impl std::error::Error for FileError {}
