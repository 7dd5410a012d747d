//! One save at a time. Whoever asks meanwhile shares the next.

use ebbtide_model::Name;

use crate::store::Store;

pub enum Waiter {
    Group(Name),
    Retirement(Name),
}

pub struct Saves {
    /// `None` while a save has it.
    store: Option<Store>,
    /// `None` unless a save is wanted.
    waiters: Option<Vec<Waiter>>,
    /// The status text, which every save carries.
    pub text: Option<String>,
}

impl Saves {
    pub fn new(store: Store) -> Self {
        Self {
            store: Some(store),
            waiters: None,
            text: None,
        }
    }

    pub fn want(&mut self, waiter: Option<Waiter>) {
        self.waiters.get_or_insert_default().extend(waiter);
    }

    pub fn begin(&mut self) -> Option<(Store, Vec<Waiter>, Option<String>)> {
        let store = self.store.take_if(|_| self.waiters.is_some())?;
        Some((store, self.waiters.take()?, self.text.clone()))
    }

    pub fn end(&mut self, store: Store) {
        self.store = Some(store);
    }

    pub fn is_idle(&self) -> bool {
        self.store.is_some() && self.waiters.is_none()
    }

    pub fn is_overtaken(&self) -> bool {
        self.store.as_ref().is_some_and(Store::is_overtaken)
    }
}
