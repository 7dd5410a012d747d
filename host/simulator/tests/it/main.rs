//! Scenario tests: the real controller and the real default plugins, in virtual time.

mod drains;
mod files;
mod five_faults;
mod futility;
mod groups;
mod memory;
mod over_time;
mod sabotage;
mod seeds;
mod support;
