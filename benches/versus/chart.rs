//! The chart of the manual: a panel of bars for each measure.

use std::fmt::Write;

pub struct Panel<'a> {
    pub title: &'a str,
    /// The values of the programs for AArch64, and for ARM.
    pub series: [&'a [f64]; 2],
}

const SERIES: [(&str, &str); 2] = [("AArch64", "#2b6cb0"), ("ARM", "#dd8a2e")];
const WIDTH: usize = 290;
const ROW: usize = 34;
const LONGEST_BAR: f64 = 170.0;

pub fn svg(programs: &[&str], panels: &[Panel<'_>]) -> Result<String, std::fmt::Error> {
    let (width, height, mut out) = (WIDTH * panels.len(), 70 + ROW * programs.len(), String::new());
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
    )?;
    writeln!(out, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    for (panel, left) in panels.iter().zip((65..).step_by(WIDTH)) {
        let scale = LONGEST_BAR / panel.series.concat().into_iter().fold(1.0, f64::max);
        writeln!(out, r#"<text x="{left}" y="20" font-weight="bold">{}</text>"#, panel.title)?;
        for (index, (name, top)) in programs.iter().zip((32..).step_by(ROW)).enumerate() {
            writeln!(out, r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#, left - 6, top + 17)?;
            for ((values, (_, colour)), y) in panel.series.iter().zip(SERIES).zip([top, top + 14]) {
                let (value, digits) = (values[index], if values[index] < 10.0 { 2 } else { 1 });
                writeln!(
                    out,
                    r#"<rect x="{left}" y="{y}" width="{:.1}" height="13" fill="{colour}"/>"#,
                    value * scale
                )?;
                writeln!(
                    out,
                    r#"<text x="{}" y="{}">{value:.digits$}</text>"#,
                    left + 4 + LONGEST_BAR as usize,
                    y + 11
                )?;
            }
        }
        writeln!(
            out,
            r#"<path d="M{:.1} 28V{}" stroke="black" stroke-dasharray="3"/>"#,
            left as f64 + scale,
            height - 38
        )?;
    }
    let keys = SERIES.map(|(name, colour)| format!(r#"<tspan fill="{colour}">■</tspan> {name} "#)).concat();
    writeln!(out, "<text x=\"65\" y=\"{}\">{keys}· the dashed line is llc</text>\n</svg>", height - 14)?;
    Ok(out)
}
