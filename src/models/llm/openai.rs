//! OpenAI's chat completions, which Ollama, LM Studio, llama.cpp and most gateways speak too.

use serde_json::{Value, json};

use super::{Completion, Dialect, Fault, Question, Usage};
use crate::config::LanguageModel;

pub const PATH: &str = "chat/completions";
pub const OLD_LIMIT: &str = "max_tokens";
pub const NEW_LIMIT: &str = "max_completion_tokens";

/// It sets no temperature, which reasoning models refuse.
pub(super) fn request(model: &LanguageModel, question: &Question, dialect: Dialect) -> Value {
    let mut body = json!({
        "model": model.name,
        "messages": [{"role": "system", "content": question.instructions}, {"role": "user", "content": question.data}],
        dialect.limit_field: model.reply_tokens,
    });
    if dialect.takes_schema {
        let format = json!({"name": "reply", "strict": true, "schema": question.schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    body
}

pub fn read(reply: &Value) -> Completion {
    let (choice, usage) = (&reply["choices"][0], &reply["usage"]);
    let refuses = choice["message"]["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty());
    let text = match choice["finish_reason"].as_str() {
        _ if !reply["choices"].is_array() => Err(Fault::OtherProtocol),
        _ if refuses => Err(Fault::Refused),
        Some("content_filter") => Err(Fault::Refused),
        Some("length") => Err(Fault::CutOff),
        _ => match &choice["message"]["content"] {
            Value::String(text) => Ok(text.clone()),
            // Mistral may send chunks, with its thinking in those of another type.
            Value::Array(chunks) => Ok(chunks.iter().filter_map(|chunk| chunk["text"].as_str()).collect()),
            _ => Err(Fault::Nonsense),
        },
    };
    let counts = usage["prompt_tokens"].as_u64().zip(usage["completion_tokens"].as_u64());
    Completion { text, usage: counts.map(|(input, output)| Usage { input, output }) }
}
