//! `cleanup`.

use std::process::ExitCode;

use anyhow::Result;
use ebbtide_flags::Options;
use ebbtide_model::ports::SystemClock;
use ebbtide_views::screen::{BAD, GOOD, cell};

use crate::aws::Account;
use crate::{exit_code, output, sources};

pub async fn cleanup(options: &Options) -> Result<ExitCode> {
    let account = Account::connect(options, |_, _, _| {}).await?;
    let cluster = sources::connect(options).await?.watch();
    cluster.synced().await?;
    let dry_run = options.settings.controller.dry_run;
    let cloud = account.port();
    let report =
        ebbtide_controller::cleanup(&cluster, &*cloud, &SystemClock, &options.settings).await;

    output::text(|screen| {
        screen.heading(match (report.failed.is_empty(), report.done.is_empty()) {
            (true, true) => "There is nothing to clean up.",
            (true, false) if dry_run => "Nothing was changed. Without --dry-run:",
            (true, false) => "Cleaned up.",
            (false, _) => "The cleanup is not complete.",
        });
        screen.bullets(cell(GOOD, "✓"), &report.done);
        screen.bullets(cell(BAD, "✗"), &report.failed);
    })?;
    Ok(exit_code(report.failed.is_empty()))
}
