//! `MemoryClient`, which reads the environment, and so is tested in a child process with a sandbox's.

use std::env;
use std::process::Command;

use memtail::{Kind, MemoryClient, State};

use crate::support::Sandbox;

const IN_A_SANDBOX: &str = "IN_A_SANDBOX";

#[test]
fn the_client_works_with_no_daemon() {
    if env::var_os(IN_A_SANDBOX).is_some() {
        return use_the_client().unwrap();
    }
    let sandbox = Sandbox::new().with_env(IN_A_SANDBOX, "1");
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", "library::the_client_works_with_no_daemon"]).env_clear();
    let output = child.env("HOME", &sandbox.home).envs(sandbox.env.clone()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(sandbox.memory("peanuts")["role"], "cook");
}

fn use_the_client() -> Result<(), memtail::Error> {
    let client = |role| MemoryClient::new().map(|client| client.project("chat:kitchen").role(role));
    let cook = client("cook")?;
    cook.record("Remember that I am allergic to peanuts.", "Noted.")?;
    assert!(client("cook")?.load("Am I allergic to peanuts?")?.contains("allergic to peanuts"));
    assert_eq!(client("waiter")?.load("Am I allergic to peanuts?")?, "");

    let oven = cook.remember("The oven runs ten degrees hot.")?;
    assert_eq!(cook.recall("oven", 1)?, std::slice::from_ref(&oven));
    let refusal = cook.done(oven.id).unwrap_err();
    assert!(refusal.to_string().contains("not a todo") && refusal.kind() == memtail::ErrorKind::Invalid);

    let todo = cook.remember_as(Kind::Todo, "Order flour")?;
    assert_eq!(cook.todos()?, std::slice::from_ref(&todo));
    assert_eq!(cook.done(todo.id)?.state, State::Done);
    assert!(cook.todos()?.is_empty());
    Ok(())
}
