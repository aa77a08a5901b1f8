//! Charts as SVG and PNG. The font is built in, so they draw on a node that has none.

#![warn(missing_docs)]

mod axis;
mod chart;
mod diagram;
mod heat_map;
mod picture;

pub use axis::{Axis, Scale};
pub use chart::{Chart, Figure, Mark, Point, Series};
pub use diagram::{Diagram, Edge, Vertex};
pub use heat_map::HeatMap;
pub use picture::{Error, Picture};
