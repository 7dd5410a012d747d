//! From the policy file's `settings` to a plugin.

use serde::de::DeserializeOwned;

/// Any type that derives `Deserialize` is a plugin, read from its settings. Implement this
/// by hand to check them further, or to prepare something once for a whole loop.
pub trait Plugin: Sized {
    /// Runs at the start of every loop, and when the policy is loaded: an error then refuses
    /// the policy.
    fn load(settings: Settings) -> Result<Self, String>;
}

impl<T: DeserializeOwned> Plugin for T {
    fn load(settings: Settings) -> Result<Self, String> {
        settings.parse()
    }
}

/// A JSON object.
#[derive(Clone, Copy, Debug)]
pub struct Settings<'a>(pub &'a str);

impl Settings<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, String> {
        serde_json::from_str(self.0).map_err(|error| {
            // The position is in JSON that the user never saw.
            let mut message = error.to_string();
            if error.line() > 0 {
                message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
            }
            message
        })
    }

    /// For a plugin without settings, which then carries no JSON parser.
    pub fn none(self) -> Result<(), String> {
        match self.0 {
            "{}" => Ok(()),
            _ => Err("this plugin has no settings".into()),
        }
    }
}
