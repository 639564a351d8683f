//! Getting a model, changing it, and going on without one.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;

use crate::model_server::{CROSSED, Fault, ModelServer, VEHICLES, tiny_bert};
use crate::search::found;
use crate::support::{Sandbox, eventually, files_below};

const CAR: &str = "I parked the car outside";
const BOAT: &str = "The boat needs paint";

fn with_history(sandbox: Sandbox) -> Sandbox {
    sandbox.chat("garage", "one", 0, &[CAR]);
    sandbox.chat("harbour", "two", 0, &[BOAT]);
    sandbox
}

fn using_hub(hub: &ModelServer) -> Sandbox {
    let sandbox = with_history(Sandbox::new().with_env("HF_ENDPOINT", &hub.address));
    sandbox.settings("[embedding]\nmodel = 'tiny/bert'");
    sandbox
}

fn use_folder(sandbox: &Sandbox, folder: &str, synonyms: [[&str; 2]; 2]) {
    for (name, bytes) in tiny_bert(synonyms) {
        sandbox.write(format!("{folder}/{name}"), bytes);
    }
    sandbox.settings(format!("[embedding]\nmodel = '~/{folder}'"));
}

fn with_real_models() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let models = memtail::internals::Paths::find(Some(&sandbox.home)).unwrap().models;
    sandbox.env = std::env::vars().filter(|(name, _)| name.starts_with("HF_") || name.starts_with("SSL_")).collect();
    sandbox.with_env("MEMTAIL_MODEL_DIR", models.to_str().unwrap())
}

fn model_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    files_below(&sandbox.home.join(".cache/memtail/models"))
}

/// What `run --once` warns of, while it still succeeds.
fn warnings(sandbox: &Sandbox) -> String {
    let output = sandbox.command(&["run", "--once"]).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn keywords_work_while_the_hub_is_down_and_vectors_follow() {
    let hub = ModelServer::start(Fault::Down);
    let sandbox = using_hub(&hub);
    let _daemon = sandbox.daemon(&[]);
    eventually("status says why vectors wait", || {
        let status = sandbox.status();
        status["pending"]["embed"] == 2 && status["blocked"].as_str().is_some_and(|why| why.contains("503"))
    });
    assert_eq!(found(&sandbox, &["parked"]), [CAR]);
    assert!(found(&sandbox, &["automobile"]).is_empty());

    hub.state().fault = Fault::None;
    sandbox.catch_up();
    assert_eq!(found(&sandbox, &["automobile"]), [CAR]);
    let status = sandbox.status();
    assert!(status["blocked"].is_null() && status["model"]["installed"] == true, "{status}");
}

#[test]
fn a_cut_download_resumes_and_only_the_small_copy_stays() {
    let hub = ModelServer::start(Fault::CutsHalfway);
    let sandbox = using_hub(&hub);
    assert!(warnings(&sandbox).contains("model.safetensors was cut short"));
    hub.state().fault = Fault::None;
    sandbox.catch_up();
    assert!(matches!(&hub.downloads_of_weights()[..], [_, second] if second.contains("range: bytes=")));
    assert_eq!(found(&sandbox, &["ship"]), [BOAT]);
    assert!(!model_files(&sandbox).iter().any(|file| file.ends_with("model.safetensors")));
}

#[test]
fn weights_with_a_wrong_checksum_are_thrown_away() {
    let sandbox = using_hub(&ModelServer::start(Fault::FlipsAByte));
    assert!(warnings(&sandbox).contains("model.safetensors doesn't have the expected checksum"));
    assert!(model_files(&sandbox).iter().all(|file| file.extension().unwrap() == "json"));
}

#[test]
fn a_stalled_download_shows_progress_and_holds_up_neither_capture_nor_stopping() {
    let sandbox = using_hub(&ModelServer::start(Fault::StallsHalfway));
    let daemon = sandbox.daemon(&[]);
    eventually("half has come", || {
        let status = sandbox.status();
        status["turns"] == 2 && status["progress"]["download"]["done"].as_u64() > Some(10_000)
    });
    assert!(daemon.stop().success());
}

#[test]
fn processes_that_share_a_models_folder_download_once() {
    let (hub, models) = (ModelServer::start(Fault::None), tempfile::tempdir().unwrap());
    let users = [(); 3].map(|()| using_hub(&hub).with_env("MEMTAIL_MODEL_DIR", models.path().to_str().unwrap()));
    std::thread::scope(|scope| users.iter().for_each(|user| _ = scope.spawn(|| user.catch_up())));
    users.iter().for_each(|user| assert_eq!(found(user, &["ship"]), [BOAT]));
    assert_eq!(hub.downloads_of_weights().len(), 1);
}

#[test]
fn a_truncated_model_is_named_and_fetched_again() {
    let sandbox = using_hub(&ModelServer::start(Fault::None));
    sandbox.catch_up();
    let model = model_files(&sandbox).into_iter().find(|file| file.extension().unwrap() == "int8").unwrap();
    let whole = fs::read(&model).unwrap();
    for kept in [0, whole.len() / 2, whole.len() - 1] {
        fs::write(&model, &whole[..kept]).unwrap();
        assert_eq!(found(&sandbox, &["boat"]), [BOAT]);
        assert!(warnings(&sandbox).contains(&format!("{} is damaged: it is cut short", model.display())));
        assert_eq!(found(&sandbox, &["ship"]), [BOAT]);
    }
}

#[test]
fn a_folder_that_holds_no_usable_model_is_explained() {
    let sandbox = Sandbox::new();
    use_folder(&sandbox, "mine", VEHICLES);
    let weights = fs::read(sandbox.home.join("mine/model.safetensors")).unwrap();
    sandbox.write("mine/model.safetensors", &weights[..weights.len() - 1]);
    assert!(warnings(&sandbox).contains("mine/model.safetensors: it is cut short"));
    sandbox.write("mine/config.json", r#"{"model_type": "gpt2"}"#);
    assert!(warnings(&sandbox).contains(r#"its model_type is "gpt2""#));
}

#[test]
fn vectors_of_two_models_are_never_mixed() {
    let sandbox = with_history(Sandbox::new());
    use_folder(&sandbox, "first", VEHICLES);
    let daemon = sandbox.daemon(&[]);
    sandbox.run(&["remember", "My car is red"]);
    sandbox.catch_up();
    assert_eq!(found(&sandbox, &["automobile"]), [CAR]);
    assert!(sandbox.run(&["recall", "automobile"]).contains("My car"));

    use_folder(&sandbox, "second", CROSSED);
    daemon.signal(Signal::HUP);
    eventually("the second model answers", || found(&sandbox, &["automobile"]) == [BOAT]);
    eventually("memories have its vectors too", || sandbox.run(&["recall", "ship"]).contains("My car"));
    daemon.stop();

    // Installed, but the stored vectors are still the other's.
    sandbox.settings("[embedding]\nmodel = '~/first'");
    assert!(found(&sandbox, &["automobile"]).is_empty());
    sandbox.catch_up();
    assert_eq!(found(&sandbox, &["automobile"]), [CAR]);
}

#[test]
fn with_vectors_turned_off_nothing_waits() {
    let sandbox = with_history(Sandbox::new());
    sandbox.settings("[embedding]\nmodel = 'none'");
    assert_eq!(warnings(&sandbox), "");
    assert_eq!(sandbox.status()["pending"]["embed"], 0);
}

#[test]
fn an_endpoint_gets_its_key_but_no_secret_and_nothing_from_a_local_only_project() {
    let server = ModelServer::start(Fault::None);
    let sandbox = with_history(Sandbox::new().with_env("MY_KEY", "letmein").with_env("http_proxy", &server.address));
    sandbox.chat("private", "three", 0, &["We always use quokka for the car rota.", "I am allergic to quokka fur."]);
    sandbox.settings(format!(
        "[embedding]\napi_base = '{}/v1/'\nmodel = 'any'\napi_key_env = 'MY_KEY'\n\
         [privacy]\npatterns = ['quokka-[0-9]+']\n[projects.'~/code/private']\nlocal_only = true",
        server.address
    ));
    sandbox.run(&["remember", "--project", &sandbox.project("garage"), "The van is red"]);
    sandbox.catch_up();
    assert!(server.state().requests.iter().any(|request| request.contains("The van is red")));
    let (garage, private) = (sandbox.project("garage"), sandbox.project("private"));
    let hits = |project, query| sandbox.json(&["search", "--json", "--project", project, query]);
    assert_eq!(hits(&garage, "the automobile of quokka-77")[0]["text"], CAR);
    // Only calibration tells these apart: their raw cosine is over 0.8.
    assert_eq!(hits(&garage, "ship"), serde_json::json!([]));
    assert_eq!(hits(&private, "quokka").as_array().unwrap().len(), 2);
    assert_eq!(found(&sandbox, &["quokka"]).len(), 2);
    assert_eq!(sandbox.status()["pending"]["embed"], 0);
    for request in &server.state().requests {
        // A proxy would be asked for the whole address.
        assert!(request.starts_with("POST /v1/") && request.contains("Bearer letmein"), "{request}");
        assert!(!request.contains("quokka"), "{request}");
    }

    server.state().fault = Fault::Down;
    sandbox.chat("garage", "four", 0, &["The tyres are worn", "We always use diesel in this project."]);
    assert!(warnings(&sandbox).contains("it answered 503"));
    assert_eq!(hits(&garage, "tyres")[0]["text"], "The tyres are worn");
}

#[test]
#[ignore = "downloads two models"]
fn real_models_find_a_turn_by_its_meaning() {
    let sandbox = with_real_models();
    let texts = ["我对花生过敏", "The puppy chewed my slippers", "Invoices go out on Fridays"];
    texts.iter().zip(["a", "b", "c"]).for_each(|(text, session)| sandbox.chat("life", session, 0, &[text]));

    sandbox.catch_up();
    assert_eq!(found(&sandbox, &["peanut allergy"]), [texts[0]]);
    sandbox.settings("[embedding]\nmodel = 'intfloat/e5-small-v2'");
    sandbox.catch_up();
    assert_eq!(found(&sandbox, &["dog ate shoes"]), [texts[1]]);
}

#[test]
#[ignore = "downloads the model"]
fn the_second_opinion_is_the_same_whenever_the_model_arrives() {
    let confidences = |settings_at_first: &str| {
        let sandbox = with_real_models();
        sandbox.catch_up();
        sandbox.settings(settings_at_first);
        sandbox.chat("shop", "a", 0, &["We always deploy from the release branch", "金额一律用分做单位"]);
        let mut seen = Vec::new();
        for command in [&["run", "--once"][..], &["run", "--once"], &["rebuild"]] {
            sandbox.run(command);
            sandbox.settings("");
            seen.push(sandbox.memories().iter().map(|memory| memory["confidence"].clone()).collect::<Vec<_>>());
        }
        seen
    };
    let (at_once, late) = (confidences(""), confidences("[embedding]\nmodel = 'none'"));
    assert!(at_once[0].len() == 2 && late[0] != at_once[0], "{late:?}");
    assert!(at_once.iter().chain(&late[1..]).all(|seen| *seen == at_once[0]), "{at_once:?} {late:?}");
}

#[test]
fn the_download_goes_through_a_socks_proxy() {
    use std::io::{Read, Write};

    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5h://{}", proxy.local_addr().unwrap());
    let sandbox = Sandbox::new().with_env("HF_ENDPOINT", "http://models.invalid").with_env("ALL_PROXY", address);
    let (sender, requests) = std::sync::mpsc::channel();
    // It accepts the greeting, notes which host is asked for, and hangs up.
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let mut bytes = [0; 256];
            _ = client.read(&mut bytes).and_then(|_| client.write_all(&[5, 0])).and_then(|()| client.read(&mut bytes));
            _ = sender.send(String::from_utf8_lossy(&bytes).into_owned());
        }
    });
    sandbox.chat("shop", "a", 1, &["We always use pnpm."]);
    sandbox.catch_up();
    assert!(requests.try_iter().any(|request| request.contains("models.invalid")));
}

#[test]
fn a_prompt_gets_its_memories_by_keywords_while_the_endpoint_hangs() {
    let (sandbox, server) = (Sandbox::new(), ModelServer::start(Fault::None));
    sandbox.run(&["remember", "--project", &sandbox.project("garage"), "The van is serviced in Tartu"]);
    sandbox.settings(format!("[embedding]\napi_base = '{}/v1'\nmodel = 'any'", server.address));
    sandbox.catch_up();
    server.state().fault = Fault::NeverAnswers;
    let event = serde_json::json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "a", "cwd": sandbox.project("garage"),
        "prompt": "Where is the van serviced?",
    });
    // Less than a stage waits for the endpoint, and ample for a busy machine.
    assert!(sandbox.run_with_input(&["hook", "--deadline", "15000"], event.to_string()).contains("Tartu"));
    assert!(server.state().requests.last().unwrap().contains("Where is the van"));
}

#[test]
fn the_requests_of_one_prompt_to_a_slow_endpoint_share_one_budget() {
    let (server, sandbox) = (ModelServer::start(Fault::None), Sandbox::new());
    sandbox.run(&["remember", "--project", &sandbox.project("garage"), "The van is serviced in Tartu"]);
    sandbox.settings(format!("[embedding]\napi_base = '{}/v1'\nmodel = 'any'", server.address));
    sandbox.catch_up();
    server.state().fault = Fault::Slow;
    // Each of these takes a request or two, and together those would outlast the deadline.
    let prompt = ["wombat", "emu", "dingo", "gecko", "quokka", "numbat"]
        .map(|name| format!("Forget what I said about the {name} rota. "))
        .concat();
    let event = serde_json::json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "a", "cwd": sandbox.project("garage"),
        "prompt": format!("Where is the van serviced? {prompt}"),
    });
    let told = sandbox.run_with_input(&["hook", "--deadline", "4800"], event.to_string());
    assert!(told.contains("Tartu"), "{told}");
}
