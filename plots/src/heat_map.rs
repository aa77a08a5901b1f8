//! A value for each pair of named things.

use std::collections::BTreeMap;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::axis::short_number;
use crate::picture::{Error, FONT, Picture, gradient, printable};

const SIDE: i32 = 560;
const LEFT: i32 = 150;
const TOP: i32 = 44;
const MOST_LABELS: usize = 32;
const LONGEST_LABEL: usize = 18;

/// A square of colours.
pub struct HeatMap {
    /// Above the square.
    pub title: String,
    /// Of the rows, and of the columns.
    pub names: Vec<String>,
    /// Row, column and a positive value. Pairs without one stay grey.
    pub cells: Vec<(usize, usize, f64)>,
}

/// From pale yellow through orange to dark red.
fn colour(share: f64) -> RGBColor {
    gradient(&[[255.0, 244.0, 190.0], [245.0, 140.0, 60.0], [120.0, 0.0, 40.0]], share)
}

impl Picture for HeatMap {
    fn size(&self) -> (u32, u32) {
        (900, (TOP + SIDE + LEFT - 20) as u32)
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), Error> {
        area.margin(8, 0, 0, 0).titled(&printable(&self.title), (FONT, 20))?;
        let values = || self.cells.iter().map(|cell| cell.2).filter(|value| *value > 0.0);
        let low = values().reduce(f64::min).unwrap_or(1.0);
        // At least a factor of two, so that noise among equal pairs does not look like a fault.
        let ratio = (values().fold(low, f64::max) / low).max(2.0);
        let edge = |index: usize| (index * SIDE as usize / self.names.len().max(1)) as i32;

        area.draw(&Rectangle::new(
            [(LEFT, TOP), (LEFT + SIDE, TOP + SIDE)],
            RGBColor(238, 238, 238).filled(),
        ))?;
        // Pairs that would share a pixel are drawn once, with their largest value.
        let step = self.names.len().div_ceil(SIDE as usize / 2).max(1);
        let mut squares = BTreeMap::new();
        for &(row, column, value) in self.cells.iter().filter(|cell| cell.2 > 0.0) {
            let largest =
                squares.entry((row - row % step, column - column % step)).or_insert(value);
            *largest = value.max(*largest);
        }
        for ((row, column), value) in squares {
            let end =
                |index: usize| edge((index + step).min(self.names.len())).max(edge(index) + 2);
            let corners =
                [(LEFT + edge(column), TOP + edge(row)), (LEFT + end(column), TOP + end(row))];
            area.draw(&Rectangle::new(corners, colour((value / low).log(ratio)).filled()))?;
        }

        let text = TextStyle::from((FONT, 14));
        let across = text.pos(Pos::new(HPos::Right, VPos::Center));
        let upright = across.transform(FontTransform::Rotate270);
        for (index, name) in
            self.names.iter().enumerate().step_by(self.names.len().div_ceil(MOST_LABELS).max(1))
        {
            let name: String = printable(name).chars().take(LONGEST_LABEL).collect();
            let middle = (edge(index) + edge(index + 1)) / 2;
            area.draw_text(&name, &across, (LEFT - 6, TOP + middle))?;
            area.draw_text(&name, &upright, (LEFT + middle, TOP + SIDE + 6))?;
        }

        let (bar, beside) = (LEFT + SIDE + 30, text.pos(Pos::new(HPos::Left, VPos::Center)));
        for height in (0..=SIDE).step_by(10) {
            let (share, y) = (f64::from(height) / f64::from(SIDE), TOP + SIDE - height);
            if height < SIDE {
                area.draw(&Rectangle::new([(bar, y - 10), (bar + 24, y)], colour(share).filled()))?;
            }
            if height % (SIDE / 4) == 0 {
                area.draw_text(&short_number(low * ratio.powf(share), 3), &beside, (bar + 32, y))?;
            }
        }
        Ok(())
    }
}
