//! An account that keeps up with a clock and that many tasks can use.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ebbtide_model::duration;
use ebbtide_model::ports::Clock;
use tokio::sync::Notify;

use crate::{Account, Event};

#[derive(Clone)]
pub struct SharedAccount(Arc<Inner>);

struct Inner {
    account: Mutex<Account>,
    clock: Arc<dyn Clock>,
    changed: Notify,
}

/// Wakes [`SharedAccount::events`] after a change.
pub struct AccountGuard<'a> {
    account: MutexGuard<'a, Account>,
    changed: &'a Notify,
}

impl SharedAccount {
    /// `clock` must keep pace with tokio's timers.
    pub fn new(account: Account, clock: Arc<dyn Clock>) -> Self {
        Self(Arc::new(Inner {
            account: Mutex::new(account),
            clock,
            changed: Notify::new(),
        }))
    }

    /// The account, advanced to the present.
    pub fn lock(&self) -> AccountGuard<'_> {
        let mut account = lock(&self.0.account);
        account.advance(self.0.clock.now());
        let changed = &self.0.changed;
        AccountGuard { account, changed }
    }

    /// Waits for the next events. Each goes to one caller only, and none is lost by cancelling.
    pub async fn events(&self) -> Vec<Event> {
        loop {
            let wait = {
                let mut account = self.lock().account;
                let events = account.take_events();
                if !events.is_empty() {
                    return events;
                }
                let due = account.next_due();
                due.map(|due| duration::since(account.now(), due))
            };
            let changed = self.0.changed.notified();
            match wait {
                // Timers count whole milliseconds; less than one would spin in virtual time.
                Some(wait) => drop(tokio::time::timeout(wait.max(TICK), changed).await),
                None => changed.await,
            }
        }
    }
}

const TICK: Duration = Duration::from_millis(1);

/// A failed assertion in one task should not hide behind a poisoned lock in the others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Deref for AccountGuard<'_> {
    type Target = Account;

    fn deref(&self) -> &Account {
        &self.account
    }
}

impl DerefMut for AccountGuard<'_> {
    fn deref_mut(&mut self) -> &mut Account {
        self.changed.notify_one();
        &mut self.account
    }
}
