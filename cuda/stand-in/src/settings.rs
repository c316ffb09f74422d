//! The machine that the environment asks for. The cards are listed here anew, so as to check the backend's
//! list.

use std::sync::LazyLock;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::from_environment);

/// Architecture, name, multiprocessors, opt-in shared memory in KiB, and memory in GiB.
const CARDS: [(u32, &str, i32, u32, usize); 8] = [
    (52, "GeForce GTX 970", 13, 48, 4),
    (61, "GeForce GTX 1080 Ti", 28, 48, 11),
    (75, "Tesla T4", 40, 64, 16),
    (80, "A100", 108, 163, 40),
    (86, "GeForce RTX 3070", 46, 99, 8),
    (89, "GeForce RTX 4060", 24, 99, 8),
    (90, "H100", 132, 227, 80),
    (120, "GeForce RTX 5070", 48, 99, 12),
];

pub struct Settings {
    pub has_card: bool,
    pub architecture: u32,
    pub name: String,
    pub multiprocessors: i32,
    pub shared_bytes: u32,
    pub memory_bytes: usize,
    /// The driver's CUDA version, as `(major, minor)`.
    pub version: (u32, u32),
    /// PTX that holds this text is rejected.
    pub rejected: Option<String>,
    /// A function, and the code that it always returns.
    pub failing: Option<(String, i32)>,
    pub report: Option<String>,
}

/// Ends the process if the variable makes no sense, as a test that misspelt it would show nothing.
fn variable<T>(name: &str, form: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let text = std::env::var(format!("ATUMPAN_STAND_IN_{name}")).ok()?;
    parse(&text).or_else(|| {
        eprintln!("stand-in driver: ATUMPAN_STAND_IN_{name} is {text:?}, but should be like {form}");
        std::process::exit(2)
    })
}

impl Settings {
    fn from_environment() -> Self {
        let card = |text: &str| CARDS.into_iter().find(|card| text == format!("sm_{}", card.0));
        let chosen = variable("CARD", "sm_86 or none", |text| match text {
            "none" => Some(None),
            _ => card(text).map(Some),
        });
        let (architecture, name, multiprocessors, shared_kib, memory_gib) =
            chosen.flatten().unwrap_or(CARDS[4]);
        let memory_mib = variable("MEMORY_MIB", "64", |text| text.parse().ok()).unwrap_or(memory_gib << 10);
        let version = variable("DRIVER", "12.8", |text| {
            let (major, minor) = text.split_once('.')?;
            Some((major.parse().ok()?, minor.parse().ok()?))
        });
        let failing = variable("FAIL", "cuInit:803", |text| {
            let (function, code) = text.split_once(':')?;
            Some((function.into(), code.parse().ok()?))
        });
        Self {
            has_card: chosen != Some(None),
            architecture,
            name: format!("stand-in {name}"),
            multiprocessors,
            shared_bytes: shared_kib << 10,
            memory_bytes: memory_mib << 20,
            version: version.unwrap_or((12, 8)),
            rejected: variable("REJECT", "a kernel's name", |text| Some(text.into())),
            failing,
            report: variable("REPORT", "a path", |text| Some(text.into())),
        }
    }

    /// The newest that the driver compiles. CUDA 11.0 brought PTX 7.0, and 12.6 alone brought no new one.
    pub fn ptx_version(&self) -> (u32, u32) {
        let (major, minor) = self.version;
        (major.saturating_sub(4), minor - u32::from(major == 12 && minor >= 6))
    }
}
