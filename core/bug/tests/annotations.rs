use proptest::prelude::*;
use serde_json::json;
use unflip_bug::{Annotation, Annotations, Words, file_id};
use unflip_core::session::Status;

fn renamed(on: &str, stamp: u64, name: &str) -> Annotation {
    let (name, replaces) = (name.into(), Vec::new());
    Annotation::new(on, stamp, Words::Renamed { name, replaces })
}

fn noted(on: &str, stamp: u64, key: &str, text: &str) -> Annotation {
    let author = json!({ "id": "owner", "name": "" });
    let note = json!({ "id": 1, "author": author, "anchor": { "kind": "session" }, "text": text, "time": "" });
    let line = json!({ "on": on, "stamp": stamp, "type": "noted", "key": key, "note": note });
    serde_json::from_value(line).unwrap()
}

fn set(all: &[Annotation]) -> Annotations {
    let mut set = Annotations::default();
    set.extend(all);
    set
}

fn texts(set: &Annotations, files: &[&str]) -> Vec<String> {
    let notes = set.on(files.iter().copied()).numbered_notes();
    notes.into_iter().map(|it| it.text).collect()
}

#[test]
fn a_join_shows_all_that_was_written_and_a_split_gives_each_file_its_own() {
    let status = Status::Fixed;
    let all = set(&[
        renamed("a", 1, "Gain"),
        Annotation::new("a", 2, Words::Marked { status }),
        noted("a", 3, "first", "on a"),
        renamed("b", 4, "Scale"),
        noted("b", 5, "second", "on b"),
    ]);
    assert_eq!(all.on(["a", "b"]).names(), ["Scale", "Gain"]);
    assert_eq!(texts(&all, &["a", "b"]), ["on a", "on b"]);
    assert_eq!(
        (all.on(["a"]).name(), all.on(["a"]).status),
        (Some("Gain"), Status::Fixed)
    );
    assert_eq!(
        (all.on(["b"]).name(), all.on(["b"]).status),
        (Some("Scale"), Status::New)
    );
    assert_eq!(all.on(["c"]), Default::default());
}

#[test]
fn a_new_name_replaces_the_names_of_a_bugs_other_files_only_while_they_are_one_bug() {
    for (name, shown) in [("Both", vec!["Both"]), ("", vec![])] {
        let mut all = set(&[renamed("a", 1, "Gain")]);
        all.insert(&Annotation::new(
            "b",
            2,
            all.on(["a", "b"]).renaming(name.into()),
        ));
        assert_eq!(all.on(["a", "b"]).names(), shown);
        assert_eq!(all.on(["a"]).names(), ["Gain"]);
    }
}

#[test]
fn a_deleted_note_stays_deleted_though_it_was_edited_later_elsewhere() {
    let deleted = Annotation::new("a", 2, Words::NoteDeleted { key: "k".into() });
    let all = set(&[
        noted("a", 1, "k", "first"),
        deleted,
        noted("a", 3, "k", "edited"),
    ]);
    assert!(texts(&all, &["a"]).is_empty());
}

#[test]
fn a_line_of_format_1_is_placed_once_whichever_comes_first() {
    let line = r#"{"hash":"3a122a46b6792c3a","stamp":7,"type":"renamed","name":"Gain"}"#;
    let old: Annotation = serde_json::from_str(line).unwrap();
    let placed = Annotation {
        on: Some("a".into()),
        ..old.clone()
    };
    assert_eq!(set(std::slice::from_ref(&old)).unplaced().count(), 1);
    for order in [[old.clone(), placed.clone()], [placed.clone(), old.clone()]] {
        let all = set(&order);
        assert!(all.has_placed(&old));
        assert_eq!(Vec::from_iter(all.iter()), [&placed]);
    }
}

#[test]
fn a_file_whose_id_is_taken_gets_the_same_other_one_everywhere() {
    let digest = "eabae1ff9ded84de2846fffbcba6eeb9";
    let first = file_id(digest, |_| false);
    let second = file_id(digest, |id| id == first);
    assert_eq!((&*first, second.len()), ("eabae1ff9ded", first.len()));
    assert!(second != first && second == file_id(digest, |id| id == first));
}

/// With distinct stamps, as one store gives them.
fn annotations() -> impl Strategy<Value = Vec<Annotation>> {
    let one = (0..4usize, "[abc]", "[xy]");
    prop::collection::vec(one, 0..24).prop_map(|all| {
        let annotation = |(stamp, (kind, on, word)): (u64, (usize, String, String))| match kind {
            0 => renamed(&on, stamp, &word),
            1 => noted(&on, stamp, &word, &stamp.to_string()),
            2 => Annotation::new(&on, stamp, Words::NoteDeleted { key: word }),
            _ => {
                let status = [Status::Fixed, Status::Reported][stamp as usize % 2];
                Annotation::new(&on, stamp, Words::Marked { status })
            }
        };
        (0..).zip(all).map(annotation).collect()
    })
}

proptest! {
    #[test]
    fn shards_combine_to_the_same_in_any_order_and_however_often(
        (all, shuffled) in annotations().prop_flat_map(|it| (Just(it.clone()), Just(it).prop_shuffle())),
        cut in 0..24usize,
    ) {
        let (one, other) = shuffled.split_at(cut.min(shuffled.len()));
        let mut merged = set(other);
        merged.extend(set(one).iter());
        prop_assert_eq!(&merged, &set(&all));
        prop_assert!(all.iter().all(|it| !merged.insert(it)));
    }
}
