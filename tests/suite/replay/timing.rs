use itertools::Itertools;
use rand::{RngExt, SeedableRng};

use super::Case;
use crate::support::assert_close;

#[test]
fn a_table_replays_as_recorded_and_its_messages_queue() {
    // The second waits 0.5 µs for the output, and the third finds it free.
    let case = Case::of("time_us,src,dst,bytes\n10,0,2,1000\n10.5,1,2,1000\n50,0,2,4000\n");
    let result = case.simulate("ideal");
    assert_eq!(result["run_time_us"], 44.0);
    assert_close("mean", result["mean_delay_us"].as_f64().unwrap(), (1.0 + 1.5 + 4.0) / 3.0, 1e-6);
    assert_eq!(result["flows"][0]["bytes"], 5000);
    assert_eq!(result["flows"][1]["mean_delay_us"], 1.5);
    assert_eq!(result["channels"][0]["channel"], "s0 > h2");
    assert_close("busy", result["channels"][0]["busy"].as_f64().unwrap(), 6.0 / 44.0, 1e-6);
    assert_eq!(case.run_time_us("ideal --compute-scale 2"), 84.0);
}

#[test]
fn a_shaped_link_spends_its_burst_and_is_as_busy_as_its_bytes_make_it() {
    // Each takes 20 µs of the 30 that are saved up, so the second waits for 10, less the 1 since.
    let case = Case::of("time_us,src,dst,bytes\n0,0,1,2000\n0,0,1,2000\n96.5,0,1,2000\n");
    case.write("shaped.toml", crate::closed_form::SHAPED);
    let result = case.simulate("shaped.toml");
    assert_close("mean", result["mean_delay_us"].as_f64().unwrap(), 3.5 + (1.0 + 9.0) / 3.0, 1e-4);
    assert_close("busy", result["channels"][0]["busy"].as_f64().unwrap(), 60.0 / 100.0, 1e-4);
}

#[test]
fn poisson_rows_wait_as_in_m_d_1() {
    let (mut random, mut time) = (wormcal::sim::Random::seed_from_u64(1), 0.0);
    let mut rows = (0..100_000).map(|row| {
        time -= 2.0 * random.random::<f64>().ln();
        format!("{time:.4},{},8,1000\n", row % 8)
    });
    let result = Case::of(format!("time_us,src,dst,bytes\n{}", rows.join(""))).simulate("ideal");
    assert_close("delay", result["mean_delay_us"].as_f64().unwrap(), 1.5, 0.02);
}

#[test]
fn a_ping_pong_takes_the_same_in_every_format() {
    for (size, one_way) in [(1000, 5.0), (2000, 12.0)] {
        let recorded = Case::recorded(&[
            &format!("3000 send 1 {size} 5 0; 0 recv 1 {size} 5 0"),
            &format!("0 recv 0 {size} 5 0; 4000 send 0 {size} 5 0"),
        ]);
        let simgrid = Case::of(format!(
            "0 compute 3e3\n1 recv 0 5 {size}\n0 send 1 5 {size}\n1 compute 4000\n\
             1 send 0 5 {} 0\n0 recv 1 5 {size}",
            size / 8
        ));
        let goal = Case::of(format!(
            "num_ranks 2\nrank 0 {{\nb requires a\na: calc 3000\nb: send {size}b to 1 tag 5\n\
             recv {size}b from 1 tag 5\n}}\nrank 1 {{\na: recv {size}b from -1 tag -1\nb: calc 4000\n\
             c: send {size}b to 0 tag 5\nb requires a\nc requires b\n}}\n"
        ));
        for case in [recorded, simgrid, goal] {
            let result = case.simulate("machine.toml");
            assert_eq!(result["run_time_us"], 7.0 + 2.0 * one_way);
            assert_eq!(result["mean_delay_us"], one_way);
            assert_eq!(
                (&result["computing_us"], &result["overhead_us"]),
                (&3.5.into(), &2.0.into())
            );
            assert_eq!(result["waiting_us"], 1.5 + 2.0 * one_way);
            // The reply sets out later on a slower network.
            assert_eq!(case.run_time_us("ideal --slow h0 s0 10"), 7.0 + f64::from(size) / 50.0);
        }
    }
}

#[test]
fn a_large_message_sets_out_when_both_ranks_wait_unless_progress_is_in_the_background() {
    let case = Case::recorded(&[
        "0 isend 1 50000 0 0 1; 100000 wait 1",
        "0 irecv 0 50000 0 0 1; 80000 wait 1",
    ]);
    assert_eq!(case.run_time_us("machine.toml"), 101.0 + 50.0 + 2.0 + 1.0);
    assert_eq!(case.run_time_us("machine.toml --progress background"), 101.0);
    assert_eq!(case.simulate("machine.toml")["mean_delay_us"], 60.0);
}

#[test]
fn an_exchange_goes_on_during_the_send_calls() {
    let case = Case::of("0 sendRecv 5000 1 5000 1\n1 sendRecv 5000 0 5000 0");
    let slow_call =
        super::MACHINE.replace("send_overhead_us = 1", "send_overhead_us = 12\noverlap_us = 11");
    case.write("overlap.toml", slow_call);
    assert_eq!(
        ["machine.toml", "overlap.toml"].map(|machine| case.run_time_us(machine)),
        [15.0; 2]
    );
}

#[test]
fn a_rank_serves_handshakes_in_one_call_though_its_next_is_known() {
    let calls = |gap, peer| {
        let (receive, send) =
            (format!("irecv {peer} 50000 0 0"), format!("0 send {peer} 50000 0 0"));
        format!("{gap} {receive} 1; 0 {receive} 2; {send}; {send}; 0 wait 1; 0 wait 2")
    };
    let case = Case::recorded(&[&calls(0, 1), &calls(7000, 0)]);
    let slow_call =
        super::MACHINE.replace("send_overhead_us = 1", "send_overhead_us = 41\noverlap_us = 40");
    case.write("overlap.toml", slow_call);
    // The later rank's two messages follow each other on the wire, after one handshake.
    assert_eq!(case.run_time_us("overlap.toml"), 7.0 + 1.0 + 6.0 + 100.0 + 2.0 + 1.0);
}

#[test]
fn only_a_synchronous_or_large_send_waits_for_its_receive() {
    let finish = |send: &str| {
        let case = Case::recorded(&[&format!("0 {send} 0 0"), "90000 recv 0 0 0 0"]);
        case.simulate("machine.toml")["rank_times"][0]["finish_us"].as_f64().unwrap()
    };
    assert_eq!(["send 1 8", "bsend 1 5000"].map(finish), [1.0, 1.0]);
    assert_eq!(["ssend 1 8", "send 1 5000"].map(finish), [93.0, 93.0]);
}

#[test]
fn receives_match_by_sender_tag_and_communicator_in_the_order_of_sending() {
    // The second message's request would overtake the first, and take its receive.
    let case = Case::recorded(&[
        "0 send 1 1000 0 0; 0 send 1 30000 0 0",
        "0 recv 0 0 0 0; 50000 recv 0 0 0 0",
    ]);
    let first = 1.0 + 100.0 + 2.0 + 1.0;
    assert_eq!(
        case.run_time_us("machine.toml --slow h0 s0 100"),
        first + 50.0 + 3.0 + 3000.0 + 3.0
    );

    let case = Case::recorded(&[
        "comm 9 1 0; 0 send 1 1000 1 0; 0 send 1 1000 2 9; 20000 send 1 1000 2 0",
        "comm 9 1 0; 0 recv 0 0 2 0; 5000 recv * 0 * 0; 0 recv 0 0 2 9",
    ]);
    assert_eq!(case.run_time_us("ideal"), 26.0);
}

#[test]
fn collectives_take_the_times_of_their_algorithms() {
    let run_time = |call: &str, machine| Case::recorded(&[call; 8]).run_time_us(machine);
    assert_eq!(run_time("0 barrier 0", "machine.toml"), 3.0 * 4.0);
    assert_eq!(run_time("0 bcast 0 1000 5", "ideal"), 3.0);
    assert_eq!(run_time("0 allreduce 0 1000", "ideal"), 3.0);
    assert_eq!(run_time("0 allreduce 0 80000", "ideal"), 2.0 * 70.0);
    assert_eq!(run_time("0 allgather 0 20000", "ideal"), 7.0 * 20.0);
    assert_eq!(run_time("0 alltoall 0 1000", "ideal"), 7.0);
    assert_eq!(run_time("0 gather 0 1000 2", "ideal"), 7.0);
    assert_eq!(run_time("0 ialltoall 0 4 1000; 5000 wait 4", "ideal"), 7.0);
    assert_eq!(run_time("0 ialltoall 0 4 1000; 9000 wait 4", "ideal"), 9.0);

    let halves = ["comm 5 0 2; 0 allreduce 5 1000", "comm 6 3 1; 0 bcast 6 9000 1"];
    let result = Case::recorded(&[halves, halves].concat()).simulate("ideal");
    assert_eq!((&result["run_time_us"], &result["messages"]), (&9.0.into(), &3.into()));
    assert_eq!((&result["flows"][0]["from"], &result["flows"][0]["to"]), (&1.into(), &3.into()));
}

#[test]
fn goal_tasks_overlap_as_their_dependencies_and_processors_allow() {
    let run_time = |tasks: &str| {
        let other = "rank 1 {\na: calc 9000\nb: send 1000b to 0\nb requires a\n}";
        Case::of(format!("num_ranks 3\nrank 0 {{\nr: recv 1000b from 1\n{tasks}\n}}\n{other}"))
            .run_time_us("ideal")
    };
    assert_eq!(run_time("c: calc 20000\nc requires r"), 30.0);
    assert_eq!(run_time("c: calc 20000\nc irequires r"), 20.0);
    assert_eq!(run_time("calc 20000\ncalc 30000"), 50.0);
    assert_eq!(run_time("calc 20000 /* } */ // }\ncalc 30000 cpu 1"), 30.0);
}

#[test]
fn ranks_of_one_host_use_its_own_class() {
    let case = Case::recorded(&[
        "0 send 1 1000 0 0; 0 send 2 1000 0 0",
        "0 recv 0 0 0 0",
        "0 recv 0 0 0 0",
    ]);
    let local = "[[class]]\nname = 'same-node'\nswitches = 0\n[class.costs]\nlatency_us = 0.25";
    case.write("both.toml", format!("{}{local}", super::MACHINE));
    let flows = &case.simulate("both.toml --ranks-per-node 2")["flows"];
    assert_eq!([&flows[0]["mean_delay_us"], &flows[1]["mean_delay_us"]], [0.25, 5.0]);
}

#[test]
fn a_deadlock_or_an_unmatched_message_names_the_rank_the_operation_and_the_line() {
    let head_on =
        Case::recorded(&["0 send 1 2000 3 0; 0 recv 1 0 3 0", "0 send 0 2000 3 0; 0 recv 0 0 3 0"]);
    assert_eq!(head_on.run_time_us("ideal"), 2.0);
    let waits =
        ["rank 0 waits for its send to rank 1 with tag 3", "rank 1 waits for its send to rank 0"];
    head_on.assert_error(
        "machine.toml",
        &["rank-0.trace:3: deadlock", waits[0], waits[1], "eager limit"],
    );

    Case::of("0 init\n1 init\n0 send 1 4 10\n").assert_error(
        "ideal",
        &["trace:3: unmatched: rank 0's send to rank 1 with tag 4 has no receive"],
    );
    Case::of("0 recv 1 0 8\n1 recv 2 7 8\n2 init\n").assert_error(
        "ideal",
        &["trace:2: unmatched: rank 1's receive from rank 2 with tag 7 has no send"],
    );
    Case::of("0 irecv 1 0 8\n1 init\n")
        .assert_error("ideal", &["trace:1: unmatched: rank 0's receive"]);
    Case::of("0 barrier\n1 allreduce 1 0\n").assert_error(
        "ideal",
        &["rank 0 waits for its receive from rank 1 in barrier", "in allreduce"],
    );
    Case::of("num_ranks 2\nrank 1 {\nrecv 1b from -1 tag 2\n}\n")
        .assert_error("ideal", &["trace:3:", "rank 1", "receive from any rank with tag 2"]);
    Case::recorded(&["0 wait 7"])
        .assert_error("ideal", &["rank-0.trace:3: request 7 is not pending"]);
}

#[test]
fn crossing_messages_take_as_long_as_the_log_says() {
    let run_time = |calls: [&str; 2]| {
        let case = Case::recorded(
            &calls.map(|calls| [calls; 10].join(";")).each_ref().map(String::as_str),
        );
        let rows = (4..20).map(|power| {
            let (size, alone) = (1 << power, 5.0 + f64::from(1 << power) / 1e3);
            format!("s,pingpong,{size},1,0,{alone}\ns,pingping,{size},1,0,{}\n", 1.4 * alone)
        });
        case.write(
            "log.csv",
            format!("series,pattern,size_bytes,window,delay_us,time_us\n{}", rows.format("")),
        );
        case.fit("log.csv --out run");
        case.run_time_us("run") / 10.0
    };
    let exchange = [
        "0 isend 1 9000 0 0 1; 0 recv 1 0 0 0; 0 wait 1",
        "0 isend 0 9000 0 0 1; 0 recv 0 0 0 0; 0 wait 1",
    ];
    assert_close("exchange", run_time(exchange), 1.4 * 14.0, 1e-3);
    let ping_pong = ["0 send 1 9000 0 0; 0 recv 1 0 0 0", "0 recv 0 0 0 0; 0 send 0 9000 0 0"];
    assert_close("round trip", run_time(ping_pong), 2.0 * 14.0, 1e-3);
}

#[test]
fn a_long_stream_queues_at_its_sender() {
    let result = Case::of("0 send 1 0 1000\n1 recv 0 0 1000\n".repeat(20_001)).simulate("ideal");
    assert_eq!([&result["run_time_us"], &result["mean_delay_us"]], [20_001.0, 10_001.0]);
}

#[test]
fn uncovered_calls_keep_their_time_and_are_reported() {
    let result = Case::recorded(&["1000 other MPI_Put; uncovered MPI_Put 1"; 2]).simulate("ideal");
    assert_eq!((&result["run_time_us"], &result["recorded_us"]), (&8.0.into(), &5.0.into()));
    assert!(result["notes"][0].as_str().unwrap().ends_with("MPI_PUT (2)"));
}
