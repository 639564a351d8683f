//! Finds the members of a JSON object or list that is already known to be valid.
//!
//! A tool's output lies four levels deep in a record. A parser would check its every escape again at each level, where
//! this only looks for the closing quote. That takes a quarter off the time to parse real transcripts.

/// The text of each item of a list, or of an object's names and values in turn.
pub fn members(json: &str) -> impl Iterator<Item = &str> {
    let mut rest = json.get(1..).unwrap_or_default();
    std::iter::from_fn(move || {
        let start = rest.bytes().position(|byte| !is_between(byte))?;
        let member;
        (member, rest) = rest[start..].split_at(value_length(&rest.as_bytes()[start..])?);
        Some(member)
    })
}

fn is_between(byte: u8) -> bool {
    matches!(byte, b',' | b':') || byte.is_ascii_whitespace()
}

/// `None` at a closing bracket.
fn value_length(json: &[u8]) -> Option<usize> {
    let (mut length, mut depth) = (0, 0_usize);
    loop {
        match json.get(length)? {
            b'"' => length += closing_quote(&json[length + 1..])? + 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.checked_sub(1)?,
            _ if depth == 0 => return json.iter().position(|&byte| is_between(byte) || matches!(byte, b'}' | b']')),
            _ => {}
        }
        length += 1;
        if depth == 0 {
            return Some(length);
        }
    }
}

fn closing_quote(string: &[u8]) -> Option<usize> {
    let backslashes_before = |quote: usize| string[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
    memchr::memchr_iter(b'"', string).find(|&quote| backslashes_before(quote) % 2 == 0)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::{Value, json};

    use super::members;

    fn any_value(random: &mut Rng, depth: u8) -> Value {
        let text = |random: &mut Rng| (0..random.usize(..6)).filter_map(|_| random.choice(PIECES)).collect::<String>();
        const PIECES: [&str; 10] = ["\\", "\"", "{", "]", ",", ":", " ", "\n", "a", "好"];
        match random.u8(..if depth == 0 { 3 } else { 5 }) {
            0 => random.choice([json!(null), json!(true), json!(-1.5e30), json!(7)]).unwrap(),
            1 | 2 => text(random).into(),
            3 => (0..random.usize(..4)).map(|_| any_value(random, depth - 1)).collect(),
            _ => (0..random.usize(..4)).map(|_| (text(random), any_value(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn they_are_those_that_a_parser_finds() {
        let mut random = Rng::with_seed(1);
        for _ in 0..2000 {
            let value = any_value(&mut random, 4);
            let expected: Vec<Value> = match &value {
                Value::Array(items) => items.clone(),
                Value::Object(fields) => fields.iter().flat_map(|(name, it)| [json!(name), it.clone()]).collect(),
                _ => continue,
            };
            for text in [format!("{value}"), format!("{value:#}")] {
                let found: Vec<Value> = members(&text).map(|member| serde_json::from_str(member).unwrap()).collect();
                assert_eq!(found, expected, "{text}");
            }
        }
    }
}
