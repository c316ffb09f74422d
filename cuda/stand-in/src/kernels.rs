//! Modules, and launches.

use std::ffi::{CStr, c_char};

use atumpan_emulator::{Kernel, Launch, Module};

use crate::device::{PLAIN_SHARED_BYTES, give, write_text};
use crate::settings::SETTINGS;
use crate::status::{Code, Result, alive, require};
use crate::streams::Work;
use crate::{Context, Handle, count, in_context, new_handle};

const ERROR_LOG: i32 = 5;
const ERROR_LOG_BYTES: i32 = 6;
pub const MOST_DYNAMIC_SHARED_BYTES: i32 = 8;

pub struct Function {
    module: Handle,
    kernel: Kernel,
    /// The most dynamic shared memory that a launch may ask for.
    shared_bytes: u32,
}

/// A launch, with a copy of its arguments.
pub struct Call {
    function: Handle,
    launch: Launch,
    arguments: Vec<u64>,
}

impl Context {
    pub fn run(&mut self, call: &Call) -> Result {
        let ran = alive(self.functions.get(&call.function))?.kernel.run(
            &call.launch,
            &call.arguments,
            &mut self.memory.global,
        );
        ran.map(drop).map_err(|fault| (Code::IllegalAddress, fault.to_string()))
    }
}

fn compile(text: &str) -> Result<Module> {
    let module = Module::parse(text).map_err(|fault| (Code::InvalidPtx, fault.to_string()))?;
    let (version, newest) = (module.version(), SETTINGS.ptx_version());
    let too_new = format!("PTX {}.{} is newer than {}.{}", version.0, version.1, newest.0, newest.1);
    require(version <= newest, Code::UnsupportedPtxVersion, too_new)?;
    let (target, card) = (module.target(), SETTINGS.architecture);
    require(
        target <= card,
        Code::InvalidPtx,
        format!("the target sm_{target} is newer than the card, sm_{card}"),
    )?;
    let fits = module.kernels().iter().all(|kernel| kernel.static_shared_bytes() <= PLAIN_SHARED_BYTES);
    require(fits, Code::InvalidPtx, "static shared memory is limited to 48 KiB")?;
    let is_rejected = SETTINGS.rejected.as_ref().is_some_and(|rejected| text.contains(rejected));
    require(!is_rejected, Code::InvalidPtx, "ATUMPAN_STAND_IN_REJECT names this text")?;
    Ok(module)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadDataEx(
    out: &mut Handle,
    text: *const c_char,
    option_count: u32,
    options: *const i32,
    values: *mut usize,
) -> i32 {
    in_context("cuModuleLoadDataEx", |context| {
        context.forbid_during_capture()?;
        // SAFETY: the caller gives a string, and a value for each option. The log has the room that they say.
        let module = unsafe {
            let find = |option| (0..option_count as usize).find(|&index| *options.add(index) == option);
            compile(&CStr::from_ptr(text).to_string_lossy()).inspect_err(|(_, reason)| {
                if let (Some(log), Some(room)) = (find(ERROR_LOG), find(ERROR_LOG_BYTES)) {
                    *values.add(room) = write_text(reason, *values.add(log) as *mut u8, *values.add(room));
                }
            })?
        };
        let handle = new_handle();
        context.modules.insert(handle, module);
        count("modules", 1);
        give(out, handle)
    })
}

/// It does not wait, so its kernels that are still queued fail.
#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> i32 {
    in_context("cuModuleUnload", |context| {
        context.forbid_during_capture()?;
        context.functions.retain(|_, function| function.module != module);
        alive(context.modules.remove(&module)).map(drop)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(out: &mut Handle, module: Handle, name: *const c_char) -> i32 {
    in_context("cuModuleGetFunction", |context| {
        // SAFETY: the caller gives a string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let kernel = alive(context.modules.get(&module))?.kernel(&name);
        let kernel = kernel.ok_or((Code::NotFound, format!("there is no entry {name}")))?.clone();
        let (handle, shared_bytes) = (new_handle(), PLAIN_SHARED_BYTES - kernel.static_shared_bytes());
        context.functions.insert(handle, Function { module, kernel, shared_bytes });
        give(out, handle)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetAttribute(function: Handle, attribute: i32, value: u32) -> i32 {
    in_context("cuFuncSetAttribute", |context| {
        require(
            attribute == MOST_DYNAMIC_SHARED_BYTES,
            Code::NotSupported,
            "the stand-in lacks this attribute",
        )?;
        let function = alive(context.functions.get_mut(&function))?;
        let most = SETTINGS.shared_bytes - function.kernel.static_shared_bytes();
        require(
            value <= most,
            Code::InvalidValue,
            format!("the card has only {most} bytes of shared memory"),
        )?;
        give(&mut function.shared_bytes, value)
    })
}

impl Function {
    fn check(&self, &Launch { grid, block, shared_bytes }: &Launch) -> Result {
        let within =
            |sizes: [u32; 3], most: [u32; 3]| (0..3).all(|axis| (1..=most[axis]).contains(&sizes[axis]));
        let most_threads = self.kernel.most_threads().unwrap_or(1024).min(1024);
        let fits = within(grid, [i32::MAX as u32, 65_535, 65_535])
            && within(block, [1024, 1024, 64])
            && block.iter().product::<u32>() <= most_threads;
        require(
            fits,
            Code::InvalidValue,
            format!("a grid of {grid:?} blocks of {block:?} is outside the limits"),
        )?;
        let too_much = format!("{shared_bytes} bytes of shared memory need the opt-in");
        require(shared_bytes <= self.shared_bytes, Code::InvalidValue, too_much)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    parameters: *const *const u8,
    extra: usize,
) -> i32 {
    in_context("cuLaunchKernel", |context| {
        let launch =
            Launch { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
        let found = alive(context.functions.get(&function))?;
        found.check(&launch)?;
        let sizes = found.kernel.parameter_sizes();
        require(extra == 0, Code::NotSupported, "the stand-in takes only kernelParams")?;
        require(sizes.is_empty() || !parameters.is_null(), Code::InvalidValue, "there are no arguments")?;
        let copy = |(index, size): (usize, usize)| {
            let mut bits = [0; 8];
            // SAFETY: the caller gives a pointer to a value for each parameter.
            bits[..size].copy_from_slice(unsafe { std::slice::from_raw_parts(*parameters.add(index), size) });
            u64::from_le_bytes(bits)
        };
        let arguments = sizes.into_iter().enumerate().map(copy).collect();
        count("kernel_launches", usize::from(context.stream(stream)?.capture.is_none()));
        context.queue(stream, Work::Kernel(Call { function, launch, arguments }))
    })
}
