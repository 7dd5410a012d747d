//! The one call of the EKS API that autoscalers make.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::Service;
use crate::{Action, ApiError};

pub const CLUSTER: &str = "simulated";

pub async fn describe_nodegroup(
    State(service): State<Service>,
    Path((cluster, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    let service = service.for_caller(&headers);
    let read = service
        .cloud
        .read(Action::DescribeNodegroup, Some(&name), |_, _| Ok(()));
    if let Err(error) = read.await {
        let (status, code) = match error.code {
            ApiError::DENIED => (StatusCode::FORBIDDEN, "AccessDeniedException"),
            ApiError::THROTTLING => (StatusCode::TOO_MANY_REQUESTS, "TooManyRequestsException"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "ServerException"),
        };
        return refusal(status, code, &error.message);
    }
    let (_, blueprint) = service.blueprint(&name);
    let Some(nodegroup) = blueprint.nodegroup.filter(|_| cluster == CLUSTER) else {
        let message = format!("No node group found for name: {name}.");
        return refusal(StatusCode::NOT_FOUND, "ResourceNotFoundException", &message);
    };
    let taint = |[key, value, effect]: &[String; 3]| json!({ "key": key, "value": value, "effect": effect });
    let described = json!({
        "clusterName": cluster,
        "nodegroupName": name,
        "status": if nodegroup.updating { "UPDATING" } else { "ACTIVE" },
        "capacityType": "ON_DEMAND",
        "amiType": if blueprint.windows { "WINDOWS_CORE_2022_x86_64" } else { "AL2023_x86_64_STANDARD" },
        "labels": nodegroup.labels,
        "taints": Vec::from_iter(nodegroup.taints.iter().map(taint)),
    });
    Json(json!({ "nodegroup": described })).into_response()
}

fn refusal(status: StatusCode, code: &'static str, message: &str) -> Response {
    let body = Json(json!({ "message": message }));
    (status, [("x-amzn-errortype", code)], body).into_response()
}
