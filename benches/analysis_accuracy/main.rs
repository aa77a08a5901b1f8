//! The errors of the analysis against the simulator, on a seeded family of networks.
//!
//! `cargo bench --bench analysis_accuracy -- [design] [held-out] [veselov] [checked] [cases]`. The
//! first two choose sets of networks, `checked` adds the simulations that `analyze` runs by default,
//! and `cases` prints every network. The true figures are kept, so it can be stopped and resumed.

mod family;
mod truth;

use itertools::Itertools;
use rayon::prelude::*;
use wormcal::analysis::{Analysis, Finding, Method};
use wormcal::scenario::{Load, Scenario};
use wormcal::sim::{Length, Run};

use family::{Case, PLAIN, WINDOWS};
use truth::Truth;

/// Not that of the true figures, or a check would repeat their noise.
const CHECK_SEED: u64 = 2;

/// In percent. An error is infinite where only one side has a figure.
struct Errors<'a> {
    case: &'a Case,
    is_hard: bool,
    saturation: f64,
    points: Vec<PointErrors>,
}

struct PointErrors {
    mean: f64,
    p99: f64,
    setup: f64,
    throughput: f64,
    noise: f64,
    is_doubted: bool,
}

fn percent(got: Option<f64>, truth: Option<f64>) -> f64 {
    got.zip(truth).map_or(f64::INFINITY, |(got, truth)| {
        if got == truth { 0.0 } else { 100.0 * (got / truth - 1.0) }
    })
}

fn errors(case: &Case, method: Method, is_checked: bool) -> Errors<'_> {
    let scenario: Scenario = truth::scenario(&case.flags);
    let truth = Truth::of(&case.flags, &scenario);
    let analysis = Analysis::new(&scenario, method).unwrap();
    let mut saturation = analysis.saturation().unwrap();
    let is_doubted = !analysis.doubts_under_load().is_empty();
    if let Some(saturation) = saturation.as_mut().filter(|_| is_checked && is_doubted) {
        saturation.simulated = analysis.simulated_saturation(CHECK_SEED);
    }
    let flows = &scenario.workload.flows;
    let point = |point: &truth::Point| {
        let estimate = analysis.at(Load(point.load), saturation).unwrap();
        let doubts = analysis.doubts(&estimate, saturation);
        let mut finding = Finding::new(estimate, doubts);
        let simulate = |packets| {
            let length = Length { warm_up: None, packets: Some(packets) };
            Run::new(&scenario, Load(point.load), CHECK_SEED).report(length, &mut ()).unwrap()
        };
        if is_checked && !finding.doubts.is_empty() {
            finding.check_with(simulate(analysis.check_packets()));
        }
        if finding.has_rough_check() {
            finding.check_with(simulate(analysis.longer_check_packets()));
        }
        let (estimate, simulated) =
            (&finding.estimate, finding.overruling().map(|check| check.delay));
        let rates = estimate
            .flows
            .iter()
            .zip(flows)
            .map(|(own, flow)| own.messages_per_us * flow.size.mean_bytes);
        let (p99, setup, throughput) = match simulated {
            Some(delay) => (delay.p99_us, delay.setup_us, delay.throughput_mb_s),
            None => (
                estimate.percentiles().map(|all| all[2]),
                estimate.delay.map(|delay| delay.setup),
                rates.sum(),
            ),
        };
        PointErrors {
            mean: percent(finding.mean_delay().map(|mean| mean.0), point.mean_us),
            p99: percent(p99.map(|p99| p99.0), point.p99_us),
            setup: percent(setup.map(|setup| setup.0), point.setup_us),
            throughput: percent(Some(throughput), Some(point.throughput_mb_s)),
            noise: 100.0 + percent(point.half_width_us, point.mean_us),
            is_doubted: !finding.doubts.is_empty(),
        }
    };
    let variability = flows[0].size.law.variance();
    let is_permutation = ["permutation", "complement"].iter().any(|name| case.flags.contains(name));
    Errors {
        case,
        is_hard: variability > 3.0
            || variability == 0.0 && is_permutation && !case.flags.contains("crossbar"),
        saturation: percent(saturation.map(|saturation| saturation.reported().0), truth.saturation),
        points: truth.points.iter().map(point).collect(),
    }
}

/// The average and the worst of the finite errors, and how many of all are within `limit`.
fn digest(errors: impl Iterator<Item = f64>, limit: f64) -> String {
    let all = errors.collect_vec();
    let finite = all.iter().copied().filter(|error| error.is_finite()).collect_vec();
    let average = finite.iter().map(|error| error.abs()).sum::<f64>() / finite.len() as f64;
    let worst =
        finite.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(f64::NAN);
    let within = finite.iter().filter(|error| error.abs() <= limit).count();
    let unbounded = all.len() - finite.len();
    format!(
        "average {average:5.2}  worst {worst:+7.1}  within {limit:2}: {within}/{}  unbounded {unbounded}",
        all.len()
    )
}

fn summarise(name: &str, cases: &[&Errors]) {
    let up_to = |loads: usize| cases.iter().flat_map(move |case| case.points.iter().take(loads));
    let show = |what: &str, digest: String| println!("  {what:<22}{digest}");
    println!("{name}: {} networks", cases.len());
    if name == WINDOWS {
        show("throughput", digest(up_to(1).map(|point| point.throughput), 10.0));
        return show("mean delay", digest(up_to(1).map(|point| point.mean), 10.0));
    }
    show("mean up to 60%", digest(up_to(3).map(|point| point.mean), 5.0));
    show("mean up to 80%", digest(up_to(4).map(|point| point.mean), 10.0));
    show("saturation", digest(cases.iter().map(|case| case.saturation), 3.0));
    show("p99 up to 60%", digest(up_to(3).map(|point| point.p99), 15.0));
    if name == PLAIN {
        show("set-up up to 80%", digest(up_to(4).map(|point| point.setup), 10.0));
        show("simulation's interval", digest(up_to(4).map(|point| point.noise), 2.0));
    }
    if up_to(4).any(|point| !point.is_doubted) {
        show(
            "mean, with no doubt",
            digest(up_to(4).filter(|point| !point.is_doubted).map(|point| point.mean), 5.0),
        );
    }
}

fn main() {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    let method = if has("veselov") { Method::Veselov } else { Method::Backlog };
    for (half, cases) in [("design", family::design()), ("held-out", family::held_out())] {
        if !has(half) && (has("design") || has("held-out")) {
            continue;
        }
        let chosen = cases.iter().filter(|case| method == Method::Backlog || case.group == PLAIN);
        let chosen = chosen.collect_vec();
        let all: Vec<_> = chosen
            .into_par_iter()
            .with_max_len(1)
            .map(|case| errors(case, method, has("checked")))
            .collect();
        println!("== {half} set, {method} method, errors in %");
        for Errors { case, saturation, points, .. } in all.iter().filter(|_| has("cases")) {
            let list = |of: fn(&PointErrors) -> f64| {
                points.iter().map(|point| format!("{:+6.1}", of(point))).join("")
            };
            let rate = if case.group == WINDOWS { points[0].throughput } else { *saturation };
            println!(
                "{} | {rate:+5.1} | {} | {}",
                list(|point| point.mean),
                list(|point| point.p99),
                case.flags
            );
        }
        for group in all.iter().map(|errors| errors.case.group).dedup() {
            let members = all.iter().filter(|errors| errors.case.group == group).collect_vec();
            summarise(group, &members);
            if group == PLAIN {
                let (hard, others): (Vec<_>, Vec<_>) =
                    members.into_iter().partition(|errors| errors.is_hard);
                summarise("of those, hard", &hard);
                summarise("of those, the others", &others);
            }
        }
    }
}
