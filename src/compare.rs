//! What changed between two calibrations, by more than their noise explains.

use itertools::Itertools;

use crate::Bytes;
use crate::calibration::{Calibration, Class, Cost, Parameter, Standing};
use crate::measurements::{Ack, Point};
use crate::model::Machine;
use crate::observations::Kind;

/// The range of sizes of a calibration that does not state its own.
const USUAL_SIZES: [Bytes; 2] = [Bytes::ZERO, Bytes::mib(4)];
const STREAM_WINDOW: u32 = 64;
const SIZES_PER_OCTAVE: f64 = 2.0;
/// A change must hold over this many neighbouring sizes. One alone is a boundary that moved a little.
const FEWEST_SIZES: usize = 2;

/// One class of one calibration.
pub struct Side<'a> {
    /// The whole, for its switch.
    pub calibration: &'a Calibration,
    /// The class that is compared.
    pub class: &'a Class,
    machine: Machine,
}

/// One experiment's times on both sides, in microseconds.
pub struct Curve {
    /// The experiment.
    pub kind: Kind,
    /// By rising size.
    pub sizes: Vec<CurvePoint>,
}

/// Both sides' predictions at one size.
#[derive(Clone, Copy)]
pub struct CurvePoint {
    /// The message size.
    pub size: Bytes,
    /// The earlier calibration's time.
    pub before_us: f64,
    /// The later one's.
    pub after_us: f64,
    /// The relative change that the two fits' 95% intervals allow.
    pub noise: f64,
}

/// One thing that differs, ready to print.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// An experiment or a parameter.
    pub what: String,
    /// For an experiment, the first and last size that changed.
    pub sizes: Option<(Bytes, Bytes)>,
    /// The earlier value, with its unit.
    pub before: String,
    /// The later one.
    pub after: String,
    /// For a time, by how much it grew.
    pub share: Option<f64>,
}

impl CurvePoint {
    /// By what share the time grew.
    pub fn change(&self) -> f64 {
        if self.after_us == self.before_us { 0.0 } else { self.after_us / self.before_us - 1.0 }
    }
}

impl<'a> Side<'a> {
    /// `class` must be one of the calibration's.
    pub fn new(calibration: &'a Calibration, class: &'a Class) -> Side<'a> {
        Side { calibration, class, machine: calibration.machine(class) }
    }

    /// The relative uncertainty of a measured line at this size, or of where its regime begins.
    fn noise(&self, sum: &str, point: &Point) -> f64 {
        let time = |size| self.machine.predict(&Point { size, ..*point }).unwrap_or_default().0;
        let next = self.machine.regimes.iter().find(|regime| regime.from > point.size);
        if let Some(next) = next.filter(|next| next.earliest_from <= point.size) {
            return (time(next.from) - time(next.earliest_from - Bytes(1))).abs()
                / time(point.size);
        }
        let Some(regime) =
            self.class.regimes.iter().rfind(|regime| regime.from_bytes.value <= Some(point.size))
        else {
            return 0.0;
        };
        let margin = |ending: &str| {
            let range = regime
                .measured
                .get(&format!("{sum}_{ending}"))
                .and_then(|sum| sum.low.zip(sum.high));
            range.map_or(0.0, |(low, high)| (high.0 - low.0) / 2.0)
        };
        // The errors of a line's two coefficients mostly cancel, so the larger alone is ample.
        margin("us").max(margin("ns_per_byte") * point.size.as_f64() / 1e3) / time(point.size)
    }
}

/// The experiments that both sides know, over the sizes that both measured.
pub fn curves(before: &Side, after: &Side) -> Vec<Curve> {
    let [a, b] = [before, after].map(|side| side.class.measured_bytes.unwrap_or(USUAL_SIZES));
    let (smallest, largest) = (a[0].max(b[0]), a[1].min(b[1]));
    let steps = (0..).map(|step| Bytes((f64::from(step) / SIZES_PER_OCTAVE).exp2().round() as u64));
    let sizes = steps
        .take_while(|&size| size <= largest)
        .filter(|&size| size >= smallest)
        .dedup()
        .collect_vec();
    let experiments = [
        (Kind::Pingpong, "one_way", Point::pingpong(smallest)),
        (Kind::Batch, "stream_gap", Point::stream(smallest, STREAM_WINDOW, Ack::End)),
    ];
    let curve = |(kind, sum, settings): (Kind, &str, Point)| {
        let at = |&size: &Bytes| {
            let point = Point { size, ..settings };
            let [before_us, after_us] =
                [before, after].map(|side| side.machine.predict(&point).unwrap_or_default().0);
            CurvePoint {
                size,
                before_us,
                after_us,
                noise: before.noise(sum, &point).hypot(after.noise(sum, &point)),
            }
        };
        Curve { kind, sizes: sizes.iter().map(at).collect() }
    };
    let is_shared = |experiment: &(Kind, &str, Point)| {
        !sizes.is_empty() && !before.class.lacks(experiment.0) && !after.class.lacks(experiment.0)
    };
    experiments.into_iter().filter(is_shared).map(curve).collect()
}

/// Changes beyond both the noise and `threshold`, which stands for what differs between launches
/// of a healthy machine and shows in neither fit.
pub fn changes(before: &Side, after: &Side, threshold: f64) -> Vec<Change> {
    let mut changes = Vec::new();
    for curve in curves(before, after) {
        let direction = |point: &CurvePoint| {
            let ratio = (1.0 + point.change()).max((1.0 + point.change()).recip());
            (ratio - 1.0 > threshold.max(point.noise)).then(|| point.change() > 0.0)
        };
        let runs = curve.sizes.chunk_by(|a, b| direction(a) == direction(b));
        for run in runs.filter(|run| {
            direction(&run[0]).is_some() && run.len() >= FEWEST_SIZES.min(curve.sizes.len())
        }) {
            let typical = run
                .iter()
                .sorted_by(|a, b| a.change().total_cmp(&b.change()))
                .nth(run.len() / 2)
                .expect("a run has sizes");
            let time =
                |us: f64| format!("{} us at {}", crate::table::significant(us, 4), typical.size);
            changes.push(Change {
                what: curve.kind.to_string(),
                sizes: Some((run[0].size, run[run.len() - 1].size)),
                before: time(typical.before_us),
                after: time(typical.after_us),
                share: Some(typical.change()),
            });
        }
    }

    let size = |size: &Bytes| size.as_f64();
    let [a, b] = [before, after].map(|side| &side.calibration.switch);
    changes.extend(moved(
        "eager_limit_bytes",
        &before.class.eager_limit_bytes,
        &after.class.eager_limit_bytes,
        size,
        0.0,
    ));
    changes.extend(moved("mtu_bytes", &before.class.mtu_bytes, &after.class.mtu_bytes, size, 0.0));
    changes.extend(moved(
        "switch.scan_step_us",
        &a.scan_step_us,
        &b.scan_step_us,
        |cost: &Cost| cost.0,
        threshold,
    ));
    changes.extend(moved("switch.hop_us", &a.hop_us, &b.hop_us, |cost: &Cost| cost.0, threshold));
    if let Some((old, new)) =
        a.arbitration.value.zip(b.arbitration.value).filter(|(old, new)| old != new)
    {
        changes.push(Change {
            what: "switch.arbitration".into(),
            sizes: None,
            before: old.to_string(),
            after: new.to_string(),
            share: None,
        });
    }
    changes
}

/// A parameter that both sides know has changed if its two ranges lie apart.
fn moved<T>(
    name: &str,
    before: &Parameter<T>,
    after: &Parameter<T>,
    number: impl Fn(&T) -> f64,
    threshold: f64,
) -> Option<Change> {
    let range = |parameter: &Parameter<T>| {
        let value =
            number(parameter.value.as_ref().filter(|_| parameter.standing != Standing::Assumed)?);
        Some((
            parameter.low.as_ref().map_or(value, &number),
            value,
            parameter.high.as_ref().map_or(value, &number),
        ))
    };
    let (old, new) = (range(before)?, range(after)?);
    let is_apart = old.2 * (1.0 + threshold) < new.0 || new.2 * (1.0 + threshold) < old.0;
    is_apart.then(|| Change {
        what: name.into(),
        sizes: None,
        before: old.1.to_string(),
        after: new.1.to_string(),
        share: None,
    })
}
