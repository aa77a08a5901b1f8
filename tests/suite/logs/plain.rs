use super::{assert_refused, assert_warned, points, read};
use crate::support::{assert_close, stdout, wormcal};

#[track_caller]
fn assert_points(table: &str, got: &[(u64, f64)]) {
    assert_eq!(got.iter().map(|point| point.0).collect::<Vec<_>>(), [1024, 2048], "{table}");
    assert_close(table, got[0].1, 2.0, 1e-9);
    assert_close(table, got[1].1, 2.5, 1e-9);
}

#[test]
fn units_come_from_the_header() {
    for table in [
        "size,latency (us)\n1024,2\n2048,2.5\n",
        "Our results;;\n\nMessage Size [KiB];LATENCY [µs];\n1;2;\n;;\n2;2,5;\nAverage;2,25;\n",
        "time_ns\tnote\tbytes\n2000\t\"two\nlines\"\t1,024\n2500\t\t2,048\n",
        "# Size   Latency (ms)\n1K 0.002\n2K 0.0025\n",
        "bytes time (s)\n1024 2e-6\n2048 2.5e-6\n",
        "| length | RTT (us) |\n|---|---|\n| 1024 | 4 |\n| 2048 | 5 |\n",
        "size,min (us),mean (us),max (us),stddev (us)\n1024,1,2,3,9\n2048,1,2.5,3,9\n",
        "Size,Latency\nbytes,us\n1024,2\n2048,\"2,5\"\n",
        "msg_size,bandwidth_mb_s\n0,0\n1024,512\n2048,819.2\n",
        "Size,Throughput (Gbps)\n1 KiB,4.096\n2 KiB,6.5536\n",
        "when\tsize\tus\tround\n2025-01-01 10:00:00\t1024\t2\t1\n2025-01-01 10:00:01\t2048\t2.5\t1\n",
        "host,size,us\na,1024,2\na,2048,2.5\nTotal,3072,4.5\n",
        "Size,\"Latency\n(us)\"\n1024,2\n2048,2.5\n",
        "size,time (us)\n1024,2 us\n2048,2500 ns\n4096,n/a\n",
    ] {
        let logs = read(table);
        assert_eq!(logs.series.len(), 1, "{table}");
        assert_points(table, &points(&logs.series[0]));
    }
}

#[test]
fn flags_say_what_the_table_does_not() {
    for (flags, table) in [
        ("--unit us", "some tool\n1024 2.0\n2048 2.5\n"),
        ("--unit ns --size-column 3 --value-column 1 --size-unit KiB", "2000,7,1\n2500,7,2\n"),
        (
            "--unit us --pattern round-trip --size-column n --value-column b",
            "n,a,b\n1024,1,4\n2048,1,5\n",
        ),
        ("--unit MB/s --pattern pingpong", "size,speed\n1024,512\n2048,819.2\n"),
        ("--value-column roce", "size,IB (us),RoCE (us)\n1024,1,2\n2048,1,2.5\n"),
        ("--decimal-mark point", "size\ttime (ns)\n1024\t2,000\n2048\t2,500\n"),
    ] {
        let series =
            &read(stdout(wormcal(&format!("import - {flags}")).write_stdin(table))).series[0];
        assert_points(table, &points(series));
        assert_eq!(series.rows[0].point.pattern.to_string(), "pingpong");
    }
}

#[test]
fn what_is_open_or_wrong_is_refused_with_its_cause() {
    for (table, message) in [
        ("1024 2.0\n2048 2.5\n", "give --unit"),
        ("size,latency\n1024,2\n", "run.txt:1: the column `latency` has no unit"),
        ("size,IB (us),RoCE (us)\n1024,1,2\n", "--value-column"),
        ("size\ttime (ns)\n1024\t2,000\n2048\t2,500\n", "--decimal-mark"),
        ("size,time (us)\n1,1024,2\n", "run.txt:2: the row has 3 cells"),
        ("size,time (us)\n8,1\n16,fast\n", "run.txt:3: `fast`"),
        ("size,time (us)\n8,1\n16,-1\n", "run.txt:3: a time or bandwidth cannot be negative"),
        ("size,time (us)\n8,1\n16.5,1\n", "run.txt:3: `16.5`"),
    ] {
        assert_refused(table, message);
    }
}

#[test]
fn a_bandwidth_column_checks_the_unit() {
    assert_warned(&read("size,latency (ms),MB/s\n1024,2.00,512\n"), "check --unit");
}

#[test]
fn runs_in_one_table_become_series_of_their_own() {
    let rows = |label: &str| format!("{label},1,1\n{label},2,1\n{label},4,1\n");
    let names = |labels: [&str; 2]| {
        let logs = read(format!("run,size,us\n{}", labels.map(rows).concat()));
        logs.series.into_iter().map(|series| series.name).collect::<Vec<_>>()
    };
    assert_eq!(names(["ib", "roce"]), ["run:1:ib", "run:2:roce"]);
    assert_eq!(names(["1", "2"]), ["run:1:table", "run:2:table"]);
    assert_eq!(names(["osu_latency", "osu_allreduce"]), ["run:1:osu_latency"]);
}
