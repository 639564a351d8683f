//! A chat loop with a memory. Tell it "I'm allergic to peanuts", run it again, and ask what to cook.

use std::io;

use memtail::MemoryClient;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let memory = MemoryClient::new()?.project("chat:example");
    for question in io::stdin().lines() {
        let question = question?;
        if !question.trim().is_empty() {
            let answer = ask_model(&memory.load(&question)?, &question);
            memory.record(&question, &answer)?;
        }
    }
    Ok(())
}

/// Stands in for a model: it shows what one would be sent.
fn ask_model(notes: &str, question: &str) -> String {
    println!("{notes}\n{question}\n");
    "Noted.".to_owned()
}
