//! The two forms of `ibnetdiscover` output: a block for each node, or with `-p` a line for each port.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::infiniband::{Cable, End, Guid, Lid, link_rate};
use super::{numbered_lines, regex};
use crate::network::limits;
use crate::{Error, Result};

/// `SW 4 16 0x0002c9 4x QDR - CA 1 1 0x0002ca ( 'switch' - 'node HCA-1' )`
static PORT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let end = r"(SW|CA|RT)\s+(\d{1,5})\s+(\d{1,3})\s+0x([[:xdigit:]]{1,16})";
    regex(&format!(r"^{end}\s+(\d+)x\s+(\S+)\s+-\s+{end}\s+\(\s*'(.*)'\s+-\s+'(.*)'\s*\)"))
});
static ANY_PORT_LINE: LazyLock<Regex> = LazyLock::new(|| regex(r"^(SW|CA|RT)\s+\d+\s+\d+\s+0x"));
static UNCONNECTED: LazyLock<Regex> = LazyLock::new(|| regex(r"^[^'(]*x\s+\S+\s+'.*'$"));
/// `Switch 36 "S-f452" # "name" enhanced port 0 lid 128 lmc 0`
static NODE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"^(?:Switch|Ca|Rt)\s+\d+\s+"([SHR])-([[:xdigit:]]{1,16})"(?:\s*#\s*"(.*)")?(.*)"#)
});
/// `[1] "H-24be"[1](24bf) # "name" lid 105 4xQDR`; a host's own LID comes before the name.
static PEER: LazyLock<Regex> = LazyLock::new(|| {
    let port = r"\[(\d{1,3})\][^\x22#]*";
    regex(&format!(r#"^{port}"([SHR])-([[:xdigit:]]{{1,16}})"{port}(?:#([^"]*)"(.*)"(.*))?$"#))
});
static LID: LazyLock<Regex> = LazyLock::new(|| regex(r"\blid\s+(\d{1,5})"));
static SPEED: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(\d+)x\s?(\w+)"));

/// InfiniBand allows 64 bytes, but a map of node names may replace them with more.
const LONGEST_DESCRIPTION: usize = 255;

pub fn is_recognised(text: &str) -> bool {
    numbered_lines(text).any(|(_, line)| ANY_PORT_LINE.is_match(line) || NODE.is_match(line))
}

/// Each cable, once from each end that the dump lists. Progress and error lines are passed over.
pub fn cables(text: &str) -> Result<Vec<Cable>> {
    let (mut cables, mut node) = (Vec::new(), None);
    for (number, line) in numbered_lines(text) {
        let broken = || {
            Error::new("this port's line is cut short or garbled", "run ibnetdiscover again")
                .at_line(number)
        };
        if let Some(found) = PORT_LINE.captures(line) {
            cables.push(from_port_line(number, &found));
        } else if let Some(found) = NODE.captures(line) {
            node = Some(end(&found[1], &found[2], "0", text_of(&found, 3), lid_in(&found[4])));
        } else if let Some(found) = PEER.captures(line) {
            cables.push(from_block(number, node.as_ref().ok_or_else(broken)?, &found));
        } else if is_port(line) && !UNCONNECTED.is_match(line) {
            return Err(broken());
        }
        limits::check_cable_ends(cables.len()).map_err(|error| error.at_line(number))?;
    }
    Ok(cables)
}

fn is_port(line: &str) -> bool {
    let number = line.strip_prefix('[').and_then(|rest| rest.split(']').next());
    ANY_PORT_LINE.is_match(line) || number.is_some_and(|number| number.parse::<u8>().is_ok())
}

fn from_port_line(line: usize, found: &Captures) -> Cable {
    let side = |first: usize, name: usize| {
        let lid = found[first + 1].parse().ok().map(Lid);
        end(&found[first], &found[first + 3], &found[first + 2], &found[name], lid)
    };
    Cable { line, ends: [side(1, 11), side(7, 12)], rate: link_rate(&found[5], &found[6]) }
}

fn from_block(line: usize, node: &End, found: &Captures) -> Cable {
    let after_name = text_of(found, 7);
    let port = found[1].parse().unwrap_or_default();
    let near = End { port, lid: lid_in(text_of(found, 5)).or(node.lid), ..node.clone() };
    let far = end(&found[2], &found[3], &found[4], text_of(found, 6), lid_in(after_name));
    let rate = SPEED.captures(after_name).and_then(|speed| link_rate(&speed[1], &speed[2]));
    Cable { line, ends: [near, far], rate }
}

fn end(kind: &str, guid: &str, port: &str, name: &str, lid: Option<Lid>) -> End {
    End {
        is_switch: kind.starts_with('S'),
        guid: Guid::from_hex(guid),
        port: port.parse().unwrap_or_default(),
        lid,
        name: name[..name.floor_char_boundary(LONGEST_DESCRIPTION)].into(),
    }
}

fn text_of<'a>(found: &Captures<'a>, group: usize) -> &'a str {
    found.get(group).map_or("", |part| part.as_str())
}

fn lid_in(text: &str) -> Option<Lid> {
    LID.captures(text)?[1].parse().ok().map(Lid)
}
