//! The tables of a run folder's `fits/`, and those of the report.

use itertools::Itertools;

use super::Report;
use crate::calibration::{Calibration, Class, Cost, Parameter};
use crate::fit::survey::Survey;
use crate::row;
use crate::table::{Table, rounded};
use crate::verify::{Basis, Comparison};

/// Each with the stem of its file name.
pub fn fits(report: &Report) -> Vec<(String, Table)> {
    let mut tables = vec![
        ("parameters".to_owned(), parameters(report.calibration)),
        ("verdict".to_owned(), report.verdict.table(false)),
    ];
    for class in &report.classes {
        let all = &class.verification.comparisons;
        let (fitted, checks): (Vec<&Comparison>, _) =
            all.iter().partition(|comparison| comparison.basis == Basis::Fitted);
        let by_kind = fitted.into_iter().into_group_map_by(|c| c.seen.kind.to_string());
        for (stem, own) in by_kind.into_iter().chain([("verification".to_owned(), checks)]) {
            tables.push((
                report.file_name(class, &stem),
                comparisons(own.into_iter().map(|c| (&*class.data.name, c))),
            ));
        }
    }
    tables.extend(report.survey.map(|pairs| ("survey".to_owned(), survey(pairs))));
    tables.sort_by(|a, b| a.0.cmp(&b.0));
    tables
}

/// A row for each point, with the name of its class.
pub fn comparisons<'a>(comparisons: impl Iterator<Item = (&'a str, &'a Comparison)>) -> Table {
    let columns = [
        "class",
        "basis",
        "pattern",
        "size_bytes",
        "window",
        "ack",
        "peers",
        "delay_us",
        "measured_us",
        "low_us",
        "high_us",
        "closed_form_us",
        "simulated_us",
        "closed_form_error_pct",
        "simulated_error_pct",
    ];
    let row = |(class, c): (&str, &Comparison)| {
        let (p, (low, high)) = (c.seen.point, c.seen.interval());
        let [delay, measured, low, high, closed_form] =
            [c.seen.delay, c.seen.time, low, high, c.closed_form].map(|time| rounded(time.0, 6));
        let error = |time| rounded(100.0 * c.error(time), 3);
        let simulated = c.simulated.map(|time| rounded(time.0, 6));
        row![
            class,
            c.basis,
            p.pattern,
            p.size,
            p.window,
            p.ack,
            p.peers,
            delay,
            measured,
            low,
            high,
            closed_form,
            simulated,
            error(c.closed_form),
            c.simulated.map(error)
        ]
    };
    Table::new(&columns, comparisons.map(row))
}

/// Every parameter of the file, with the measured sums.
pub fn parameters(calibration: &Calibration) -> Table {
    let mut table = Table::new(
        &["class", "from_bytes", "parameter", "value", "standing", "low", "high", "note"],
        [],
    );
    let mut add = |class: Option<&Class>, from: Option<u64>, name: &str, p: serde_json::Value| {
        if p["value"].is_null() && p["note"].is_null() && p["high"].is_null() {
            return;
        }
        table.rows.push(row![
            class.map(|class| &class.name),
            from,
            name,
            p["value"],
            p["standing"],
            p["low"],
            p["high"],
            p["note"]
        ]);
    };
    let json = |cost: &Parameter<Cost>| serde_json::json!(cost);
    for (name, parameter) in serde_json::json!(calibration.switch).as_object().into_iter().flatten()
    {
        add(None, None, &format!("switch.{name}"), parameter.clone());
    }
    for class in &calibration.classes {
        for (name, size) in [
            ("mtu_bytes", &class.mtu_bytes),
            ("header_bytes", &class.header_bytes),
            ("eager_limit_bytes", &class.eager_limit_bytes),
        ] {
            add(Some(class), None, name, serde_json::json!(size));
        }
        add(Some(class), None, "burst_us", json(&class.burst_us));
        class
            .costs
            .iter()
            .for_each(|(term, cost)| add(Some(class), None, &term.to_string(), json(cost)));
        for regime in &class.regimes {
            let from = regime.from_bytes.value.map(|size| size.0);
            if from > Some(0) {
                add(Some(class), from, "from_bytes", serde_json::json!(regime.from_bytes));
            }
            regime.measured.iter().for_each(|(name, sum)| {
                add(Some(class), from, &format!("measured.{name}"), json(sum))
            });
            regime
                .costs
                .iter()
                .for_each(|(term, cost)| add(Some(class), from, &term.to_string(), json(cost)));
        }
    }
    table
}

fn survey(survey: &Survey) -> Table {
    let row = |(&(from, to), time): (&(usize, usize), &crate::Micros)| {
        let latency =
            survey.latency.get(&(from.min(to), from.max(to))).map(|time| rounded(time.0, 6));
        let fault = survey
            .slow_links
            .get(&(from, to))
            .or(survey.slow_hosts.get(&to))
            .or(survey.slow_hosts.get(&from));
        row![survey.hosts[from], survey.hosts[to], latency, rounded(time.0, 6), fault]
    };
    Table::new(
        &["from", "to", "small_message_us", "large_message_us", "fault"],
        survey.transfer.iter().map(row),
    )
}
