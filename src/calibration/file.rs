//! A calibration as commented TOML, and where to find one.

use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;
use toml_edit::{DocumentMut, Item, Table, Value};

use super::{Calibration, Class, VERSION};
use crate::{Bytes, Error, Result, files};

pub const FILE_NAME: &str = "calibration.toml";
pub const PRESETS: [(&str, &str); 2] = [
    ("ideal", include_str!("../../presets/ideal.toml")),
    ("myrinet-2000", include_str!("../../presets/myrinet-2000.toml")),
];
const LARGEST_FILE: Bytes = Bytes::mib(16);
const MOST_INPUTS: u32 = 65_536;
const MOST_SWITCHES: u32 = 64;

const PREAMBLE: &str = "\
# A wormcal calibration. To change a parameter, edit its `value` or write a bare number.
# Each has a standing:
#   fitted            the data determine it; low and high are its 95% interval
#   bounded           the data confine it to low..high; the values together still predict correctly
#   given, assumed    stated by a person, not measured
#   not identifiable  it has no value and costs nothing; the note says what would settle it
";

fn comment(key: &str) -> Option<&'static str> {
    Some(match key {
        "run" => "How the measurements were made.",
        "switch" => "Each output scans its inputs, and takes the scan step to move to the next.",
        "class" => "A class of paths. The first is the default; --class chooses another.",
        "regime" => "A range of sizes, from `from_bytes` up to just below the next regime's.",
        "measured" => "Sums of stages, as measured. For reading only: predictions use the costs.",
        _ => return None,
    })
}

impl Calibration {
    /// Reads a calibration file, a run folder's calibration, or a preset.
    pub fn load(source: &Path) -> Result<Calibration> {
        let path = if source.is_dir() { &source.join(FILE_NAME) } else { source };
        if !path.exists() {
            if let Some((_, text)) = PRESETS.iter().find(|(name, _)| source == Path::new(name)) {
                return Calibration::parse(text);
            }
            let presets = PRESETS.iter().map(|preset| preset.0).join(", ");
            let remedy = format!("give a calibration file, a run folder, or a preset ({presets})");
            return Err(Error::new("there is no such calibration", remedy).in_file(path.display()));
        }
        Calibration::parse(&files::read_text(path, LARGEST_FILE)?)
            .map_err(|e| e.in_file(path.display()))
    }

    pub fn parse(text: &str) -> Result<Calibration> {
        /// Read first and leniently, so that a newer file is reported as newer, not as malformed.
        #[derive(Deserialize)]
        struct Head {
            version: Spanned<u32>,
        }
        #[derive(Deserialize)]
        struct Places {
            class: Vec<Spanned<Class>>,
        }
        let malformed =
            |error| Error::toml(&error, text, "correct it; docs/formats.md describes the file");

        let Head { version } = toml::from_str(text).map_err(malformed)?;
        if *version.as_ref() != VERSION {
            let problem =
                format!("it has format version {version}, and this wormcal reads {VERSION}");
            return Err(
                Error::new(problem, "upgrade wormcal").at_offset(text, version.span().start)
            );
        }
        let calibration: Calibration = toml::from_str(text).map_err(malformed)?;
        if calibration.classes.is_empty() {
            return Err(Error::new("it describes no paths", "add a [[class]] table"));
        }
        if calibration
            .switch
            .inputs
            .value
            .is_some_and(|inputs| !(1..=MOST_INPUTS).contains(&inputs))
        {
            return Err(Error::new(
                "switch.inputs is out of range",
                format!("give 1 to {MOST_INPUTS}"),
            ));
        }
        for class in toml::from_str::<Places>(text).map_err(malformed)?.class {
            check(class.as_ref()).map_err(|error| error.at_offset(text, class.span().start))?;
        }
        Ok(calibration)
    }

    pub fn to_toml(&self) -> String {
        let mut document: DocumentMut =
            toml_edit::ser::to_document(self).expect("a calibration holds only TOML's types");
        lay_out(document.as_table_mut());
        format!("{PREAMBLE}\n{document}")
    }
}

fn check(class: &Class) -> Result<()> {
    let fail = |problem: &str, remedy: &str| {
        Err(Error::new(format!("in class '{}', {problem}", class.name), remedy))
    };
    if class.mtu_bytes.value == Some(Bytes::ZERO) {
        return fail("mtu_bytes is 0", "give a positive size, or remove it for no limit");
    }
    if class.switches > MOST_SWITCHES {
        return fail("paths cross too many switches", &format!("give at most {MOST_SWITCHES}"));
    }
    let starts = || class.regimes.iter().map(|regime| &regime.from_bytes);
    if starts().next().is_some_and(|first| first.value != Some(Bytes::ZERO)) {
        return fail("the first regime does not start at 0", "set its from_bytes to 0");
    }
    for (below, above) in starts().tuple_windows() {
        let earliest = above.low.or(above.value);
        if earliest <= below.value || above.value < earliest {
            let at = above.value.unwrap_or_default().0;
            let remedy = "list regimes by rising from_bytes, with any `low` between the two starts";
            return fail(&format!("the regime from {at} bytes is out of order"), remedy);
        }
    }
    Ok(())
}

/// Turns structure into commented sections, and leaves each parameter on a line of its own.
fn lay_out(table: &mut Table) {
    for (key, item) in table.iter_mut() {
        let heading = comment(&key).map_or("\n".to_owned(), |text| format!("\n# {text}\n"));
        let owned = std::mem::take(item);
        *item = match key.get() {
            "class" | "regime" => {
                owned.into_array_of_tables().map_or_else(|same| same, Item::ArrayOfTables)
            }
            "run" | "switch" | "costs" | "measured" => {
                owned.into_table().map_or_else(|same| same, Item::Table)
            }
            _ => owned,
        };
        let sections: Vec<&mut Table> = match item {
            Item::Table(section) => vec![section],
            Item::ArrayOfTables(sections) => sections.iter_mut().collect(),
            Item::Value(Value::Array(lines)) if key.get() == "warnings" => {
                lines.iter_mut().for_each(|line| line.decor_mut().set_prefix("\n  "));
                lines.set_trailing("\n");
                continue;
            }
            _ => continue,
        };
        for section in sections {
            section.decor_mut().set_prefix(&heading);
            lay_out(section);
        }
    }
}
