//! Sorts the SDK's errors by what the caller may conclude from them.

use std::error::Error;

use aws_sdk_autoscaling::error::{ProvideErrorMetadata, SdkError};
use ebbtide_model::ports::ErrorKind;
use ebbtide_model::text::{printable, truncated};

/// What went wrong, in words fit for a log line.
pub fn explain<E>(error: &SdkError<E>) -> (ErrorKind, String)
where
    E: ProvideErrorMetadata + Error + 'static,
{
    let status = error.raw_response().map(|reply| reply.status().as_u16());
    let (kind, text) = match (error, error.code(), status) {
        (SdkError::ConstructionFailure(_), ..) => (ErrorKind::Refused, causes(error)),
        (_, Some(code), Some(status)) => {
            let message = error.message().unwrap_or_default();
            (
                classify(status, code, message),
                format!("{code}: {message}"),
            )
        }
        (_, None, Some(status)) => {
            let text = format!(
                "unreadable reply with HTTP status {status}: {}",
                causes(error)
            );
            (ErrorKind::Unknown, text)
        }
        (.., None) => (ErrorKind::Unknown, causes(error)),
    };
    (kind, printable(truncated(&text, 600)).into_owned())
}

/// Anything but a clear refusal leaves the outcome of a write unknown.
fn classify(status: u16, code: &str, message: &str) -> ErrorKind {
    match code {
        "Throttling"
        | "ThrottlingException"
        | "RequestLimitExceeded"
        | "RequestThrottled"
        | "TooManyRequestsException"
        | "ScalingActivityInProgress" => ErrorKind::Busy,
        "AccessDenied" | "AccessDeniedException" | "UnauthorizedOperation" => ErrorKind::Denied,
        _ if !(400..500).contains(&status) || code.contains("Timeout") => ErrorKind::Unknown,
        "ValidationError" if message.contains("not found") => ErrorKind::NotFound,
        _ if code.contains("NotFound") => ErrorKind::NotFound,
        _ => ErrorKind::Refused,
    }
}

/// The SDK's own text, such as "dispatch failure", says little without its sources.
fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| Error::source(*error));
    let mut texts: Vec<_> = chain.map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_refusal_means_that_nothing_happened() {
        for (status, code, message, kind) in [
            (503, "RequestLimitExceeded", "", ErrorKind::Busy),
            (500, "ResourceContention", "", ErrorKind::Unknown),
            (500, "ValidationError", "not found", ErrorKind::Unknown),
            (400, "RequestTimeout", "", ErrorKind::Unknown),
            (403, "ExpiredToken", "", ErrorKind::Refused),
            (
                400,
                "InvalidLaunchTemplateId.NotFound",
                "",
                ErrorKind::NotFound,
            ),
        ] {
            assert_eq!(classify(status, code, message), kind, "{code}");
        }
    }
}
