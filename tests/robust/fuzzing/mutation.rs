//! Damage that leaves most of a text readable, so that it reaches what lies behind the parser.

use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const NUMBERS: &str = "0 0 0 1 1 2 3 -1 0.0 0.5 1e-9 1e-300 5e-324 1e3 1e6 1e9 6e11 1e15 1e308 nan inf 255 \
    4096 65536 1073741824 4294967295 1099511627776 9223372036854775807 18446744073709551615";
const PIECES: [&str; 16] =
    ["\"", ",", ";", "\t", " ", "\n", "\r", "#", "[", "]", "\\", "-", "=", "é", "\0", "\u{feff}"];

pub fn mutate(input: &[u8], seed: u64) -> Vec<u8> {
    let random = &mut Pcg64::seed_from_u64(seed);
    let mut lines: Vec<Vec<u8>> =
        input.split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect();
    lines.push(Vec::new());
    for _ in 0..random.random_range(1..=3) {
        let [here, there] = [(); 2].map(|()| random.random_range(..lines.len()));
        let place = random.random_range(..=lines[here].len());
        let odd = NUMBERS.split_whitespace().collect::<Vec<_>>().choose(random).unwrap().bytes();
        let column = random.random_range(..numbers(&lines[here]).len().max(1));
        let replace = |line: &mut Vec<u8>| {
            if let Some(number) = numbers(line).get(column) {
                line.splice(number.clone(), odd.clone());
            }
        };
        match random.random_range(0..12) {
            0 => lines[here].clear(),
            1 => lines[here].truncate(place),
            2 => lines.swap(here, there),
            3 => lines.insert(here, lines[there].clone()),
            4 => drop(lines[here].splice(place..place, PIECES.choose(random).unwrap().bytes())),
            5 => lines[here.min(there)..here.max(there)].iter_mut().for_each(Vec::clear),
            6 | 7 => lines[here.min(there)..=here.max(there)].iter_mut().for_each(replace),
            _ => replace(&mut lines[here]),
        }
    }
    lines.concat()
}

fn numbers(line: &[u8]) -> Vec<Range<usize>> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let (mut numbers, mut start) = (Vec::new(), 0);
    for run in line.chunk_by(|a, b| is_numeric(a) == is_numeric(b)) {
        numbers.extend(is_numeric(&run[0]).then_some(start..start + run.len()));
        start += run.len();
    }
    numbers
}
