//! What all commands share, and the small commands.

use crate::support::{Sandbox, files_under};

#[test]
fn the_demo_follows_its_seed_and_spares_other_files() {
    let sandbox = Sandbox::new();
    let logs = ["a", "a", "b --seed 2"].map(|more| {
        sandbox.run(&format!("eventrail demo {more} --users 200")).ok();
        sandbox.read(format!("{}/events/week-03.csv", &more[..1]))
    });
    assert!(logs[0] == logs[1] && logs[0] != logs[2]);
    assert_eq!(sandbox.read("a/users.csv").lines().count(), 201);
    sandbox.write("mine/users.csv", "mine");
    sandbox.run("eventrail demo mine").fails(2, &["mine", "absent, empty"]);
    assert_eq!(sandbox.read("mine/users.csv"), "mine");
}

#[test]
fn completions_and_man_pages_hold_the_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&format!("eventrail completions {shell}")).ok().stdout.contains("verbatim"));
    }
    sandbox.run("eventrail completions bash nothing").fails(2, &["name one of eventrail"]);
    sandbox.run("eventrail man pages").ok();
    assert!(files_under(&sandbox.path("pages")).len() > 4);
    assert!(sandbox.read("pages/eventrail-show.1").contains(r"\-\-verify"));
}

#[test]
fn an_error_spells_out_control_characters() {
    let sandbox = Sandbox::new();
    for line in ["eventrail show 'a\u{1b}]0;b\u{7}'", "eventrail show a --format '\u{9b}2J\r'"] {
        let said = sandbox.run(line).stderr;
        assert!(said.starts_with("error: ") && !said.contains(|c: char| c.is_control() && c != '\n'), "{said:?}");
    }
}
