//! Redraws the note's Figure 2, tries against final distance, as `docs/figure2.svg`.

use std::path::Path;

use unflip_core::{Search, Strategy};

use crate::ddmin::ddmin;
use crate::simulation::{crash_if, drive, mean, scattered, settings, spread};

/// The distance that the note's own example starts from.
const START: u32 = 1383;
const DISTANCES: [u32; 13] = [1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 49, 64];
const TRIALS: u64 = 10;

type Point = (f64, f64);

/// y = ax + b, and y = ax^b, each with its R².
struct Series {
    name: &'static str,
    colour: &'static str,
    points: Vec<Point>,
    linear: Fit,
    power: Fit,
}

struct Fit(f64, f64, f64);

impl Series {
    fn measure(name: &'static str, colour: &'static str, tries: impl Fn(u32, u64) -> f64) -> Self {
        let point = |size| {
            (
                f64::from(size),
                mean((0..TRIALS).map(|seed| tries(size, seed))),
            )
        };
        let points = DISTANCES.map(point);
        let Fit(exponent, ln_factor, r_squared) =
            least_squares(&points.map(|(x, y)| (x.ln(), y.ln())));
        Self {
            name,
            colour,
            linear: least_squares(&points),
            power: Fit(ln_factor.exp(), exponent, r_squared),
            points: points.into(),
        }
    }

    fn equations(&self) -> [String; 2] {
        let (Fit(a, b, linear), Fit(factor, exponent, power)) = (&self.linear, &self.power);
        let sign = if *b < 0.0 { '−' } else { '+' };
        [
            format!("y = {factor:.1}x^{exponent:.2}, R² = {power:.2}"),
            format!("y = {a:.1}x {sign} {:.1}, R² = {linear:.2}", b.abs()),
        ]
    }
}

fn least_squares(points: &[Point]) -> Fit {
    let average = |value: &dyn Fn(f64, f64) -> f64| mean(points.iter().map(|&(x, y)| value(x, y)));
    let (x0, y0) = (average(&|x, _| x), average(&|_, y| y));
    let xy = average(&|x, y| (x - x0) * (y - y0));
    let (xx, yy) = (
        average(&|x, _| (x - x0).powi(2)),
        average(&|_, y| (y - y0).powi(2)),
    );
    Fit(xy / xx, y0 - xy / xx * x0, xy * xy / (xx * yy))
}

pub fn draw() {
    let search = |strategy| {
        move |size, seed| {
            let needed = scattered(START, size, seed);
            let search = Search::new(spread(START), &settings(strategy, seed));
            let progress = drive(search, 1, |mask| crash_if(needed.is_subset(mask))).progress;
            assert!(needed.is_subset(&progress.best));
            f64::from(progress.tries)
        }
    };
    let all = [
        Series::measure("ddmin", "#b45309", |size, seed| {
            let needed = scattered(START, size, seed);
            let (left, tries) = ddmin(START, |mask| needed.is_subset(mask));
            assert_eq!(left, needed);
            tries as f64
        }),
        Series::measure("cert", "#1d4ed8", search(Strategy::Cert)),
        // Equations 18 and 19.
        Series {
            name: "the note, on its own crashes",
            colour: "#6b7280",
            points: Vec::new(),
            linear: Fit(18.4, 179.7, 0.89),
            power: Fit(32.6, 0.92, 0.96),
        },
        Series::measure("auto", "#047857", search(Strategy::Auto)),
    ];
    for series in &all {
        println!("{}: {}", series.name, series.equations().join("; "));
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/figure2.svg");
    std::fs::write(path, svg(&all)).unwrap();
}

const LEFT: f64 = 70.0;
const RIGHT: f64 = 570.0;
const TOP: f64 = 50.0;
const BOTTOM: f64 = 430.0;
const FEWEST_TRIES: f64 = 10.0;
const MOST_TRIES: f64 = 10_000.0;

/// Both axes are logarithmic.
fn place((distance, tries): Point) -> Point {
    let across = distance.log(64.0);
    let up = (tries / FEWEST_TRIES).log(MOST_TRIES / FEWEST_TRIES);
    (LEFT + across * (RIGHT - LEFT), BOTTOM - up * (BOTTOM - TOP))
}

fn text((x, y): Point, attributes: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{words}</text>"#)
}

fn line(points: impl IntoIterator<Item = Point>, attributes: &str) -> String {
    let points = Vec::from_iter(points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}")));
    format!(
        r#"<polyline fill="none" {attributes} points="{}"/>"#,
        points.join(" ")
    )
}

fn axes() -> Vec<String> {
    let (grid, centred) = (r##"stroke="#e5e7eb""##, r#"text-anchor="middle""#);
    let title = format!("Tries to find scattered bits among {START} (means of {TRIALS} trials)");
    let mut parts = vec![
        text((LEFT, 28.0), r#"font-size="16" font-weight="bold""#, &title),
        text(
            ((LEFT + RIGHT) / 2.0, BOTTOM + 42.0),
            centred,
            "final distance in bits, x",
        ),
        text(
            (-(TOP + BOTTOM) / 2.0, 20.0),
            &format!(r#"{centred} transform="rotate(-90)""#),
            "tries, y",
        ),
    ];
    for distance in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0] {
        let (x, _) = place((distance, FEWEST_TRIES));
        parts.push(line([(x, TOP), (x, BOTTOM)], grid));
        parts.push(text((x, BOTTOM + 20.0), centred, &distance.to_string()));
    }
    for tries in [10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0] {
        let (_, y) = place((1.0, tries));
        parts.push(line([(LEFT, y), (RIGHT, y)], grid));
        parts.push(text(
            (LEFT - 8.0, y + 4.0),
            r#"text-anchor="end""#,
            &tries.to_string(),
        ));
    }
    parts
}

fn svg(all: &[Series]) -> String {
    let mut parts = axes();
    for (series, row) in all.iter().zip(0..) {
        let Series {
            colour,
            linear,
            power,
            ..
        } = series;
        let (left, top) = (RIGHT + 30.0, TOP + 20.0 + 90.0 * f64::from(row));
        let fill = format!(r#"fill="{colour}""#);
        parts.push(text(
            (left, top),
            &format!(r#"{fill} font-weight="bold""#),
            series.name,
        ));
        let fits: [(&dyn Fn(f64) -> f64, &str); 2] = [
            (&|x| power.0 * x.powf(power.1), "none"),
            (&|x| linear.0 * x + linear.1, "5 4"),
        ];
        for (((fit, dashes), equation), down) in
            fits.iter().zip(series.equations()).zip([22.0, 44.0])
        {
            let stroke =
                format!(r#"stroke="{colour}" stroke-width="1.5" stroke-dasharray="{dashes}""#);
            let curve = (0..=60)
                .map(|step| 64f64.powf(f64::from(step) / 60.0))
                .map(|x| (x, fit(x)));
            let visible = curve.filter(|(_, y)| (FEWEST_TRIES..=MOST_TRIES).contains(y));
            let y = top + down;
            parts.push(line(visible.map(place), &stroke));
            parts.push(line([(left, y - 4.0), (left + 24.0, y - 4.0)], &stroke));
            parts.push(text((left + 32.0, y), "", &equation));
        }
        for (x, y) in series.points.iter().copied().map(place) {
            parts.push(format!(
                r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" {fill}/>"#
            ));
        }
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 490" font-family="sans-serif" font-size="13">
<rect width="860" height="490" fill="white"/>
{}
</svg>
"#,
        parts.join("\n")
    )
}
