//! The page's files, which are part of the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

macro_rules! included {
    ($($name:literal),+ $(,)?) => { [$(($name, include_str!(concat!("page/", $name)))),+] };
}

pub fn files() -> Router {
    let files = included![
        "index.html",
        "icon.svg",
        "base.css",
        "content.css",
        "frame.css",
        "views.css",
        "app.js",
        "changes.js",
        "dialogs.js",
        "dom.js",
        "errors.js",
        "forget.js",
        "form.js",
        "highlight.js",
        "icons.js",
        "keys.js",
        "list.js",
        "memory.js",
        "panel.js",
        "parts.js",
        "projects.js",
        "route.js",
        "server.js",
        "sidebar.js",
        "words.js",
        "panels/conversation.js",
        "panels/injection.js",
        "panels/memory.js",
        "views/conversations.js",
        "views/memories.js",
        "views/notes.js",
        "views/prompt.js",
        "views/reflections.js",
        "views/review.js",
        "views/timeline.js",
    ];
    files.into_iter().fold(Router::new(), |routes, (name, text)| {
        let (path, kind) = match name.rsplit('.').next() {
            Some("html") => ("", "text/html; charset=utf-8"),
            Some("css") => (name, "text/css; charset=utf-8"),
            Some("svg") => (name, "image/svg+xml"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        routes.route(&format!("/{path}"), get(([(header::CONTENT_TYPE, kind)], text)))
    })
}
