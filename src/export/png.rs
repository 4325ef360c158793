//! A drawing as a PNG image, with a font that is built in. The colours are those of `chart.svg`.

use std::io::{self, Write};

use miniz_oxide::deflate::compress_to_vec_zlib;
use ttf_parser::{Face, OutlineBuilder};
use zeno::{Command, Fill, Join, Mask, PathBuilder, PathData, Stroke, Style, Transform};

use super::svg::{Drawing, LETTER, Label, Shape, WIDTH};

/// Pixels for each unit of the drawing, so that it stays sharp in print.
const SCALE: f32 = 2.0;
const TALLEST: usize = 30_000;

type Colour = [u8; 3];

const TEXT: Colour = [0x1f, 0x23, 0x28];
const COLOURS: [(&str, Colour); 10] = [
    ("s0", [0x00, 0x72, 0xb2]),
    ("s1", [0xd5, 0x5e, 0x00]),
    ("s2", [0x00, 0x9e, 0x73]),
    ("s3", [0xb5, 0x53, 0x9c]),
    ("s4", [0xb8, 0x8a, 0x00]),
    ("s5", [0x75, 0x70, 0xd8]),
    ("faint", [0x8c, 0x95, 0x9f]),
    ("grid", [0xe4, 0xe7, 0xeb]),
    ("axis", [0x65, 0x6d, 0x76]),
    ("muted", [0x65, 0x6d, 0x76]),
];

fn has(classes: &str, class: &str) -> bool {
    classes.split(' ').any(|own| own == class)
}

fn colour(classes: &str) -> Colour {
    let found = COLOURS.iter().find(|(class, _)| has(classes, class));
    found.map_or(TEXT, |(_, colour)| *colour)
}

pub fn write(drawing: &Drawing, out: &mut impl Write) -> io::Result<()> {
    let [width, height] = [WIDTH, drawing.height].map(|length| (length as f32 * SCALE) as usize);
    let refuse = |reason: &str| Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    if height > TALLEST {
        return refuse(
            "the charts are too tall for one image, so pick one with --chart or use SVG",
        );
    }
    let font = Face::parse(epaint_default_fonts::HACK_REGULAR, 0).map_err(io::Error::other)?;
    let mut letters = drawing.labels.iter().flat_map(|label| label.text.chars());
    if let Some(letter) = letters.find(|it| font.glyph_index(*it).is_none()) {
        return refuse(&format!("the font for PNG has no `{letter}`, so use SVG"));
    }
    let mut image = Image {
        width,
        pixels: vec![[0xff; 3]; width * height],
    };
    drawing.shapes.iter().for_each(|shape| image.shape(shape));
    (drawing.labels.iter()).for_each(|label| image.label(label, &font));
    image.encode(out)
}

struct Image {
    width: usize,
    pixels: Vec<Colour>,
}

impl Image {
    fn shape(&mut self, Shape { class, path }: &Shape) {
        let is_line = has(class, "line");
        let mut stroke = Stroke::new(if is_line { 1.6 } else { 1.0 });
        stroke.join(Join::Round);
        if is_line && has(class, "faint") {
            stroke.dash(&[5.0, 4.0], 0.0);
        }
        let is_filled = has(class, "mark") || has(class, "band");
        let style = match is_filled {
            true => Style::Fill(Fill::NonZero),
            false => stroke.into(),
        };
        // A band lies on the white paper, so a paler colour stands in for its opacity.
        let pale = |part: u8| match has(class, "band") {
            true => 255 - (255 - part) / 5 * 2,
            false => part,
        };
        let path = Vec::from_iter(path.as_str().commands());
        self.paint(&path, style, colour(class).map(pale));
    }

    /// Every letter of the font is equally wide.
    fn label(&mut self, Label { x, y, class, text }: &Label, font: &Face<'_>) {
        let letter = match *class {
            "heading" => 10.5,
            "title" => 8.75,
            _ => LETTER as f32,
        };
        let glyph = |letter| font.glyph_index(letter);
        let advance = glyph('0').and_then(|zero| font.glyph_hor_advance(zero));
        let length = letter * text.chars().count() as f32;
        let shift = match () {
            () if has(class, "end") => length,
            () if has(class, "middle") => length / 2.0,
            () => 0.0,
        };
        let scale = letter / f32::from(advance.unwrap_or(font.units_per_em()));
        let mut path = Vec::new();
        for (index, glyph) in text.chars().filter_map(glyph).enumerate() {
            let mut outline = Outline(Vec::new());
            font.outline_glyph(glyph, &mut outline);
            let left = *x as f32 - shift + letter * index as f32;
            let place = Transform::scale(scale, -scale).then_translate(left, *y as f32);
            path.extend(outline.0.iter().map(|command| command.transform(&place)));
        }
        self.paint(&path, Fill::NonZero.into(), colour(class));
    }

    fn paint(&mut self, path: &[Command], style: Style<'_>, colour: Colour) {
        let scale = Some(Transform::scale(SCALE, SCALE));
        let (coverage, place) = Mask::new(path).style(style).transform(scale).render();
        for (row, y) in (coverage.chunks(place.width.max(1) as usize)).zip(place.top..) {
            for (&share, x) in row.iter().zip(place.left..).filter(|(it, _)| **it > 0) {
                let is_inside = y >= 0 && (0..self.width as i32).contains(&x);
                let index = is_inside.then(|| y as usize * self.width + x as usize);
                let pixel = index.and_then(|index| self.pixels.get_mut(index));
                for (old, new) in pixel.into_iter().flatten().zip(colour) {
                    let [before, new, share] = [*old, new, share].map(u32::from);
                    *old = ((before * (255 - share) + new * share) / 255) as u8;
                }
            }
        }
    }

    /// 8-bit RGB, with no filter on any row.
    fn encode(&self, out: &mut impl Write) -> io::Result<()> {
        let size = [self.width, self.pixels.len() / self.width]
            .map(|length| (length as u32).to_be_bytes());
        let mut rows = Vec::new();
        for row in self.pixels.chunks(self.width) {
            rows.push(0);
            rows.extend_from_slice(row.as_flattened());
        }
        out.write_all(b"\x89PNG\r\n\x1a\n")?;
        for (kind, data) in [
            (b"IHDR", [size.as_flattened(), &[8, 2, 0, 0, 0]].concat()),
            (b"IDAT", compress_to_vec_zlib(&rows, 6)),
            (b"IEND", Vec::new()),
        ] {
            let chunk = [kind, &data[..]].concat();
            out.write_all(&(data.len() as u32).to_be_bytes())?;
            out.write_all(&chunk)?;
            out.write_all(&crc32fast::hash(&chunk).to_be_bytes())?;
        }
        Ok(())
    }
}

/// A glyph's path, in the font's coordinates.
struct Outline(Vec<Command>);

impl OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to([x, y]);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to([x, y]);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to([x1, y1], [x, y]);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.curve_to([x1, y1], [x2, y2], [x, y]);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
