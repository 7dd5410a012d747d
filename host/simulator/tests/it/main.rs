//! Scenario tests: the real controller and the real default plugins, in virtual time.

mod drains;
mod files;
mod five_faults;
mod groups;
mod over_time;
mod seeds;
mod support;
