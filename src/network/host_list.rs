//! Lists of names as Slurm writes them, such as `login,node[001-016,20]`.

use itertools::Itertools;

use super::MOST_HOSTS;
use crate::{Error, Result};

const LONGEST_NAME: usize = 255;

/// The names in order, repeats included.
pub fn expand(list: &str) -> Result<Vec<String>> {
    let mut depth = 0;
    let items = list.split(|c: char| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0 && c == ','
    });
    let mut names = Vec::new();
    for item in items.map(str::trim).filter(|item| !item.is_empty()) {
        names.extend(expand_item(item, MOST_HOSTS as usize - names.len())?);
    }
    Ok(names)
}

fn expand_item(item: &str, room: usize) -> Result<Vec<String>> {
    let malformed = || {
        Error::new(
            format!("'{item:.60}' is not a list of names"),
            "write it like node[01-16,20],login",
        )
    };
    let too_many = || {
        let problem = format!("with '{item:.60}' the list has more than {MOST_HOSTS} names");
        Error::new(problem, "check its ranges")
    };
    let (mut names, mut rest) = (vec![String::new()], item);
    while let Some((text, after)) = rest.split_once('[') {
        let (ranges, after) = after.split_once(']').ok_or_else(malformed)?;
        let ranges: Vec<_> =
            ranges.split(',').map(numbers).collect::<Option<_>>().ok_or_else(malformed)?;
        let numbers = ranges.into_iter().flatten().take(room + 1).collect_vec();
        if names.len() * numbers.len() > room {
            return Err(too_many());
        }
        if names[0].len() + text.len() + numbers[0].len() > LONGEST_NAME {
            return Err(malformed());
        }
        let pairs = names.iter().cartesian_product(&numbers);
        names = pairs.map(|(name, number)| format!("{name}{text}{number}")).collect();
        rest = after;
    }
    if rest.contains(']') || names[0].len() + rest.len() > LONGEST_NAME {
        return Err(malformed());
    }
    if names.len() > room {
        return Err(too_many());
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

/// `7` or `08-12`, padded to the width of the first.
fn numbers(range: &str) -> Option<impl Iterator<Item = String>> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let width = first.trim().len();
    let (first, last): (u64, u64) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    let is_valid = first <= last && width <= LONGEST_NAME;
    is_valid.then(|| (first..=last).map(move |number| format!("{number:0width$}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_padding_and_multiply() {
        assert_eq!(expand("a[08-10,7],b, b").unwrap(), ["a08", "a09", "a10", "a7", "b", "b"]);
        assert_eq!(expand("r[1-2]n[0-1]x").unwrap(), ["r1n0x", "r1n1x", "r2n0x", "r2n1x"]);
    }

    #[test]
    fn broken_and_huge_lists_are_refused() {
        for list in ["a[1", "a]", "a[3-1]", "a[]", "a[x]", "a[0-99999999999]", "a[0-999]b[0-999]"] {
            assert!(expand(list).is_err(), "{list}");
        }
    }
}
