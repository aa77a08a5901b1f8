//! The errors of the analysis against the simulator, on a seeded family of networks.
//!
//! `cargo bench --bench analysis_accuracy -- [design] [held-out] [veselov] [cases]`. The first two
//! choose halves of the family, and `cases` prints every network. It can be stopped and resumed.

mod family;
mod truth;

use itertools::Itertools;
use rayon::prelude::*;
use wormcal::analysis::{Analysis, Method};
use wormcal::scenario::{Load, Scenario};

use family::{Case, PLAIN, WINDOWS};
use truth::Truth;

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

fn errors(case: &Case, method: Method) -> Errors<'_> {
    let scenario: Scenario = truth::scenario(&case.flags);
    let truth = Truth::of(&case.flags, &scenario);
    let analysis = Analysis::new(&scenario, method).unwrap();
    let saturation = analysis.saturation().unwrap();
    let flows = &scenario.workload.flows;
    let point = |point: &truth::Point| {
        let estimate = analysis.at(Load(point.load), saturation).unwrap();
        let rates = estimate
            .flows
            .iter()
            .zip(flows)
            .map(|(own, flow)| own.messages_per_us * flow.size.mean_bytes);
        PointErrors {
            mean: percent(estimate.delay.map(|delay| delay.mean().0), point.mean_us),
            p99: percent(estimate.percentiles().map(|all| all[2].0), point.p99_us),
            setup: percent(estimate.delay.map(|delay| delay.setup.0), point.setup_us),
            throughput: percent(Some(rates.sum()), Some(point.throughput_mb_s)),
            noise: 100.0 + percent(point.half_width_us, point.mean_us),
            is_doubted: !analysis.doubts(&estimate, saturation).is_empty(),
        }
    };
    let variability = flows[0].size.law.variance();
    let is_permutation = ["permutation", "complement"].iter().any(|name| case.flags.contains(name));
    Errors {
        case,
        is_hard: variability > 3.0
            || variability == 0.0 && is_permutation && !case.flags.contains("crossbar"),
        saturation: percent(saturation.map(|saturation| saturation.load.0), truth.saturation),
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
    let cases = family::cases();
    for (parity, half) in ["design", "held-out"].into_iter().enumerate() {
        if !has(half) && (has("design") || has("held-out")) {
            continue;
        }
        let chosen = cases.iter().skip(parity).step_by(2);
        let chosen =
            chosen.filter(|case| method == Method::Backlog || case.group == PLAIN).collect_vec();
        let all: Vec<_> =
            chosen.into_par_iter().with_max_len(1).map(|case| errors(case, method)).collect();
        println!("== {half} half, {method} method, errors in %");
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
