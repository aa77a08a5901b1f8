//! Anything that can be drawn, and its two file formats.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;

pub(crate) const FONT: &str = "sans-serif";

/// No picture is wide enough for more characters.
const LONGEST_TEXT: usize = 200;

/// Why a picture could not be drawn.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw the plot: {0}")]
pub struct Error(String);

impl<E: std::error::Error + Send + Sync> From<DrawingAreaErrorKind<E>> for Error {
    fn from(error: DrawingAreaErrorKind<E>) -> Error {
        Error(error.to_string())
    }
}

/// Something that can be drawn.
pub trait Picture {
    /// Width and height in pixels.
    fn size(&self) -> (u32, u32);

    /// Draws it on a white area of that size.
    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), Error>;

    /// As an SVG document, in which all names are text.
    fn svg(&self) -> Result<String, Error> {
        let mut text = String::new();
        paint(self, SVGBackend::with_string(&mut text, self.size()))?;
        Ok(text)
    }

    /// As a PNG file.
    fn png(&self) -> Result<Vec<u8>, Error> {
        let (width, height) = self.size();
        let mut pixels = vec![0; 3 * width as usize * height as usize];
        paint(self, BitMapBackend::with_buffer(&mut pixels, self.size()))?;
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        // Trying every filter on each row takes longer than drawing, and saves little.
        encoder.set_filter(png::Filter::Paeth);
        let written =
            encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels));
        written.map_err(|error| Error(error.to_string()))?;
        Ok(file)
    }
}

fn paint(picture: &(impl Picture + ?Sized), backend: impl DrawingBackend) -> Result<(), Error> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        let registered = register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the built-in font is valid");
    });
    let area = backend.into_drawing_area();
    area.fill(&WHITE)?;
    picture.draw(&area)?;
    Ok(area.present()?)
}

/// Text without the characters that XML forbids, and short enough to lay out quickly.
pub(crate) fn printable(text: &str) -> String {
    let is_forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.chars().take(LONGEST_TEXT).map(|c| if is_forbidden(c) { ' ' } else { c }).collect()
}

/// The colour that lies this share of the way along three stops.
pub(crate) fn gradient(stops: &[[f64; 3]; 3], share: f64) -> RGBColor {
    let position = share.clamp(0.0, 0.999) * 2.0;
    let (from, to) = (stops[position as usize], stops[position as usize + 1]);
    let [r, g, b] = [0, 1, 2].map(|i| (from[i] + (to[i] - from[i]) * position.fract()) as u8);
    RGBColor(r, g, b)
}
