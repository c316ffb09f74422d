//! The registers of a warp, each with a value for every lane.

/// The number of threads in a warp.
pub const LANES: usize = 32;

/// A set of lanes, one bit for each.
pub type Lanes = u32;
pub const ALL_LANES: Lanes = Lanes::MAX;

/// The lanes of a set, in order.
#[inline(always)]
pub fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first(lanes))?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

#[inline(always)]
pub fn first(lanes: Lanes) -> usize {
    lanes.trailing_zeros() as usize % LANES
}

#[inline(always)]
pub fn has(lanes: Lanes, lane: usize) -> bool {
    lanes >> lane & 1 == 1
}

/// A value for each lane. Unlike `array::from_fn`, this is always inlined, and so vectorised.
#[inline(always)]
pub fn per_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    for (lane, place) in values.iter_mut().enumerate() {
        *place = value(lane);
    }
    values
}

/// The lanes for which `test` holds.
#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> Lanes {
    let mut lanes = 0;
    for lane in 0..LANES {
        lanes |= Lanes::from(test(lane)) << lane;
    }
    lanes
}

/// Where a register is kept.
///
/// Up to 32 bits take one row, of which any unused high bits are arbitrary. 64 bits take two rows, the low
/// halves first. A predicate is a set of lanes in the first word of a row.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub row: u32,
    pub bits: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row([u32; LANES]);

#[derive(Default)]
pub struct Registers {
    rows: Vec<Row>,
    /// For the first row of each register, the lanes that have written it.
    written: Vec<Lanes>,
}

impl Registers {
    /// Makes room for `rows` rows, none of them written.
    pub fn reset(&mut self, rows: usize) {
        self.rows.resize(rows.max(self.rows.len()), Row::default());
        self.written.clear();
        self.written.resize(rows, 0);
    }

    #[inline(always)]
    pub fn written(&self, register: Register) -> Lanes {
        self.written[register.row as usize]
    }

    /// The lanes in which a predicate is true.
    #[inline(always)]
    pub fn predicate(&self, register: Register) -> Lanes {
        self.words(register)[0]
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, register: Register, values: Lanes, lanes: Lanes) {
        let kept = &mut self.rows[register.row as usize].0[0];
        *kept = *kept & !lanes | values & lanes;
        self.written[register.row as usize] |= lanes;
    }

    /// The low 32 bits in each lane.
    #[inline(always)]
    pub fn words(&self, register: Register) -> &[u32; LANES] {
        &self.rows[register.row as usize].0
    }

    #[inline(always)]
    pub fn set_words(&mut self, register: Register, values: &[u32; LANES], lanes: Lanes) {
        let row = &mut self.rows[register.row as usize].0;
        *row = match lanes {
            ALL_LANES => *values,
            _ => per_lane(|lane| if has(lanes, lane) { values[lane] } else { row[lane] }),
        };
        self.written[register.row as usize] |= lanes;
    }

    /// The bits in each lane of a register of any width.
    #[inline(always)]
    pub fn get(&self, register: Register) -> [u64; LANES] {
        let low = self.words(register);
        match register.bits {
            1 => per_lane(|lane| has(low[0], lane).into()),
            64 => {
                let high = self.words(register.high_half());
                per_lane(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
            }
            _ => per_lane(|lane| low[lane].into()),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, values: &[u64; LANES], lanes: Lanes) {
        if register.bits == 1 {
            return self.set_predicate(register, lanes_where(|lane| values[lane] != 0), lanes);
        }
        self.set_words(register, &per_lane(|lane| values[lane] as u32), lanes);
        if register.bits == 64 {
            self.set_words(register.high_half(), &per_lane(|lane| (values[lane] >> 32) as u32), lanes);
        }
    }
}

impl Register {
    #[inline(always)]
    fn high_half(self) -> Self {
        Self { row: self.row + 1, bits: 32 }
    }
}
