//! Instruction files: what is left out for them, lines that are out of date, importing and exporting.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Sandbox, text_of};

const PNPM: &str = "Always use pnpm, never npm";

const FILE: &str = "\
---
description: Shop
---
# Shop

@docs/more.md

This file provides guidance to Claude Code (claude.ai/code) when working with code in this repository.

## Rules

- **Always** use pnpm,
  never npm.
- Before a release:
  1. bump `__version__` in src/**/*.py
  2. tag it
- [ ] Renew the certificate
- [x] Move to Postgres

<important>
提交信息用中文写。
不要修改 vendor 目录。
</important>

## Don't

* Push to main <!-- really -->

## Commands

Run the tests with:

```sh
make test
```

| Task | Command |
|---|---|
| Lint | `make lint` |
";

const RULES: [&str; 9] = [
    "Always use pnpm, never npm.",
    "Before a release: bump `__version__` in src/**/*.py",
    "Before a release: tag it",
    "Commands: Run the tests with: `make test`",
    "Commands: Task: Lint; Command: `make lint`",
    "Don't: Push to main",
    "Renew the certificate",
    "不要修改 vendor 目录。",
    "提交信息用中文写。",
];

impl Sandbox {
    /// Whether a new conversation in a folder of the shop hears the rule about pnpm.
    fn hears_pnpm(&self, client: &str, folder: &str) -> bool {
        self.prompt_in(client, folder, "", "Which package manager do we use?").to_string().contains("pnpm")
    }

    fn outdated_lines(&self) -> Vec<(u64, String)> {
        let queue = self.json(&["review", "--json"]);
        let items = queue["items"].as_array().unwrap().iter().filter(|item| item["reason"] == "outdated_line");
        items.map(|item| (item["line"]["number"].as_u64().unwrap(), text_of(&item["memory"]))).collect()
    }
}

fn with_the_rule() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("code/shop/.git/HEAD", "ref: refs/heads/main\n");
    sandbox.run(&["remember", PNPM, "--project", &sandbox.project("shop")]);
    sandbox
}

#[test]
fn a_client_is_not_told_what_it_loads_by_itself() {
    let sandbox = with_the_rule();
    let _daemon = sandbox.daemon(&[]);
    let memory = format!(
        ".claude/projects/{}/memory/MEMORY.md",
        sandbox.project("shop").replace(|it: char| !it.is_alphanumeric(), "-")
    );
    for (file, folder, loading) in [
        ("code/shop/CLAUDE.md", "shop", &["claude-code", "opencode"][..]),
        ("code/shop/AGENTS.md", "shop/web", &["codex", "opencode"]),
        ("code/shop/GEMINI.md", "shop", &["gemini"]),
        ("code/shop/web/CLAUDE.md", "shop", &[]),
        ("code/CLAUDE.md", "shop", &["claude-code"]),
        ("code/AGENTS.md", "shop", &[]),
        ("code/shop/.claude/rules/js/tools.md", "shop", &["claude-code"]),
        (".codex/AGENTS.md", "shop", &["codex"]),
        (&memory, "shop/web", &["claude-code"]),
    ] {
        let path = sandbox.write(file, "\u{feff}## Tools\r\n\r\n* Please use `PNPM`; **never** npm.\r\n");
        for client in ["claude-code", "codex", "gemini", "opencode", "cline"] {
            assert_eq!(sandbox.hears_pnpm(client, folder), !loading.contains(&client), "{client} with {file}");
        }
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn it_is_told_whatever_a_file_does_not_surely_say() {
    let sandbox = with_the_rule();
    sandbox.write("code/shop/docs/tools.md", format!("- {PNPM}\n\n@../CLAUDE.md"));
    for (contents, is_told) in [
        ("See @docs/tools.md".to_owned(), false),
        ("See `@docs/tools.md`".to_owned(), true),
        ("- Always use npm, never pnpm".to_owned(), true),
        ("- Use pnpm".to_owned(), true),
        ("- We use pnpm, not npm, in this repo.".to_owned(), false),
        ("- IMPORTANT: You must use pnpm, never npm here".to_owned(), false),
        ("- We used to use pnpm, never npm".to_owned(), true),
        ("- Use pnpm, never npm, in this folder".to_owned(), true),
        (format!("## Old rules\n- {PNPM}"), true),
        (format!("In web/ only:\n- {PNPM}"), true),
        (format!("<!--\n- {PNPM}\n-->"), true),
        (format!("---\npaths: web/**\n---\n- {PNPM}"), true),
        (format!("Be brief. {PNPM}. Be kind."), false),
    ] {
        sandbox.write("code/shop/CLAUDE.md", &contents);
        assert_eq!(sandbox.hears_pnpm("claude-code", "shop"), is_told, "{contents}");
    }
    let transcript = "/storage/GitHub.copilot-chat/transcripts/1.jsonl";
    let event = json!({"hook_event_name": "UserPromptSubmit", "cwd": sandbox.project("shop"), "prompt": "Add a page", "transcript_path": transcript});
    assert!(sandbox.run_with_input(&["hook", "--deadline", "60000"], event.to_string()).contains("pnpm"));
    let utf16 = format!("\u{feff}- {PNPM}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sandbox.write("code/shop/GEMINI.md", utf16);
    assert!(sandbox.hears_pnpm("gemini", "shop"));
    sandbox.write("code/shop/.claude/settings.local.json", r#"{"claudeMdExcludes": ["**"]}"#);
    assert!(sandbox.hears_pnpm("claude-code", "shop"));
    sandbox.write("code/shop/AGENTS.md", format!("{}\n- {PNPM}", "Filler.\n".repeat(5000)));
    assert!(sandbox.hears_pnpm("codex", "shop"));
}

#[test]
fn a_line_that_the_user_has_contradicted_is_pointed_out_until_it_is_mended() {
    let sandbox = Sandbox::new();
    let contents = "# Shop\n\n- Indent with tabs\n- Our database is MySQL\n- Staging is on port 8081\n";
    let file = sandbox.write("code/shop/AGENTS.md", contents);
    sandbox.chat("shop", "a", 2, &["We moved our database from MySQL to Postgres."]);
    sandbox.chat("shop", "b", 1, &["Production is on port 8443."]);
    sandbox.catch_up();
    assert_eq!(sandbox.outdated_lines(), [(4, "We moved our database from MySQL to Postgres".into())]);
    assert!(sandbox.run(&["review"]).contains("~/code/shop/AGENTS.md:4 may be out of date"));

    sandbox.run(&["review", "dismiss", &sandbox.id("Postgres")]);
    assert_eq!(sandbox.outdated_lines(), []);
    sandbox.run(&["review", "undo"]);
    assert_eq!((sandbox.outdated_lines().len(), fs::read_to_string(&file).unwrap()), (1, contents.into()));
    fs::write(file, contents.replace("MySQL", "Postgres")).unwrap();
    assert_eq!(sandbox.outdated_lines(), []);
}

#[test]
fn each_rule_of_a_file_becomes_one_memory_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::new();
    for contents in
        [FILE.replace("* ", "*\u{a0}").into(), format!("\u{feff}{}", FILE.replace('\n', "\r\n")).into_bytes(), utf16]
    {
        let file = sandbox.write("code/shop/CLAUDE.md", contents);
        assert!(sandbox.run(&["import", file.to_str().unwrap()]).contains("9 new memories for shop"));
        assert!(sandbox.run(&["import", file.to_str().unwrap()]).contains("0 new memories for shop; 9 were known"));
        sandbox.run(&["rebuild"]);
        assert_eq!(sandbox.active(), RULES);
        assert!(sandbox.memories().iter().all(|memory| memory["project"] == sandbox.project("shop")));
        assert_eq!(sandbox.memory("certificate")["kind"], "todo");
        assert!(sandbox.run(&["why", &sandbox.id("tag it")]).contains("imported from CLAUDE.md, line 16"));
        sandbox.run(&["review", "undo"]);
        assert_eq!(sandbox.memories(), [] as [Value; 0]);
    }
}

#[test]
fn importing_again_follows_the_file() {
    let sandbox = Sandbox::new();
    let import = |rules: &[&str]| {
        let list: String = rules.iter().map(|rule| format!("- {rule}\n")).collect();
        let file = sandbox.write("code/shop/AGENTS.md", format!("## How the billing service names things\n{list}"));
        sandbox.run(&["import", file.to_str().unwrap()]);
        let mut active: Vec<String> = sandbox.active().iter().map(|it| it.split_once(": ").unwrap().1.into()).collect();
        active.sort();
        assert_eq!(active, rules);
    };
    import(&["Keep names plain", "Keep names short"]);
    import(&["Keep names short", "Tables are in snake_case"]);
    import(&["Keep names plain", "Tables are in snake_case", "Views are in camelCase"]);
}

#[test]
fn an_import_takes_no_secret_and_no_conversation() {
    let sandbox = Sandbox::new();
    let import = |name: &str, contents: &str| {
        let output = sandbox.command(&["import", sandbox.write(name, contents).to_str().unwrap()]).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let own = "- Be brief\n- The password is hunter2-Xk9!q\n\n<private>\n- I have asthma\n</private>\n";
    let (is_done, remarks) = import(".claude/CLAUDE.md", own);
    assert!(is_done && remarks.starts_with("Line 2 was left out: it holds what looks like a secret"), "{remarks}");
    for (contents, why) in [
        ("# Chat\n\n## User\nFix the cart\n\n## Assistant\nI always use tabs.\n".to_owned(), "reads as a conversation"),
        ("# Title\n".to_owned(), "holds no instructions"),
        ((0..501).map(|number| format!("- Rule {number}\n")).collect(), "at most 500"),
        ("x".repeat(300_000), "at most 256 KiB"),
    ] {
        let (is_done, remarks) = import("notes.md", &contents);
        assert!(!is_done && remarks.contains(why), "{remarks}");
    }
    assert_eq!(sandbox.active(), ["Be brief"]);
    assert!(sandbox.memory("brief")["project"].is_null());
}

#[test]
fn the_exported_list_is_what_a_client_then_loads_and_holds_nothing_of_the_person() {
    let sandbox = with_the_rule();
    let shop = sandbox.project("shop");
    sandbox.run(&["remember", "--kind=fact", "--project", &shop, "# marks a draft in @README.md <!-- and no more"]);
    sandbox.run(&["remember", "--kind=todo", "--project", &shop, "Renew the certificate"]);
    sandbox.run(&["remember", "--all-projects", "I am vegetarian"]);
    let list = sandbox.run(&["export", "--markdown", "--project", &shop]);
    assert_eq!(list, format!("- {PNPM}\n- \\# marks a draft in `@README.md` \\<!-- and no more\n"));
    assert!(
        sandbox
            .run(&["export", "--markdown", "--all-projects"])
            .starts_with("## Everywhere\n\n- I am vegetarian\n\n## shop\n")
    );

    sandbox.write("code/shop/CLAUDE.md", list);
    let told = sandbox.run(&["context", "--project", &shop, "--client", "claude-code"]);
    assert!(told.contains("certificate") && !told.contains("pnpm") && !told.contains("draft"), "{told}");
}

#[test]
fn adding_a_line_keeps_the_link_and_refuses_a_file_that_would_hide_it() {
    let sandbox = with_the_rule();
    let (shared, id) = (sandbox.write("code/shop/AGENTS.md", "Example:\n\n```sh\nmake\n"), sandbox.id("pnpm"));
    assert!(sandbox.fail(&["review", "add_to_file", &id]).contains("ends inside a block of code"));

    let real = sandbox.write("dotfiles/agents.md", "# 商店\n\n请用中文回答。\n");
    fs::remove_file(&shared).unwrap();
    symlink(&real, &shared).unwrap();
    sandbox.run(&["review", "add_to_file", &id]);
    let added = format!("# 商店\n\n请用中文回答。\n\n## 常用要求\n\n- {PNPM}\n");
    assert!(shared.is_symlink() && fs::read_to_string(&real).unwrap() == added);

    fs::write(&real, format!("{added}- Mine\n")).unwrap();
    assert!(sandbox.run(&["review", "undo"]).contains("the line stays"));
    assert!(fs::read_to_string(&real).unwrap().ends_with("- Mine\n"));
}
