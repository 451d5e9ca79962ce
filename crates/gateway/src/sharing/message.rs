//! What travels on the topic. It is sealed, so the right to use the topic gives no say in it.

use crate::journal::{Batch, Holdings};
use crate::sign_in::Sealer;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// It keeps a message from passing for a cookie.
const PURPOSE: &str = "pulsarscope-sharing";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Message {
    /// A gateway is alive, and has these records. `link` tells its connections apart.
    Beat {
        from: String,
        link: u64,
        holdings: Holdings,
    },
    Records(Batch),
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    v: u32,
    #[serde(default)]
    sealed: String,
}

impl Message {
    pub fn seal(&self, sealer: &Sealer) -> Option<Vec<u8>> {
        let sealed = sealer.seal_text(PURPOSE, serde_json::to_string(self).ok()?)?;
        serde_json::to_vec(&Envelope { v: VERSION, sealed }).ok()
    }

    /// The error completes "the topic has messages ...".
    pub fn open(payload: &[u8], sealer: &Sealer) -> Result<Self, &'static str> {
        let envelope: Envelope =
            serde_json::from_slice(payload).map_err(|_| "that are not from a gateway")?;
        let later = "from a later release of pulsarscope";
        if envelope.v != VERSION {
            return Err(later);
        }
        let text = sealer.open_text(PURPOSE, envelope.sealed);
        let text = text.ok_or("from a gateway with another secret-file")?;
        serde_json::from_str(&text).map_err(|_| later)
    }
}
