//! A kernel's text, and the draft that collects it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;

/// The oldest cards that a program runs on. The driver compiles it for any later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// From the GTX 10 series on.
    Sm61,
    /// From the A100 and the RTX 30 series on: bf16 tensor cores and `cp.async`.
    Sm80,
}

impl Target {
    /// The best for a card's architecture, such as 86 for sm_86. `None` if the card is too old.
    pub fn for_architecture(architecture: u32) -> Option<Self> {
        [Self::Sm80, Self::Sm61].into_iter().find(|target| target.architecture() <= architecture)
    }

    /// 80 for sm_80.
    pub fn architecture(self) -> u32 {
        if self == Self::Sm80 { 80 } else { 61 }
    }

    /// The lowest PTX version that has the instructions, so that old drivers accept the text.
    pub fn version(self) -> &'static str {
        if self == Self::Sm80 { "7.0" } else { "6.0" }
    }
}

/// What a launch must pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A tensor that is only read.
    Input,
    /// A tensor that may be written.
    Output,
    /// A number of this PTX type, such as `u32`.
    Number(&'static str),
}

/// One kernel as PTX, with what its launch needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The name of its `.entry`.
    pub name: String,
    /// A whole PTX module.
    pub text: String,
    /// The threads of a block.
    pub threads: u32,
    /// The dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// In the order of their declaration.
    pub parameters: Vec<Parameter>,
}

/// The program that this thread is building. Values find it here, so that `a * b + c` needs no more arguments.
pub(super) struct Draft {
    target: Target,
    pub threads: u32,
    resident_blocks: Option<u32>,
    pub shared_bytes: u32,
    /// Each with its declaration.
    pub parameters: Vec<(Parameter, String)>,
    /// How many there are of each `(type, prefix)`.
    pub registers: BTreeMap<(&'static str, &'static str), u32>,
    pub labels: u32,
    /// How many branches and loops the next line is inside.
    pub depth: usize,
    pub body: String,
}

thread_local! {
    static DRAFT: RefCell<Option<Draft>> = const { RefCell::new(None) };
}

pub(super) fn draft<R>(change: impl FnOnce(&mut Draft) -> R) -> R {
    DRAFT.with_borrow_mut(|draft| change(draft.as_mut().expect("PTX is written only inside Program::build")))
}

impl Program {
    /// Runs `body`, and collects the PTX that it writes. A block has `threads` threads, in one dimension.
    pub fn build(name: &str, target: Target, threads: u32, body: impl FnOnce()) -> Self {
        let (parameters, registers, text) = Default::default();
        DRAFT.set(Some(Draft {
            target,
            threads,
            resident_blocks: None,
            shared_bytes: 0,
            parameters,
            registers,
            labels: 0,
            depth: 0,
            body: text,
        }));
        body();
        let Draft { resident_blocks, shared_bytes, parameters, registers, body, .. } =
            DRAFT.take().expect("it was set above");

        let (version, architecture) = (target.version(), target.architecture());
        let mut text = format!(".version {version}\n.target sm_{architecture}\n.address_size 64\n\n");
        if shared_bytes > 0 {
            text += &format!(".extern .shared .align 128 .b8 shared_memory[]; // {shared_bytes} bytes\n\n");
        }
        let (parameters, declarations): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
        text +=
            &format!(".visible .entry {name}(\n{}\n)\n.maxntid {threads}, 1, 1\n", declarations.join(",\n"));
        if let Some(blocks) = resident_blocks {
            text += &format!(".minnctapersm {blocks}\n");
        }
        text += "{\n";
        for ((kind, prefix), count) in registers {
            // Only a register of plain bits may hold a pair of bf16.
            let kind = if kind == "u32" { "b32" } else { kind };
            text += &format!("    .reg .{kind} %{prefix}<{count}>;\n");
        }
        text += &format!("\n{body}    ret;\n}}\n");
        Self { name: name.into(), text, threads, shared_bytes, parameters }
    }
}

/// What the program is being built for.
pub fn target() -> Target {
    draft(|draft| draft.target)
}

/// Has the compiler use few enough registers for a multiprocessor to hold this many blocks at once.
pub fn resident_blocks(blocks: u32) {
    draft(|draft| draft.resident_blocks = Some(blocks));
}

/// Writes any instruction. Values print as their registers: `emit(format!("prefetch.global.L2 {pointer}"))`.
pub fn emit(instruction: impl Display) {
    line(format_args!("{instruction};"));
}

/// Writes a comment into the PTX.
pub fn comment(text: impl Display) {
    line(format_args!("// {text}"));
}

pub(super) fn line(text: impl Display) {
    let text = text.to_string();
    draft(|draft| draft.body += &format!("{}{text}\n", "    ".repeat(draft.depth + 1)));
}
