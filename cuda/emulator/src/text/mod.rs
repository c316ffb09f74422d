//! Parses a module: its directives, and the declarations and statements of each kernel.

mod lexer;
mod operand;
mod symbols;

use std::collections::HashMap;
use std::sync::Arc;

use lexer::Tokens;
pub use operand::Operand;
pub use symbols::{Symbol, Symbols};

use crate::decode::Statement;
use crate::instruction::{Action, Instruction, Preset};
use crate::kernel::{Architecture, Program};
use crate::types::Type;
use crate::{Fault, FaultKind, Kernel, Module};

/// A result whose error is a message about the line being read.
pub type Parsed<T = ()> = Result<T, String>;

/// The first PTX version that knows each target.
const TARGETS: [(u32, (u32, u32)); 15] = [
    (50, (4, 0)),
    (52, (4, 1)),
    (53, (4, 2)),
    (60, (5, 0)),
    (61, (5, 0)),
    (62, (5, 0)),
    (70, (6, 0)),
    (72, (6, 1)),
    (75, (6, 3)),
    (80, (7, 0)),
    (86, (7, 1)),
    (89, (7, 8)),
    (90, (7, 8)),
    (100, (8, 6)),
    (120, (8, 7)),
];

pub fn parse(ptx: &str) -> Result<Module, Fault> {
    let mut parser = Parser { tokens: Tokens::new(ptx), ptx: ptx.into(), variables: HashMap::new() };
    parser.module().map_err(|message| Fault::new(FaultKind::Parse, message).at_line(parser.tokens.line, ptx))
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    ptx: Arc<str>,
    /// The shared arrays that are declared outside kernels.
    variables: HashMap<&'a str, Symbol>,
}

impl<'a> Parser<'a> {
    fn module(&mut self) -> Parsed<Module> {
        let mut module = Module { architecture: self.header()?, kernels: Vec::new() };
        while !self.tokens.peek().is_empty() {
            match self.tokens.next()? {
                ".visible" | ".weak" | ".extern" => {}
                ".file" => self.tokens.skip_line(),
                ".section" => self.tokens.skip_past("}")?,
                ".pragma" => self.tokens.skip_past(";")?,
                ".shared" => {
                    let (name, symbol) = self.shared_array()?;
                    self.variables.insert(name, symbol);
                }
                ".entry" => {
                    let name = self.tokens.next()?;
                    if module.kernel(name).is_some() {
                        return Err(format!("there are two kernels called `{name}`"));
                    }
                    module.kernels.push(self.kernel(name, module.architecture)?);
                }
                other => return Err(format!("`{other}` is not supported outside a kernel")),
            }
        }
        Ok(module)
    }

    fn header(&mut self) -> Parsed<Architecture> {
        self.tokens.expect(".version")?;
        let version = self.tokens.next()?.split_once('.');
        let version = version.and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
        let version = version.ok_or("expected a version such as 7.0")?;
        self.tokens.expect(".target")?;
        let name = self.tokens.list(Tokens::next)?[0];
        let number = name.strip_prefix("sm_").and_then(|rest| rest.trim_end_matches('a').parse().ok());
        let known = TARGETS.iter().find(|(target, _)| Some(*target) == number);
        let &(target, (major, minor)) = known.ok_or_else(|| format!("unknown target `{name}`"))?;
        if version < (major, minor) {
            return Err(format!("`{name}` needs .version {major}.{minor}"));
        }
        self.tokens.expect(".address_size")?;
        self.tokens.expect("64")?;
        Ok(Architecture { version, target })
    }

    fn type_name(&mut self) -> Parsed<Type> {
        let token = self.tokens.next()?;
        let found = token.strip_prefix('.').and_then(Type::named);
        found.ok_or_else(|| format!("expected a scalar type, and found `{token}`"))
    }

    /// What follows `.shared`. An array without a size is the dynamic one.
    fn shared_array(&mut self) -> Parsed<(&'a str, Symbol)> {
        let alignment = if self.tokens.accept(".align") { self.tokens.number()? } else { 1 };
        let mut bytes = self.type_name()?.bytes();
        let alignment = bytes.max(alignment as usize).max(1);
        let name = self.tokens.next()?;
        let mut dynamic = false;
        while self.tokens.accept("[") {
            match self.tokens.peek() {
                "]" => dynamic = true,
                _ => bytes = bytes.saturating_mul(self.tokens.number()? as usize),
            }
            self.tokens.expect("]")?;
        }
        self.tokens.expect(";")?;
        let fixed = Symbol::Shared { bytes, alignment };
        Ok((name, if dynamic { Symbol::Preset(Preset::DynamicShared) } else { fixed }))
    }

    fn kernel(&mut self, name: &str, architecture: Architecture) -> Parsed<Kernel> {
        let program = Program { name: name.into(), ptx: self.ptx.clone(), ..Program::default() };
        let mut symbols = Symbols::new(program, self.variables.clone());
        symbols.open_scope();
        if self.tokens.accept("(") && !self.tokens.accept(")") {
            self.parameters(&mut symbols)?;
        }
        self.limits(&mut symbols.program)?;
        self.body(&mut symbols, architecture)?;
        let (line, reads, writes) = (self.tokens.line, Default::default(), Default::default());
        let end = Instruction { line, guard: None, reads, writes, action: Action::Exit };
        symbols.program.instructions.push(end);
        symbols.finish().map(Kernel::new).map_err(|(line, message)| {
            self.tokens.line = line;
            message
        })
    }

    fn parameters(&mut self, symbols: &mut Symbols<'a>) -> Parsed {
        loop {
            self.tokens.expect(".param")?;
            symbols.program.parameter_types.push(self.tokens.peek().trim_start_matches('.').into());
            let bytes = self.type_name()?.bytes();
            // Hints such as `.ptr .global .align 16`.
            while self.tokens.peek().starts_with('.') {
                if self.tokens.next()?.ends_with(".align") {
                    self.tokens.number()?;
                }
            }
            symbols.declare(self.tokens.next()?, Symbol::Parameter(symbols.program.parameter_sizes.len()))?;
            symbols.program.parameter_sizes.push(bytes);
            if !self.tokens.accept(",") {
                return self.tokens.expect(")");
            }
        }
    }

    /// The directives between the parameters and the body.
    fn limits(&mut self, program: &mut Program) -> Parsed {
        loop {
            match self.tokens.next()? {
                "{" => return Ok(()),
                ".pragma" => self.tokens.skip_past(";")?,
                ".minnctapersm" | ".maxnreg" => _ = self.tokens.number()?,
                directive @ (".maxntid" | ".reqntid") => {
                    let sizes = self.tokens.list(Tokens::number)?;
                    let block = std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
                    program.most_threads = Some(block.into_iter().fold(1, u32::saturating_mul));
                    program.required_block = (directive == ".reqntid").then_some(block);
                }
                other => return Err(format!("expected `{{`, and found `{other}`")),
            }
        }
    }

    fn body(&mut self, symbols: &mut Symbols<'a>, architecture: Architecture) -> Parsed {
        loop {
            match self.tokens.next()? {
                "{" => symbols.open_scope(),
                "}" if symbols.close_scope() => return Ok(()),
                "}" => {}
                ".loc" => self.tokens.skip_line(),
                ".pragma" => self.tokens.skip_past(";")?,
                ".reg" => self.registers(symbols)?,
                ".shared" => {
                    let (name, symbol) = self.shared_array()?;
                    symbols.declare(name, symbol)?;
                }
                other if other.starts_with('.') => return Err(format!("`{other}` is not supported")),
                label if self.tokens.accept(":") => {
                    symbols.declare(label, Symbol::Label(symbols.program.instructions.len()))?;
                }
                first => self.statement(first, symbols, architecture)?,
            }
        }
    }

    fn registers(&mut self, symbols: &mut Symbols<'a>) -> Parsed {
        let bits = self.type_name()?.bits();
        self.tokens.list(|tokens| {
            let name = tokens.next()?;
            if tokens.accept("<") {
                symbols.declare_family(name, tokens.number()?, bits);
                return tokens.expect(">");
            }
            let register = symbols.new_register(name, bits);
            symbols.declare(name, Symbol::Register(register))
        })?;
        self.tokens.expect(";")
    }

    fn statement(&mut self, first: &'a str, symbols: &mut Symbols<'a>, architecture: Architecture) -> Parsed {
        let tokens = &mut self.tokens;
        let line = tokens.line;
        let guard = (first == "@").then(|| Operand::parse(tokens)).transpose()?;
        let opcode = if guard.is_some() { tokens.next()? } else { first };
        let operands = if tokens.peek() == ";" { Vec::new() } else { tokens.list(Operand::parse)? };
        tokens.expect(";")?;
        let instruction = Statement::new(opcode, operands, symbols, architecture).decode(guard, line)?;
        symbols.program.instructions.push(instruction);
        Ok(())
    }
}
