//! What the page is given to draw.

use serde_json::json;
use unflip_core::changes::{Builder, Toward, Unit};
use unflip_core::search::{Belief, Finding, Outcome, Region};
use unflip_core::session::Event;
use unflip_core::view::{Doubt, Marker, Timeline};
use unflip_core::{ChangeList, Mask};

/// A file of 1,024 bytes with one bit flipped in each: four changes to a bin.
fn timeline(findings: impl IntoIterator<Item = Finding>) -> Timeline {
    timeline_of(
        ChangeList::bitwise(&[0; 1024], &[1; 1024]).unwrap(),
        findings,
    )
}

fn timeline_of(changes: ChangeList, findings: impl IntoIterator<Item = Finding>) -> Timeline {
    let header = json!({
        "format": 1, "id": "id", "created": "", "seed_name": "seed", "crash_name": "crash",
        "command": "target", "program_digest": "",
    });

    let mut timeline = Timeline::new(serde_json::from_value(header).unwrap(), changes.into());
    for finding in findings {
        timeline.apply(&Event::Found(finding));
    }
    timeline
}

fn tried(size: u32, outcome: Outcome) -> Finding {
    Finding::Tried {
        size,
        outcome,
        repeat: false,
    }
}

fn hit(mask: Mask) -> [Finding; 2] {
    [
        tried(mask.len(), Outcome::SameCrash),
        Finding::Accepted { mask },
    ]
}

#[test]
fn the_map_can_be_drawn_as_it_stood_after_any_try() {
    let timeline = timeline([hit(Mask::from(2..9)), hit(Mask::from(8..9))].concat());
    assert_eq!(timeline.overview().totals, [4; 256]);
    assert_eq!(timeline.map_at(0).kept, [4; 256]);
    assert_eq!(timeline.map_at(1).kept[..4], [2, 4, 1, 0]);
    assert_eq!(timeline.map_at(2).kept[..4], [0, 0, 1, 0]);
    assert_eq!(timeline.map_at(99), timeline.overview().map);
}

#[test]
fn a_belief_is_placed_on_the_map() {
    let (start, end, chance) = (4, 12, 0.5);
    let belief = Belief {
        needed: Mask::from_iter([1023]),
        regions: vec![Region { start, end, chance }],
        ..Belief::default()
    };
    let map = timeline([Finding::Belief { belief }]).overview().map;
    let (start, end) = (1, 3);
    assert_eq!(map.needed, [255]);
    assert_eq!(map.doubts, [Doubt { start, end, chance }]);
}

#[test]
fn a_long_search_has_a_short_chart_that_keeps_its_hit_and_its_end() {
    let misses = |count| vec![tried(7, Outcome::Timeout); count];
    let findings = [misses(50_001), hit(Mask::from(0..5)).into(), misses(49_998)];
    let chart = timeline(findings.concat()).overview().chart;
    assert!(chart.len() < 400, "{} points", chart.len());
    let hits = chart.iter().filter(|point| point.verdict == Marker::Hit);
    let hits: Vec<_> = hits.map(|point| (point.number, point.best)).collect();
    assert_eq!(hits, [(0, 1024), (50_002, 5)]);
    assert_eq!(chart.last().unwrap().number, 100_000);
}

#[test]
fn without_a_seed_a_byte_and_its_value_count_once() {
    let mut builder = Builder::new(Unit::Bit, Toward::EmptyThenFill(b'0'));
    builder.add(&[], b"abcd").unwrap();
    let timeline = timeline_of(builder.finish().unwrap(), hit(Mask::from_iter([1, 2, 6])));
    let overview = timeline.overview();
    assert_eq!((overview.start_changes, overview.changes), (4, 2));
    assert_eq!(overview.map.kept, [0, 1, 1, 0]);
    assert_eq!(overview.chart[1].best, 2);
}

#[test]
fn an_event_about_changes_that_do_not_exist_is_ignored() {
    let mask = Mask::from(1000..2000);
    let overview = timeline([Finding::Accepted { mask }]).overview();
    assert_eq!(overview.changes, 1024);
}

#[test]
fn a_finished_result_comes_back_when_a_search_that_had_improved_on_it_fails() {
    let event = |json| serde_json::from_value::<Event>(json).unwrap();
    let start = |confidence| json!({"type": "started", "settings": {"confidence": confidence}});
    let confirmed =
        json!({"type": "confirmed", "crash": {}, "runs": 1, "seconds": 1.0, "reproduce": ""});
    let after = |reason: &str| {
        let mut timeline = timeline(hit(Mask::from(2..9)));
        let stopped = json!({"type": "stopped", "reason": reason});
        for json in [start(0.9), stopped, confirmed.clone(), start(0.5)] {
            timeline.apply(&event(json));
        }
        for finding in hit(Mask::from(8..9)) {
            timeline.apply(&Event::Found(finding));
        }
        timeline.apply(&event(json!({"type": "failed", "message": "GDB died"})));
        timeline
    };

    let finished = after("confidence");
    let overview = finished.overview();
    assert!(overview.finished && overview.failure.is_none());
    assert_eq!(overview.settings.unwrap().confidence, 0.9);
    assert_eq!((overview.changes, overview.tries), (7, 2));
    assert_eq!(overview.chart.last().unwrap().best, 7);
    assert_eq!(finished.map_at(2).kept, overview.map.kept);

    // The progress made since an unfinished result is worth more than that result.
    let overview = after("max_time").overview();
    assert!(overview.failure.is_some());
    assert_eq!(overview.changes, 1);
}
