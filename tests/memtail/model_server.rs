//! A tiny BERT, and a loopback server that plays a model hub and an embeddings endpoint.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const WIDTH: usize = 64;

/// Each model knows these words, and takes the two of a pair to mean the same.
pub const VEHICLES: [[&str; 2]; 2] = [["car", "automobile"], ["boat", "ship"]];
pub const CROSSED: [[&str; 2]; 2] = [["car", "ship"], ["boat", "automobile"]];

/// A model's files, by name.
pub fn tiny_bert(synonyms: [[&str; 2]; 2]) -> Vec<(&'static str, Vec<u8>)> {
    let marks = ["[UNK]", "[CLS]", "[SEP]"];
    let words: Vec<&str> = marks.into_iter().chain(synonyms.into_iter().flatten()).collect();
    let table = words.iter().flat_map(|word| meaning(synonyms, word));
    let mut random = fastrand::Rng::with_seed(1);
    let mut tensors = vec![
        ("embeddings.word_embeddings.weight".to_owned(), table.collect()),
        ("embeddings.position_embeddings.weight".to_owned(), vec![0.0; 32 * WIDTH]),
        ("embeddings.token_type_embeddings.weight".to_owned(), vec![0.0; WIDTH]),
    ];
    for name in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        tensors.push((format!("{name}.LayerNorm.weight"), vec![1.0; WIDTH]));
        tensors.push((format!("{name}.LayerNorm.bias"), vec![0.0; WIDTH]));
    }
    let attention = ["self.query", "self.key", "self.value", "output.dense"].map(|name| format!("attention.{name}"));
    for name in attention.iter().map(String::as_str).chain(["intermediate.dense", "output.dense"]) {
        // The attention's result is dropped, so that unknown words stay at zero.
        let size = if name == "attention.output.dense" { 0.0 } else { 0.02 };
        let weights = (0..WIDTH * WIDTH).map(|_| size * (random.f32() - 0.5)).collect();
        tensors.push((format!("encoder.layer.0.{name}.weight"), weights));
        tensors.push((format!("encoder.layer.0.{name}.bias"), vec![0.0; WIDTH]));
    }
    let bytes: Vec<Vec<u8>> =
        tensors.iter().map(|(_, floats)| floats.iter().flat_map(|float| float.to_le_bytes()).collect()).collect();
    let views = tensors.iter().zip(&bytes).map(|((name, floats), bytes)| {
        (name, TensorView::new(Dtype::F32, vec![floats.len() / WIDTH, WIDTH], bytes).unwrap())
    });

    let config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2,
        "num_hidden_layers": 1, "max_position_embeddings": 32, "vocab_size": words.len(), "layer_norm_eps": 1e-12,
    });
    let tokenizer = json!({
        "normalizer": {"type": "BertNormalizer", "lowercase": true},
        "added_tokens": marks.iter().zip(0..).map(|(mark, id)| json!({"id": id, "content": mark})).collect::<Value>(),
        "model": {"vocab": words.iter().zip(0..).map(|(word, id)| (*word, id)).collect::<Value>()},
    });
    vec![
        ("config.json", config.to_string().into()),
        ("tokenizer.json", tokenizer.to_string().into()),
        ("model.safetensors", safetensors::serialize(views, None).unwrap()),
    ]
}

/// Random for each pair that the text has a word of, and zero if it has none.
fn meaning(synonyms: [[&str; 2]; 2], text: &str) -> Vec<f32> {
    let pair = synonyms.iter().position(|pair| pair.iter().any(|word| text.contains(word)));
    let mut random = fastrand::Rng::with_seed(pair.unwrap_or(0) as u64);
    (0..WIDTH).map(|_| if pair.is_some() { random.f32() - 0.5 } else { 0.0 }).collect()
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    Down,
    NeverAnswers,
    /// Each answer is just in time for a query.
    Slow,
    /// These three befall the weights alone.
    CutsHalfway,
    StallsHalfway,
    FlipsAByte,
}

#[derive(Default)]
pub struct State {
    pub fault: Fault,
    /// Each with its headers and body.
    pub requests: Vec<String>,
    stalled: Vec<TcpStream>,
}

pub struct ModelServer {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl ModelServer {
    /// Serves [`VEHICLES`] as `tiny/bert`, and at `/v1/embeddings`.
    pub fn start(fault: Fault) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { fault, ..State::default() }));
        let server = Self { address: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        let files = tiny_bert(VEHICLES);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                _ = answer(stream, &files, &state);
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn downloads_of_weights(&self) -> Vec<String> {
        let is_one = |request: &&String| request.starts_with("GET /tiny/bert/resolve/main/model.safetensors");
        self.state().requests.iter().filter(is_one).cloned().collect()
    }
}

fn answer(mut stream: TcpStream, files: &[(&str, Vec<u8>)], state: &Mutex<State>) -> std::io::Result<()> {
    let (mut reader, mut request) = (BufReader::new(&stream), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let number = |name| request.lines().find_map(|line| line.strip_prefix(name)?.trim_end_matches('-').parse().ok());
    let (length, from): (Option<usize>, Option<usize>) = (number("content-length: "), number("range: bytes="));
    let mut sent = String::new();
    reader.take(length.unwrap_or(0) as u64).read_to_string(&mut sent)?;
    let mut state = state.lock().unwrap();
    state.requests.push(format!("{request}{sent}"));
    if state.fault == Fault::NeverAnswers {
        state.stalled.push(stream);
        return Ok(());
    }
    if state.fault == Fault::Slow {
        thread::sleep(std::time::Duration::from_millis(600));
    }

    let path = request.split(' ').nth(1).unwrap_or_default();
    let file = files.iter().find(|(name, _)| path == format!("/tiny/bert/resolve/main/{name}"));
    let (status, headers, mut body) = match (file, from) {
        _ if state.fault == Fault::Down => (503, String::new(), Vec::new()),
        _ if path == "/v1/embeddings" => (200, String::new(), embeddings(&sent)),
        (None, _) => (404, String::new(), Vec::new()),
        (Some((_, bytes)), Some(from)) => {
            (206, format!("content-range: bytes {from}-{}/{}\r\n", bytes.len() - 1, bytes.len()), bytes[from..].into())
        }
        (Some((_, bytes)), None) => {
            let sha256: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            (200, format!("x-linked-etag: \"{sha256}\"\r\n"), bytes.clone())
        }
    };
    write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len())?;
    match state.fault {
        _ if request.starts_with("HEAD") => body.clear(),
        _ if !path.ends_with("safetensors") => {}
        Fault::CutsHalfway | Fault::StallsHalfway => body.truncate(body.len() / 2),
        Fault::FlipsAByte => *body.last_mut().unwrap() ^= 1,
        Fault::None | Fault::Down | Fault::NeverAnswers | Fault::Slow => {}
    }
    if state.fault == Fault::StallsHalfway {
        state.stalled.push(stream.try_clone()?);
    }
    stream.write_all(&body)
}

/// As with many real models, every vector has a large part in common. The order is reversed, as `index` allows.
fn embeddings(request: &str) -> Vec<u8> {
    let request: Value = serde_json::from_str(request).unwrap();
    let items = request["input"].as_array().unwrap().iter().enumerate().rev().map(|(index, text)| {
        let text = text.as_str().unwrap();
        let mut random = fastrand::Rng::with_seed(memtail::Id::of([text]).0);
        let vector: Vec<f32> = meaning(VEHICLES, text).iter().map(|own| 1.0 + own + 0.3 * random.f32()).collect();
        json!({"index": index, "embedding": vector})
    });
    json!({"data": items.collect::<Value>()}).to_string().into()
}
