//! A chart of ratios, as SVG.

const LABELS: f64 = 330.0;
/// The length of the peer's bar.
const UNIT: f64 = 330.0;
const ROW: f64 = 28.0;
const TOP: f64 = 36.0;

/// Each bar has a label, and our share of what the peer takes.
pub fn draw<'a>(title: &str, bars: impl Iterator<Item = (&'a str, f64)>) -> String {
    let rows: Vec<String> = (0..).zip(bars).map(|(index, bar)| row(TOP + ROW * f64::from(index), bar)).collect();
    let (width, height) = (LABELS + UNIT + 90.0, TOP + ROW * rows.len() as f64 + 8.0);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{LABELS}" y="22">{title}; less is better</text>
{}</svg>
"##,
        rows.concat()
    )
}

fn row(top: f64, (label, ratio): (&str, f64)) -> String {
    let (label, baseline) = (label.replace('&', "&amp;").replace('<', "&lt;"), top + 15.0);
    let length = UNIT * ratio;
    format!(
        r##"<text x="{}" y="{baseline}" text-anchor="end">{label}</text>
<rect x="{LABELS}" y="{top}" width="{UNIT}" height="20" fill="#ddd"/>
<rect x="{LABELS}" y="{top}" width="{length:.1}" height="20" fill="#4063d8"/>
<text x="{:.1}" y="{baseline}">{ratio:.2}</text>
"##,
        LABELS - 10.0,
        LABELS + length.max(UNIT) + 8.0,
    )
}
