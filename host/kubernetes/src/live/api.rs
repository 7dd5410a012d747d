//! Single requests: each has a timeout, and none is ever repeated.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use ebbtide_model::ports::{ErrorKind, PortError};
use ebbtide_model::{Name, Timestamp};
use futures::{AsyncBufRead, AsyncReadExt};
use http::{Method, Request, header};
use jiff::fmt::rfc2822::DateTimeParser;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::kind::Kind;
use crate::object::brief;

const CALL_TIMEOUT: Duration = Duration::from_secs(20);
/// The API server's own limit on a request.
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
const PAGE_SIZE: &str = "500";

#[derive(Clone, Debug)]
pub struct Failure {
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    /// What was being done: `update Node/n1`.
    pub call: String,
    pub cause: String,
    /// The server's details of a refusal, each with its type.
    pub details: Vec<(String, String)>,
}

impl Failure {
    pub fn new(call: &str, cause: impl ToString) -> Self {
        Self {
            code: None,
            call: brief(call),
            cause: brief(&cause.to_string()),
            details: Vec::new(),
        }
    }

    pub fn with_code(self, code: u16) -> Self {
        let code = Some(code);
        Self { code, ..self }
    }

    pub fn kind(&self) -> ErrorKind {
        match self.code {
            Some(401 | 403) => ErrorKind::Denied,
            Some(404) => ErrorKind::NotFound,
            Some(409) => ErrorKind::Conflict,
            Some(429) => ErrorKind::Busy,
            Some(408) => ErrorKind::Unknown,
            Some(400..500) => ErrorKind::Refused,
            _ => ErrorKind::Unknown,
        }
    }

    /// Asking again will not help until someone changes the cluster's rights or version.
    pub fn is_lasting(&self) -> bool {
        matches!(self.code, Some(403 | 404))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot {}: {}", self.call, self.cause)
    }
}

impl From<Failure> for PortError {
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind(), failure.to_string())
    }
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.last().unwrap_or(error).to_string()
}

/// The path of a kind's objects, in one namespace or in all.
pub fn collection(kind: Kind, namespace: Option<&str>) -> String {
    let root = if kind.group().is_empty() {
        "api"
    } else {
        "apis"
    };
    let scope = namespace.map_or(String::new(), |name| format!("/namespaces/{name}"));
    format!("/{root}/{}{scope}/{}", kind.api_version(), kind.resource())
}

pub fn with_query(path: &str, query: &[(&str, &str)]) -> String {
    let mut encoded = form_urlencoded::Serializer::new(String::new());
    encoded.extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
    format!("{path}?{}", encoded.finish())
}

#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
    pub address: String,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    resource_version: Name,
    r#continue: String,
}

impl Api {
    pub async fn text(&self, call: &str, path: &str, within: Duration) -> Result<String, Failure> {
        let request = request(call, Method::GET, path, None)?;
        let reply = self.client.request_text(request);
        self.bounded(call, within, reply).await
    }

    /// The server's clock. It dates every reply, so a refusal serves as well.
    pub async fn time(&self) -> Result<Timestamp, Failure> {
        let call = "read the API server's clock";
        let request = request(call, Method::GET, "/version", None)?;
        let exchange = async {
            let (head, body) = self
                .client
                .send(request.map(Into::into))
                .await?
                .into_parts();
            // An unread body would cost the connection.
            body.collect_bytes().await?;
            Ok(head.headers)
        };
        let headers = self.bounded(call, CALL_TIMEOUT, exchange).await?;
        let date = headers.get(header::DATE);
        date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok())
            .ok_or_else(|| Failure::new(call, "its reply has no readable Date header"))
    }

    /// `None` if there is no such object.
    pub async fn get(&self, what: &str, path: &str) -> Result<Option<Value>, Failure> {
        let call = format!("get {what}");
        match self.text(&call, path, CALL_TIMEOUT).await {
            Err(failure) if failure.code == Some(404) => Ok(None),
            reply => json(&call, &reply?).map(Some),
        }
    }

    pub async fn write(
        &self,
        call: &str,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Value, Failure> {
        let request = request(call, method, path, Some(body))?;
        let reply = self.client.request_text(request);
        json(call, &self.bounded(call, CALL_TIMEOUT, reply).await?)
    }

    /// Hands over each object's JSON, a page at a time, and returns the list's version.
    pub async fn list(
        &self,
        kind: Kind,
        path: &str,
        field_selector: &str,
        mut each: impl FnMut(&str),
    ) -> Result<Name, Failure> {
        let call = format!("list {}", kind.resource());
        let (mut token, mut text) = (String::new(), String::new());
        loop {
            let query = [
                ("limit", PAGE_SIZE),
                ("fieldSelector", field_selector),
                ("continue", &token),
            ];
            let request = request(&call, Method::GET, &with_query(path, &query), None)?;
            // A page is megabytes, and the client's own way to read a body copies it twice.
            let read = async {
                text.clear();
                let mut body = pin!(self.client.request_stream(request).await?);
                (body.read_to_string(&mut text).await).map_err(kube::Error::ReadEvents)
            };
            self.bounded(&call, PAGE_TIMEOUT, read).await?;
            let page: Page = json(&call, &text)?;
            page.items.iter().flatten().for_each(|it| each(it.get()));
            token = page.metadata.r#continue;
            if token.is_empty() {
                return Ok(page.metadata.resource_version);
            }
        }
    }

    /// Returns once the server has accepted the request.
    pub async fn stream(&self, call: &str, path: &str) -> Result<impl AsyncBufRead, Failure> {
        let request = request(call, Method::GET, path, None)?;
        let reply = self.client.request_stream(request);
        self.bounded(call, CALL_TIMEOUT, reply).await
    }

    async fn bounded<T>(
        &self,
        call: &str,
        within: Duration,
        reply: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Failure> {
        let unanswered = |cause| Failure::new(call, format!("{}: {cause}", self.address));
        match tokio::time::timeout(within, reply).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(kube::Error::Api(status))) => {
                let causes = status.details.iter().flat_map(|details| &details.causes);
                Err(Failure {
                    details: (causes.map(|c| (c.reason.clone(), c.message.clone()))).collect(),
                    ..Failure::new(call, &status.message).with_code(status.code)
                })
            }
            Ok(Err(kube::Error::Auth(error))) => Err(unanswered(error.to_string())),
            Ok(Err(error)) => Err(unanswered(root_cause(&error))),
            Err(_) => Err(unanswered(format!("no answer within {within:?}"))),
        }
    }
}

fn request(
    call: &str,
    method: Method,
    path: &str,
    body: Option<&Value>,
) -> Result<Request<Vec<u8>>, Failure> {
    Request::builder()
        .method(method)
        .uri(path)
        .header(header::ACCEPT, "application/json")
        .header(header::CONTENT_TYPE, "application/json")
        .body(body.map_or(Vec::new(), |body| body.to_string().into_bytes()))
        .map_err(|error| Failure::new(call, error).with_code(400))
}

pub fn json<'a, T: Deserialize<'a>>(call: &str, text: &'a str) -> Result<T, Failure> {
    let unreadable = |error| Failure::new(call, format!("the reply is unreadable: {error}"));
    serde_json::from_str(text).map_err(unreadable)
}
