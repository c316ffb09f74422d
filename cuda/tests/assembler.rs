//! What must be true of every variant of every kernel, for every card.
//!
//! `ATUMPAN_PTXAS` is the path of NVIDIA's assembler. Two more variables narrow its test:
//! `ATUMPAN_KERNELS=product` keeps the names that contain this text, and `ATUMPAN_ARCHITECTURES=61,90` keeps those
//! architectures. With `--nocapture` the test lists each variant's registers.

use std::collections::HashSet;
use std::env;
use std::path::Path;
use std::process::Command;

use atumpan_cuda::ptx::*;
use atumpan_cuda::{Card, kernels};
use rayon::prelude::*;

const ARCHITECTURES: [u32; 7] = [61, 75, 80, 86, 89, 90, 120];
const REGISTERS_OF_A_BLOCK: u32 = 65_536;

/// Enough to make up for starting the assembler, and few enough to keep all cores busy to the end.
const ENTRIES_IN_A_MODULE: usize = 16;

/// The variants that a card of this architecture can run.
fn programs(architecture: u32) -> Vec<Program> {
    let target = Target::for_architecture(architecture).unwrap();
    let variants = kernels::all().into_iter().filter(|kernel| kernel.oldest_target() <= target);
    variants.map(|kernel| kernel.program(target)).collect()
}

#[test]
fn names_are_unique() {
    let mut names = HashSet::new();
    for kernel in kernels::all() {
        assert!(names.insert(kernel.name()), "two variants are called {}", kernel.name());
    }
}

#[test]
fn shared_memory_fits_the_smallest_card_of_each_target() {
    let cards = ARCHITECTURES.map(|architecture| Card::typical(architecture).unwrap());
    for target in [Target::Sm61, Target::Sm80] {
        let cards = cards.iter().filter(|card| Target::for_architecture(card.architecture) == Some(target));
        let card = cards.min_by_key(|card| card.shared_bytes).unwrap();
        for Program { name, shared_bytes, .. } in programs(card.architecture) {
            assert!(shared_bytes <= card.shared_bytes, "{name} needs {shared_bytes} bytes on {card:?}");
        }
    }
}

#[test]
#[ignore = "needs ATUMPAN_PTXAS"]
fn every_variant_assembles_without_spills() {
    let wanted = env::var("ATUMPAN_KERNELS").unwrap_or_default();
    let architectures = env::var("ATUMPAN_ARCHITECTURES")
        .map_or(ARCHITECTURES.into(), |list| list.split(',').map(|number| number.parse().unwrap()).collect());
    let assemble_all = |&architecture: &u32| {
        let mut programs = programs(architecture);
        programs.retain(|program| program.name.contains(&wanted));
        let modules = programs.par_chunks(ENTRIES_IN_A_MODULE).with_max_len(1);
        (programs.len(), modules.flat_map(|module| faults(module, architecture)).collect::<Vec<_>>())
    };
    let (counts, faults): (Vec<_>, Vec<_>) = Vec::par_iter(&architectures).map(assemble_all).unzip();
    assert!(counts.iter().any(|&count| count > 0), "no variant's name contains {wanted:?}");
    assert!(faults.concat().is_empty(), "{}", faults.concat().join("\n"));
}

#[test]
#[ignore = "needs ATUMPAN_PTXAS"]
fn a_spill_and_an_unknown_instruction_are_found() {
    // A thread of so large a block has 64 registers.
    let greedy = Program::build("greedy", Target::Sm61, 1024, || {
        let (x, count) = (output::<f32>("x").at(thread()), parameter::<u32>("count"));
        let sums: Vec<_> = (0..100u32).map(|i| variable(x.at(i).load())).collect();
        for_range(0u32, count, 1u32, |i| {
            let factor = x.at(i).load();
            sums.iter().for_each(|sum| sum.add_product(sum.get(), factor));
        });
        (0u32..).zip(sums).for_each(|(i, sum)| x.at(i).store(sum.get()));
    });
    let wrong = Program::build("wrong", Target::Sm61, 32, || emit("dance"));
    let found = faults(&[greedy, wrong], 61);
    assert!(
        found.len() == 2 && found[0].starts_with("greedy spills") && found[1].contains("dance"),
        "{found:?}"
    );
}

/// Assembles the programs as one module, and describes whatever is wrong with each.
fn faults(programs: &[Program], architecture: u32) -> Vec<String> {
    match (assemble(programs, architecture), programs) {
        (Ok(log), _) => programs.iter().filter_map(|program| fault(program, architecture, &log)).collect(),
        (Err(log), [program]) => vec![format!("{} is rejected for sm_{architecture}:\n{log}", program.name)],
        (Err(log), _) => {
            let alone: Vec<_> = programs.chunks(1).flat_map(|one| faults(one, architecture)).collect();
            if alone.is_empty() { vec![log] } else { alone }
        }
    }
}

/// Returns the assembler's log.
fn assemble(programs: &[Program], architecture: u32) -> Result<String, String> {
    // The longest header is one that declares shared memory.
    let parts = programs.iter().map(|program| program.text.split_at(program.text.find(".visible").unwrap()));
    let (headers, entries): (Vec<_>, String) = parts.unzip();
    let header = headers.into_iter().max_by_key(|header| header.len()).unwrap();

    let source =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}_{architecture}.ptx", programs[0].name));
    std::fs::write(&source, format!("{header}{entries}")).unwrap();
    let output = Command::new(env::var_os("ATUMPAN_PTXAS").expect("ATUMPAN_PTXAS is not set"))
        .args(["--verbose", "--warning-as-error", &format!("--gpu-name=sm_{architecture}"), "--output-file"])
        .args([source.with_extension("cubin"), source])
        .output()
        .expect("ATUMPAN_PTXAS cannot be run");
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() { Ok(log) } else { Err(log) }
}

fn fault(Program { name, threads, .. }: &Program, architecture: u32, log: &str) -> Option<String> {
    let (_, report) = log.split_once(&format!("Function properties for {name}\n")).expect(log);
    let number_before = |words: &str| -> u32 {
        let (before, _) = report.split_once(words).expect(report);
        before.split_whitespace().next_back().unwrap().parse().unwrap()
    };
    let registers = number_before(" registers");
    let spilled = ["bytes stack frame", "bytes spill stores", "bytes spill loads"].map(number_before);
    println!("{name} on sm_{architecture}: {registers} registers");
    if spilled != [0; 3] {
        return Some(format!(
            "{name} spills on sm_{architecture}: {spilled:?} bytes of stack, stores and loads"
        ));
    }
    (registers * threads > REGISTERS_OF_A_BLOCK)
        .then(|| format!("{name} has {threads} threads of {registers} registers on sm_{architecture}"))
}
