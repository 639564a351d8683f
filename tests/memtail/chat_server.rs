//! A loopback server that plays a language model, over either protocol, and its documented failures.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

/// What the server does with one request.
#[derive(Clone)]
pub enum Play {
    /// Says this, with a count of 1,000 tokens in and 100 out.
    Say(String),
    /// Says what this makes of the request.
    Answer(fn(&Request) -> Value),
    /// A status, more headers and a body.
    Raw(u16, &'static str, Value),
    HangUp,
    /// Keeps the caller waiting until [`ChatServer::release`].
    Stall,
}

#[derive(Clone)]
pub struct Request {
    pub head: String,
    pub body: Value,
}

impl Request {
    /// The JSON that the model is asked about.
    pub fn data(&self) -> Value {
        let last = self.body["messages"].as_array().unwrap().last().unwrap();
        serde_json::from_str(last["content"].as_str().unwrap()).unwrap()
    }

    pub fn said(&self) -> Vec<String> {
        let data = self.data();
        let turns = data["conversations"].as_array().unwrap().iter().flat_map(|it| it["turns"].as_array().unwrap());
        turns.map(|turn| turn["user"].as_str().unwrap().to_owned()).collect()
    }
}

#[derive(Default)]
struct State {
    /// Once these have been played, it finds nothing.
    script: VecDeque<Play>,
    requests: Vec<Request>,
    stalled: Option<(TcpStream, Request)>,
}

pub struct ChatServer {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl ChatServer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = serve(stream, &state)));
        server
    }

    pub fn play(&self, plays: impl IntoIterator<Item = Play>) {
        self.state().script.extend(plays);
    }

    pub fn say(&self, reply: Value) {
        self.play([Play::Say(reply.to_string())]);
    }

    pub fn release(&self, reply: Value) {
        let (stream, request) = self.state().stalled.take().unwrap();
        respond(stream, 200, "", &completion(&request, &reply.to_string())).unwrap();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().requests)
    }

    pub fn has_seen(&self, text: &str) -> bool {
        self.requests().iter().any(|request| request.body.to_string().contains(text))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn serve(stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut reader, mut head, mut body) = (BufReader::new(&stream), String::new(), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    if head.starts_with("GET /v1/models ") {
        return respond(stream, 200, "", &json!({"data": [{"id": "other"}, {"id": "tiny:1b"}]}));
    }
    let request = Request { head, body: serde_json::from_str(&body)? };
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    match state.script.pop_front().unwrap_or(Play::Say(json!({"notes": []}).to_string())) {
        Play::Say(text) => respond(stream, 200, "", &completion(&request, &text))?,
        Play::Answer(answer) => respond(stream, 200, "", &completion(&request, &answer(&request).to_string()))?,
        Play::Raw(status, headers, body) => respond(stream, status, headers, &body)?,
        Play::HangUp => {}
        Play::Stall => state.stalled = Some((stream, request)),
    }
    Ok(())
}

fn completion(request: &Request, text: &str) -> Value {
    if request.head.starts_with("POST /v1/messages ") {
        let content = json!([{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": text}]);
        json!({"content": content, "stop_reason": "end_turn", "usage": {"input_tokens": 1000, "output_tokens": 100}})
    } else {
        let choice = json!({"message": {"content": text, "refusal": null}, "finish_reason": "stop"});
        json!({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}})
    }
}

fn respond(mut stream: TcpStream, status: u16, headers: &str, body: &Value) -> io::Result<()> {
    let body = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
    write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}", body.len())
}
