//! `analyze --trace` beside `simulate --trace`, on the sends of NAS BT and SP.

use std::process::Command;

use itertools::{Itertools, iproduct};
use serde_json::Value;
use wormcal::row;
use wormcal::table::{Table, rounded};

use crate::support::{WORMCAL, median, named, timed};

const PAIRED: &str = "--ranks-per-node 2 --queueing per-connection";

pub fn against_simulation() -> Option<Table> {
    let data = named("WORMCAL_DATA")?;
    let networks = [
        format!("myrinet-2000 --topology clos:2x8x8 {PAIRED}"),
        "ideal".into(),
        format!("myrinet-2000 --topology clos:4x4x2 {PAIRED}"),
        format!("myrinet-2000 --topology clos:2x8x8 {PAIRED} --compute-scale 4"),
        "myrinet-2000 --topology clos:4x8x8".into(),
        "ideal --topology fattree:5x5x2".into(),
        "ideal --topology mesh:5x5".into(),
    ];
    let rows = iproduct!(&networks, ["bt", "sp"], [9, 16, 25]).map(|(network, program, ranks)| {
        let mut command = Command::new(WORMCAL);
        command.arg("analyze").args(network.split(' ')).args(["--format", "json", "--trace"]);
        let text = timed(command.arg(data.join(format!("npb/{program}.A.{ranks}.csv.gz")))).0;
        let result: Value = serde_json::from_str(&text).unwrap();
        let error = |of: &Value| {
            100.0 * (of["analytic_us"].as_f64().unwrap() / of["check_us"].as_f64().unwrap() - 1.0)
        };
        let flows =
            result["flows"].as_array().unwrap().iter().map(|f| error(f).abs()).collect_vec();
        let worst = flows.iter().copied().fold(0.0, f64::max);
        let [overall, typical, worst] =
            [error(&result), median(flows), worst].map(|e| rounded(e, 3));
        row![network, program, ranks, result["check_us"], overall, typical, worst]
    });
    let columns =
        ["network", "program", "ranks", "simulated_us", "error_%", "median_flow_%", "worst_flow_%"];
    Some(Table::new(&columns, rows))
}
