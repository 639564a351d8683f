//! `codex exec`. Its flags don't keep the user's instructions and tools out, so it gets a home folder of its own.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::{failure, run};
use crate::config::{HeadlessSettings, clients};
use crate::language::text;
use crate::models::llm::{Completion, Failure, Fault, Question, Usage};

const SETTINGS: &str = r#"
model_reasoning_effort = "low"
project_doc_max_bytes = 0
web_search = "disabled"
include_environment_context = false
include_permissions_instructions = false
skills.bundled.enabled = false
agents.enabled = false
analytics.enabled = false
tools.experimental_request_user_input.enabled = false

[features]
shell_tool = false
view_image = false
hooks = false
plugins = false
apps = false
goals = false
image_generation = false
shell_snapshot = false
unbounded_connection_retries = false
"#;

/// The user's settings that say where requests go, and who signs them.
const INHERITED: [&str; 6] =
    ["model", "model_provider", "model_providers", "openai_base_url", "chatgpt_base_url", "forced_login_method"];

pub fn ask(
    settings: &HeadlessSettings,
    question: &Question,
    prompt: String,
    folder: &Path,
) -> Result<Completion, Failure> {
    let (home, work) = (folder.join("home"), folder.join("work"));
    [&home, &work].into_iter().try_for_each(fs::create_dir)?;
    let users = clients::codex(&env::home_dir().unwrap_or_default());
    // A link and not a copy, since a token that is refreshed has to reach the user's own file.
    symlink(users.join("auth.json"), home.join("auth.json"))?;
    let codex = |arguments: &[&str], input| {
        let mut command = Command::new(&settings.program);
        command.args(arguments).env("HOME", &home).env("CODEX_HOME", &home).current_dir(&work);
        run(&mut command, input, settings.timeout)
    };

    let theirs: toml::Table =
        text::read_file(&users.join("config.toml")).unwrap_or_default().parse().unwrap_or_default();
    let mut ours: toml::Table = SETTINGS.parse().expect("the settings are valid");
    ours.extend(theirs.into_iter().filter(|(key, _)| INHERITED.contains(&key.as_str())));
    let wanted = settings.model.as_deref().or_else(|| ours.get("model")?.as_str());
    let catalog = serde_json::from_slice(&codex(&["debug", "models", "--bundled"], String::new())?.stdout);
    let model = without_tools(&catalog.unwrap_or_default(), wanted).ok_or(Fault::ClientFailed)?;
    ours.insert("model".to_owned(), model["slug"].as_str().unwrap_or_default().into());
    for (key, contents) in [
        ("model_instructions_file", question.instructions.clone()),
        ("model_catalog_json", json!({"models": [model]}).to_string()),
    ] {
        fs::write(home.join(key), contents)?;
        ours.insert(key.to_owned(), home.join(key).to_string_lossy().as_ref().into());
    }
    fs::write(home.join("config.toml"), ours.to_string())?;
    fs::write(home.join("schema.json"), question.schema.to_string())?;

    let flags = ["exec", "--strict-config", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", "--json"];
    let output = codex(&[&flags[..], &["--output-schema=../home/schema.json", "-"]].concat(), prompt)?;
    let events: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect();
    let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
    let message = events.iter().rfind(|event| event["item"]["type"] == "agent_message");
    match (last("turn.completed"), last("turn.failed")) {
        (Some(completed), None) if output.status.success() => {
            let count = |name: &str| completed["usage"][name].as_u64();
            let text = message.and_then(|event| event["item"]["text"].as_str()).map(str::to_owned);
            let usage =
                count("input_tokens").zip(count("output_tokens")).map(|(input, output)| Usage { input, output });
            Ok(Completion { text: text.ok_or(Fault::Nonsense), usage })
        }
        (_, Some(failed)) => Err(failure(None, failed["error"]["message"].as_str().unwrap_or_default())),
        _ => Err(failure(None, &String::from_utf8_lossy(&output.stderr))),
    }
}

/// The catalog's entry for a model, less the tools that an entry adds. An unlisted model borrows the first one's.
fn without_tools(catalog: &Value, wanted: Option<&str>) -> Option<Value> {
    let models = catalog["models"].as_array()?;
    let listed = models.iter().find(|model| model["slug"].as_str() == wanted);
    let mut model = listed.or_else(|| models.iter().min_by_key(|model| model["priority"].as_i64()))?.clone();
    for field in ["apply_patch_tool_type", "tool_mode", "multi_agent_version"] {
        model[field] = Value::Null;
    }
    model["experimental_supported_tools"] = json!([]);
    if let Some(wanted) = wanted {
        model["slug"] = wanted.into();
    }
    Some(model)
}
