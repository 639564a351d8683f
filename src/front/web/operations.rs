//! The operations that HTTP can reach, each as `POST /v1/NAME`.
//! None of them reads or writes a file of the caller's choice.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{MAX_BODY, refusal};
use crate::base::error::{ErrorKind, panicked};
use crate::domain::project::Project;
use crate::pipeline::forget::request::check_purge;
use crate::service::daemon::client::Client;
use crate::service::{
    Operation, {self as op},
};

type Body = Result<Bytes, BytesRejection>;

/// How a caller names projects.
#[derive(Clone, Copy, PartialEq)]
enum ProjectNames {
    /// By any of the project's folders.
    Folders,
    /// Exactly as `projects` lists them. Resolving a name again could give a repository that now encloses the folder.
    Listed,
}

macro_rules! routes {
    ($names:expr; $($operation:ident),+ $(,)?) => {
        Router::new()
            $(.route(&format!("/v1/{}", op::$operation::NAME), post(|client, body| answer::<op::$operation>(client, $names, body))))+
            .route("/v1/forget", post(|client, body| forget(client, $names, body)))
    };
}

/// `openapi.json` describes these.
pub fn for_programs() -> Router<Arc<Client>> {
    routes![
        ProjectNames::Folders;
        AnswerReview,
        Brief,
        Context,
        Done,
        GetConversation,
        ListQuestions,
        Log,
        Recall,
        RecordTurns,
        Remember,
        Search,
        Todos,
        UndoReview,
    ]
}

pub fn for_the_page() -> Router<Arc<Client>> {
    routes![
        ProjectNames::Listed;
        AnswerReview,
        Browse,
        Context,
        Edit,
        GetConversation,
        GetNotes,
        ListConversations,
        ListInjections,
        ListProjects,
        ListQuestions,
        ListReflections,
        Log,
        Poll,
        ReadAround,
        ReadConversation,
        Recall,
        Remember,
        Search,
        Timeline,
        UndoReflection,
        UndoReview,
        Why,
    ]
    .route("/v1/working_project", post(working_project))
}

/// The project of the folder in which `memtail ui` was run.
async fn working_project(State(client): State<Arc<Client>>) -> Json<Option<Project>> {
    Json(tokio::task::spawn_blocking(move || client.locate(".").ok()).await.unwrap_or_default())
}

async fn answer<Op: Operation>(State(client): State<Arc<Client>>, names: ProjectNames, body: Body) -> Response {
    respond(client, names, body, |client, project, operation: Op| client.call_in(project, operation)).await
}

async fn forget(State(client): State<Arc<Client>>, names: ProjectNames, body: Body) -> Response {
    respond(client, names, body, |client, _, request: op::Forget| {
        let report = client.forget(&request, Client::call)?;
        let is_of_one_project = request.purge.is_some() || request.scope.project.is_some();
        if is_of_one_project { report.check_complete().map(|()| report) } else { Ok(report) }
    })
    .await
}

async fn respond<Op: Operation>(
    client: Arc<Client>,
    names: ProjectNames,
    body: Body,
    call: impl FnOnce(&Client, Option<&Project>, Op) -> Result<Op::Reply> + Send + 'static,
) -> Response {
    let body = match body {
        Ok(body) => body,
        Err(refused) if refused.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            return refusal(refused.status(), format!("the request is over the limit of {} MiB", MAX_BODY >> 20));
        }
        Err(refused) => return refusal(refused.status(), refused.body_text()),
    };
    let work = tokio::task::spawn_blocking(move || match parse::<Op>(&client, names, &body) {
        Err(error) if ErrorKind::of(&error) == ErrorKind::Invalid => {
            refusal(StatusCode::BAD_REQUEST, format!("{error:#}"))
        }
        Err(error) => failure(&error),
        Ok((project, operation)) => match call(&client, project.as_ref(), operation) {
            Ok(reply) => Json(reply).into_response(),
            Err(error) => failure(&error),
        },
    });
    work.await.unwrap_or_else(|_| failure(&panicked()))
}

fn failure(error: &anyhow::Error) -> Response {
    let kind = ErrorKind::of(error);
    let status = match kind {
        ErrorKind::Invalid | ErrorKind::NotFound => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::StorageFull => StatusCode::INSUFFICIENT_STORAGE,
        ErrorKind::Storage | ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, Json(serde_json::json!({"error": format!("{error:#}"), "kind": kind}))).into_response()
}

/// The operation, and the project whose store it is for.
fn parse<Op: Operation>(client: &Client, names: ProjectNames, body: &[u8]) -> Result<(Option<Project>, Op)> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let mut fields: Map<String, Value> =
        serde_json::from_slice(if body.is_empty() { b"{}" } else { body }).context("the body must be a JSON object")?;
    fields.retain(|_, value| !value.is_null());
    // A conversation that names no project gets the API's own, or it would be told every project's memories.
    if [op::RecordTurns::NAME, op::Context::NAME, op::Brief::NAME].contains(&Op::NAME) {
        fields.entry("project").or_insert(Project::of_source(op::API_CLIENT).as_str().into());
    }
    let mut request = Value::Object(fields);
    for place in ["/project", "/reach/project", "/purge"] {
        if let Some(Value::String(name)) = request.pointer_mut(place)
            && (names == ProjectNames::Folders || place == "/purge")
        {
            let project = client.call(op::Locate { folder: name.clone(), ..op::Locate::default() })?.project;
            if place == "/purge" {
                check_purge(name, &project)?;
            }
            *name = project.to_string();
        }
    }
    let operation = Op::deserialize(&request).with_context(|| format!("wrong arguments for {}", Op::NAME))?;

    // A misspelt `role` or `project` would widen what the caller sees, so no unknown field is let by.
    let known = serde_json::to_value(&operation)?;
    let mut given = request.as_object().into_iter().flat_map(Map::keys);
    if let Some(unknown) = given.find(|&name| name != "project" && known.get(name).is_none()) {
        bail!("{} has no field {unknown:?}", Op::NAME);
    }
    let project = request.get("project").or(request.pointer("/reach/project"));
    Ok((project.map(Project::deserialize).transpose().context("wrong arguments: a project is a string")?, operation))
}
