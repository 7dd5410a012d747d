//! Form-encoded requests, XML replies and pages.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::str::FromStr;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::ApiError;

pub struct Params(BTreeMap<String, String>);

impl Params {
    pub fn parse(body: &[u8]) -> Self {
        Self(form_urlencoded::parse(body).into_owned().collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn optional<T: FromStr>(&self, key: &str) -> Result<Option<T>, ApiError> {
        let parsed = self.get(key).map(str::parse).transpose();
        parsed.map_err(|_| ApiError::validation(format!("Invalid value for {key}")))
    }

    pub fn required<T: FromStr>(&self, key: &str) -> Result<T, ApiError> {
        let absent = || ApiError::validation(format!("Value null at '{key}' must not be null"));
        self.optional(key)?.ok_or_else(absent)
    }

    /// The values of `<prefix>.1`, `<prefix>.2` and so on.
    pub fn list(&self, prefix: &str) -> Vec<&str> {
        (1..)
            .map_while(|n| self.get(&format!("{prefix}.{n}")))
            .collect()
    }

    /// The name and values of each filter.
    pub fn filters(&self, prefix: &str, values: &str) -> Vec<(&str, Vec<&str>)> {
        let filter = |n| {
            let name = self.get(&format!("{prefix}.{n}.Name"))?;
            Some((name, self.list(&format!("{prefix}.{n}.{values}"))))
        };
        (1..).map_while(filter).collect()
    }
}

/// How listings are cut into pages. The default fills each page.
#[derive(Clone, Copy, Debug, Default)]
pub struct Paging {
    /// Pages hold no more than this, and the second is empty though more follow.
    pub short: Option<usize>,
    /// This page, counting from 1, always ends in a server error.
    pub failing: Option<usize>,
    /// Every page, even an empty one, has a new token for the next.
    pub endless: bool,
}

impl Paging {
    /// The page that `params` asks for, and the token of the next.
    pub(super) fn cut<T>(
        self,
        all: Vec<T>,
        params: &Params,
        default_size: usize,
    ) -> Result<(Vec<T>, Option<String>), ApiError> {
        let read = |token: &str| {
            let (number, start) = token.split_once(':')?;
            Some((
                number.parse::<u32>().ok()? as usize,
                start.parse::<u32>().ok()? as usize,
            ))
        };
        let invalid = || ApiError::new("InvalidNextToken", "The token is invalid.");
        let (number, start) = params
            .get("NextToken")
            .map_or(Some((1, 0)), read)
            .ok_or_else(invalid)?;
        if self.failing == Some(number) {
            return Err(ApiError::new(
                ApiError::CONTENTION,
                "The page could not be read.",
            ));
        }
        let asked: Option<u16> = params
            .optional("MaxRecords")?
            .or(params.optional("MaxResults")?);
        let size = match (self.short, asked.map_or(default_size, usize::from)) {
            (Some(_), _) if number == 2 => 0,
            (short, asked) => short.map_or(asked, |short| short.min(asked)),
        };
        let has_more = self.endless || start + size < all.len();
        let token = has_more.then(|| format!("{}:{}", number + 1, start + size));
        Ok((all.into_iter().skip(start).take(size).collect(), token))
    }
}

#[derive(Clone, Copy)]
pub enum Dialect {
    Query,
    Ec2,
}

impl Dialect {
    pub fn of(params: &Params) -> Self {
        match params.get("Version") {
            Some("2016-11-15") => Self::Ec2,
            _ => Self::Query,
        }
    }

    /// A null `result` leaves the result element out.
    pub fn reply(self, action: &str, result: Value) -> String {
        let body = match self {
            Self::Query => json!({ format!("{action}Result"): result }),
            Self::Ec2 => result,
        };
        self.document(&format!("{action}Response"), &body)
    }

    pub fn refusal(self, error: &ApiError) -> Response {
        let (status, code) = match (self, error.code) {
            (_, ApiError::NO_REPLY) => return broken_connection(),
            (Self::Query, ApiError::DENIED) => (StatusCode::FORBIDDEN, error.code),
            (Self::Query, ApiError::CONTENTION) => (StatusCode::INTERNAL_SERVER_ERROR, error.code),
            (Self::Ec2, ApiError::DENIED) => (StatusCode::FORBIDDEN, "UnauthorizedOperation"),
            (Self::Ec2, ApiError::CONTENTION) => {
                (StatusCode::INTERNAL_SERVER_ERROR, "InternalError")
            }
            (Self::Ec2, ApiError::THROTTLING) => {
                (StatusCode::SERVICE_UNAVAILABLE, "RequestLimitExceeded")
            }
            (_, code) => (StatusCode::BAD_REQUEST, code),
        };
        let error = json!({ "Error": { "Code": code, "Message": error.message } });
        let xml = match self {
            Self::Query => self.document("ErrorResponse", &error),
            Self::Ec2 => self.document("Response", &json!({ "Errors": error })),
        };
        xml_response(status, xml)
    }

    fn document(self, root: &str, body: &Value) -> String {
        let namespace = match self {
            Self::Query => "http://autoscaling.amazonaws.com/doc/2011-01-01/",
            Self::Ec2 => "http://ec2.amazonaws.com/doc/2016-11-15/",
        };
        let mut xml = format!("<{root} xmlns=\"{namespace}\">");
        self.write_content(&mut xml, body);
        let _ = write!(xml, "</{root}>");
        xml
    }

    fn write_content(self, xml: &mut String, value: &Value) {
        let entry = match self {
            Self::Query => "member",
            Self::Ec2 => "item",
        };
        match value {
            Value::Object(fields) => fields
                .iter()
                .for_each(|(k, v)| self.write_element(xml, k, v)),
            Value::Array(items) => items.iter().for_each(|v| self.write_element(xml, entry, v)),
            Value::String(text) => xml.push_str(&quick_xml::escape::escape(text.as_str())),
            scalar => xml.push_str(&scalar.to_string()),
        }
    }

    fn write_element(self, xml: &mut String, name: &str, value: &Value) {
        if !value.is_null() {
            let _ = write!(xml, "<{name}>");
            self.write_content(xml, value);
            let _ = write!(xml, "</{name}>");
        }
    }
}

pub fn xml_response(status: StatusCode, xml: String) -> Response {
    (status, [(CONTENT_TYPE, "text/xml")], xml).into_response()
}

/// A body that fails makes the server drop the connection.
fn broken_connection() -> Response {
    let failure = Err::<Bytes, _>(std::io::Error::other("the reply is lost"));
    Body::from_stream(futures::stream::iter([failure])).into_response()
}
