//! A calibration as commented TOML, and where to find one.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;
use toml_edit::{DocumentMut, Item, Table, Value};

use super::{Calibration, Class, Cost, CostTable, Parameter, Switch, VERSION};
use crate::{Bytes, Error, Result, files, measurements};

/// Its name in a run folder.
pub const FILE_NAME: &str = "calibration.toml";
/// The name and text of each built-in calibration.
pub const PRESETS: [(&str, &str); 2] = [
    ("ideal", include_str!("../../presets/ideal.toml")),
    ("myrinet-2000", include_str!("../../presets/myrinet-2000.toml")),
];
const LARGEST_FILE: Bytes = Bytes::mib(16);
const MOST_INPUTS: u32 = 65_536;
const MOST_SWITCHES: u32 = 64;
/// Far above any real size, and far below what would overflow a sum of sizes.
const LARGEST_SIZE: Bytes = Bytes::mib(1 << 20);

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
            let remedy = match source.join(measurements::FILE_NAME).exists() {
                true => format!(
                    "`wormcal fit {}` makes one from the measurements there",
                    files::quoted(source)
                ),
                false => {
                    format!("give a calibration file, one run's folder, or a preset ({presets})")
                }
            };
            return Err(Error::new("there is no such calibration", remedy).in_file(path.display()));
        }
        let text = files::read_text(path, LARGEST_FILE)?;
        let is_meant_as_one =
            path.extension().is_some_and(|ending| ending == "toml") || text.contains("[[class");
        let explain = |error: Error| match is_meant_as_one {
            true => error,
            false => Error::new(
                "it is not a calibration",
                format!(
                    "if it holds timings, `wormcal fit {}` makes a calibration and plots of them",
                    files::quoted(path)
                ),
            ),
        };
        Calibration::parse(&text).map_err(|error| explain(error).in_file(path.display()))
    }

    /// Reads the text of a calibration file.
    pub fn parse(text: &str) -> Result<Calibration> {
        /// Read first and leniently, so that a newer file is reported as newer, not as malformed.
        #[derive(Deserialize)]
        struct Head {
            version: Option<Spanned<u32>>,
        }
        #[derive(Deserialize)]
        struct Places {
            switch: Option<Spanned<Switch>>,
            class: Vec<Spanned<Class>>,
        }
        let malformed =
            |error| Error::toml(&error, text, "correct it; docs/formats.md describes the file");

        let state_version = format!("a calibration begins with `version = {VERSION}`");
        let Head { version: Some(version) } = toml::from_str(text).map_err(malformed)? else {
            return Err(Error::new(
                "it states no format version",
                format!("check that it is the file you meant; {state_version}"),
            ));
        };
        if *version.as_ref() != VERSION {
            let problem =
                format!("it has format version {version}, and this wormcal reads {VERSION}");
            let remedy =
                if *version.as_ref() > VERSION { "upgrade wormcal" } else { &state_version };
            return Err(Error::new(problem, remedy).at_offset(text, version.span().start));
        }
        let mut calibration: Calibration = toml::from_str(text).map_err(malformed)?;
        if calibration.classes.is_empty() {
            return Err(Error::new("it describes no paths", "add a [[class]] table"));
        }
        calibration.accept_edits();
        let places: Places = toml::from_str(text).map_err(malformed)?;
        let switch_place = places.switch.map_or(0, |switch| switch.span().start);
        check_switch(&calibration.switch).map_err(|error| error.at_offset(text, switch_place))?;
        let mut names = HashSet::new();
        for (class, place) in calibration.classes.iter().zip(places.class) {
            let checked = match names.insert(class.name.to_ascii_lowercase()) {
                true => check_class(class),
                false => Err(Error::new(
                    format!("two classes are named '{}'", class.name),
                    "give each a `name` of its own",
                )),
            };
            checked.map_err(|error| error.at_offset(text, place.span().start))?;
        }
        Ok(calibration)
    }

    /// A value that a person changed no longer has the standing that the fit gave it.
    fn accept_edits(&mut self) {
        // Bounds are written with fewer digits than values.
        let cost = |cost: &mut Parameter<Cost>| cost.accept_edit(|a, b| a.0 > 1.01 * b.0);
        let size = |size: &mut Parameter<Bytes>| size.accept_edit(|a, b| a > b);
        let switch = &mut self.switch;
        switch.arbitration.accept_edit(|_, _| false);
        size(&mut switch.buffer_bytes);
        [&mut switch.scan_step_us, &mut switch.hop_us, &mut switch.credit_us]
            .into_iter()
            .for_each(cost);
        for class in &mut self.classes {
            [&mut class.mtu_bytes, &mut class.header_bytes, &mut class.eager_limit_bytes]
                .into_iter()
                .for_each(size);
            class.costs.values_mut().chain([&mut class.burst_us]).for_each(cost);
            for regime in &mut class.regimes {
                size(&mut regime.from_bytes);
                cost(&mut regime.duplex);
                regime.costs.values_mut().for_each(cost);
            }
        }
    }

    /// The text of its file, with comments.
    pub fn to_toml(&self) -> String {
        let mut document: DocumentMut =
            toml_edit::ser::to_document(self).expect("a calibration holds only TOML's types");
        lay_out(document.as_table_mut());
        format!("{PREAMBLE}\n{document}")
    }
}

fn check_switch(switch: &Switch) -> Result<()> {
    if switch.inputs.value.is_some_and(|inputs| !(1..=MOST_INPUTS).contains(&inputs)) {
        return Err(Error::new(
            "switch.inputs is out of range",
            format!("give 1 to {MOST_INPUTS}"),
        ));
    }
    if switch.buffer_bytes.value > Some(LARGEST_SIZE) {
        return Err(Error::new(
            "switch.buffer_bytes is too large",
            format!("give at most {LARGEST_SIZE}"),
        ));
    }
    Ok(())
}

fn check_class(class: &Class) -> Result<()> {
    let fail = |problem: &str, remedy: &str| {
        Err(Error::new(format!("in class '{}', {problem}", class.name), remedy))
    };
    if class.mtu_bytes.value == Some(Bytes::ZERO) {
        return fail("mtu_bytes is 0", "give a positive size, or remove it for no limit");
    }
    if class.switches > MOST_SWITCHES {
        return fail("paths cross too many switches", &format!("give at most {MOST_SWITCHES}"));
    }
    for (name, size) in [
        ("mtu_bytes", &class.mtu_bytes),
        ("header_bytes", &class.header_bytes),
        ("eager_limit_bytes", &class.eager_limit_bytes),
    ] {
        if size.value > Some(LARGEST_SIZE) {
            return fail(&format!("{name} is too large"), &format!("give at most {LARGEST_SIZE}"));
        }
    }
    if class.measured_bytes.is_some_and(|[smallest, largest]| smallest > largest) {
        return fail("measured_bytes is out of order", "write the smallest size first");
    }
    let has_value = |costs: &CostTable| costs.values().any(|cost| cost.value.is_some());
    let is_free =
        class.regimes.is_empty() || !class.regimes.iter().all(|regime| has_value(&regime.costs));
    if class.measured_bytes.is_some() && !has_value(&class.costs) && is_free {
        return fail(
            "some measured sizes have no cost at all",
            "check whether the file was cut short; `wormcal fit` on its run folder writes it again",
        );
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
