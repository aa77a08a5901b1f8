//! Topologies that a few numbers describe.

mod dragonfly;
mod grid;
mod tree;

use std::str::FromStr;
use std::sync::Arc;

use super::limits::Extent;
use super::{Graph, Routing, Topology};
use crate::{Error, Result};

const FORMS: &str = "write crossbar:HOSTS, fattree:LEAVESxHOSTSxSPINES, \
    fattree:PODSxLEAVESxHOSTSxSPINESxCORES, mesh:8x8, torus:4x4x4 or \
    dragonfly:GROUPSxSWITCHESxHOSTS, or give the path of a file";
const MOST_DIMENSIONS: usize = 16;

/// A generated topology. Parsing one checks it against the limits.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// One switch.
    Crossbar {
        /// How many it has.
        hosts: u32,
    },
    /// Every leaf has a cable to every spine.
    FatTree(Pod),
    /// The n-th spine of every pod has a cable to each core of the n-th group of cores.
    FatTreeOfPods {
        /// How many there are.
        pods: u32,
        /// What each is like.
        pod: Pod,
        /// The size of each group of cores.
        cores_per_spine: u32,
    },
    /// A grid of switches with one host each.
    Mesh {
        /// Its length in each dimension.
        sides: Vec<u32>,
    },
    /// A mesh whose rows are closed to rings.
    Torus {
        /// Its length in each dimension.
        sides: Vec<u32>,
    },
    /// One cable joins each two switches of a group, and each two groups.
    Dragonfly {
        /// How many there are.
        groups: u32,
        /// The size of each.
        switches_per_group: u32,
        /// The same on every switch.
        hosts_per_switch: u32,
    },
}

/// Two levels of a fat tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pod {
    /// How many switches have hosts.
    pub leaves: u32,
    /// The same on every leaf.
    pub hosts_per_leaf: u32,
    /// How many switches join the leaves.
    pub spines: u32,
}

impl Topology for Shape {
    fn build(&self) -> (Graph, Arc<dyn Routing>) {
        match *self {
            Shape::Crossbar { hosts } => tree::crossbar(hosts),
            Shape::FatTree(pod) => tree::fat_tree(1, pod, 0),
            Shape::FatTreeOfPods { pods, pod, cores_per_spine } => {
                tree::fat_tree(pods, pod, cores_per_spine)
            }
            Shape::Mesh { ref sides } => grid::build(sides, false),
            Shape::Torus { ref sides } => grid::build(sides, true),
            Shape::Dragonfly { groups, switches_per_group, hosts_per_switch } => {
                dragonfly::build(groups, switches_per_group, hosts_per_switch)
            }
        }
    }
}

impl Shape {
    fn extent(&self) -> Extent {
        let tree = |pods: u32, pod: Pod, cores: u32| {
            let [pods, leaves, hosts, spines, cores] =
                [pods, pod.leaves, pod.hosts_per_leaf, pod.spines, cores].map(f64::from);
            Extent {
                hosts: pods * leaves * hosts,
                switches: pods * (leaves + spines) + spines * cores,
                trunks: pods * spines * (leaves + cores),
            }
        };
        match *self {
            Shape::Crossbar { hosts } => Extent { hosts: hosts.into(), switches: 1.0, trunks: 0.0 },
            Shape::FatTree(pod) => tree(1, pod, 0),
            Shape::FatTreeOfPods { pods, pod, cores_per_spine } => tree(pods, pod, cores_per_spine),
            Shape::Mesh { ref sides } | Shape::Torus { ref sides } => {
                let hosts = sides.iter().copied().map(f64::from).product();
                Extent { hosts, switches: hosts, trunks: hosts * sides.len() as f64 }
            }
            Shape::Dragonfly { groups, switches_per_group, hosts_per_switch } => {
                let (groups, size) = (f64::from(groups), f64::from(switches_per_group));
                Extent {
                    hosts: groups * size * f64::from(hosts_per_switch),
                    switches: groups * size,
                    trunks: groups * (size * (size - 1.0) + groups - 1.0) / 2.0,
                }
            }
        }
    }
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shape> {
        let malformed = || Error::new(format!("'{text}' is neither a topology nor a file"), FORMS);
        let lower = text.to_lowercase();
        let (kind, numbers) = lower.split_once(':').ok_or_else(malformed)?;
        let numbers: Vec<u32> = (numbers.split(['x', '×']))
            .map(|number| number.trim().parse().ok().filter(|&number| number > 0))
            .collect::<Option<_>>()
            .ok_or_else(malformed)?;
        let shape = match (kind.trim(), &numbers[..]) {
            ("crossbar", &[hosts]) => Shape::Crossbar { hosts },
            ("fattree" | "fat-tree" | "clos", &[leaves, hosts_per_leaf, spines]) => {
                Shape::FatTree(Pod { leaves, hosts_per_leaf, spines })
            }
            ("fattree" | "fat-tree" | "clos", &[pods, leaves, hosts_per_leaf, spines, cores]) => {
                let pod = Pod { leaves, hosts_per_leaf, spines };
                Shape::FatTreeOfPods { pods, pod, cores_per_spine: cores }
            }
            ("mesh", _) if numbers.len() <= MOST_DIMENSIONS => Shape::Mesh { sides: numbers },
            ("torus", _) if numbers.len() <= MOST_DIMENSIONS => Shape::Torus { sides: numbers },
            ("dragonfly", &[groups, switches_per_group, hosts_per_switch]) => {
                Shape::Dragonfly { groups, switches_per_group, hosts_per_switch }
            }
            _ => return Err(malformed()),
        };
        shape.extent().check()?;
        Ok(shape)
    }
}
