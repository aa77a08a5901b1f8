//! Each tool's log of one imaginary machine, on which a byte takes 1 ns.

use wormcal::measurements::Pattern::{Bistream, LateReceive, Pingping, Pingpong, SendCall, Stream};
use wormcal::measurements::{Ack, Series};

use super::{assert_refused, assert_warned, fixture, points, read};
use crate::support::assert_close;

const LATENCY: f64 = 2.5;
const GAP: f64 = 0.5;

#[track_caller]
fn assert_line(series: &Series, fixed: f64) {
    let (sizes, times): (Vec<_>, Vec<_>) = points(series).into_iter().unzip();
    assert_eq!(sizes, [8, 512, 4096, 65536], "{}", series.name);
    for (size, time) in sizes.into_iter().zip(times) {
        assert_close(&series.name, time, fixed + size as f64 / 1e3, 0.003);
    }
}

#[test]
fn every_tool_gives_the_same_machine() {
    for (file, pattern, window, pairs) in [
        ("osu_latency.txt", Pingpong, 1, None),
        ("osu_bw.txt", Stream, 64, None),
        ("osu_bibw.txt", Bistream, 64, None),
        ("osu_mbw_mr.txt", Stream, 32, Some(3)),
        ("imb_pingpong.txt", Pingpong, 1, None),
        ("imb_multi_pingpong.txt", Pingpong, 1, Some(3)),
        ("imb_biband.txt", Bistream, 16, Some(3)),
        ("netpipe3.txt", Pingpong, 1, None),
        ("netpipe3_console.txt", Pingpong, 1, None),
        ("netpipe5.txt", Pingpong, 1, Some(3)),
        ("netpipe5_console.txt", Pingpong, 1, None),
        ("ib_write_lat.txt", Pingpong, 1, None),
        ("ib_read_lat.txt", Pingpong, 1, None),
        ("ib_send_bw.txt", Stream, 100, None),
        ("ib_write_bibw.txt", Bistream, 128, None),
        ("mx_pingpong.txt", Pingpong, 1, None),
        ("fi_pingpong.txt", Pingpong, 1, None),
        ("ucx_lat.txt", Pingpong, 1, None),
        ("ucx_bw.txt", Stream, 1000, None),
        ("simgrid_pingpong.csv", Pingpong, 1, None),
        ("plain.csv", Pingpong, 1, None),
    ] {
        let logs = read(fixture(file));
        let [series] = &logs.series[..] else { panic!("{file}: {logs:?}") };
        let point = series.rows[0].point;
        assert_eq!((point.pattern, point.window, series.pairs), (pattern, window, pairs), "{file}");
        assert_eq!(point.ack == Ack::End, pattern != Pingpong, "{file}");
        assert_line(series, if pattern == Pingpong { LATENCY } else { GAP });
        assert!(
            !logs.warnings.iter().any(|w| w.contains("ignored") || w.contains("left out")),
            "{logs:?}"
        );
        assert_eq!(logs.skipped, [], "{file}");
    }
}

#[test]
fn errors_follow_from_the_printed_digits() {
    let first = |file| read(fixture(file)).series[0].rows[0];
    assert_close("two decimals", first("osu_latency.txt").error.0, 0.005 / 3f64.sqrt(), 1e-9);
    // 8 B at 15.75 MB/s
    assert_close(
        "a bandwidth",
        first("osu_bw.txt").error.0,
        8.0 / 15.75f64.powi(2) * 0.005 / 3f64.sqrt(),
        1e-3,
    );
    // The time is printed as 0.00000251 s, and the bandwidth with eight digits.
    assert_close("the finer column", first("netpipe3.txt").time.0, 2.508, 1e-6);
}

#[test]
fn a_bandwidth_that_contradicts_the_time_is_reported() {
    let logs = read(fixture("mx_pingpong.txt").replace("3.190", "6.380"));
    assert_warned(&logs, "run.txt:3: the bandwidth does not follow");
    assert_line(&logs.series[0], LATENCY);
}

#[test]
fn tests_that_are_not_modelled_are_never_taken_for_pingpong() {
    let osu = |title| fixture("osu_latency.txt").replace("MPI Latency", title);
    for log in [
        osu("MPI Allreduce Latency"),
        osu("MPI_Put Latency"),
        osu("MPI Multi-threaded Latency"),
        osu("NCCL Latency"),
        osu("OpenSHMEM Get"),
        fixture("imb_pingpong.txt").replace("PingPong", "Sendrecv"),
        fixture("ib_write_lat.txt").replace("usec", "cycles"),
        fixture("ucx_lat.txt").replace("tag_lat", "ucp_get"),
        format!("Passing data in both directions simultaneously.\n{}", fixture("netpipe3_console.txt")),
        format!("MPI_Allreduce on 64 nodes\n{}", fixture("plain.csv")),
        "#  size  count  type  time  algbw  busbw\n#  (B) (elements)  (us) (GB/s) (GB/s)\n 8 2 float 9.5 0.00 0.00\n".into(),
    ] {
        assert_refused(&log, "skipped");
        let logs = read(fixture("osu_bw.txt") + &log + &fixture("mx_pingpong.txt"));
        assert_eq!(logs.series.len(), 2, "{log}");
        assert_line(&logs.series[0], GAP);
        assert!(!logs.skipped.is_empty());
    }
}

#[test]
fn traps_are_pointed_out() {
    let packed = fixture("imb_pingpong.txt")
        .replace("= 2\n", "= 2\n# ( 6 additional processes waiting in MPI_Barrier)\n");
    assert_warned(&read(packed), "shared memory");
    let device =
        fixture("osu_latency.txt").replace("v7.1\n", "v7.1\n# Send Buffer on DEVICE (D)\n");
    assert_warned(&read(device), "GPU");
    assert_warned(&read(fixture("osu_latency.txt").replace("MPI L", "MPI Multi L")), "--pairs");
    assert_warned(&read(fixture("osu_latency.txt").replace("2.51", "310.00")), "set-up");
    let failed = read(fixture("osu_bw.txt").replacen("Pass", "Fail", 1));
    assert_eq!(failed.series[0].rows.len(), 3);
    assert_warned(&failed, "run.txt:4");
}

#[test]
fn pingping_and_single_calls_keep_their_own_patterns() {
    let pattern = |log: String| read(log).series[0].rows[0].point.pattern;
    assert_eq!(pattern(fixture("imb_pingpong.txt").replace("PingPong", "PingPing")), Pingping);
    assert_eq!(pattern("MPI_Isend,8,0.5,3.0e-07\n".into()), SendCall);
    assert_eq!(pattern("MPI_Recv,8,0.5,3.0e-07\n".into()), LateReceive);
}

#[test]
fn a_reply_without_its_send_is_no_late_receive() {
    let logs = read(fixture("simgrid_pingpong.csv").split_once('\n').unwrap().1);
    assert_eq!((logs.series.len(), logs.series[0].rows.len()), (1, 3));
    assert_warned(&logs, "half of a ping-pong");
    let damaged = ["512", "4096"].iter().fold(fixture("simgrid_pingpong.csv"), |log, size| {
        log.replace(&format!("MPI_Send,{size}"), &format!("?,{size}"))
    });
    assert_eq!(
        read(damaged).series.iter().map(|series| series.rows.len()).collect::<Vec<_>>(),
        [2]
    );
}

#[test]
fn replies_are_no_late_receives_even_if_every_send_is_lost() {
    let log = fixture("simgrid_pingpong.csv");
    let with_sends = |rest: &str| -> String {
        let line = |line: &str| {
            if line.starts_with("MPI_Send") { rest.to_owned() } else { format!("{line}\n") }
        };
        log.lines().map(line).collect()
    };
    for debris in ["?,8,1.0,1.2e-06\n", "MPI_Sxnd,8,1.0,1.2e-06\n", "\0\0\0\n", "end,8\n"] {
        assert_refused(with_sends(debris), "half of a ping-pong");
    }
    assert_refused(log.replace("MPI_Send", "?"), "half of a ping-pong");
    for between in ["", "\n"] {
        let rows = &read(with_sends(between)).series[0].rows;
        assert_eq!((rows.len(), rows[0].point.pattern), (4, LateReceive));
    }
}

#[test]
fn netgauge_gaps_come_back_from_the_running_fit() {
    let logs = read(fixture("netgauge_console.txt"));
    let [pingpong, gap, send, receive] = &logs.series[..] else { panic!("{logs:?}") };
    assert_eq!(points(pingpong), [(1, 2.501)]);
    assert_eq!((gap.rows.len(), send.rows.len(), receive.rows.len()), (6, 5, 6));
    for (row, planted) in gap.rows.iter().zip([0.5, 1.75, 2.25, 9.5, 10.0, 12.5]) {
        assert_close("gap", row.time.0, planted, 1e-4);
    }
    assert_warned(&logs, "negative");
}

#[test]
fn netgauge_files_hold_every_round_trip() {
    let logs = read(fixture("netgauge_file.txt"));
    assert_line(&logs.series[0], LATENCY);
    assert_line(&logs.series[1], GAP);
}
