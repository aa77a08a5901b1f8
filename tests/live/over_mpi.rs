use wormcal::Bytes;
use wormcal::calibration::Calibration;

use crate::support::{error, json, mpirun, stdout};
use crate::{assert_complete, take_turn};

const TCP: &str = "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo";
const SHARED_MEMORY: &str = "--mca pml ob1 --mca btl vader,self";
/// Open MPI's eager limits count this much of its own header.
const HEADER: u64 = 56;

#[test]
fn calibrate_finds_the_eager_limit_to_the_byte() {
    for (transport, option, limit) in [
        (SHARED_MEMORY, "", 4096),
        (SHARED_MEMORY, "--mca btl_vader_eager_limit 10000", 10_000),
        (TCP, "", 65_536),
        (TCP, "--mca btl_tcp_eager_limit 23456", 23_456),
    ] {
        let (_turn, folder) = take_turn();
        let summary = stdout(
            mpirun(&format!("-np 2 {transport} {option}"), "calibrate --budget 5s --out")
                .arg(folder.path()),
        );
        assert!(summary.contains("shares a node"), "{summary}");
        assert_complete(folder.path());
        let found = Calibration::load(folder.path()).unwrap();
        assert_eq!(found.classes[0].eager_limit_bytes.value, Some(Bytes(limit - HEADER)));
        assert!(
            found.classes[0]
                .regimes
                .iter()
                .any(|regime| regime.from_bytes.low == Some(Bytes(limit - HEADER + 1)))
        );
        assert_eq!(found.switch.scan_step_us.value, None);
    }
}

#[test]
fn extra_ranks_wait_and_only_one_prints() {
    let (_turn, _) = take_turn();
    let rows = json(&mut mpirun(
        "-np 4",
        "bench --pattern pingpong,stream,fan-in,fan-out --sizes 0,8,100000 --window 5 --peers 3 --count 5 --check",
    ));
    assert_eq!(rows.as_array().unwrap().len(), 12);
    assert_eq!(
        json(&mut mpirun("-np 3", "bench --sizes 8 --pair 2,1 --count 5"))[0]["series"],
        "same-node"
    );
}

#[test]
fn a_pair_on_one_core_is_reported() {
    let (_turn, _) = take_turn();
    let output = mpirun(
        "-np 2 --bind-to none --mca mpi_yield_when_idle 1 taskset -c 0",
        "bench --sizes 8 --count 1",
    )
    .assert()
    .success();
    assert!(String::from_utf8_lossy(&output.get_output().stderr).contains("shares a core"));
}

#[test]
fn one_rank_and_an_unwritable_folder_end_the_job_with_a_remedy() {
    let (_turn, _) = take_turn();
    assert!(error(&mut mpirun("-np 1", "calibrate")).contains("mpirun -np 2"));
    assert_eq!(
        error(&mut mpirun("-np 3", "calibrate --out /dev/null/run"))
            .matches("cannot write")
            .count(),
        1
    );
    assert!(
        error(&mut mpirun("-np 2", "calibrate --simulated ideal")).contains("without the launcher")
    );
}
