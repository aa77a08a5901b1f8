//! The picture in docs/architecture.md has every module, and each uses only those below it.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;

#[test]
fn modules_depend_only_on_the_rows_below_them() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let picture = page.split("```").nth(1).unwrap().lines().skip(1);
    let row_of = |(row, line): (usize, &'_ str)| {
        line.split_whitespace().map(|m| (m.to_owned(), row)).collect_vec()
    };
    let rows: BTreeMap<_, _> = picture.enumerate().flat_map(row_of).collect();

    // A path from the crate's root, or each first name inside `crate::{...}`.
    let mention = regex::Regex::new(r"crate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let mut modules = Vec::new();
    for file in walkdir::WalkDir::new(root.join("src")).into_iter().map(Result::unwrap) {
        let top = file.path().strip_prefix(root.join("src")).unwrap().iter().next();
        let module = top.map_or("lib", |top| top.to_str().unwrap().trim_end_matches(".rs"));
        if file.file_type().is_dir() || ["lib", "main"].contains(&module) {
            continue;
        }
        modules.push(module.to_owned());
        let text = std::fs::read_to_string(file.path()).unwrap();
        for found in mention.captures_iter(&text) {
            for used in found.get(1).or(found.get(2)).unwrap().as_str().split(',').map(str::trim) {
                let is_below = rows.get(used).is_none_or(|row| Some(row) > rows.get(module));
                assert!(used == module || is_below, "{} uses {used}", file.path().display());
            }
        }
    }
    assert_eq!(modules.iter().sorted().dedup().collect_vec(), rows.keys().collect_vec());
}
