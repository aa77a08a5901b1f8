//! Anything that can be drawn, and its two file formats.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;

pub(crate) const FONT: &str = "sans-serif";

#[derive(Debug, thiserror::Error)]
#[error("cannot draw the plot: {0}")]
pub struct Error(String);

impl<E: std::error::Error + Send + Sync> From<DrawingAreaErrorKind<E>> for Error {
    fn from(error: DrawingAreaErrorKind<E>) -> Error {
        Error(error.to_string())
    }
}

pub trait Picture {
    /// Width and height in pixels.
    fn size(&self) -> (u32, u32);

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Result<(), Error>;

    fn svg(&self) -> Result<String, Error> {
        let mut text = String::new();
        paint(self, SVGBackend::with_string(&mut text, self.size()))?;
        Ok(text)
    }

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

/// Text without the control characters that XML forbids.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
