//! What a process says about itself.

use std::sync::Arc;

use ebbtide_model::Timestamp;
use ebbtide_model::report::{Happening, LoopReport, Observer};

use super::Ports;
use crate::report::EntryKind;

impl Observer for Ports {
    fn loop_started(&self, _: Timestamp) {}

    fn loop_finished(&self, report: Arc<LoopReport>) {
        let world = &mut *self.stage.present();
        world.checker.loop_finished(&world.scene, self.id, &report);
        world.recorder.totals.loops += 1;
        world.recorder.last_loop = Some(report);
    }

    fn loop_failed(&self, _: Timestamp, cause: &str) {
        let recorder = &mut self.stage.world().recorder;
        recorder.totals.failed_loops += 1;
        recorder.note(
            self.stage.now(),
            EntryKind::Detail,
            format!("a loop failed: {cause}"),
        );
    }

    fn happened(&self, _: Timestamp, what: &Happening) {
        let world = &mut *self.stage.present();
        world.checker.happened(&world.scene, self.id, what);
        world.recorder.happened(&world.scene, what);
    }
}
