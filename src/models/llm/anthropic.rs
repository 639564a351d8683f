//! Anthropic's Messages protocol.

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use super::{Completion, Dialect, Fault, Question, Usage};
use crate::config::LanguageModel;

pub const PATH: &str = "messages";

pub fn with_headers(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    let request = request.header("anthropic-version", "2023-06-01");
    match key {
        Some(key) => request.header("x-api-key", key),
        None => request,
    }
}

/// The request has no temperature and no prefilled reply, both of which newer models refuse.
pub(super) fn request(model: &LanguageModel, question: &Question, dialect: Dialect) -> Value {
    let mut body = json!({
        "model": model.name,
        "max_tokens": model.reply_tokens,
        "system": question.instructions,
        "messages": [{"role": "user", "content": question.data}],
    });
    if dialect.takes_schema {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": question.schema}});
    }
    body
}

pub fn read(reply: &Value) -> Completion {
    // Blocks of thinking come first.
    let last_text = reply["content"].as_array().into_iter().flatten().rfind(|block| block["type"] == "text");
    let text = match reply["stop_reason"].as_str() {
        None => Err(Fault::OtherProtocol),
        Some("end_turn") => {
            last_text.and_then(|block| block["text"].as_str()).map(str::to_owned).ok_or(Fault::Nonsense)
        }
        Some("max_tokens" | "model_context_window_exceeded") => Err(Fault::CutOff),
        Some("refusal") => Err(Fault::Refused),
        Some(_) => Err(Fault::Nonsense),
    };
    Completion { text, usage: usage(&reply["usage"]) }
}

pub fn usage(counts: &Value) -> Option<Usage> {
    let count = |name: &str| counts[name].as_u64();
    let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"].into_iter().filter_map(count);
    let input = count("input_tokens").map(|input| cached.fold(input, u64::saturating_add));
    input.zip(count("output_tokens")).map(|(input, output)| Usage { input, output })
}
