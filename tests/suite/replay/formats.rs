use std::io::Write;

use itertools::Itertools;

use super::Case;
use crate::support::{json, shared_data, stdout, wormcal};

const TABLE: &str = include_str!("../../fixtures/traces/sends.csv");
const SIMGRID: &str = include_str!("../../fixtures/traces/actions.txt");
const GOAL: &str = include_str!("../../fixtures/traces/schedule.goal");

#[test]
fn simgrid_counts_are_in_their_datatypes() {
    let result = Case::of(SIMGRID).simulate("ideal");
    assert_eq!(result["bytes"], 125 * 8 + 5 + 5 + 9 + 4 + 2 * 4);
    assert_eq!(Case::of(SIMGRID).simulate("ideal --flops 1e6")["computing_us"], 500.0);
}

#[test]
fn simgrid_may_send_to_nobody_wait_for_any_and_hide_a_size() {
    let case = Case::of(
        "0 send -333 0 2 1\n0 ISsend 1 6 10 -1\n1 irecv -333 -444 10 1\n0 waitAny 1\n1 wait -333 1 -444",
    );
    case.assert_error("ideal", &["trace:2: the datatype is derived", "--derived-size"]);
    let result = case.simulate("ideal --derived-size 24");
    assert_eq!([&result["messages"], &result["bytes"]], [1, 240]);
}

#[test]
fn a_trace_as_people_save_it_gives_the_same_result() {
    let gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let tables = [
        "Sends of the run\n\nBytes;Dst;Src;Time (us);note\n1000;2;0;0,5;a\n;;;;\n3000;2;1;1,25;\n8;0;2;9;\n",
        "src\tdst\tbytes\ttime_ns\n2\t0\t8\t9000\n0\t2\t1000\t500\nsrc\tdst\tbytes\ttime_ns\n1\t2\t3e3\t1250",
        "[1,0]<stdout>:time_us src dst bytes\n[1,0]<stdout>:1700000000000000.5 0 2 1000\n\
         [1,1]<stdout>:1700000000000001.25 1 2 3000\n[1,2]<stdout>:1700000000000009 2 0 8\n",
    ];
    for (clean, others) in [(TABLE, &tables[..]), (SIMGRID, &[]), (GOAL, &[])] {
        let expected = Case::of(clean).simulate("machine.toml");
        let texts = [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', "  \n\n"),
            clean.replace(' ', "\t"),
            clean.replace(' ', "\u{a0}"),
            clean.to_uppercase(),
            format!("\u{feff}# made today\n{clean}"),
        ];
        let texts = texts.into_iter().chain(others.iter().map(|text| text.to_string()));
        for bytes in texts.map(String::into_bytes).chain([gzip(clean), utf16(clean)]) {
            let shown = String::from_utf8_lossy(&bytes).into_owned();
            assert_eq!(Case::of(bytes).simulate("machine.toml"), expected, "{shown}");
        }
    }
}

#[test]
fn simgrid_files_may_be_a_folder_or_a_list() {
    let case = Case::of("files/a.txt\nfiles/b.txt\n");
    for (rank, name) in [('0', "files/a.txt"), ('1', "files/b.txt")] {
        case.write(name, SIMGRID.lines().filter(|line| line.starts_with(rank)).join("\n"));
    }
    case.write("files/README", "Recorded on Monday.");
    let expected = Case::of(SIMGRID).simulate("ideal");
    assert_eq!(case.simulate("ideal"), expected);
    assert_eq!(json(wormcal("simulate ideal --trace files").current_dir(case.path())), expected);
}

#[test]
fn a_wrong_trace_is_refused_with_its_line() {
    for (text, parts) in [
        ("time_us,src,dst,bytes\n1,0,1,8\n2,0,-1,8\n", ["trace:3:", "a rank"]),
        ("time_us,src,dst,bytes\n1,0,1,8\nnan,0,1,8\n", ["trace:3:", "a time"]),
        ("time_us,src,dst,bytes\n#1,0,1,8\n#N/A,0,1,8\n", ["trace:3:", "a time"]),
        ("time_us,src,dst,bytes\n1,0,1,99999999999999\n", ["trace:2:", "64 GiB"]),
        ("time_us,src,dst,bytes\n1,0,4000000000,8\n", ["trace:2:", "262,144"]),
        ("time_us,src,dst,bytes\n1,5,0,1,8\n", ["trace:2:", "5 cells"]),
        ("time,src,dst,bytes\n1,0,1,8\n", ["trace:1:", "no unit"]),
        ("time_us,src,dst,bytes\n", ["trace:", "no rows"]),
        ("1.5,0,1,8\n", ["trace:", "time_us,src,dst,bytes"]),
        ("", ["trace:", "not a trace"]),
        ("0 init\n0 send 1 1e6\n", ["trace:2:", "expected a tag"]),
        ("0 init\n0 send 3 0 8\n", ["trace:2:", "no rank 3"]),
        ("0 init\n0 put 3\n", ["trace:2:", "`put`"]),
        ("0 init\n2 init\n", ["trace:", "nothing of rank 1"]),
        ("0 compute 1e300\n", ["trace:1:", "30 days"]),
        ("0 sleep 2e6\n0 sleep 2e6\n", ["trace:2:", "30 days"]),
        ("num_ranks 1\nrank 0 {\na: calc 1\na requires b\n}", ["trace:4:", "label `b`"]),
        ("num_ranks 1\nrank 0 {\na: calc 1\na: calc 1\n}", ["trace:4:", "twice"]),
        ("num_ranks 1\nrank 0 {\na: calc 1\na requires a\n}", ["trace:3:", "cycle"]),
        ("num_ranks 1\nrank 0 {\n}\nrank 0 {\n}", ["trace:4:", "second block"]),
        ("num_ranks 2\nrank 0 {\n}\n\nrank 1 {\ncalc 5", ["trace:5:", "never closed"]),
        ("num_ranks 2\nrank 0 {\nsend 1b to 2\n}", ["trace:3:", "no rank 2"]),
        ("wormcal-trace 2\nrank 0 1 h\nend 0 0\n", ["trace:1:", "upgrade wormcal"]),
        ("wormcal-trace 1\nrank 0 1 h\n5 5 barrier 0\n", ["trace:3:", "no `end` line"]),
        ("wormcal-trace 1\nrank 0 2 h\nend 0 0\n", ["trace:", "nothing of rank 1"]),
        ("wormcal-trace 1\nrank 0 1 h\n5 5 barrier 8\nend 0 0\n", ["trace:3:", "`comm` line"]),
    ] {
        Case::of(text).assert_error("ideal", &parts);
    }
    Case::of(TABLE).assert_error("ideal --load 0.1", &["--load does not go with --trace"]);
    Case::of(TABLE).assert_error("ideal --topology crossbar:2", &["3 ranks", "only 2"]);
}

#[test]
fn the_results_go_to_a_folder_with_their_plots() {
    let case = Case::of(GOAL);
    stdout(&mut case.command("simulate ideal --out results"));
    let read = |name| std::fs::read_to_string(case.path().join("results").join(name)).unwrap();
    assert_eq!(read("flows.csv"), "from,to,messages,bytes,mean_delay_us\n0,1,1,80,0.08\n");
    assert!(read("ranks.csv").ends_with("\n1,h1,0.18,0.0,0.0,0.18\n"));
    assert!(
        ["traffic.svg", "topology.svg", "ranks.svg"]
            .iter()
            .all(|name| read(name).contains("</svg>"))
    );
    case.assert_error("ideal --out results", &["not empty"]);
}

#[test]
fn the_public_traces_have_their_messages() {
    let Some(folder) = shared_data("public/traces") else { return };
    let replay = |name: &str| json(wormcal("simulate ideal --trace").arg(folder.join(name)));
    let tree = replay("goal/binary_tree_32.goal");
    assert_eq!([&tree["ranks"], &tree["messages"]], [32, 31]);
    assert_eq!(tree["run_time_us"], 0.005);
    assert_eq!(replay("goal/schedgen_4ranks.goal")["messages"], 59);
    let three = replay("simgrid_ti/three_ranks_one_file_isend.txt");
    assert_eq!([&three["run_time_us"], &three["rank_times"][0]["finish_us"]], [3e6, 2.501e6]);
    // 16 barriers and 6 allreduces of 5 rounds or 10, 9 broadcasts, a gather, and 7 all-to-alls.
    let least = 32 * 5 * (16 + 6) + 31 * (9 + 1) + 32 * 31 * 7;
    assert_eq!(replay("simgrid_ti/app_32ranks")["messages"], least + 32 * 5);
    let npb = replay("../../npb/bt.A.9.csv.gz");
    assert_eq!([&npb["ranks"], &npb["messages"], &npb["connections"]], [9, 32_616, 54]);
}
