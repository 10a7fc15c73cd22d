//! Signs a request to an AWS service for which trueup carries no SDK.

use std::time::SystemTime;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Request;

use super::Identity;
use crate::api::ApiError;

impl Identity {
    /// Adds a signature over the request's headers and its exact body.
    pub async fn sign(&self, request: &mut Request, service: &str, region: &str) -> Result<(), ApiError> {
        let identity = self.credentials().await?.into();
        let mut add_signature = || -> anyhow::Result<()> {
            let parameters = SigningParams::builder()
                .identity(&identity)
                .region(region)
                .name(service)
                .time(SystemTime::now())
                .settings(SigningSettings::default())
                .build()?;
            let headers =
                request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
            let body = SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
            let signable = SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)?;
            let (signed, _) = sign(signable, &parameters.into())?.into_parts().0.into_parts();
            for header in signed {
                request.headers_mut().insert(header.name(), header.value().parse()?);
            }
            Ok(())
        };
        add_signature().map_err(|error| ApiError::fatal(format!("cannot sign a request to {service}: {error}")))
    }
}

/// The domain of a region's endpoints.
pub fn domain_of(region: &str) -> &'static str {
    match region.split('-').next() {
        Some("cn") => "amazonaws.com.cn",
        Some("eusc") => "amazonaws.eu",
        _ => "amazonaws.com",
    }
}
