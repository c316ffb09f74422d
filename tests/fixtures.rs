//! Small models and corpora that the tests share, and a way to run the command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use atumpan_nmt::demo;
use atumpan_nmt::text::{EOS, Pair};
use atumpan_nmt::train::{Event, Example, Existing, Job, Recipe, Summary};
use atumpan_tensor::{Device, Rng};
use tempfile::TempDir;

/// A recipe file for a model that takes a step in about a millisecond.
pub const SMALL_RECIPE: &str = "
[model]
layers = 2
width = 32
heads = 2
feed_forward = 48
[rnn]
width = 32
heads = 2
[data]
vocab_size = 400
batch = { sentences = 16 }
[learning]
dropout = 0.2
warmup_steps = 30
peak_rate = 0.01
[run]
valid_pairs = 8
";

pub fn small_recipe() -> Recipe {
    toml::from_str(SMALL_RECIPE).unwrap()
}

/// A job on the demo's sentences, in f32.
pub fn job(out: &Path, steps: u64) -> Job {
    let mut job = Job::new(demo::corpus(100, 3), out);
    (job.valid, job.recipe, job.device) = (Some(demo::corpus(8, 4)), small_recipe(), Some(Device::cpu()));
    job.recipe.run.max_steps = Some(steps);
    job
}

/// Runs a job, and returns its events too.
pub fn run(job: Job) -> atumpan_nmt::Result<(Summary, Vec<Event>)> {
    let mut events = Vec::new();
    job.run(&mut |event| events.push(event)).map(|summary| (summary, events))
}

/// The folder of a model that has half learned the demo's grammar, so that its choices are close.
pub static TRAINED: LazyLock<PathBuf> = LazyLock::new(|| {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("trained-{}", std::process::id()));
    run(Job { train: demo::corpus(2000, 3), existing: Existing::Overwrite, ..job(&out, 300) }).unwrap();
    out
});

/// Pairs of random ids below 40, with these source and target lengths.
pub fn examples(lengths: &[(usize, usize)], seed: u64) -> Vec<Example> {
    let mut rng = Rng::with_seed(seed);
    let mut sentence = |length| (1..length).map(|_| rng.u32(2..40)).chain([EOS]).collect();
    let example =
        |(number, &(source, target))| Example { number, source: sentence(source), target: sentence(target) };
    (0..).zip(lengths).map(example).collect()
}

pub fn tsv(pairs: &[Pair]) -> String {
    pairs.iter().map(|Pair { source, target }| format!("{source}\t{target}\n")).collect()
}

/// A temporary folder to run `nmt` in. It holds `pairs.tsv` and `small.toml`.
pub struct Workplace(TempDir);

impl Workplace {
    pub fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        place.write("pairs.tsv", tsv(&demo::corpus(300, 3)));
        place.write("small.toml", SMALL_RECIPE);
        place
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `nmt`, with arguments parted by spaces. `TRAINED` stands for that model's folder.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nmt"));
        command.current_dir(self.0.path()).stdin(Stdio::null()).env("NO_PROXY", "127.0.0.1");
        command.args(
            arguments.split(' ').map(|word| if word == "TRAINED" { TRAINED.clone() } else { word.into() }),
        );
        command
    }

    /// The same, after some shell commands such as `ulimit`.
    #[cfg(unix)]
    pub fn command_under(&self, limits: &str, arguments: &str) -> Command {
        let (nmt, mut shell) = (self.command(arguments), Command::new("sh"));
        shell.current_dir(self.0.path()).stdin(Stdio::null());
        shell
            .arg("-c")
            .arg(format!("{limits}; exec \"$0\" \"$@\""))
            .arg(nmt.get_program())
            .args(nmt.get_args());
        shell
    }

    /// What the command prints, and what it logs.
    #[track_caller]
    pub fn succeeds(&self, arguments: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [printed, logged] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "nmt {arguments}: {logged}");
        (printed, logged)
    }

    /// Asserts an orderly failure whose message holds `cause`. A panic would exit with 101.
    #[track_caller]
    pub fn fails(&self, arguments: &str, cause: &str) {
        let Output { status, stderr, .. } = self.command(arguments).output().unwrap();
        let logged = String::from_utf8_lossy(&stderr);
        assert!(
            matches!(status.code(), Some(1 | 2)) && logged.contains(cause),
            "nmt {arguments}: {status}, {logged}"
        );
    }
}
