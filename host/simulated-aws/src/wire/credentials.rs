//! Where a pod gets its credentials. The token that it presents becomes its access key ID.

use axum::Json;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::protocol::Params;
use crate::ApiError;

pub const POD_IDENTITY_PATH: &str = "/v1/credentials";

/// STS, for IAM roles for service accounts.
pub fn assume_role_with_web_identity(params: &Params) -> Result<Value, ApiError> {
    let token: String = params.required("WebIdentityToken")?;
    Ok(json!({ "Credentials": issue(&token, "SessionToken") }))
}

/// The EKS Pod Identity agent.
pub async fn pod_identity(headers: HeaderMap) -> Result<Json<Value>, StatusCode> {
    let token = headers
        .get(AUTHORIZATION)
        .and_then(|token| token.to_str().ok());
    Ok(Json(issue(token.ok_or(StatusCode::BAD_REQUEST)?, "Token")))
}

fn issue(caller: &str, session_key: &str) -> Value {
    json!({
        "AccessKeyId": caller,
        "SecretAccessKey": "unchecked",
        session_key: "unchecked",
        "Expiration": "2200-01-01T00:00:00Z",
    })
}
