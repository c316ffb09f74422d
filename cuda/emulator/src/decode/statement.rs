//! One statement, which gives up its modifiers and operands as it is decoded. Whatever is left is an error.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::instruction::{Guard, Instruction, Place, Preset, Space};
use crate::kernel::Architecture;
use crate::registers::Register;
use crate::text::{Operand, Parsed, Symbol, Symbols};
use crate::types::{Format, Rounding, Type};

pub struct Statement<'a, 's> {
    opcode: &'a str,
    /// The opcode up to its first dot.
    pub name: &'a str,
    modifiers: Vec<&'a str>,
    pub operands: VecDeque<Operand<'a>>,
    pub symbols: &'s mut Symbols<'a>,
    architecture: Architecture,
    pub reads: SmallVec<[Register; 3]>,
    pub writes: SmallVec<[Register; 2]>,
    /// `ld`, `st` and `cvt` take registers that are wider than their type.
    pub takes_wider_registers: bool,
}

impl<'a, 's> Statement<'a, 's> {
    pub fn new(
        opcode: &'a str,
        operands: Vec<Operand<'a>>,
        symbols: &'s mut Symbols<'a>,
        architecture: Architecture,
    ) -> Self {
        let mut parts = opcode.split('.');
        let name = parts.next().unwrap_or_default();
        Self {
            opcode,
            name,
            modifiers: parts.collect(),
            operands: operands.into(),
            symbols,
            architecture,
            reads: SmallVec::new(),
            writes: SmallVec::new(),
            takes_wider_registers: matches!(name, "ld" | "ldu" | "st" | "cvt"),
        }
    }

    pub fn decode(mut self, guard: Option<Operand<'a>>, line: u32) -> Parsed<Instruction> {
        let guard = guard.map(|operand| self.condition(operand)).transpose()?;
        let action = super::action(&mut self)?;
        if let Some(modifier) = self.modifiers.first() {
            return Err(format!("unknown modifier `.{modifier}` in `{}`", self.opcode));
        }
        if !self.operands.is_empty() {
            return Err(format!("`{}` has too many operands", self.opcode));
        }
        Ok(Instruction { line, guard, reads: self.reads, writes: self.writes, action })
    }

    pub fn unknown<T>(&self) -> Parsed<T> {
        Err(format!("unknown instruction `{}`", self.opcode))
    }

    /// Refuses a form of the instruction that does not exist.
    pub fn only_if(&self, exists: bool) -> Parsed {
        if exists { Ok(()) } else { self.unknown() }
    }

    /// Refuses the instruction in a module with an older `.target` or `.version`.
    pub fn needs(&self, target: u32, version: (u32, u32)) -> Parsed {
        if self.architecture.target < target {
            Err(format!("`{}` needs .target sm_{target} or later", self.opcode))
        } else if self.architecture.version < version {
            Err(format!("`{}` needs .version {}.{} or later", self.opcode, version.0, version.1))
        } else {
            Ok(())
        }
    }

    /// Takes the first modifier to which `meaning` gives one.
    pub fn modifier<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, found) = self.modifiers.iter().enumerate().find_map(|(i, m)| Some((i, meaning(m)?)))?;
        self.modifiers.remove(index);
        Some(found)
    }

    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.modifier(|modifier| choices.iter().find(|(name, _)| *name == modifier).map(|choice| choice.1))
    }

    pub fn one_of(&mut self, names: &[&'static str]) -> Option<&'static str> {
        self.modifier(|modifier| names.iter().copied().find(|&name| name == modifier))
    }

    pub fn flag(&mut self, name: &'static str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub fn required<T>(&self, found: Option<T>, what: &str) -> Parsed<T> {
        found.ok_or_else(|| format!("`{}` needs {what}", self.opcode))
    }

    pub fn required_flags(&mut self, names: &[&'static str]) -> Parsed {
        match names.iter().find(|name| !self.flag(name)) {
            Some(name) => self.required(None, &format!("`.{name}`")),
            None => Ok(()),
        }
    }

    /// Takes the first type among the modifiers.
    pub fn ty(&mut self) -> Parsed<Type> {
        let found = self.modifier(Type::named);
        self.required(found, "a type")
    }

    pub fn is_float(&self) -> bool {
        self.modifiers.iter().any(|modifier| Type::named(modifier).and_then(Type::format).is_some())
    }

    pub fn operand(&mut self) -> Parsed<Operand<'a>> {
        self.operands.pop_front().ok_or_else(|| format!("`{}` has too few operands", self.opcode))
    }

    fn sized(&self, name: &str, register: Register, ty: Type) -> Parsed<Register> {
        let (has, wanted) = (register.bits, ty.bits());
        if has == wanted || has > wanted && wanted > 1 && self.takes_wider_registers {
            return Ok(register);
        }
        let describe = |bits| if bits == 1 { "a predicate".into() } else { format!("{bits} bits") };
        Err(format!("`{name}` holds {}, where `{}` takes {}", describe(has), self.opcode, describe(wanted)))
    }

    fn source(&mut self, operand: Operand<'a>, ty: Type) -> Parsed<Register> {
        let preset = match (operand, ty) {
            (Operand::Name(name), _) => match self.symbols.look_up(name)? {
                Symbol::Register(register) => return self.sized(name, register, ty),
                Symbol::Preset(preset) => preset,
                _ => return Err(format!("`{name}` is not a value")),
            },
            (Operand::Integer(bits), _) if ty.format().is_none() => Preset::Constant(bits),
            (Operand::Single(bits), Type::Float(Format::F32) | Type::Bits(32)) => {
                Preset::Constant(bits.into())
            }
            (Operand::Single(bits), Type::Float(Format::F64)) => {
                Preset::Constant(f64::from(f32::from_bits(bits)).to_bits())
            }
            (Operand::Double(value), Type::Bits(64)) => Preset::Constant(value.to_bits()),
            (Operand::Double(value), Type::Float(format @ (Format::F32 | Format::F64))) => {
                Preset::Constant(format.encode(value, Rounding::Nearest))
            }
            _ => return Err(format!("an operand does not suit the type of `{}`", self.opcode)),
        };
        Ok(self.symbols.preset(preset, ty.bits()))
    }

    pub fn read(&mut self, operand: Operand<'a>, ty: Type) -> Parsed {
        let register = self.source(operand, ty)?;
        self.reads.push(register);
        Ok(())
    }

    pub fn write(&mut self, operand: Operand<'a>, ty: Type) -> Parsed {
        let register = match operand {
            Operand::Name("_") => Some(self.symbols.new_register("_", ty.bits())),
            Operand::Name(name) => match self.symbols.look_up(name)? {
                Symbol::Register(register) => Some(self.sized(name, register, ty)?),
                _ => None,
            },
            _ => None,
        };
        self.writes.push(self.required(register, "a register to write")?);
        Ok(())
    }

    /// Takes the next operands as sources.
    pub fn sources(&mut self, types: &[Type]) -> Parsed {
        types.iter().try_for_each(|&ty| self.operand().and_then(|operand| self.read(operand, ty)))
    }

    /// Takes the next operands as a result and its sources.
    pub fn signature(&mut self, result: Type, sources: &[Type]) -> Parsed {
        let operand = self.operand()?;
        self.write(operand, result)?;
        self.sources(sources)
    }

    /// Takes `{a, b, ..}`. One element needs no braces.
    fn vector(&mut self, length: usize) -> Parsed<Vec<Operand<'a>>> {
        let elements = match self.operand()? {
            Operand::Vector(elements) => elements,
            single => vec![single],
        };
        self.required((elements.len() == length).then_some(elements), &format!("a vector of {length}"))
    }

    pub fn read_vector(&mut self, ty: Type, length: usize) -> Parsed {
        self.vector(length)?.into_iter().try_for_each(|element| self.read(element, ty))
    }

    pub fn write_vector(&mut self, ty: Type, length: usize) -> Parsed {
        self.vector(length)?.into_iter().try_for_each(|element| self.write(element, ty))
    }

    fn condition(&mut self, operand: Operand<'a>) -> Parsed<Guard> {
        let (operand, negated) = match operand {
            Operand::Not(name) => (Operand::Name(name), true),
            other => (other, false),
        };
        Ok(Guard { predicate: self.source(operand, Type::Predicate)?, negated })
    }

    /// Takes `p` or `!p`, and returns whether it is negated.
    pub fn read_condition(&mut self) -> Parsed<bool> {
        let operand = self.operand()?;
        let Guard { predicate, negated } = self.condition(operand)?;
        self.reads.push(predicate);
        Ok(negated)
    }

    pub fn literal(&mut self) -> Parsed<u64> {
        match self.operand()? {
            Operand::Integer(value) => Ok(value),
            _ => self.required(None, "an integer literal"),
        }
    }

    /// Takes the address of an access of `bytes`.
    pub fn address(&mut self, space: Space, bytes: usize) -> Parsed<Place> {
        let Operand::Address(base, offset) = self.operand()? else {
            return self.required(None, "an address in brackets");
        };
        if space != Space::Global {
            let smallest = &mut self.symbols.program.shared.smallest_access;
            *smallest = Some(bytes.min(smallest.unwrap_or(bytes)));
        }
        // A shared address fits 32 bits, and may be held in 64.
        let wider = std::mem::replace(&mut self.takes_wider_registers, true);
        self.read(*base, Type::Bits(if space == Space::Shared { 32 } else { 64 }))?;
        self.takes_wider_registers = wider;
        Ok(Place { space, offset })
    }
}
