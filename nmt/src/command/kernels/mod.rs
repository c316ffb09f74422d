//! `nmt kernels`.

mod check;
mod time;

use std::process::ExitCode;

use atumpan_cuda::ptx::Target;
use atumpan_cuda::{Card, kernels};
use atumpan_nmt::device::typical_card;
use atumpan_nmt::{Error, Result};

use crate::output::print;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every kernel, one a line
    List,
    /// Print a kernel's PTX
    Ptx {
        /// As `list` gives it
        name: String,
        /// The card's architecture
        #[arg(long, default_value = "sm_80", value_parser = typical_card)]
        arch: Card,
    },
    /// Run the property suite. Without a GPU, `auto` is the emulator
    Check(check::Arguments),
    /// Time each rung of the ladders on a GPU
    Time(time::Arguments),
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::List => list()?,
        Command::Ptx { name, arch } => ptx(&name, &arch)?,
        Command::Check(arguments) => return check::run(arguments),
        Command::Time(arguments) => time::run(arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn list() -> Result<()> {
    let all = kernels::all();
    let width = all.iter().map(|kernel| kernel.name().len()).max().unwrap_or(0);
    all.iter().try_for_each(|kernel| {
        let program = kernel.program(kernel.oldest_target());
        print(format_args!(
            "{:width$}  from sm_{}  {:4} threads  {:6} bytes shared",
            program.name,
            kernel.oldest_target().architecture(),
            program.threads,
            program.shared_bytes
        ))
    })
}

fn ptx(name: &str, card: &Card) -> Result<()> {
    let Some(kernel) = kernels::all().into_iter().find(|kernel| kernel.name() == name) else {
        return Err(Error::Invalid(format!("there is no kernel {name}; `nmt kernels list` names them all")));
    };
    let oldest = kernel.oldest_target();
    match Target::for_architecture(card.architecture).filter(|&target| target >= oldest) {
        Some(target) => print(kernel.program(target).text.trim_end()),
        None => Err(Error::Invalid(format!("{name} needs sm_{} or later", oldest.architecture()))),
    }
}
