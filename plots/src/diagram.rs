//! Nodes joined by lines that are coloured by how busy they are.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::picture::{Error, FONT, Picture, gradient, printable};

const WIDTH: i32 = 1000;
const HEIGHT: i32 = 780;
const LEFT: i32 = 30;
const TOP: i32 = 56;
/// Room for the colour scale.
const RIGHT: i32 = 120;
const CAPTION_LINE: i32 = 20;
/// Beyond these, lines and labels would only cover each other. The coldest lines are left out.
const MOST_EDGES: usize = 4000;
const MOST_LABELS: usize = 64;
const LONGEST_LABEL: usize = 22;

/// A network, with its busy lines standing out.
pub struct Diagram {
    /// Above the drawing.
    pub title: String,
    /// Drawn over the lines.
    pub nodes: Vec<Vertex>,
    /// Of very many, only the hottest are drawn.
    pub edges: Vec<Edge>,
    /// What the heat is, above the colour scale.
    pub scale: String,
    /// Lines below the drawing. An edge's mark refers to one of them.
    pub captions: Vec<String>,
}

/// A node of a [`Diagram`].
pub struct Vertex {
    /// In the unit square, with y growing downwards.
    pub place: (f64, f64),
    /// One with a label is drawn as a box, and one without as a dot.
    pub label: Option<String>,
}

/// A line of a [`Diagram`].
pub struct Edge {
    /// The places of two nodes.
    pub ends: [(f64, f64); 2],
    /// A share from 0 to 1. An edge without one is dashed.
    pub heat: Option<f64>,
    /// A character or two, drawn on the line.
    pub mark: Option<String>,
}

/// From a light blue-grey, which shows on white, through orange to dark red.
fn colour(share: f64) -> RGBColor {
    gradient(&[[205.0, 215.0, 228.0], [245.0, 165.0, 80.0], [150.0, 0.0, 30.0]], share)
}

impl Picture for Diagram {
    fn size(&self) -> (u32, u32) {
        (WIDTH as u32, HEIGHT as u32)
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), Error> {
        let mut title = printable(&self.title);
        if self.edges.len() > MOST_EDGES {
            title += &format!(" (the hottest {MOST_EDGES} of {})", self.edges.len());
        }
        area.margin(8, 0, 0, 0).titled(&title, (FONT, 20))?;
        let hottest = self.edges.iter().filter_map(|edge| edge.heat).fold(0.01, f64::max);
        self.draw_edges(area, hottest)?;
        self.draw_nodes(area)?;
        self.draw_marks(area)?;
        self.draw_scale(area, hottest)
    }
}

impl Diagram {
    fn bottom(&self) -> i32 {
        HEIGHT - 30 - CAPTION_LINE * self.captions.len() as i32
    }

    fn pixel(&self, (x, y): (f64, f64)) -> (i32, i32) {
        let (across, down) = (f64::from(WIDTH - LEFT - RIGHT), f64::from(self.bottom() - TOP));
        (LEFT + (x * across) as i32, TOP + (y * down) as i32)
    }

    /// Straight, or bowed where it would run through other nodes of its row or column.
    fn course(&self, edge: &Edge) -> Vec<(i32, i32)> {
        const STEPS: i32 = 16;
        let [a, b] = edge.ends.map(|end| self.pixel(end));
        let (a, b) = (a.min(b), a.max(b));
        let is_between = |node: &Vertex| {
            let p = self.pixel(node.place);
            a < p && p < b && (p.0 == a.0 && p.0 == b.0 || p.1 == a.1 && p.1 == b.1)
        };
        if (a.0 != b.0 && a.1 != b.1) || !self.nodes.iter().any(is_between) {
            return vec![a, b];
        }
        let (dx, dy) = (b.0 - a.0, b.1 - a.1);
        let height = 20 + (dx + dy) / 30;
        let point = |step: i32| {
            let lift = height * 4 * step * (STEPS - step) / (STEPS * STEPS);
            (
                a.0 + dx * step / STEPS - lift * dy.signum(),
                a.1 + dy * step / STEPS - lift * dx.signum(),
            )
        };
        (0..=STEPS).map(point).collect()
    }

    fn draw_edges<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        hottest: f64,
    ) -> Result<(), Error> {
        let mut edges: Vec<&Edge> = self.edges.iter().collect();
        edges.sort_by(|a, b| a.heat.unwrap_or(2.0).total_cmp(&b.heat.unwrap_or(2.0)));
        let widest = if edges.len() > 300 { 2.0 } else { 4.0 };
        for edge in &edges[edges.len().saturating_sub(MOST_EDGES)..] {
            let line = self.course(edge);
            match edge.heat.map(|heat| heat / hottest) {
                Some(share) => {
                    let width = 1 + (share * share * widest) as u32;
                    area.draw(&PathElement::new(line, colour(share).stroke_width(width)))?
                }
                None => area.draw(&plotters::element::DashedPathElement::new(line, 4, 6, BLACK))?,
            }
        }
        Ok(())
    }

    fn draw_nodes<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), Error> {
        let text = TextStyle::from((FONT, 13)).pos(Pos::new(HPos::Center, VPos::Center));
        let boxes = || self.nodes.iter().filter(|node| node.label.is_some());
        let is_labelled = boxes().count() <= MOST_LABELS;
        let radius = if self.nodes.len() > 600 { 1 } else { 2 };
        for node in self.nodes.iter().step_by(self.nodes.len().div_ceil(2 * MOST_EDGES).max(1)) {
            let (x, y) = self.pixel(node.place);
            let Some(label) = node.label.as_ref().filter(|_| is_labelled) else {
                let radius = radius + i32::from(node.label.is_some());
                area.draw(&Circle::new((x, y), radius, BLACK.mix(0.7).filled()))?;
                continue;
            };
            let others = boxes().map(|other| self.pixel(other.place)).filter(|&p| p != (x, y));
            let room = others.filter(|p| (p.1 - y).abs() < 18).map(|p| (p.0 - x).abs()).min();
            let label = shortened(label, room.map_or(LONGEST_LABEL, |room| room as usize / 8));
            let half = area.estimate_text_size(&label, &text)?.0 as i32 / 2 + 4;
            let corners = [(x - half, y - 9), (x + half, y + 9)];
            area.draw(&Rectangle::new(corners, WHITE.filled()))?;
            area.draw(&Rectangle::new(corners, BLACK.mix(0.6)))?;
            area.draw_text(&label, &text, (x, y))?;
        }
        Ok(())
    }

    fn draw_marks<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), Error> {
        let text = TextStyle::from((FONT, 14));
        let white = text.color(&WHITE).pos(Pos::new(HPos::Center, VPos::Center));
        let marked = self.edges.iter().filter_map(|edge| Some((edge, edge.mark.as_ref()?)));
        // Edges often cross at their middles, so marks sit at different points of them.
        for ((edge, mark), along) in marked.zip([0.5, 0.35, 0.65].into_iter().cycle()) {
            let course = self.course(edge);
            let position = along * (course.len() - 1) as f64;
            let (a, b) = (course[position as usize], course[position as usize + 1]);
            let mix = |a: i32, b: i32| a + (f64::from(b - a) * position.fract()) as i32;
            let spot = (mix(a.0, b.0), mix(a.1, b.1));
            area.draw(&Circle::new(spot, 9, BLACK.filled()))?;
            area.draw_text(&printable(mark), &white, spot)?;
        }
        for (row, caption) in (0..).zip(&self.captions) {
            area.draw_text(
                &printable(caption),
                &text,
                (LEFT, self.bottom() + 20 + row * CAPTION_LINE),
            )?;
        }
        Ok(())
    }

    fn draw_scale<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        hottest: f64,
    ) -> Result<(), Error> {
        const STEPS: i32 = 40;
        let (x, foot) = (WIDTH - RIGHT + 30, TOP + 40 + STEPS * 8);
        let text = TextStyle::from((FONT, 14)).pos(Pos::new(HPos::Left, VPos::Center));
        area.draw_text(&printable(&self.scale), &text, (x, TOP + 16))?;
        for step in 0..=STEPS {
            let (share, y) = (f64::from(step) / f64::from(STEPS), foot - step * 8);
            area.draw(&Rectangle::new([(x, y - 4), (x + 20, y + 4)], colour(share).filled()))?;
            if step % (STEPS / 4) == 0 {
                area.draw_text(&format!("{:.1}%", 100.0 * share * hottest), &text, (x + 28, y))?;
            }
        }
        Ok(())
    }
}

/// Names of switches differ at one end or the other, so the middle is what goes.
fn shortened(label: &str, room: usize) -> String {
    let (label, room): (Vec<char>, _) =
        (printable(label).chars().collect(), room.clamp(2, LONGEST_LABEL));
    if label.len() <= room {
        return label.iter().collect();
    }
    let (head, tail) = ((room - 1) / 2, room / 2);
    label[..head].iter().chain(&['…']).chain(&label[label.len() - tail..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_and_odd_heats_draw() {
        let edge = |heat| Edge { ends: [(0.0, 0.0), (1.0, 1.0)], heat, mark: Some("<".into()) };
        let diagram = Diagram {
            title: "<script>".into(),
            nodes: vec![Vertex { place: (0.5, 0.5), label: Some("<b>\u{1}".into()) }],
            edges: [None, Some(0.0), Some(f64::NAN), Some(7.0)].map(edge).into(),
            scale: "busy".into(),
            captions: vec!["a > b".into()],
        };
        let svg = diagram.svg().unwrap();
        assert!(svg.contains("&lt;b&gt;") && !svg.contains("<script") && !svg.contains('\u{1}'));
        assert!(diagram.png().unwrap().starts_with(b"\x89PNG"));
    }
}
