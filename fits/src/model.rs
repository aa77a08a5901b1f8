//! A piecewise-linear model, and its derivatives at the least cost.
//!
//! An observation's derivatives stay the same for as long as the parameters keep it on one linear
//! piece, which most steps of a search do. So the model runs with the derivative along one fixed
//! direction, which is nearly free and tells the pieces apart. All derivatives are computed only
//! for the observations that have moved to another piece.

use std::sync::LazyLock;

use crate::dual::{LANES, Lanes};
use crate::{Dual, Slopes};

/// The most parameters that a [`Model`] may have.
pub const MOST_PARAMETERS: usize = 32;

/// No two pieces have the same slope along this, since its parts have no rational relation.
static DIRECTION: LazyLock<[f64; MOST_PARAMETERS]> =
    LazyLock::new(|| std::array::from_fn(|index| (index as f64 / MOST_PARAMETERS as f64).exp()));

/// Predictions that are piecewise linear in some parameters.
pub trait Model {
    /// A prediction for each of these observations, which are given by rising index.
    fn predict<S: Slopes>(&self, parameters: &[Dual<S>], observations: &[usize]) -> Vec<Dual<S>>;
}

/// A predicted value, with a slope that identifies its piece.
pub(crate) type Prediction = Dual<f64>;

/// The two uses of a model, in a form that needs no type parameter.
trait Evaluate {
    fn probe(&self, parameters: &[Prediction], observations: &[usize]) -> Vec<Prediction>;
    fn derive(&self, parameters: &[Dual<Lanes>], observations: &[usize]) -> Vec<Dual<Lanes>>;
}

impl<M: Model> Evaluate for M {
    fn probe(&self, parameters: &[Prediction], observations: &[usize]) -> Vec<Prediction> {
        self.predict(parameters, observations)
    }

    fn derive(&self, parameters: &[Dual<Lanes>], observations: &[usize]) -> Vec<Dual<Lanes>> {
        self.predict(parameters, observations)
    }
}

/// The piece on which one observation was last seen.
#[derive(Clone)]
pub(crate) struct Piece {
    identity: f64,
    count: usize,
    parameters: [u8; MOST_PARAMETERS],
    slopes: [f32; MOST_PARAMETERS],
}

impl Piece {
    /// The parameters that the prediction depends on, in rising order, and its derivative by each.
    pub fn slopes(&self) -> (&[u8], &[f32]) {
        (&self.parameters[..self.count], &self.slopes[..self.count])
    }

    fn extend(&mut self, first: usize, lanes: &Lanes) {
        for (lane, &slope) in lanes.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
            (self.parameters[self.count], self.slopes[self.count]) = ((first + lane) as u8, slope);
            self.count += 1;
        }
    }
}

#[derive(Clone)]
pub(crate) struct Evaluator<'a> {
    model: &'a dyn Evaluate,
    all: Vec<usize>,
    pieces: Vec<Piece>,
}

impl<'a> Evaluator<'a> {
    pub fn new(model: &'a impl Model, observations: usize) -> Evaluator<'a> {
        let (parameters, slopes) = Default::default();
        let unknown = Piece { identity: f64::NAN, count: 0, parameters, slopes };
        Evaluator { model, all: (0..observations).collect(), pieces: vec![unknown; observations] }
    }

    pub fn predict(&self, parameters: &[f64]) -> Vec<Prediction> {
        assert!(parameters.len() <= MOST_PARAMETERS, "the model has too many parameters");
        let seeded = parameters.iter().zip(&*DIRECTION);
        let seeded: Vec<_> = seeded.map(|(&value, &slopes)| Dual { value, slopes }).collect();
        self.model.probe(&seeded, &self.all)
    }

    /// The piece of each of the predictions that these parameters gave.
    pub fn pieces(&mut self, parameters: &[f64], predicted: &[Prediction]) -> &[Piece] {
        let mut moved = Vec::new();
        for (index, (piece, prediction)) in self.pieces.iter_mut().zip(predicted).enumerate() {
            if piece.identity != prediction.slopes {
                (piece.identity, piece.count) = (prediction.slopes, 0);
                moved.push(index);
            }
        }
        for first in (0..parameters.len()).step_by(LANES).filter(|_| !moved.is_empty()) {
            let seed = |(index, &value)| Dual {
                value,
                slopes: std::array::from_fn(|lane| f32::from(first + lane == index)),
            };
            let seeded: Vec<_> = parameters.iter().enumerate().map(seed).collect();
            for (&index, dual) in moved.iter().zip(&self.model.derive(&seeded, &moved)) {
                self.pieces[index].extend(first, &dual.slopes);
            }
        }
        &self.pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Observation i is the larger of twice parameter i, and the sum of the first and the last.
    struct Maxima;

    impl Model for Maxima {
        fn predict<S: Slopes>(&self, p: &[Dual<S>], observations: &[usize]) -> Vec<Dual<S>> {
            observations.iter().map(|&i| (p[i] * 2.0).max(p[0] + p[p.len() - 1])).collect()
        }
    }

    #[test]
    fn derivatives_follow_each_observation_from_piece_to_piece() {
        let mut evaluator = Evaluator::new(&Maxima, MOST_PARAMETERS);
        for large in [3, 25, 25, 7] {
            let mut parameters = [1.0; MOST_PARAMETERS];
            (parameters[0], parameters[large]) = (2.0, 9.0);
            let predicted = evaluator.predict(&parameters);
            for (index, piece) in evaluator.pieces(&parameters, &predicted).iter().enumerate() {
                match index == 0 || index == large {
                    true => assert_eq!(piece.slopes(), (&[index as u8][..], &[2.0][..])),
                    false => assert_eq!(piece.slopes(), (&[0, 31][..], &[1.0, 1.0][..])),
                }
            }
        }
    }
}
