//! Topologies that a few numbers describe.

mod grid;
mod tree;

use std::str::FromStr;
use std::sync::Arc;

use super::{Graph, MOST_HOSTS, Routing, Topology};
use crate::{Error, Result};

const FORMS: &str = "write crossbar:HOSTS, fattree:LEAVESxHOSTSxSPINES or mesh:8x8";

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Crossbar { hosts: u32 },
    FatTree { leaves: u32, hosts_per_leaf: u32, spines: u32 },
    Mesh { sides: Vec<u32> },
}

impl Topology for Shape {
    fn build(&self) -> (Graph, Arc<dyn Routing>) {
        match *self {
            Shape::Crossbar { hosts } => tree::crossbar(hosts),
            Shape::FatTree { leaves, hosts_per_leaf, spines } => {
                tree::two_levels(leaves, hosts_per_leaf, spines)
            }
            Shape::Mesh { ref sides } => grid::build(sides, false),
        }
    }
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Shape> {
        let malformed = || Error::new(format!("'{text}' is not a topology"), FORMS);
        let lower = text.to_lowercase();
        let (kind, numbers) = lower.split_once(':').ok_or_else(malformed)?;
        let numbers: Vec<u32> = (numbers.split(['x', '×']))
            .map(|number| number.trim().parse().ok().filter(|&number| number > 0))
            .collect::<Option<_>>()
            .ok_or_else(malformed)?;
        if numbers.iter().map(|&n| f64::from(n)).product::<f64>() > f64::from(MOST_HOSTS) * 64.0 {
            return Err(Error::new(format!("'{text}' is too large"), "make it smaller"));
        }
        match (kind.trim(), &numbers[..]) {
            ("crossbar", &[hosts]) => Ok(Shape::Crossbar { hosts }),
            ("fattree", &[leaves, hosts_per_leaf, spines]) => {
                Ok(Shape::FatTree { leaves, hosts_per_leaf, spines })
            }
            ("mesh", _) => Ok(Shape::Mesh { sides: numbers }),
            _ => Err(malformed()),
        }
    }
}
