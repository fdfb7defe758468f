//! The HTML report, in a browser.

use std::fs;

use minillc::{OptLevel, Options};
use minillc_tests::{LUA, Scratch, checked, run};
use serde_json::{Value, json};

use crate::command::minillc_in;

const MARKUP: &str = "</script><img src=x><b>{data}&amp;<!--";

const MODULE: &str = r#"
declare void @g(i32)
define void @"NAME"(i1 %c) {
  call void @"NAME"(i1 false)
  br i1 %c, label %again, label %done
again:
  call void @g(i32 1)
  br label %done
done:
  ret void
}
define void @cold(ptr %p) {
  %n = load i32, ptr %p
  %c = icmp eq i32 %n, 5
  br i1 %c, label %slow, label %done, !prof !0
slow:
  call void @g(i32 %n)
  br label %done
done:
  ret void
}
!0 = !{!"branch_weights", i32 1, i32 9}"#;

/// What `page.js` saw of a page.
fn browse(scratch: &Scratch, page: &str) -> Value {
    let path = scratch.write("used.html", format!("{page}<script>{}</script>", include_str!("page.js")));
    // No name resolves, so the browser is offline.
    let flags = ["--headless", "--no-sandbox", "--user-data-dir=profile", "--host-resolver-rules=MAP * ~NOTFOUND"];
    let dom = run(scratch.command("chromium").args(flags).arg("--dump-dom").arg(format!("file://{}", path.display())));
    let seen = dom.split_once("<output id=\"seen\">").and_then(|(_, rest)| rest.split_once("</output>"));
    serde_json::from_str(seen.expect("the scripts ran to their end").0).expect("JSON")
}

#[test]
fn the_page_shows_times_changes_remarks_and_the_graph() {
    let scratch = Scratch::default();
    let run = minillc_in(&scratch, "-validate-each -report=page.html", &MODULE.replace("NAME", MARKUP));
    assert_eq!((run.status, &*run.errors), (0, ""));
    let seen = browse(&scratch, &fs::read_to_string(scratch.path("page.html")).unwrap());
    let has = |key: &str, parts: &[&str]| {
        let mut texts = seen[key].as_array().unwrap().iter().filter_map(Value::as_str);
        assert!(texts.any(|text| parts.iter().all(|part| text.contains(part))), "{key}: {seen:#}");
    };
    has("passes", &["block-placement"]);
    has("functions", &[MARKUP]);
    has("slowest", &[MARKUP]);
    has("changed", &["= LDRWui renamable $x0", "= LDRWui %0"]);
    has("added", &["frame-setup"]);
    has("missed_line", &["BL @", MARKUP, "this instruction is a call"]);
    let expected = json!({
        "widest_bar": 100,
        "lit": ["$w0", "$x0"],
        "remark_line": ["bb.1"],
        "blocks": [["bb.0", "", "1×"], ["bb.1", "pro+epi", "0.1×"], ["bb.2", "", "1×"]],
        "edges": 3,
        "prologue": ["bb.1"],
        "address": "#function=cold&pass=prologepilog",
        "markup": 0,
        "requests": 0,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&seen[key], value, "{key}"));
}

#[test]
fn the_page_has_a_few_functions_or_those_asked_for() {
    let shown = |functions: Option<&[&str]>| {
        let mut options = Options { html_report: true, ..checked(OptLevel::O3) };
        options.printing.functions = functions.map(|names| names.iter().map(|&name| name.to_owned()).collect());
        let page = minillc::compile(LUA.as_bytes(), &options).unwrap().report.html.unwrap();
        let data = page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
        let data: Value = serde_json::from_str(data).unwrap();
        data["functions"].as_array().unwrap().iter().map(|it| it["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(shown(None).len(), 5);
    assert_eq!(shown(Some(&["lua_settop", "absent"])), ["lua_settop"]);
}
