//! The few services of the C library that `std` lacks, or makes too slow.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};

pub type Address = NonNull<c_void>;

const RTLD_DEFAULT: *mut c_void = ptr::null_mut();
const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;
const CLOCK_MONOTONIC: c_int = 1;
const RLIMIT_FSIZE: c_int = 1;

/// The start of `struct dl_phdr_info`.
#[repr(C)]
struct LoadedObject {
    base: usize,
    name: *const c_char,
}

type Visitor = extern "C" fn(&LoadedObject, usize, &mut Vec<CString>) -> c_int;

unsafe extern "C" {
    fn dlsym(object: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dladdr(address: *const c_void, info: &mut [*const c_char; 4]) -> c_int;
    fn dl_iterate_phdr(visit: Visitor, names: *mut c_void) -> c_int;
    safe fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
    fn gethostname(name: *mut u8, length: usize) -> c_int;
}

/// Nanoseconds on a clock that never steps back.
pub fn now() -> u64 {
    let mut time = [0; 2];
    clock_gettime(CLOCK_MONOTONIC, &mut time);
    time[0] * 1_000_000_000 + time[1]
}

/// The size beyond which a write kills the process.
pub fn file_size_limit() -> u64 {
    let mut limits = [u64::MAX; 2];
    getrlimit(RLIMIT_FSIZE, &mut limits);
    limits[0]
}

/// The host's name, as one word.
pub fn host_name() -> String {
    let mut name = [0; 256];
    // SAFETY: the length leaves the last zero in place.
    unsafe { gethostname(name.as_mut_ptr(), name.len() - 1) };
    match CStr::from_bytes_until_nul(&name) {
        Ok(name) if !name.is_empty() => name.to_string_lossy().replace(char::is_whitespace, "_"),
        _ => "unknown".into(),
    }
}

/// In one write, so that ranks do not mix their lines, and without `eprintln`, which can panic.
pub fn complain(text: &str) {
    let _ = io::stderr().write_all(format!("wormcal: {text}\n").as_bytes());
}

/// The function that this library's own of that name hides.
pub fn next_function(name: &CStr) -> Option<Address> {
    lookup(RTLD_NEXT, name).or_else(|| in_private_objects(name))
}

/// A variable, of which the program may hold the copy that counts.
pub fn variable(name: &CStr) -> Option<Address> {
    lookup(RTLD_DEFAULT, name).or_else(|| in_private_objects(name))
}

fn lookup(object: *mut c_void, name: &CStr) -> Option<Address> {
    // SAFETY: the object is a pseudo-handle or comes from dlopen.
    NonNull::new(unsafe { dlsym(object, name.as_ptr()) })
}

/// Interpreters such as Python load MPI outside the global scope.
fn in_private_objects(name: &CStr) -> Option<Address> {
    extern "C" fn collect(object: &LoadedObject, _: usize, names: &mut Vec<CString>) -> c_int {
        // SAFETY: the loader gives each object a name, which is empty for the program.
        names.push(unsafe { CStr::from_ptr(object.name) }.to_owned());
        0
    }
    let mut objects = Vec::<CString>::new();
    // SAFETY: `collect` takes the vector that is passed.
    unsafe { dl_iterate_phdr(collect, (&raw mut objects).cast()) };
    objects
        .iter()
        // SAFETY: nothing new is loaded. The object stays open, as its address is kept.
        .filter_map(|object| {
            NonNull::new(unsafe { dlopen(object.as_ptr(), RTLD_LAZY | RTLD_NOLOAD) })
        })
        .filter_map(|object| lookup(object.as_ptr(), name))
        .find(|address| file_of(address.as_ptr()) != own_file())
}

/// The shared object that holds an address.
pub fn file_of(address: *const c_void) -> Option<&'static Path> {
    let mut info = [ptr::null(); 4];
    // SAFETY: `Dl_info` is four pointers, of which the first is the file's name.
    let name = unsafe {
        (dladdr(address, &mut info) != 0 && !info[0].is_null()).then(|| CStr::from_ptr(info[0]))
    };
    Some(Path::new(OsStr::from_bytes(name?.to_bytes())))
}

pub fn own_file() -> Option<&'static Path> {
    file_of(own_file as *const c_void)
}
