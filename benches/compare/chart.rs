//! The headline ratios as an SVG bar chart, on a logarithmic scale.

use cotask_benches::Role;

use crate::outcome::Outcome;
use crate::table::ratio;

const WIDTH: f64 = 800.0;
const PLOT_LEFT: f64 = 290.0;
const PLOT_RIGHT: f64 = 740.0;
const PLOT_TOP: f64 = 72.0;
const BAR: f64 = 12.0;
const ROW: f64 = 2.0 * BAR + 10.0;

/// Whom a bar compares cotask with, its CSS class, and its words in the legend.
const RIVALS: [(Role, &str, &str); 2] =
    [(Role::Peer, "peer", "against the best Rust peer"), (Role::Folly, "folly", "against folly")];

/// The chart paints its own background, so it stays legible on a page of the other colour scheme.
const STYLE: &str = "
  text { font: 13px system-ui, sans-serif; fill: #1f2328; dominant-baseline: central }
  .title { font-size: 15px; font-weight: 600 }
  .small { font-size: 11px }
  .paper { fill: #ffffff }
  .grid { stroke: #d1d9e0 }
  .par { stroke: #59636e }
  .peer { fill: #0969da }
  .folly { fill: #e08a1e }
  @media (prefers-color-scheme: dark) {
    text { fill: #f0f6fc }
    .paper { fill: #0d1117 }
    .grid { stroke: #30363d }
    .par { stroke: #9198a1 }
    .peer { fill: #4493f8 }
  }
";

const TITLE: &str = "How many times faster or smaller cotask is";

pub fn render(outcomes: &[Outcome]) -> String {
    let leads = |role| outcomes.iter().filter_map(move |o| lead(o, role));
    let rivals: Vec<_> = RIVALS.iter().filter(|r| leads(r.0).count() > 0).collect();
    let axis = Axis::covering(rivals.iter().flat_map(|rival| leads(rival.0)));
    let bottom = PLOT_TOP + ROW * outcomes.len() as f64;
    let height = bottom + 32.0;

    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img">"#
        ),
        format!("<title>{TITLE}</title>\n<style>{STYLE}</style>"),
        rect("paper", (0.0, 0.0), (WIDTH, height)),
        text("title", "start", (16.0, 22.0), TITLE),
    ];
    for (index, (_, class, words)) in rivals.iter().enumerate() {
        let x = 16.0 + 220.0 * index as f64;
        svg.push(rect(class, (x, 42.0), (BAR, BAR)));
        svg.push(text("", "start", (x + 18.0, 48.0), words));
    }
    svg.extend(axis.grid(bottom));
    for (index, outcome) in outcomes.iter().enumerate() {
        let middle = PLOT_TOP + ROW * (index as f64 + 0.5);
        let label = &outcome.row.about;
        svg.push(text("", "end", (PLOT_LEFT - 12.0, middle), label));
        for (index, (role, class, _)) in rivals.iter().enumerate() {
            let top = middle + BAR * (index as f64 - rivals.len() as f64 / 2.0);
            svg.extend(lead(outcome, *role).map(|lead| axis.bar(class, top, lead)));
        }
    }
    svg.join("\n") + "\n</svg>\n"
}

fn lead(outcome: &Outcome, role: Role) -> Option<f64> {
    Some(outcome.lead_over(outcome.best(role)?))
}

/// Runs from one power of two to another, and always shows 1x.
struct Axis {
    lowest: i32,
    highest: i32,
}

impl Axis {
    fn covering(leads: impl Iterator<Item = f64>) -> Self {
        let (lowest, highest) = leads.map(f64::log2).fold((0, 1), |(low, high), power| {
            (low.min(power.floor() as i32), high.max(power.ceil() as i32))
        });
        Self { lowest, highest }
    }

    fn x(&self, lead: f64) -> f64 {
        let share = (lead.log2() - f64::from(self.lowest)) / f64::from(self.highest - self.lowest);
        PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)
    }

    fn grid(&self, bottom: f64) -> impl Iterator<Item = String> {
        (self.lowest..=self.highest).map(move |power| {
            let lead = 2_f64.powi(power);
            let (x, class) = (self.x(lead), if power == 0 { "par" } else { "grid" });
            let label = text("small", "middle", (x, bottom + 12.0), &format!("{lead}x"));
            format!(r#"<path class="{class}" d="M{x:.1} {PLOT_TOP}V{bottom}"/>{label}"#)
        })
    }

    /// Grows from 1x: to the right for a win, to the left for a loss.
    fn bar(&self, class: &str, top: f64, lead: f64) -> String {
        let (left, right) = (self.x(lead.min(1.0)), self.x(lead.max(1.0)));
        let label = text("small", "start", (right + 4.0, top + BAR / 2.0), &ratio(lead));
        rect(class, (left, top), (right - left, BAR - 1.0)) + &label
    }
}

fn rect(class: &str, (x, y): (f64, f64), (width, height): (f64, f64)) -> String {
    format!(r#"<rect class="{class}" x="{x:.1}" y="{y}" width="{width:.1}" height="{height}"/>"#)
}

fn text(class: &str, anchor: &str, (x, y): (f64, f64), words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text class="{class}" text-anchor="{anchor}" x="{x:.1}" y="{y}">{words}</text>"#)
}
