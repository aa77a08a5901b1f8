//! What people read: tables, plots, the HTML report and the terminal summary.

pub(crate) mod changes;
mod curves;
mod html;
mod network_plots;
mod summary;
mod tables;

use std::path::{Path, PathBuf};

use plots::Picture;
use rayon::prelude::*;

pub(crate) use tables::comparisons;

use crate::calibration::{self, Calibration};
use crate::fit::survey::Survey;
use crate::fit::{ClassData, Pins};
use crate::model::Machine;
use crate::run_folder::{FITS, PLOTS, REPORT};
use crate::verify::{Verdict, Verification};
use crate::{Error, Result, files};

/// A calibration, checked against measurements.
pub struct Report<'a> {
    /// What is checked.
    pub calibration: &'a Calibration,
    /// One for each class that has measurements.
    pub classes: Vec<ClassReport<'a>>,
    /// Present if pairs of hosts were compared.
    pub survey: Option<&'a Survey>,
    /// Over all classes.
    pub verdict: Verdict,
}

/// One class of a [`Report`].
pub struct ClassReport<'a> {
    /// Its measurements.
    pub data: &'a ClassData,
    /// Its model.
    pub machine: Machine,
    /// The two side by side.
    pub verification: Verification,
}

/// A picture in both formats.
pub struct Plot {
    /// Its file name, without the ending.
    pub name: String,
    /// A whole document, which can also stand inside HTML.
    pub svg: String,
    /// A whole file.
    pub png: Vec<u8>,
}

impl Plot {
    /// Draws the picture.
    pub fn of(name: String, picture: &impl Picture) -> Result<Plot> {
        let failed = |error| Error::new(error, "please report this, with the measurements");
        Ok(Plot { name, svg: picture.svg().map_err(failed)?, png: picture.png().map_err(failed)? })
    }

    /// Its SVG and its PNG file in that folder.
    pub fn paths(&self, folder: &Path) -> [PathBuf; 2] {
        ["svg", "png"].map(|ending| folder.join(format!("{}.{ending}", self.name)))
    }

    /// Without `replace`, it writes none if one of the files is already there.
    pub fn save_all(plots: &[Plot], folder: &Path, replace: bool) -> Result<()> {
        if let Some(path) =
            plots.iter().flat_map(|plot| plot.paths(folder)).find(|path| !replace && path.exists())
        {
            return Err(Error::new(
                "a plot is already there",
                "give another --out, or --force to replace it",
            )
            .in_file(path.display()));
        }
        plots.iter().try_for_each(|plot| {
            let [svg, png] = plot.paths(folder);
            files::replace(&svg, plot.svg.as_bytes()).and_then(|()| files::replace(&png, &plot.png))
        })
    }
}

/// A name for a file of the class at `index`. Those of the first go without the class's name.
pub(crate) fn file_stem(stem: &str, index: usize, class: &str) -> String {
    let safe: String =
        class.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    if index == 0 { stem.to_owned() } else { format!("{stem}-{index}-{safe}") }
}

impl<'a> Report<'a> {
    /// Each of `data` is compared with the calibration's class of its name.
    pub fn new(
        calibration: &'a Calibration,
        data: &'a [ClassData],
        survey: Option<&'a Survey>,
        pins: &Pins,
        tolerance: f64,
    ) -> Result<Report<'a>> {
        let class = |data: &'a ClassData| {
            let machine = calibration.machine(calibration.class(Some(&data.name))?);
            Ok(ClassReport { data, verification: Verification::of(&machine, data, pins)?, machine })
        };
        let classes: Vec<ClassReport> = data.iter().map(class).collect::<Result<_>>()?;
        let verdict = Verdict::of(classes.iter().map(|class| &class.verification), tolerance);
        Ok(Report { calibration, classes, survey, verdict })
    }

    fn file_name(&self, class: &ClassReport, stem: &str) -> String {
        let index = self.calibration.classes.iter().position(|other| other.name == class.data.name);
        file_stem(stem, index.unwrap_or(0), &class.data.name)
    }

    /// Draws each experiment that was measured.
    pub fn plots(&self) -> Result<Vec<Plot>> {
        let mut figures = Vec::new();
        for class in &self.classes {
            let all = curves::figures(class)?.into_iter().chain(network_plots::figures(class)?);
            figures.extend(all.map(|(stem, figure)| (self.file_name(class, stem), figure)));
        }
        let curves = figures.into_par_iter().map(|(name, figure)| Plot::of(name, &figure));
        let maps = self
            .survey
            .map(network_plots::heat_maps)
            .into_iter()
            .flatten()
            .map(|(name, map)| Plot::of(name.into(), &map));
        curves.collect::<Vec<_>>().into_iter().chain(maps).collect()
    }

    /// Writes everything of a run folder but the measurements.
    pub fn save(&self, folder: &Path) -> Result<()> {
        files::replace(
            &folder.join(calibration::FILE_NAME),
            self.calibration.to_toml().as_bytes(),
        )?;
        let mut written = Vec::new();
        for (name, table) in tables::fits(self) {
            written.push(folder.join(FITS).join(name + ".csv"));
            files::replace(&written[written.len() - 1], &table.csv())?;
        }
        let plots = self.plots()?;
        Plot::save_all(&plots, &folder.join(PLOTS), true)?;
        written.extend(plots.iter().flat_map(|plot| plot.paths(&folder.join(PLOTS))));
        files::replace(&folder.join(REPORT), html::page(self, &plots).as_bytes())?;
        remove_outdated(folder, &written)
    }
}

/// Removes the tables and plots that an earlier result in this folder had and this one lacks.
/// It goes by a list, so that files which the user put there stay.
fn remove_outdated(folder: &Path, written: &[PathBuf]) -> Result<()> {
    let list = folder.join(FITS).join(".written");
    let current: Vec<String> = written
        .iter()
        .filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned()))
        .collect();
    let is_ours = |name: &&str| {
        Path::new(name)
            .parent()
            .is_some_and(|parent| parent == Path::new(FITS) || parent == Path::new(PLOTS))
    };
    for name in std::fs::read_to_string(&list).unwrap_or_default().lines().filter(is_ours) {
        if !current.iter().any(|kept| kept == name) {
            // It may be gone already.
            let _ = std::fs::remove_file(folder.join(name));
        }
    }
    files::replace(&list, current.join("\n").as_bytes())
}
