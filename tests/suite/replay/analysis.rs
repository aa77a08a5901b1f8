use itertools::{Itertools, iproduct};

use super::Case;
use crate::support::{assert_close, json, shared_data, wormcal};

fn analytic_us(case: &Case, arguments: &str) -> f64 {
    let result = json(&mut case.command(&format!("analyze {arguments} --check never")));
    assert_eq!((&result["origin"], result["check_us"].is_null()), (&"analysis".into(), true));
    result["mean_delay_us"].as_f64().unwrap()
}

#[test]
fn a_message_alone_takes_the_time_of_a_ping_pong() {
    for size in [0, 4096, 4097, 100_000] {
        let expected =
            json(&mut wormcal(&format!("predict myrinet-2000 --pattern pingpong --sizes {size}")));
        let case = Case::of(format!("time_us,src,dst,bytes\n0,0,1,{size}\n"));
        let got = analytic_us(&case, "myrinet-2000 --topology crossbar:16");
        assert_close("delay", got, expected[0]["time_us"].as_f64().unwrap(), 0.005);
    }
}

#[test]
fn bursts_queue_at_their_source_and_share_their_destination() {
    let table = |rows: &[(u32, u32)], size: u32| {
        let rows = rows.iter().map(|(from, to)| format!("0,{from},{to},{size}\n")).join("");
        let case = Case::of(format!("time_us,src,dst,bytes\n{rows}"));
        let packets = "version = 1\n[[class]]\nname = 'n'\nmtu_bytes = 1000\n[class.costs]\nwire_ns_per_byte = 1";
        case.write("packets.toml", packets);
        case
    };
    let (fan_out, fan_in) = ([(0, 1), (0, 2), (0, 3)], [(1, 0), (2, 0), (3, 0)]);
    // One after another the three take 1, 2 and 3 times as long. Side by side all take 3.
    for (rows, arguments, times) in [
        (fan_out, "ideal", 2.0),
        (fan_in, "ideal", 2.0),
        (fan_out, "packets.toml", 2.0),
        (fan_out, "packets.toml --queueing per-connection", 3.0),
        (fan_in, "packets.toml", 3.0),
    ] {
        assert_close(
            arguments,
            analytic_us(&table(&rows, 1_000_000), arguments),
            times * 1e3,
            0.002,
        );
    }
}

#[test]
fn nas_bt_and_sp_are_within_a_tenth_of_the_simulation() {
    let Some(folder) = shared_data("npb") else { return };
    let clos = "myrinet-2000 --topology clos:2x8x8 --ranks-per-node 2 --queueing per-connection";
    for (program, ranks, network) in iproduct!(["bt", "sp"], [9, 16, 25], [clos, "ideal"]) {
        let trace = folder.join(format!("{program}.A.{ranks}.csv.gz"));
        let result = json(wormcal(&format!("analyze {network} --trace")).arg(trace));
        let [analytic, simulated] =
            ["analytic_us", "check_us"].map(|key| result[key].as_f64().unwrap());
        assert_close(&format!("{program} on {ranks}, {network}"), analytic, simulated, 0.1);
    }
}

#[test]
fn a_simulation_overrules_an_analysis_that_is_far_off() {
    // The analysis knows only round-robin, where this switch serves one sender after the other.
    let case = Case::of("time_us,src,dst,bytes\n0,0,3,1e6\n0,1,3,1e6\n0,2,3,1e6\n");
    let arguments = "myrinet-2000 --arbitration fixed-priority --buffer 8KiB";
    let result = json(&mut case.command(&format!("analyze {arguments}")));
    assert_eq!(result["origin"], "simulation");
    assert_eq!(result["mean_delay_us"], case.simulate(arguments)["mean_delay_us"]);
    assert_eq!(result["analytic_us"], analytic_us(&case, arguments));
}
