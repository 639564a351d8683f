//! The daemon's life, and its socket.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixDatagram, UnixStream};

use rustix::process::Signal;

use crate::support::{Sandbox, eventually};

#[test]
fn reading_commands_create_nothing_and_status_exits_3() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.command(&["status"]).output().unwrap().status.code(), Some(3));
    assert_eq!(sandbox.run(&["list", "--json"]), "[]\n");
    assert!(!sandbox.data().exists());
}

#[test]
fn start_and_stop_report_the_truth() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["stop"]).contains("not running"));
    assert!(sandbox.run(&["start"]).contains("started"));
    assert!(sandbox.run(&["start"]).contains("already running"));
    assert!(sandbox.run(&["status"]).contains("running (pid"));
    assert!(sandbox.run(&["stop"]).contains("stopped"));
    assert_eq!(sandbox.status()["running"], false);

    sandbox.settings("[retrieval]\ntop_k = \"three\"\n");
    let complaint = sandbox.fail(&["start"]);
    assert!(complaint.contains("didn't start") && complaint.contains("line 2"), "{complaint}");
}

#[test]
fn a_second_daemon_is_refused_and_leaves_the_first_alone() {
    let sandbox = Sandbox::new();
    let first = sandbox.daemon(&[]);
    assert!(sandbox.fail(&["run"]).contains(&format!("already running (pid {})", first.0.id())));
    assert_eq!(sandbox.status()["pid"], first.0.id());
    assert!(first.stop().success());
    assert!(!sandbox.data().join("memtail.sock").exists());
}

#[test]
fn a_daemon_starts_over_the_socket_of_a_killed_one() {
    let sandbox = Sandbox::new();
    drop(sandbox.daemon(&[]));
    assert_eq!(sandbox.status()["running"], false);
    let second = sandbox.daemon(&[]);
    assert_eq!(sandbox.status()["pid"], second.0.id());
}

#[test]
fn a_starting_daemon_waits_for_a_command_that_holds_the_store() {
    let sandbox = Sandbox::new();
    sandbox.catch_up();
    let command = File::open(sandbox.data().join("writer.lock")).unwrap();
    command.lock().unwrap();
    let _daemon = sandbox.spawn_daemon(&[]);
    eventually("the daemon has begun", || sandbox.data().join("daemon.lock").exists());
    assert_eq!(sandbox.status()["running"], false);
    command.unlock().unwrap();
    eventually("the daemon answers", || sandbox.status()["running"] == true);
}

#[test]
fn systemd_hears_ready_once_the_socket_answers() {
    let sandbox = Sandbox::new();
    let path = sandbox.home.join("notify");
    let manager = UnixDatagram::bind(&path).unwrap();
    let sandbox = sandbox.with_env("NOTIFY_SOCKET", path.to_str().unwrap());
    let _daemon = sandbox.spawn_daemon(&[]);
    let mut message = [0; 64];
    let length = manager.recv(&mut message).unwrap();
    assert_eq!(&message[..length], b"READY=1\n");
    assert_eq!(sandbox.status()["running"], true);
}

#[test]
fn a_long_data_path_still_gets_a_socket() {
    let sandbox = Sandbox::new();
    let deep = sandbox.home.join("d".repeat(120));
    let sandbox = sandbox.with_env("MEMTAIL_HOME", deep.to_str().unwrap());
    let daemon = sandbox.daemon(&[]);
    assert_eq!(sandbox.ask(r#"{"v":1,"op":"status"}"#)["ok"]["home"], deep.to_str().unwrap());
    daemon.stop();
}

#[test]
fn sighup_keeps_the_old_settings_when_the_new_ones_are_wrong() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.daemon(&[]);
    sandbox.settings("[retreival]\n");
    daemon.signal(Signal::HUP);
    eventually("status names the mistake", || sandbox.run(&["status"]).contains("did you mean `retrieval`"));
}

#[test]
fn bad_requests_get_errors_that_name_the_cause() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&[]);
    for (request, cause) in [
        ("hello", "one line such as"),
        (r#"{"v":2,"op":"status"}"#, "protocol 1"),
        (r#"{"v":1,"op":"dance"}"#, "no operation \"dance\""),
        (r#"{"v":1,"op":"list","args":{"kind":"poem"}}"#, "not one of: fact"),
    ] {
        let response = sandbox.ask(request);
        assert!(response["error"].as_str().unwrap().contains(cause) && response["kind"] == "invalid", "{response}");
    }
    assert_eq!(sandbox.ask(r#"{"v":1,"op":"why","args":{"id":"abcdef12"}}"#)["kind"], "not_found");
}

#[test]
fn stalled_flooding_and_oversized_clients_lock_nobody_out() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.daemon(&[]);
    let socket = sandbox.data().join("memtail.sock");

    let stall = |_| UnixStream::connect(&socket).inspect(|mut client| _ = client.write_all(b"{\"v\":1,")).unwrap();
    let _stalled: Vec<UnixStream> = (0..200).map(stall).collect();

    let mut flooding = sandbox.connect();
    flooding.set_nonblocking(true).unwrap();
    let sent = (0..20_000).take_while(|_| flooding.write_all(b"{\"v\":1,\"op\":\"health\"}\n").is_ok()).count();
    assert!(sent > 0);

    let mut oversized = sandbox.connect();
    _ = oversized.write_all(&vec![b'x'; 17 << 20]);
    assert!(BufReader::new(oversized).lines().next().unwrap().unwrap().contains("limit of 16 MiB"));

    assert_eq!(sandbox.status()["running"], true);
}

#[test]
fn the_unit_needs_no_privilege_or_user_namespace() {
    let allowed = "Description Type ExecStart ExecReload Restart RestartSec TimeoutStopSec Nice CPUWeight \
                   IOSchedulingClass IOSchedulingPriority UMask LimitCORE NoNewPrivileges LockPersonality \
                   RestrictNamespaces RestrictRealtime RestrictSUIDSGID RestrictAddressFamilies \
                   SystemCallArchitectures SystemCallFilter SystemCallErrorNumber WantedBy";
    for (key, _) in
        fs::read_to_string("systemd/memtail.service").unwrap().lines().filter_map(|line| line.split_once('='))
    {
        assert!(allowed.split_whitespace().any(|known| known == key), "{key} may keep a user unit from starting");
    }
}

#[test]
fn the_unit_lets_gits_credential_helpers_run() {
    let unit = fs::read_to_string("systemd/memtail.service").unwrap();
    let families = unit.lines().find(|line| line.starts_with("RestrictAddressFamilies=")).unwrap();
    assert!(families.contains("AF_VSOCK") && !unit.contains("MemoryDenyWriteExecute"));
}
