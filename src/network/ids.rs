//! The numbers of a network's parts. Each counts from 0.

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(derive_more::Display, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// Its place in a list of all.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id!(
    /// One network interface, with one cable to a switch.
    HostId
);
id!(
    /// One crossbar.
    SwitchId
);
id!(
    /// One direction of a cable.
    LinkId
);
id!(
    /// One lane of a link: what a header claims. Most networks have one lane on each link.
    ChannelId
);
id!(
    /// An input of a switch. Those from hosts come first, by host; then those from switches.
    Port
);

impl LinkId {
    /// The other direction of the same cable.
    pub fn reverse(self) -> LinkId {
        LinkId(self.0 ^ 1)
    }
}

/// What a cable can end at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    /// It has one cable.
    Host(HostId),
    /// It has any number.
    Switch(SwitchId),
}

impl Default for Node {
    fn default() -> Node {
        Node::Host(HostId(0))
    }
}

impl Node {
    /// `None` for a host.
    pub fn switch(self) -> Option<SwitchId> {
        match self {
            Node::Switch(switch) => Some(switch),
            Node::Host(_) => None,
        }
    }
}
