//! Nodes go, and pods move, only during windows set per group or by the pod itself.

mod window;

use std::cell::RefCell;
use std::collections::BTreeMap;

use ebbtide_sdk::{
    Drainability, GroupId, GroupNames, Node, NodeState, Opinion, Plugin, Seconds, Settings,
    Subject, Timestamp, Verdict, cluster,
};
use jiff::tz::TimeZone;
use serde::Deserialize;

use window::Window;

const ANNOTATION: &str = "ebbtide.io/maintenance-window";
/// Bounds the work that one pod's author can cause.
const MAX_ANNOTATION_BYTES: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Config {
    time_zone: Option<String>,
    schedules: Vec<Schedule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Schedule {
    #[serde(default)]
    groups: GroupNames,
    windows: Vec<String>,
    #[serde(default)]
    except_empty_nodes: bool,
}

struct MaintenanceWindow {
    zone: TimeZone,
    /// The groups that are outside their windows.
    closed: BTreeMap<GroupId, ClosedGroup>,
    /// By the annotation's value, which replicas share.
    annotations: RefCell<BTreeMap<String, Result<Option<Opening>, String>>>,
}

struct ClosedGroup {
    until: Opening,
    except_empty_nodes: bool,
}

#[derive(Clone)]
struct Opening {
    at: Timestamp,
    local_time: String,
}

ebbtide_sdk::export!(MaintenanceWindow: Drainability;
    "timeZone" => "For windows that name none, such as Europe/Berlin (default UTC)",
    "schedules" => "A list of {windows, groups, exceptEmptyNodes}; a group follows the first that names it");

impl Plugin for MaintenanceWindow {
    fn load(settings: Settings) -> Result<Self, String> {
        let config: Config = settings.parse()?;
        let zone = window::time_zone(config.time_zone.as_deref().unwrap_or("UTC"))
            .map_err(|error| format!("timeZone: {error}"))?;
        let mut closed = BTreeMap::new();
        let mut unscheduled = cluster::groups();
        for (at, schedule) in config.schedules.iter().enumerate() {
            let opening = next_opening(schedule.windows.iter().map(String::as_str), &zone)
                .map_err(|error| format!("schedules[{at}].windows: {error}"))?;
            for group in unscheduled.extract_if(.., |group| schedule.groups.contains(group)) {
                if let Some(until) = opening.clone() {
                    let except_empty_nodes = schedule.except_empty_nodes;
                    closed.insert(
                        group.id,
                        ClosedGroup {
                            until,
                            except_empty_nodes,
                        },
                    );
                }
            }
        }
        Ok(Self {
            zone,
            closed,
            annotations: RefCell::default(),
        })
    }
}

/// `None` while one of the windows is open.
fn next_opening<'a>(
    windows: impl Iterator<Item = &'a str>,
    zone: &TimeZone,
) -> Result<Option<Opening>, String> {
    let now = cluster::now();
    let mut openings = Vec::new();
    for text in windows {
        openings.extend(Window::parse(text, zone)?.opening(now));
    }
    let first = openings
        .into_iter()
        .min()
        .ok_or("give at least one window")?;
    let at = first.timestamp().as_second();
    Ok((at > now).then(|| Opening {
        at,
        local_time: first.strftime("%a %F %R %Z").to_string(),
    }))
}

impl Drainability for MaintenanceWindow {
    fn judge_node(&self, node: &Node) -> Vec<Opinion> {
        let annotated = node.pods_annotated(ANNOTATION);
        let on_pods = (annotated.iter())
            .filter(|(pod, _)| !pod.is_terminating())
            .filter_map(|(pod, windows)| Some(self.judge_annotation(windows, node)?.on(pod)));
        self.judge_group(node).into_iter().chain(on_pods).collect()
    }
}

impl MaintenanceWindow {
    fn judge_group(&self, node: &Node) -> Option<Opinion> {
        let group = node.group?;
        let closed = self.closed.get(&group)?;
        if closed.except_empty_nodes && node.pod_count == 0 {
            return None;
        }
        let verdict = hold(node, "its group's", &closed.until);
        Some(verdict.for_now().blaming(Subject::Group(group)).on_node())
    }

    fn judge_annotation(&self, windows: &str, node: &Node) -> Option<Verdict> {
        let mut known = self.annotations.borrow_mut();
        let opening = known.entry(windows.into()).or_insert_with(|| {
            if windows.len() > MAX_ANNOTATION_BYTES {
                return Err(format!("it is longer than {MAX_ANNOTATION_BYTES} bytes"));
            }
            next_opening(
                windows.split(';').filter(|text| !text.trim().is_empty()),
                &self.zone,
            )
        });
        Some(match opening {
            Ok(opening) => hold(node, "the pod's", opening.as_ref()?),
            Err(error) => Verdict::block(
                "InvalidMaintenanceWindow",
                format!("the pod's {ANNOTATION}: {error}"),
            ),
        })
    }
}

/// Just before a window, a wait lets the node's timer run, so that it can go as the window
/// opens. Earlier, a wait would taint the node for nothing; and it would not stop a drain.
fn hold(node: &Node, whose: &str, opening: &Opening) -> Verdict {
    let timer: Seconds = cluster::flag("scale-down-unneeded-time", node.group).unwrap_or_default();
    let is_near = opening.at - cluster::now() <= timer.0 && node.state != NodeState::Leaving;
    let verdict = if is_near {
        Verdict::wait
    } else {
        Verdict::block
    };
    let message = format!(
        "{whose} maintenance window next opens {}",
        opening.local_time
    );
    verdict("OutsideMaintenanceWindow", message)
}

#[cfg(test)]
mod tests {
    use ebbtide_sdk::testing::{group, load, node, pod, summary};

    use super::*;

    // The tests' time is noon UTC on a Monday.

    fn judge(settings: &str, node: &Node) -> Vec<Opinion> {
        load::<MaintenanceWindow>(settings)
            .unwrap()
            .judge_node(&cluster::get_node(node.id))
    }

    fn during(window: &str) -> String {
        format!(r#"{{"schedules":[{{"windows":["Sun","{window}"]}}]}}"#)
    }

    #[test]
    fn a_node_is_blocked_then_waits_then_may_go() {
        let n1 = node("n1").group(&group("web").add()).add();
        let verdicts = |window| summary(&judge(&during(window), &n1));
        assert_eq!(
            verdicts("12:11-13:00"),
            ["block OutsideMaintenanceWindow for now"]
        );
        assert_eq!(
            verdicts("12:10-13:00"),
            ["wait OutsideMaintenanceWindow for now"]
        );
        assert_eq!(verdicts("12:00-13:00"), [""; 0]);
    }

    #[test]
    fn a_drain_stops_when_the_window_closes_however_briefly() {
        let n1 = node("n1")
            .group(&group("web").add())
            .with(|n| n.state = NodeState::Leaving)
            .add();
        let opinions = judge(&during("12:05-12:00"), &n1);
        assert_eq!(
            summary(&opinions),
            ["block OutsideMaintenanceWindow for now"]
        );
    }

    #[test]
    fn a_group_follows_the_first_schedule_that_names_it() {
        let settings = r#"{"timeZone":"America/New_York","schedules":[
            {"groups":["batch-*"],"windows":["Mon"]},
            {"groups":["batch-*","web"],"windows":["Sat"],"exceptEmptyNodes":true}]}"#;
        let [batch, web, other] =
            ["batch-1", "web", "other"].map(|name| node("n").group(&group(name).add()).add());
        assert_eq!(judge(settings, &web), []);
        for node in [&batch, &web, &other] {
            pod("p").on(node).add();
        }
        assert_eq!(
            (judge(settings, &batch), judge(settings, &other)),
            (vec![], vec![])
        );
        let opinions = judge(settings, &web);
        assert!(
            opinions[0]
                .verdict
                .reason()
                .unwrap()
                .message
                .ends_with("Sat 2026-01-10 00:00 EST")
        );
    }

    #[test]
    fn a_pod_sets_its_own_windows() {
        let verdicts = |windows: &str| {
            let n1 = node("n1").add();
            pod("p").on(&n1).annotation(ANNOTATION, windows).add();
            summary(&judge("{}", &n1))
        };
        assert_eq!(verdicts("Sat,Sun"), ["block OutsideMaintenanceWindow"]);
        assert_eq!(verdicts("Sat,Sun; 20:00-22:00 Asia/Tokyo"), [""; 0]);
        for bad in ["weekends", "", &"Mon;".repeat(65)] {
            assert_eq!(verdicts(bad), ["block InvalidMaintenanceWindow"]);
        }
    }

    #[test]
    fn errors_name_the_setting() {
        let error = |settings: &str| load::<MaintenanceWindow>(settings).err().unwrap();
        assert!(error(&during("Caturday")).starts_with("schedules[0].windows: `Caturday`"));
        assert!(error(r#"{"timeZone":"Berlin"}"#).starts_with("timeZone: `Berlin`"));
        assert!(error(r#"{"schedules":[{"windows":[]}]}"#).contains("at least one"));
    }
}
