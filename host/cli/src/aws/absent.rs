//! What stands for an AWS account in a build without the SDK.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use ebbtide_aws::Inventory;
use ebbtide_flags::Options;
use ebbtide_model::ports::Cloud;

use crate::doctor::Finding;

pub struct Account(std::convert::Infallible);

impl Account {
    pub async fn connect(_: &Options, _: impl Fn(&'static str, &str, Duration)) -> Result<Self> {
        bail!(
            "this needs AWS, but ebbtide was built without the `aws` feature; \
             build it again without --no-default-features"
        )
    }

    pub fn port(&self) -> Arc<dyn Cloud> {
        match self.0 {}
    }

    pub async fn inventory(&self) -> Result<Inventory> {
        match self.0 {}
    }

    pub async fn examine(&self) -> Result<Vec<Finding>> {
        match self.0 {}
    }
}
