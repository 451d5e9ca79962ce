//! The files that the gateway holds between their upload and the job that sends them on.

use crate::guard::Guard;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{CallSender, Error, ErrorKind};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::functions::PACKAGE_LIMIT;
use pulsarscope_core::internal::http::Body;
use pulsarscope_engine::functions::Upload;
use std::collections::VecDeque;
use std::sync::Mutex;

pub const PATH: &str = "/api/v1/uploads";
const KEPT_MS: u64 = 30 * 60_000;
const MOST_BYTES: usize = 2 * PACKAGE_LIMIT;
const MOST_FILES: usize = 20;

/// With when each came, the oldest first.
#[derive(Default)]
pub struct Uploads(Mutex<VecDeque<(u64, Upload)>>);

impl Uploads {
    pub fn current(&self, now: u64) -> Vec<Upload> {
        let all = &mut *lock(&self.0);
        all.retain(|(at, _)| now < at + KEPT_MS);
        all.iter().map(|(_, upload)| upload.clone()).collect()
    }

    fn add(&self, upload: Upload, now: u64) {
        let all = &mut *lock(&self.0);
        all.push_back((now, upload));
        let bytes =
            |all: &VecDeque<(u64, Upload)>| all.iter().map(|own| own.1.bytes.len()).sum::<usize>();
        while bytes(all) > MOST_BYTES || all.len() > MOST_FILES {
            all.pop_front();
        }
    }
}

/// The same as creating a function takes.
pub fn demand() -> Demand<'static> {
    Demand::new(Role::Admin, Scope::Cluster)
}

impl Guard {
    /// It gives the name by which a configuration can have the file as its code.
    pub fn take_upload(&self, file_name: &str, body: Body) -> Result<String, Error> {
        self.require(demand(), "upload code")?;
        let invalid = |why| Err(Error::new(ErrorKind::InvalidInput, why));
        let bytes = match body {
            Body::Bytes { bytes, .. } if !bytes.is_empty() => bytes,
            _ => return invalid("the file is empty"),
        };
        let file_name = file_name.rsplit(['/', '\\']).next().unwrap_or_default().trim();
        if file_name.is_empty() || file_name.len() > 255 {
            return invalid("give the file's name, of up to 255 bytes, as `name`");
        }
        let now = self.transport().now();
        let name = format!("upload-{now:x}-{:x}/{file_name}", bytes.len());
        self.console.uploads.add(Upload::new(name.clone(), bytes), now);
        Ok(name)
    }
}
