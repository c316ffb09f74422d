//! A local page for looking inside a model, and the JSON API behind it. `docs/inside.md` describes both.
//!
//! ```no_run
//! use atumpan_nmt::{Translator, inspect::Outline, playground::Playground};
//!
//! let outline = Outline::read("my-model".as_ref())?;
//! let playground = Playground::start(Translator::load("my-model")?, &outline, "The dog saw a child.", 0)?;
//! println!("{}", playground.url());
//! playground.wait()?;
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```

mod answers;
mod http;
mod question;
mod translation;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Mutex;
use std::time::Duration;

use answers::Answers;

use crate::inspect::Outline;
use crate::{Error, Result, Translator};

/// Each connection has a thread of its own, so a slow one holds up no other.
const MOST_CONNECTIONS: usize = 256;
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

/// A running playground. It answers until the program ends.
pub struct Playground {
    address: SocketAddr,
    server: oxhttp::ListeningServer,
}

impl Playground {
    /// Starts to listen on loopback. Port 0 is any free one. The page opens with the `example` sentence.
    pub fn start(translator: Translator, outline: &Outline, example: &str, port: u16) -> Result<Self> {
        let fault = |cause| Error::Invalid(format!("cannot listen on port {port}: {cause}"));
        // The server cannot tell which port it was given, so a free one is found first.
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).and_then(|listener| listener.local_addr());
        let address = free.map_err(fault)?;
        let answers = Mutex::new(Answers::new(translator, outline, example));
        let server = oxhttp::Server::new(move |request| http::respond(request, &answers))
            .bind(address)
            .with_global_timeout(LONGEST_SILENCE)
            .with_max_concurrent_connections(MOST_CONNECTIONS);
        Ok(Self { address, server: server.spawn().map_err(fault)? })
    }

    /// Where the page is.
    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Returns only if the server fails.
    pub fn wait(self) -> Result<()> {
        self.server.join().map_err(|cause| Error::Invalid(format!("the server has stopped: {cause}")))
    }
}
