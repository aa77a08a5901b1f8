//! Which values cross-validation leaves out together.

/// Deals the inner values of a sorted list into at most `most` folds, so that no fold holds two
/// neighbours. The two ends stay in every fit: without them it would be judged on extrapolation.
pub fn folds<T: Copy>(sorted: &[T], most: usize) -> Vec<Vec<T>> {
    let inner = sorted.get(1..sorted.len().saturating_sub(1)).unwrap_or_default();
    let count = most.min(inner.len());
    (0..count).map(|fold| inner[fold..].iter().step_by(count).copied().collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_inner_value_is_left_out_once() {
        assert_eq!(folds(&[1, 2, 3, 4, 5, 6, 7], 2), [vec![2, 4, 6], vec![3, 5]]);
        assert_eq!(folds(&[1, 2, 3, 4], 9), [[2], [3]]);
        assert!(folds(&[1], 9).is_empty());
    }
}
