//! Traces, and the files that place their ranks.

use std::path::Path;

use wormcal::calibration::Calibration;
use wormcal::replay::Replay;
use wormcal::scenario::{LoadArgs, Placement};

use super::{files_in, with_file};

const MOST_RANKS: u32 = 64;

pub fn traces(root: &Path) -> Vec<Vec<u8>> {
    files_in(root.join("tests/fixtures/traces"))
}

/// The simulator and the analysis must carry the same bytes.
pub fn replay(input: &[u8]) -> bool {
    with_file("trace", input, |path| {
        let mut args = LoadArgs::default();
        (args.trace, args.topology) = (vec![path.into()], Some(format!("crossbar:{MOST_RANKS}")));
        let ideal = Calibration::load("ideal".as_ref()).unwrap();
        let Ok((trace, cluster)) = args.replay(&ideal, None) else { return false };
        let replay = Replay::new(&trace, &cluster);
        let outcomes = [replay.simulate(), replay.analyze()];
        if let [Ok(simulated), Ok(analysed)] = &outcomes {
            assert_eq!(simulated.total.bytes, analysed.total.bytes);
            assert!(simulated.ranks.iter().all(|rank| rank.finish <= simulated.run_time));
        }
        outcomes[0].is_ok()
    })
}

pub fn rank_files(_: &Path) -> Vec<Vec<u8>> {
    let files =
        ["rank 0=+n1 slot=0\nrank 2=h0 slot=1:0 # mine\nrank 1=h0 slot=0\n", "h2\nh1\n\nh0\nh0\n"];
    files.map(Vec::from).into()
}

pub fn place(input: &[u8]) -> bool {
    with_file("rankfile", input, |path| {
        let mut args = LoadArgs::default();
        (args.placement, args.topology) =
            (Some(Placement::File(path.into())), Some("crossbar:4".into()));
        args.study(&Calibration::load("ideal".as_ref()).unwrap(), None).is_ok()
    })
}
