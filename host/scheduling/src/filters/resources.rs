//! `NodeResourcesFit`: a pod slot, and every request above zero.

use super::{Query, Verdict};
use crate::Refusal;
use crate::index::Room;

pub fn check(query: &Query, room: &Room) -> Verdict {
    let shape = &query.shape;
    let mut demands = shape.demands.iter();
    let unmet = demands.find(|(resource, amount)| !room.has(resource, *amount, shape.preempts));
    unmet.map_or(Ok(()), |(resource, _)| {
        Err(Refusal::Insufficient(resource.name()))
    })
}
