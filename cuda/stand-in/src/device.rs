//! Initialisation, the card, and its context.

use crate::settings::SETTINGS;
use crate::status::{Code, Result, require};
use crate::{CURRENT, Context, Driver, Handle, answer, count, initialised, new_handle};

/// What a kernel may have without the opt-in.
pub const PLAIN_SHARED_BYTES: u32 = 48 << 10;

fn on_card(name: &str, device: i32, call: impl FnOnce(&mut Driver) -> Result) -> i32 {
    initialised(name, |driver| {
        require(device == 0, Code::InvalidDevice, "there is only device 0")?;
        call(driver)
    })
}

/// Answers a query.
pub fn give<T>(out: &mut T, value: T) -> Result {
    *out = value;
    Ok(())
}

/// Writes as much of `text` as fits before a zero, and returns how much that is.
///
/// # Safety
/// `out` has room for `room` bytes.
pub unsafe fn write_text(text: &str, out: *mut u8, room: usize) -> usize {
    let Some(most) = room.checked_sub(1) else { return 0 };
    let len = text.len().min(most);
    // SAFETY: `len + 1 <= room`.
    unsafe {
        out.copy_from(text.as_ptr(), len);
        out.add(len).write(0);
    }
    len
}

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> i32 {
    answer("cuInit", |driver| {
        require(flags == 0, Code::InvalidValue, "the flags must be 0")?;
        require(SETTINGS.has_card, Code::NoDevice, "")?;
        count("waits", 0);
        give(&mut driver.initialised, true)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(out: &mut u32) -> i32 {
    initialised("cuDriverGetVersion", |_| give(out, 1000 * SETTINGS.version.0 + 10 * SETTINGS.version.1))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(out: &mut i32) -> i32 {
    initialised("cuDeviceGetCount", |_| give(out, 1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(out: &mut i32, ordinal: i32) -> i32 {
    on_card("cuDeviceGet", ordinal, |_| give(out, ordinal))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(out: *mut u8, room: i32, device: i32) -> i32 {
    on_card("cuDeviceGetName", device, |_| {
        require(room > 0, Code::InvalidValue, "there is no room for the name")?;
        // SAFETY: the caller gives its room.
        unsafe { write_text(&SETTINGS.name, out, room as usize) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(out: &mut usize, device: i32) -> i32 {
    on_card("cuDeviceTotalMem_v2", device, |_| give(out, SETTINGS.memory_bytes))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(out: &mut i32, attribute: i32, device: i32) -> i32 {
    on_card("cuDeviceGetAttribute", device, |_| match attribute {
        8 => give(out, PLAIN_SHARED_BYTES as i32),
        16 => give(out, SETTINGS.multiprocessors),
        75 => give(out, SETTINGS.architecture as i32 / 10),
        76 => give(out, SETTINGS.architecture as i32 % 10),
        97 => give(out, SETTINGS.shared_bytes as i32),
        _ => Err((Code::NotSupported, format!("the stand-in lacks attribute {attribute}"))),
    })
}

/// It does not make the context current.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(out: &mut Handle, device: i32) -> i32 {
    on_card("cuDevicePrimaryCtxRetain", device, |driver| {
        let context =
            driver.context.get_or_insert_with(|| Context { handle: new_handle(), ..Context::default() });
        context.users += 1;
        give(out, context.handle)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> i32 {
    on_card("cuDevicePrimaryCtxRelease_v2", device, |driver| {
        driver.context.as_mut().ok_or((Code::InvalidContext, "it is not retained".into()))?.users -= 1;
        if let Some(last) = driver.context.take_if(|context| context.users == 0) {
            let streams = last.streams.values().filter(|stream| !stream.destroyed).count();
            let handles = last.modules.len() + last.events.len() + last.graphs.len() + last.executables.len();
            count("leaks", last.memory.allocations() + streams + handles);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(handle: Handle) -> i32 {
    initialised("cuCtxSetCurrent", |driver| {
        let is_alive = driver.context.as_ref().is_some_and(|context| context.handle == handle);
        require(handle == 0 || is_alive, Code::InvalidContext, "no such context is retained")?;
        CURRENT.set(handle);
        Ok(())
    })
}
