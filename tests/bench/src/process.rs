//! Whole processes, so that work moved out of the loop still counts.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ebbtide_e2e::wait_within;
use ebbtide_simulated_aws::Action;
use tokio::time::sleep;

use crate::load::Load;
use crate::objects::{Constraint, Workload};
use crate::rig::{self, PATIENCE, Rig, Running, Sample, Subject};
use crate::usage::{load_average, millis};

const SCALE_UPS: usize = 5;

pub async fn table(subjects: &[Subject], loads: &[Load], window: Duration) -> Result<()> {
    println!(
        "| Load | Binary | Start-up | Loop | CPU a loop | Peak memory | Unneeded | Unschedulable to AWS call | Quiet: writes | Quiet: AWS reads |"
    );
    println!("| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |");
    for &load in loads {
        for subject in subjects {
            let rig = Rig::start(load).await?;
            let quiet = quiet(&rig, subject, window / 2).await?;
            let busy = busy(&rig, subject, load, window).await?;
            println!(
                "| {} | {} | {busy} | {quiet} |",
                load.name(),
                subject.name()
            );
        }
    }
    println!("\n{}", load_average()?);
    Ok(())
}

/// Samples taken just after two loops have ended, at least `window` apart.
async fn between_loops(running: &Running, window: Duration) -> Result<(Sample, Sample)> {
    let first = running.sample().await?;
    sleep(window).await;
    let so_far = running.sample().await?.loops;
    let ended = async || running.sample().await.ok().filter(|s| s.loops > so_far);
    Ok((first, wait_within(PATIENCE, "a loop to end", ended).await))
}

async fn busy(rig: &Rig, subject: &Subject, load: Load, window: Duration) -> Result<String> {
    // The quiet run was killed, and its Lease would count towards the start-up.
    let lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler";
    rig.plane.delete(lease).await;
    let began = Instant::now();
    let running = rig.run(subject, &[]).await?;
    let start_up = began.elapsed();
    let (first, last) = between_loops(&running, window).await?;
    let loops = last.loops - first.loops;
    let mut delays = Vec::new();
    for trial in 0..SCALE_UPS {
        delays.push(scale_up_delay(rig, trial).await?);
    }
    delays.sort();
    Ok(format!(
        "{start_up:.1?} | {} | {} | {} MiB | {} of {} | {:.2?}, at most {:.2?}",
        millis((last.in_loops - first.in_loops) / loops),
        millis((last.usage.cpu - first.usage.cpu) / loops),
        running.sample().await?.usage.peak_mib,
        last.unneeded,
        load.underused(),
        delays[SCALE_UPS / 2],
        delays[SCALE_UPS - 1],
    ))
}

/// From a pod that fits no node being stored, to `SetDesiredCapacity` arriving.
async fn scale_up_delay(rig: &Rig, trial: usize) -> Result<Duration> {
    // Out of step with the scan interval.
    sleep(Duration::from_millis(3700)).await;
    let workload = Workload {
        index: 90_000 + trial,
        revision: 0,
        replicas: 1,
        cpu_millis: 15_000,
        constraint: Constraint::None,
        has_budget: false,
        pool: None,
    };
    let raises = || {
        rig.aws
            .cloud()
            .calls()
            .get(&Action::SetDesiredCapacity)
            .copied()
    };
    let (before, began) = (raises(), Instant::now());
    rig.etcd.put(workload.pods(Vec::new())).await?;
    while raises() == before {
        ensure!(
            began.elapsed() < PATIENCE,
            "no group grew for a pending pod"
        );
        sleep(Duration::from_millis(5)).await;
    }
    Ok(began.elapsed())
}

/// With a threshold that no node is under, there is nothing to do.
async fn quiet(rig: &Rig, subject: &Subject, window: Duration) -> Result<String> {
    let running = rig
        .run(subject, &["--scale-down-utilization-threshold=0.01"])
        .await?;
    let (writes_before, reads_before) = traffic(rig).await?;
    let (first, last) = between_loops(&running, window).await?;
    let (writes, reads) = traffic(rig).await?;
    let writes = writes
        .checked_sub(writes_before)
        .context("the API server restarted")?;
    let (reads, loops) = (reads - reads_before, last.loops - first.loops);
    Ok(format!("{writes} | {reads} in {loops} loops"))
}

/// Writes to Kubernetes and AWS, leaving out Leases and ConfigMaps; and reads of AWS.
async fn traffic(rig: &Rig) -> Result<(u64, u64)> {
    let is_write = |series: &str| {
        let has = |label: &str, values: &[&str]| {
            (values.iter()).any(|value| series.contains(&format!(",{label}=\"{value}\"")))
        };
        series.starts_with("apiserver_request_total{")
            && has("verb", &["POST", "PUT", "PATCH", "APPLY", "DELETE"])
            && !has("resource", &["leases", "configmaps"])
    };
    let metrics = rig::metrics(&rig.plane.client()).await?;
    let counts = rig::series(&metrics).filter(|(series, _)| is_write(series));
    let (mut writes, mut reads) = (counts.map(|(_, count)| count as u64).sum(), 0);
    for (action, count) in rig.aws.cloud().calls() {
        let is_read = action.name().starts_with("Describe");
        *(if is_read { &mut reads } else { &mut writes }) += count;
    }
    Ok((writes, reads))
}
