//! A scale-up must be enough: once AWS has it, the next loop asks for no more.

use ebbtide_model::plan::Outcome;
use fastrand::Rng;

use crate::case::Case;
use crate::manifests::*;

fn random_case(rng: &mut Rng) -> Case {
    let mut case = Case::default().without_plugins();
    for number in 0..rng.u32(1..6) {
        let (name, size) = (format!("g{number}"), [S, M, L][rng.usize(..3)]);
        case.groups
            .push(zonal(&name, size, &[[A, B, C][rng.usize(..3)]]));
        case = case.set(&name, "MaxSize", rng.u32(1..30));
    }
    for app in (0..rng.u32(1..7)).map(|number| format!("app{number}")) {
        let (cpu, kind) = (
            [0.1, 0.3, 0.5, 1.0, 1.5, 3.0, 6.0][rng.usize(..7)],
            rng.u32(..6),
        );
        case = case.and(pods(&app, rng.u32(1..12), cpu).map(|pod| match kind {
            0 => pod.selecting(ZONE, B),
            1 => pod.affine("podAntiAffinity", &app),
            2 => pod.spread(&app, ZONE, "Ignore"),
            3 => pod.spread(&app, HOST, "Ignore"),
            _ => pod,
        }));
    }
    case
}

#[test]
fn the_loop_after_a_scale_up_asks_for_nothing() {
    let (mut grew, mut unsettled) = (0, Vec::new());
    for seed in 0..110 {
        let mut case = random_case(&mut Rng::with_seed(seed));
        let first = case.plan();
        grew += u32::from(first.count(Outcome::ScaleUp) > 0);
        for raise in &first.0.scale_ups {
            assert!(case.group(&raise.group)["MaxSize"].as_u64() >= Some(raise.to.into()));
            case = case.set(&raise.group, "DesiredCapacity", raise.to);
        }
        let second = case.plan().growth();
        if !second.is_empty() {
            unsettled.push(format!("seed {seed}: {} and then {second}", first.growth()));
        }
    }
    assert!(grew > 90, "only {grew} cases grew");
    assert_eq!(unsettled, [""; 0]);
}
