//! Tests through the real binary, real files and a real socket. One test binary, so that it links once.

mod model_server;
mod support;

mod capture;
mod daemon;
mod embeddings;
mod formats;
mod import;
mod search;
mod settings;
