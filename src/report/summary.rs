//! The result on one screen.

use std::fmt::Write;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{ClassReport, Report, tables};
use crate::calibration::{Class, Parameter, Standing};
use crate::measurements::{Ack, Point};
use crate::model::Stage;
use crate::observations::Kind;
use crate::table::{Table, rounded, significant};
use crate::verify::Basis;
use crate::{Bytes, row};

const MOST_WARNINGS: usize = 4;
const MOST_CLASSES: usize = 4;

impl Report<'_> {
    fn class(&self, report: &ClassReport) -> &Class {
        self.calibration.class(Some(&report.data.name)).expect("the report was made for it")
    }

    /// The figures that people quote, for each class.
    pub(super) fn headlines(&self) -> Table {
        let row = |report: &ClassReport| {
            let (class, machine) = (self.class(report), &report.machine);
            let [smallest, largest] = class.measured_bytes.unwrap_or([Bytes::ZERO, Bytes::mib(4)]);
            let streams = !class.lacks(Kind::Batch) || !class.lacks(Kind::Window);
            let time = |size| {
                machine.predict(&if streams {
                    Point::stream(size, 64, Ack::End)
                } else {
                    Point::pingpong(size)
                })
            };
            let known = |is_known: bool, value: f64| is_known.then(|| rounded(value, 4));
            let overhead = |stage: Stage| {
                let cost =
                    class.regimes.first().and_then(|regime| class.cost(regime, stage.fixed()));
                cost.and_then(|cost| cost.value).map(|cost| rounded(cost.0, 3))
            };
            row![
                class.name,
                known(
                    !class.lacks(Kind::Pingpong),
                    machine.predict(&Point::pingpong(smallest)).unwrap_or_default().0
                ),
                known(streams, time(smallest).unwrap_or_default().0),
                overhead(Stage::SendOverhead),
                overhead(Stage::ReceiveOverhead),
                time(largest).map(|time| rounded(largest.as_f64() / time.0, 4)),
                class.eager_limit_bytes.value,
                class.mtu_bytes.value,
            ]
        };
        let columns = [
            "class",
            "latency_us",
            "gap_us",
            "o_send_us",
            "o_recv_us",
            "mb_s",
            "eager_limit",
            "mtu",
        ];
        Table::new(&columns, self.classes.iter().map(row))
    }

    /// The errors on points that the fit did not see, the two evaluators side by side.
    fn errors(&self) -> Table {
        let groups = self
            .verdict
            .groups
            .iter()
            .filter(|group| group.basis != Basis::Fitted || !group.passed);
        let by_experiment = groups.chunk_by(|group| (&group.class, group.kind, group.basis));
        let rows = by_experiment.into_iter().map(|((class, kind, basis), groups)| {
            let groups = groups.collect_vec();
            let errors = |index: usize| {
                groups
                    .get(index)
                    .map(|g| format!("{:.1}% / {:.1}%", 100.0 * g.median, 100.0 * g.p90))
            };
            row![class, kind, format!("{} {basis}", groups[0].points), errors(0), errors(1)]
        });
        Table::new(&["class", "error (median / p90)", "points", "closed form", "simulator"], rows)
    }

    /// The verdict, the main figures and the first warnings, for a terminal.
    pub fn summary(&self) -> String {
        let shown = self
            .classes
            .iter()
            .take(MOST_CLASSES)
            .map(|class| json!(class.data.name))
            .collect_vec();
        let brief = |mut table: Table| {
            table.rows.retain(|row| shown.contains(&row[0]));
            table.aligned()
        };
        let mut text = format!(
            "{}: {}\n\n{}\n\n{}\n\n",
            self.verdict.word(),
            self.verdict.reason(),
            brief(self.errors()),
            brief(self.headlines())
        );
        let mut line = |line: String| {
            writeln!(text, "{}", line.replace(char::is_control, " ")).expect("memory is writable")
        };
        if let Some(first) = self.classes.first() {
            let starts = first.machine.regimes.iter().map(|regime| {
                match regime.earliest_from < regime.from {
                    true => format!("~{}", regime.from.0),
                    false => regime.from.0.to_string(),
                }
            });
            line(format!("Regimes from (bytes): {}", starts.format(" ")));
        }
        let switch = &self.calibration.switch;
        let step =
            standing(&switch.scan_step_us, |step| format!("{} ns", significant(1e3 * step.0, 4)));
        line(format!(
            "Switch: arbitration {}; scan step {step}",
            standing(&switch.arbitration, |rule| rule.to_string())
        ));
        self.calibration
            .warnings
            .iter()
            .take(MOST_WARNINGS)
            .for_each(|warning| line(format!("Warning: {warning}")));
        if self.calibration.warnings.len() > MOST_WARNINGS || self.classes.len() > MOST_CLASSES {
            line("The report has the rest of the classes and warnings.".into());
        }
        text
    }

    /// Every parameter, with its standing.
    pub fn parameters(&self) -> Table {
        tables::parameters(self.calibration)
    }

    /// The verdict with its errors, for programs.
    pub fn json(&self) -> Value {
        json!({
            "passed": self.verdict.passed(),
            "verdict": format!("{}: {}", self.verdict.word(), self.verdict.reason()),
            "tolerance": self.verdict.tolerance,
            "errors": self.verdict.table(false).json(),
            "classes": self.headlines().json(),
            "switch": self.calibration.switch,
            "warnings": self.calibration.warnings,
        })
    }
}

fn standing<T>(parameter: &Parameter<T>, show: impl Fn(&T) -> String) -> String {
    match (parameter.standing, &parameter.value, &parameter.low, &parameter.high) {
        (Standing::Bounded, _, Some(low), Some(high)) => {
            format!("{} to {} (bounded)", show(low), show(high))
        }
        (standing, Some(value), ..) => format!("{} ({standing})", show(value)),
        (standing, None, ..) => standing.to_string(),
    }
}
