//! Any table of size against time or bandwidth, with units from its header or from flags.

mod header;
mod rows;
mod runs;

use std::cell::OnceCell;

use crate::Result;
use crate::logs::Options;
use crate::logs::scan::{Format, Opening};
use crate::text::cells::{Cells, SEPARATORS};
use crate::text::lines::Line;
use crate::text::numbers;
use header::{Header, Layout, may_be_header};

/// How many lines a title may stand above its header, and a header above its first row.
const REACH: usize = 8;

pub struct Plain<'a> {
    options: &'a Options,
    /// Prose can look like a header, so a line counts as one only when a row fits under it.
    candidates: Vec<Candidate>,
    /// The latest line that named a collective operation, and that name.
    collective: Option<(usize, String)>,
    /// The lines since a quote was opened.
    quoted: String,
}

#[derive(Default)]
struct Candidate {
    line: usize,
    text: String,
    prefixed: bool,
    units: Option<String>,
    /// Under each separator. They are kept, since several lines below ask for them.
    headers: [OnceCell<Headers>; SEPARATORS.len()],
}

/// Each way to read a line as a header, with its column of sizes.
type Headers = Vec<(Header, Option<usize>)>;

impl Plain<'_> {
    pub fn new(options: &Options) -> Plain<'_> {
        Plain { options, candidates: Vec::new(), collective: None, quoted: String::new() }
    }

    fn layout_under(&self, candidate: &Candidate, row: &Cells) -> Result<Option<Layout>> {
        let separator = row.separator;
        let complete = |mut header: Header| {
            candidate.units.iter().for_each(|text| header.append(text, separator));
            let size = header.size_column(self.options);
            (header, size)
        };
        let known =
            &candidate.headers[SEPARATORS.iter().take_while(|&&other| other != separator).count()];
        let headers = known.get_or_init(|| {
            Header::readings(&candidate.text, separator).into_iter().map(complete).collect()
        });
        let Some(&(ref header, Some(size))) =
            headers.iter().find(|(header, _)| header.suits(separator, row.count()))
        else {
            return Ok(None);
        };
        if !numbers::starts_with_digit(row.get(size)) {
            return Ok(None);
        }
        header.layout(size, self.options).map_err(|error| error.at_line(candidate.line))
    }

    fn open(&self, line: &Line, row_start: &str) -> Opening {
        let splits: [OnceCell<Vec<Cells>>; 2] = Default::default();
        let rows = |prefixed: bool| {
            let split = |separator| {
                Cells::of(&format!("{row_start}{}", line.as_row(prefixed, separator)), separator)
            };
            splits[usize::from(prefixed)].get_or_init(|| {
                SEPARATORS.into_iter().map(split).filter(rows::may_be_row).collect()
            })
        };
        let open = |row: &Cells, layout, header: &Candidate| {
            let title = self.collective.as_ref().filter(|title| title.0 + REACH >= header.line);
            let above = rows::Above {
                header: header.text.clone(),
                prefixed: header.prefixed,
                collective: title.map(|title| title.1.clone()),
                row_start: row_start.into(),
            };
            rows::open(line, row.separator, layout, above, self.options)
        };
        for candidate in self.candidates.iter().rev() {
            for row in rows(candidate.prefixed) {
                if let Some(layout) = self.layout_under(candidate, row)? {
                    return open(row, layout, candidate);
                }
            }
        }
        let Some(layout) = Layout::without_header(self.options) else { return Ok(None) };
        let fits = |row: &&Cells| {
            numbers::size(row.get(layout.size), layout.size_unit).is_some()
                && numbers::is_number(row.get(layout.value))
        };
        let no_header = Candidate { line: line.number, prefixed: true, ..Candidate::default() };
        rows(true).iter().find(fits).map_or(Ok(None), |row| open(row, layout, &no_header))
    }

    /// The earlier lines of the record that this line ends, if it closes their quote.
    fn record_start(&mut self, text: &str) -> String {
        let odd_quotes = text.matches('"').count() % 2 == 1;
        if odd_quotes && !self.quoted.is_empty() {
            return std::mem::take(&mut self.quoted);
        }
        if self.quoted.lines().count() >= REACH {
            self.quoted.clear();
        } else if odd_quotes || !self.quoted.is_empty() {
            self.quoted.extend([text, "\n"]);
        }
        String::new()
    }
}

impl Format for Plain<'_> {
    fn look(&mut self, line: &Line) -> Opening {
        let start = self.record_start(line.text());
        self.candidates.retain(|candidate| candidate.line + REACH >= line.number);
        if (!self.candidates.is_empty() || self.options.unit.is_some())
            && let Some(table) = self.open(line, &start)?
        {
            self.candidates.clear();
            self.quoted.clear();
            return Ok(Some(table));
        }
        let text = start + line.text();
        if let Some(name) = runs::collective(&text) {
            self.collective = Some((line.number, name.into()));
        }
        if let Some(above) = self.candidates.last_mut().filter(|_| is_units(&text)) {
            (above.units, above.headers) = (Some(text), Default::default());
        } else if may_be_header(&text, self.options) && !is_report(&text) {
            self.candidates.push(Candidate {
                line: line.number,
                text,
                prefixed: line.is_prefixed(),
                ..Candidate::default()
            });
        }
        Ok(None)
    }
}

/// Whether the line has a fraction in it, as a program's reports do and names of columns do not.
fn is_report(text: &str) -> bool {
    pattern!(r"(?:^|[\s=:])-?\d+\.\d+(?:e[+-]?\d+)?(?:\s|$)").is_match(text)
}

/// Whether the line is a row of units, which belongs to the names above it.
fn is_units(text: &str) -> bool {
    pattern!(r"(?i)^(?:[^\pL\d]*(?:[kmg]?i?(?:b|bytes?|bits?)(?:/s|/sec|ps)?|[mnuµ]?s(?:ecs?)?)\b)+[^\pL\d]*$").is_match(text)
}
