//! Whether the times are the network's, or those of ranks that waited for a processor.

use std::collections::{BTreeMap, HashMap};

use crate::measurements::Point;
use crate::observations::Kind;

/// Half the points of the largest octave, which decides the bandwidth and is the first to suffer.
const TOLERATED_SHARE: f64 = 0.02;

/// A median is proof against disturbed samples until they are the majority. Then its point is spoilt.
#[derive(Default)]
pub struct Disturbance {
    classes: BTreeMap<String, Class>,
}

#[derive(Default)]
struct Class {
    /// For each point, by how many its disturbed samples outnumber the others.
    leads: HashMap<Point, i64>,
    spoilt: usize,
}

impl Class {
    fn share(&self) -> f64 {
        self.spoilt as f64 / self.leads.len().max(1) as f64
    }

    fn is_doubtful(&self) -> bool {
        self.share() > TOLERATED_SHARE
    }
}

impl Disturbance {
    /// Counts samples of a point, and returns whether that made its class doubtful or sound again.
    pub fn count(&mut self, class: &str, point: Point, samples: u32, disturbed: u32) -> bool {
        // The others are read for their order of events, not for their times.
        if Kind::of(&point).is_none() {
            return false;
        }
        let class = self.classes.entry(class.into()).or_default();
        let was_doubtful = class.is_doubtful();
        let lead = class.leads.entry(point).or_default();
        class.spoilt -= usize::from(*lead > 0);
        *lead += 2 * i64::from(disturbed) - i64::from(samples);
        class.spoilt += usize::from(*lead > 0);
        class.is_doubtful() != was_doubtful
    }

    /// Starts the count of a class again.
    pub fn forget(&mut self, class: &str) {
        self.classes.remove(class);
    }

    /// What is wrong with the first doubtful class, as part of a sentence.
    pub fn doubt(&self) -> Option<String> {
        let (name, class) = self.classes.iter().find(|(_, class)| class.is_doubtful())?;
        Some(format!(
            "ranks had to wait for a processor at {:.0}% of the points of class '{name}'",
            100.0 * class.share()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bytes;

    /// A hundred points of five samples, of which the first `points` have `samples` disturbed.
    fn doubt(points: u64, samples: u32) -> Option<String> {
        let mut disturbance = Disturbance::default();
        for (round, size) in itertools::iproduct!(0..5, 0..100) {
            let is_disturbed = size < points && round < samples;
            disturbance.count("network", Point::pingpong(Bytes(size)), 1, is_disturbed.into());
        }
        disturbance.doubt()
    }

    #[test]
    fn only_disturbance_that_moves_several_medians_is_a_doubt() {
        assert_eq!(doubt(100, 2), None);
        assert_eq!(doubt(2, 5), None);
        assert!(doubt(3, 3).unwrap().contains("3% of the points of class 'network'"));
    }
}
