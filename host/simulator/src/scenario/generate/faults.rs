//! The faults that a seed draws from.

use serde_json::{Value, json};

use super::Dice;

const WRITES: [&str; 10] = [
    "anyWrite",
    "anyWrite",
    "saveState",
    "hardTaint",
    "evict",
    "terminate",
    "terminate",
    "setDesiredCapacity",
    "protect",
    "updateGroup",
];

impl Dice {
    pub(super) fn fault_step(&mut self, fault: Fault) -> Value {
        let mut step = fault(self);
        let latest = if step.get("before").or(step.get("after")).is_some() {
            self.minutes() / 2
        } else {
            self.minutes() - 5
        };
        step["at"] = self.seconds(0, latest * 60).into();
        step
    }

    fn lasting(&mut self, mut step: Value) -> Value {
        step["for"] = self.seconds(60, 1200).into();
        step
    }

    fn lasting_or_for_good(&mut self, step: Value) -> Value {
        if self.rng.bool() {
            self.lasting(step)
        } else {
            step
        }
    }

    /// Two times out of three, ties the step to one of Ebbtide's writes.
    fn untimely(&mut self, mut step: Value) -> Value {
        if !self.one_in(3) {
            let (side, write) = (self.pick(&["before", "after"]), self.pick(&WRITES));
            step[side] = write.into();
            step["skip"] = self
                .rng
                .u8(..=if write == "anyWrite" { 20 } else { 1 })
                .into();
        }
        step
    }

    /// A change to any node at any time, or to the very node that Ebbtide is removing.
    fn at_a_node(&mut self, step: impl Fn(&str) -> Value) -> Value {
        if self.rng.bool() {
            return step("$any");
        }
        let mut step = step("$that");
        step[self.pick(&["before", "after"])] = self
            .pick(&["softTaint", "hardTaint", "evict", "terminate"])
            .into();
        step
    }
}

pub(super) type Fault = fn(&mut Dice) -> Value;

/// Those that matter most are listed twice.
pub(super) const FAULTS: [Fault; 36] = [
    failing_launches,
    failing_launches,
    unreliable_aws,
    unreliable_aws,
    crash,
    crash,
    crash,
    |d| d.untimely(json!({"restart": {}})),
    |d| {
        let step = json!({"stall": {}, "for": d.seconds(5, 200)});
        d.untimely(step)
    },
    |d| {
        let step = json!({"partition": {}, "for": d.seconds(5, 200)});
        d.untimely(step)
    },
    |d| {
        let step = json!({"policy": d.pick(&["fails", "invalid", "allowsEverything", "random"])});
        d.lasting(step)
    },
    |d| {
        let calls =
            json!({"failed": d.chance(25), "lostReplies": d.chance(25), "conflicts": d.chance(50)});
        d.lasting(json!({"apiCalls": calls}))
    },
    |d| {
        let lag = json!({"nodes": d.seconds(0, 90), "pods": d.seconds(0, 90), "budgets": d.seconds(0, 90)});
        d.lasting(json!({"watchLag": lag}))
    },
    |d| json!({"watchDown": {}, "for": d.seconds(10, 240)}),
    |d| {
        let step = json!({"lateBinding": d.seconds(5, 40)});
        d.lasting(step)
    },
    |d| d.lasting(json!({"stuckPods": {}})),
    |d| {
        let step = d.at_a_node(|node| json!({"unready": node}));
        d.lasting(step)
    },
    |d| d.at_a_node(|node| json!({"deleteNode": node})),
    |d| {
        let how = d.pick(&["reclaim", "terminate"]);
        d.at_a_node(|node| json!({how: node}))
    },
    |d| {
        let name = format!("late{}", d.rng.u16(..));
        let pod = d.bare_pod(&name, None);
        d.at_a_node(|node| {
            let mut pod = pod.clone();
            pod["spec"]["nodeName"] = node.into();
            json!({"apply": pod})
        })
    },
    persons_mark,
    persons_mark,
    |d| {
        let step = json!({"setDesired": {"group": d.any_group(), "by": d.pick(&[-2, -1, 1, 3])}});
        d.untimely(step)
    },
    |d| json!({"setLimits": {"group": d.any_group(), "min": d.rng.u8(..=3)}}),
    |d| {
        let step = json!({"suspend": {"group": d.any_group(), "process": d.pick(&["Launch", "AZRebalance"])}});
        d.lasting(step)
    },
    |d| {
        let step = json!({d.pick(&["unmanage", "refresh"]): d.any_group()});
        d.lasting(step)
    },
    |d| {
        let step = json!({"breakGroup": d.any_group()});
        d.lasting(step)
    },
    |d| {
        let (group, zones) = d.groups[d.rng.usize(..d.groups.len())].clone();
        let step = json!({"exhaustZone": {"group": group, "zone": d.pick(&zones)}});
        d.lasting(step)
    },
    denial,
    |d| {
        let step = json!({"refuseEvictions": d.any_workload()});
        d.lasting_or_for_good(step)
    },
    |d| {
        let step = json!({"launches": {"group": d.any_group(), "available": d.rng.u8(..=4)}});
        d.lasting_or_for_good(step)
    },
    |d| {
        let (group, zones) = d.groups[d.rng.usize(..d.groups.len())].clone();
        json!({"exhaustZone": {"group": group, "zone": d.pick(&zones)}})
    },
    |d| {
        let step = json!({"deny": ["autoscaling:DescribeAutoScalingGroups"]});
        let step = d.lasting(step);
        d.untimely(step)
    },
    |d| {
        let step = json!({d.pick(&["clockAhead", "clockBehind"]): d.seconds(1, 300)});
        d.lasting_or_for_good(step)
    },
    |d| {
        let step = json!({"slowPlanning": d.seconds(1, 30)});
        d.lasting_or_for_good(step)
    },
    |d| d.lasting(json!({"deny": ["nodes:delete"]})),
];

fn failing_launches(d: &mut Dice) -> Value {
    let outcome = d.pick(&[
        "slow",
        "neverJoins",
        "noCapacity",
        "noCapacity",
        "quota",
        "vanishes",
    ]);
    let launches = json!({"group": d.any_group(), "outcome": outcome, "chance": d.pick(&[0.3, 0.6, 1.0, 1.0])});
    json!({"launches": launches, "for": d.seconds(300, 1800)})
}

fn unreliable_aws(d: &mut Dice) -> Value {
    let calls = json!({
        "throttled": d.chance(40),
        "failedReads": d.chance(20),
        "staleReads": d.chance(80),
        "lostReplies": d.chance(30),
        "lostWrites": d.chance(20),
        "lateWrites": d.chance(30),
        "duplicatedWrites": d.chance(20),
    });
    json!({"awsCalls": calls, "for": d.seconds(300, 1800)})
}

fn crash(d: &mut Dice) -> Value {
    let step = json!({"crash": {}, "for": d.pick(&["0s", "0s", "30s", "4m"])});
    d.untimely(step)
}

fn persons_mark(d: &mut Dice) -> Value {
    let kind = d.rng.u8(..4);
    let step = d.at_a_node(|node| match kind {
        0 => json!({"cordon": node}),
        1 => json!({"protect": node}),
        2 => json!({"taint": {"node": node, "taint": "maintenance=soon:NoSchedule"}}),
        _ => json!({"annotate": {"node": node, "key": ebbtide_model::keys::SCALE_DOWN_DISABLED, "value": "true"}}),
    });
    if d.one_in(3) { step } else { d.lasting(step) }
}

fn denial(d: &mut Dice) -> Value {
    let rights = [
        "autoscaling:SetInstanceProtection",
        "autoscaling:UpdateAutoScalingGroup",
        "autoscaling:SuspendProcesses",
        "autoscaling:DescribeInstanceRefreshes",
        "autoscaling:DescribeScalingActivities",
        "autoscaling:SetDesiredCapacity",
        "autoscaling:TerminateInstanceInAutoScalingGroup",
        "ec2:DescribeInstances",
    ];
    let denied = [d.pick(&rights), d.pick(&rights)];
    d.lasting(json!({"deny": denied}))
}
