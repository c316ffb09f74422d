//! What the names in a kernel mean.

use std::collections::HashMap;

use super::Parsed;
use crate::instruction::{Action, Preset};
use crate::kernel::{MOST_SHARED_BYTES, Program};
use crate::registers::Register;

#[derive(Clone, Copy)]
pub enum Symbol {
    Register(Register),
    Parameter(usize),
    /// A special register, or the address of a shared array.
    Preset(Preset),
    /// A shared array that gets its address when the kernel first uses it.
    Shared {
        bytes: usize,
        alignment: usize,
    },
    /// The index of an instruction.
    Label(usize),
}

/// The names that one pair of braces declares.
#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    names: HashMap<&'a str, Symbol>,
    /// `%r<9>`: the prefix, the count, and the bits of each. Only the members in use get rows.
    families: Vec<(&'a str, u32, u32)>,
}

/// A kernel under construction.
pub struct Symbols<'a> {
    pub program: Program,
    scopes: Vec<Scope<'a>>,
    current: usize,
    presets: HashMap<(Preset, u32), Register>,
    /// The index, scope and label of each branch.
    branches: Vec<(usize, usize, &'a str)>,
}

impl<'a> Symbols<'a> {
    pub fn new(program: Program, module: HashMap<&'a str, Symbol>) -> Self {
        let scopes = vec![Scope { names: module, ..Scope::default() }];
        Self { program, scopes, current: 0, presets: HashMap::new(), branches: Vec::new() }
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Scope { parent: Some(self.current), ..Scope::default() });
        self.current = self.scopes.len() - 1;
    }

    /// Returns whether the kernel has ended.
    pub fn close_scope(&mut self) -> bool {
        self.current = self.scopes[self.current].parent.unwrap_or(0);
        self.current == 0
    }

    pub fn declare(&mut self, name: &'a str, symbol: Symbol) -> Parsed {
        match self.scopes[self.current].names.insert(name, symbol) {
            None => Ok(()),
            Some(_) => Err(format!("`{name}` is declared twice")),
        }
    }

    pub fn declare_family(&mut self, prefix: &'a str, count: u32, bits: u32) {
        self.scopes[self.current].families.push((prefix, count, bits));
    }

    pub fn new_register(&mut self, name: &str, bits: u32) -> Register {
        let names = &mut self.program.register_names;
        let row = names.len();
        names.push(name.into());
        names.resize(row + bits.div_ceil(32) as usize, String::new());
        Register { row: row as u32, bits }
    }

    /// A register that holds `preset` from the start.
    pub fn preset(&mut self, preset: Preset, bits: u32) -> Register {
        if let Some(&register) = self.presets.get(&(preset, bits)) {
            return register;
        }
        let register = self.new_register("", bits);
        self.presets.insert((preset, bits), register);
        self.program.presets.push((register, preset));
        register
    }

    /// `scope`, and those around it.
    fn outwards(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    pub fn look_up(&mut self, name: &'a str) -> Parsed<Symbol> {
        let family_bits = |scope: &Scope| {
            scope.families.iter().find_map(|&(prefix, count, bits)| {
                (name.strip_prefix(prefix)?.parse::<u32>().ok()? < count).then_some(bits)
            })
        };
        let declares = |scope: &Scope| scope.names.contains_key(name) || family_bits(scope).is_some();
        let Some(scope) = self.outwards(self.current).find(|&scope| declares(&self.scopes[scope])) else {
            return special(name).map(Symbol::Preset).ok_or_else(|| format!("`{name}` is not declared"));
        };
        let symbol = match self.scopes[scope].names.get(name) {
            Some(&Symbol::Shared { bytes, alignment }) => self.place_shared(bytes, alignment)?,
            Some(&symbol) => return Ok(symbol),
            None => {
                let bits = family_bits(&self.scopes[scope]).expect("the scope declares the name");
                Symbol::Register(self.new_register(name, bits))
            }
        };
        self.scopes[scope].names.insert(name, symbol);
        Ok(symbol)
    }

    fn place_shared(&mut self, bytes: usize, alignment: usize) -> Parsed<Symbol> {
        let layout = &mut self.program.shared;
        layout.packed_bytes = layout.packed_bytes.next_multiple_of(alignment).saturating_add(bytes);
        if layout.packed_bytes > MOST_SHARED_BYTES {
            return Err("no card has room for these shared arrays".into());
        }
        let address = layout.next_address();
        layout.arrays.push(address..address + bytes);
        Ok(Symbol::Preset(Preset::Constant(address as u64)))
    }

    /// The action of the next instruction, whose target [`Self::finish`] fills in.
    pub fn branch_to(&mut self, label: &'a str) -> Action {
        self.branches.push((self.program.instructions.len(), self.current, label));
        Action::Branch(0)
    }

    /// The kernel, or the line of a branch that goes nowhere and a message.
    pub fn finish(mut self) -> Result<Program, (u32, String)> {
        for &(index, scope, label) in &self.branches {
            let found = self.outwards(scope).find_map(|scope| self.scopes[scope].names.get(label));
            let instruction = &mut self.program.instructions[index];
            let Some(&Symbol::Label(target)) = found else {
                return Err((instruction.line, format!("there is no label `{label}`")));
            };
            instruction.action = Action::Branch(target);
        }
        Ok(self.program)
    }
}

fn special(name: &str) -> Option<Preset> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    Some(match (name, ["x", "y", "z"].iter().position(|&known| known == axis)) {
        ("%tid", Some(axis)) => Preset::Thread(axis),
        ("%ntid", Some(axis)) => Preset::Threads(axis),
        ("%ctaid", Some(axis)) => Preset::Block(axis),
        ("%nctaid", Some(axis)) => Preset::Blocks(axis),
        _ if !axis.is_empty() => return None,
        ("%laneid", _) => Preset::Lane,
        ("%warpid", _) => Preset::Warp,
        ("%lanemask_lt", _) => Preset::LaneMask([true, false, false]),
        ("%lanemask_le", _) => Preset::LaneMask([true, true, false]),
        ("%lanemask_eq", _) => Preset::LaneMask([false, true, false]),
        ("%lanemask_ge", _) => Preset::LaneMask([false, true, true]),
        ("%lanemask_gt", _) => Preset::LaneMask([false, false, true]),
        _ => return None,
    })
}
