//! Making verdicts and reasons.

use crate::{Hold, Opinion, Pod, Reason, Subject, Verdict};

impl Reason {
    /// `code` is stable and in CamelCase; `message` says what is the matter and what to change.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
            blame: None,
        }
    }

    /// Blames another object than the pod or node in question.
    pub fn blaming(mut self, subject: Subject) -> Self {
        self.blame = Some(subject);
        self
    }
}

impl Verdict {
    /// Keeps the node, and protects its instance from scale-in.
    pub fn block(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Block(Hold {
            reason: Reason::new(code, message),
            lasting: true,
        })
    }

    /// Stops feeding the node and protects its instance, but does not drain it yet.
    pub fn wait(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Wait(Hold {
            reason: Reason::new(code, message),
            lasting: true,
        })
    }

    /// Keeps the node, unless some plugin answers [`Verdict::Allow`].
    pub fn object(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Object(Reason::new(code, message))
    }

    /// Makes a block or wait hold back only our own drain: the instance is not protected,
    /// and a waiting pod still needs a place elsewhere.
    pub fn for_now(mut self) -> Self {
        if let Self::Block(hold) | Self::Wait(hold) = &mut self {
            hold.lasting = false;
        }
        self
    }

    /// Blames another object than the pod or node in question.
    pub fn blaming(mut self, subject: Subject) -> Self {
        if let Self::Block(Hold { reason, .. })
        | Self::Wait(Hold { reason, .. })
        | Self::Object(reason) = &mut self
        {
            reason.blame = Some(subject);
        }
        self
    }

    pub fn on(self, pod: &Pod) -> Opinion {
        Opinion {
            pod: Some(pod.id),
            verdict: self,
        }
    }

    /// An opinion on the node itself, which no opinion on a pod overrides.
    pub fn on_node(self) -> Opinion {
        Opinion {
            pod: None,
            verdict: self,
        }
    }

    pub fn reason(&self) -> Option<&Reason> {
        match self {
            Self::Allow => None,
            Self::Object(reason) => Some(reason),
            Self::Wait(hold) | Self::Block(hold) => Some(&hold.reason),
        }
    }
}
