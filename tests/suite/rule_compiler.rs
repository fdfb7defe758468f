//! The compiler of instruction tables and selection rules, as a target's author meets it.

use minillc_isel::rules::{Source, compile};

const TABLE: &str = "register-width 8\nADD | d:R = a:R b:R | add {d}, {a}, {b} | 00000001 d a b |\n";

fn compiled(table: &str, rules: &str) -> Result<String, String> {
    let generated = compile(&[Source { path: "t.table", text: table }], &[Source { path: "t.rules", text: rules }]);
    generated.map(|generated| generated.rules).map_err(|error| error.to_string())
}

#[test]
fn a_bad_rule_is_reported_with_its_line() {
    let bad = [
        ("G_ADD(a, b) => SUB a, b", "`SUB` is not an instruction"),
        ("G_ADD(a, b) => ADD a", "`ADD` has 2 inputs, not 1"),
        ("G_ADD(a) => ADD a, a", "`G_ADD` has 2 inputs"),
        ("G_PLUS(a, b) => ADD a, b", "neither a generic opcode nor a fragment"),
        ("G_ADD.q(a, b) => ADD a, b", "`q` is not a type"),
        ("G_ADD(a, G_LOAD(b)) => ADD a, b", "cannot be folded"),
        ("G_ADD(a, b => ADD a, b", "does not end with `)`"),
        ("G_ADD(a, b) ADD a, b", "expected `=>`"),
        ("G_ADD(a, b) => ADD a, c", "`c` is not defined"),
        ("G_SUB(a, 0) => ADD a, a", "an earlier rule matches everything"),
        ("for A in 1, 2", "has no `end`"),
    ];
    for (rule, message) in bad {
        let error = compiled(TABLE, &format!("// A comment.\nG_SUB(a, b) => ADD a, b\n\n{rule}\n")).unwrap_err();
        assert!(error.starts_with("t.rules:4: ") && error.contains(message), "{error}");
    }
}

#[test]
fn a_bad_row_is_reported_with_its_line() {
    let bad = [
        ("SUB | d:R = a:R | sub {d}, {a} | 0000001 d a |", "the encoding has 23 bits"),
        ("SUB | d:R = a:R | sub {d}, {b} | d a |", "there is no operand `b`"),
        ("SUB | d:R = a:R | sub | d a | quick", "`quick` is not an attribute"),
        ("ADD | | | |", "defined twice"),
    ];
    for (row, message) in bad {
        let error = compiled(&format!("{TABLE}{row}"), "").unwrap_err();
        assert!(error.starts_with("t.table:3: ") && error.contains(message), "{error}");
    }
}

#[test]
fn rules_share_their_tests_and_commute() {
    let rules =
        compiled(TABLE, "G_ADD(a, G_SHL(b, 1)) => ADD a, b\nG_SUB(a, b) => ADD a, b\nG_ADD(a, b) => ADD a, b").unwrap();
    let count = |text: &str| rules.matches(text).count();
    assert_eq!([count("G_ADD =>"), count("G_SHL =>"), count("t.rules:1"), count("t.rules:3")], [1, 2, 2, 1]);
}
