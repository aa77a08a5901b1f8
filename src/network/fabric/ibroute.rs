//! Forwarding tables as `ibroute` and `dump_fts` print them: a LID in hexadecimal, a port in decimal.

use std::sync::LazyLock;

use regex::Regex;

use super::infiniband::{Addresses, Guid, Lid};
use super::{numbered_lines, regex, without_colours};
use crate::network::{SwitchId, Tables};
use crate::{Error, Result};

static HEADER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^Unicast\s+lids\s.*?guid\s+0x([[:xdigit:]]{1,16})"));
static ROW: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)^0x([[:xdigit:]]{1,4})\s+(\d{3})\b"));

const NO_ROUTE: u16 = 255;
const SAME_TIME: &str = "dump the fabric and its tables again, at the same time";

/// Whether the text holds the table of any switch.
pub fn is_forwarding_table(text: &str) -> bool {
    numbered_lines(&without_colours(text)).any(|(_, line)| HEADER.is_match(line))
}

impl Addresses {
    /// Copies the routes to hosts from the tables of one switch or many.
    pub fn read_tables(&self, text: &str, tables: &mut Tables) -> Result<()> {
        if !is_forwarding_table(text) {
            return Err(Error::new("it holds no forwarding table", "give the output of ibroute"));
        }
        let mut switch = None;
        for (number, line) in numbered_lines(&without_colours(text)) {
            self.read_line(line, &mut switch, tables).map_err(|error| error.at_line(number))?;
        }
        Ok(())
    }

    fn read_line(&self, line: &str, at: &mut Option<SwitchId>, tables: &mut Tables) -> Result<()> {
        if let Some(header) = HEADER.captures(line) {
            let guid = Guid::from_hex(&header[1]);
            let unknown = || Error::new(format!("the fabric has no switch {guid}"), SAME_TIME);
            *at = Some(*self.switches.get(&guid).ok_or_else(unknown)?);
        } else if line.starts_with("Multicast mlids") {
            *at = None;
        } else if let (Some(at), true) = (*at, line.starts_with("0x")) {
            let garbled = || Error::new("this row is cut short or garbled", "run ibroute again");
            let (_, [lid, port]) = ROW.captures(line).ok_or_else(garbled)?.extract();
            let lid = Lid(u32::from_str_radix(lid, 16).map_err(|_| garbled())?);
            let port: u16 = port.parse().map_err(|_| garbled())?;
            if let Some(&host) = self.hosts.get(&lid).filter(|_| port != NO_ROUTE) {
                let problem = || format!("the route takes port {port}, which has no cable");
                let link =
                    self.ports.get(&(at, port)).ok_or_else(|| Error::new(problem(), SAME_TIME))?;
                tables.set(at, host, *link);
            }
        }
        Ok(())
    }
}
