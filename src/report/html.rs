//! `report.html`: one file that needs no network.

use itertools::Itertools;
use minijinja::{Environment, Value};
use serde_json::json;

use super::{Plot, Report};
use crate::table::Table;

pub fn page(report: &Report, plots: &[Plot]) -> String {
    let table = |table: Table| json!({ "columns": table.columns, "rows": table.cells() });
    // One table for each class and regime, since the first two columns name those.
    let parameters = report.parameters();
    let sections = parameters.rows.iter().chunk_by(|row| (row[0].clone(), row[1].clone()));
    let sections = sections.into_iter().map(|((class, from), rows)| {
        let own = Table::new(&parameters.columns[2..], rows.map(|row| row[2..].to_vec()));
        json!({ "class": class, "from": from, "table": table(own) })
    });
    let context = json!({
        "word": report.verdict.word(),
        "reason": report.verdict.reason(),
        "errors": table(report.verdict.table(true)),
        "headlines": table(report.headlines()),
        "parameters": sections.collect_vec(),
        "plots": plots.iter().map(|plot| json!({ "name": plot.name, "svg": plot.svg })).collect_vec(),
        "warnings": report.calibration.warnings,
        "run": report.calibration.run.iter().collect_vec(),
    });
    // The name's ending turns on escaping.
    let page = Environment::new().render_named_str(
        "report.html",
        include_str!("report.html"),
        Value::from(minijinja::value::Serde(context)),
    );
    page.expect("the template is valid")
}
