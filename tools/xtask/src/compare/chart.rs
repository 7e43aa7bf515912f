//! The chart of the figures, as SVG.

use super::Figure;

const LABELS: f64 = 330.0;
/// The length of the C++'s bar.
const UNIT: f64 = 330.0;
const ROW: f64 = 28.0;
const TOP: f64 = 36.0;

pub fn draw<'a>(figures: impl Iterator<Item = &'a Figure>) -> String {
    let rows: Vec<String> =
        (0..).zip(figures).map(|(index, figure)| row(TOP + ROW * f64::from(index), figure)).collect();
    let (width, height) = (LABELS + UNIT + 90.0, TOP + ROW * rows.len() as f64 + 8.0);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{LABELS}" y="22">juliair (dark) as a share of Julia's C++ (light); less is better</text>
{}</svg>
"##,
        rows.concat()
    )
}

fn row(top: f64, figure: &Figure) -> String {
    let (label, baseline) = (figure.label.replace('&', "&amp;").replace('<', "&lt;"), top + 15.0);
    let length = UNIT * figure.ratio;
    format!(
        r##"<text x="{}" y="{baseline}" text-anchor="end">{label}</text>
<rect x="{LABELS}" y="{top}" width="{UNIT}" height="20" fill="#ddd"/>
<rect x="{LABELS}" y="{top}" width="{length:.1}" height="20" fill="#4063d8"/>
<text x="{:.1}" y="{baseline}">{:.2}</text>
"##,
        LABELS - 10.0,
        LABELS + length.max(UNIT) + 8.0,
        figure.ratio
    )
}
