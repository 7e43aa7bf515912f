//! Files that the released jlopt and its export script wrote. Users have such files, so these are never edited.

use serde_json::Value;

use crate::Place;

#[test]
fn its_runtime_profiles_load_with_every_fact_and_pool() {
    let place = Place::new();
    for saved in [include_str!("released/probed-1.12.json"), include_str!("released/printed-1.10.json")] {
        place.write("profile.json", saved);
        // No profile is built in for this spelling, so all of it comes from the file.
        let known = place.run_with("--runtime=profile.json -mtriple=amd64-unknown-linux-gnu --print-runtime", "", b"");
        let [saved, known]: [Value; 2] = [saved, &known.text()].map(|json| serde_json::from_str(json).unwrap());
        assert_eq!(known["pools"], saved["pools"]);
        for (fact, value) in saved["facts"].as_object().unwrap() {
            assert_eq!(&known["facts"][fact], value, "{fact}");
        }
    }
}

#[test]
fn its_type_descriptions_load() {
    let place = Place::new();
    place.write("types.json", include_str!("released/types-1.12.json"));
    let printed = place.run("--types=types.json --print-type=DateTime").text();
    assert!(printed.starts_with("[1 x [1 x [1 x i64]]]\nDateTime: size 8, alignment 8\n"), "{printed}");
}
