//! Sorting series into classes: those that measured the same kind of path.

use crate::measurements::Series;

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: String,
    pub series: Vec<Series>,
}

/// One group for each class that the series name, and one for each count of pairs among the rest.
pub fn group(series: Vec<Series>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for series in series {
        let by_pairs = || series.pairs.map_or("network".into(), |pairs| format!("{pairs}-pairs"));
        let name = series.class.clone().unwrap_or_else(by_pairs);
        match groups.iter_mut().find(|group| group.name == name) {
            Some(group) => group.series.push(series),
            None => groups.push(Group { name, series: vec![series] }),
        }
    }
    groups
}
