//! Tests through the real binary, real files and a real socket. One test binary, so that it links once.

mod chat_server;
mod model_server;
mod support;

mod backup;
mod boundaries;
mod capture;
mod clocks;
mod context;
mod corrections;
mod daemon;
mod embeddings;
mod faults;
mod forget;
mod formats;
mod hook;
mod http;
mod import;
mod injections;
mod install;
#[path = "../../tools/pairs/labelled.rs"]
mod labelled;
mod layout;
mod library;
mod llm;
mod markdown;
mod mcp;
mod model;
mod pairs;
mod plugin;
mod private;
mod projects;
mod reconciling;
mod reflect;
mod reflect_automatic;
mod released;
mod review;
mod roles;
mod rules_version;
mod search;
mod selfcheck;
mod settings;
mod sync;
mod withdrawn;
mod work;
