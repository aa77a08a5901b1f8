//! The MPI library of this process: its binary interface, and what the recorder asks of it.

use std::ffi::{CStr, c_int};

use crate::arg::{Arg, Function, with_room};
use crate::handle::Handle;
use crate::system;

pub const SUCCESS: c_int = 0;
/// This and `ANY_TAG` are the same in both interfaces.
pub const UNDEFINED: c_int = -32766;
pub const ANY_TAG: c_int = -1;

/// MPICH and the libraries that keep its interface, as their version strings name them.
const MPICH_FAMILY: [&str; 4] = ["MPICH", "MVAPICH", "Intel(R) MPI", "ParaStation"];

/// Room for an `MPI_Status` of either interface.
pub type StatusRoom = [u64; 3];

pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    pub bytes: u64,
    pub cancelled: bool,
}

#[derive(Clone, Copy)]
enum Family {
    OpenMpi,
    Mpich,
}

/// What a program takes from `mpi.h`.
pub struct Abi {
    family: Family,
    pub world: Handle,
    pub own: Handle,
    pub null_comm: Handle,
    pub null_request: Handle,
    pub null_process_message: Handle,
    pub null_process: c_int,
    pub any_source: c_int,
    pub in_place: Arg,
    pub ignored_status: Arg,
}

impl Abi {
    fn open_mpi() -> Option<Abi> {
        let handle = |name| system::variable(name).map(|address| Handle(address.addr().get()));
        Some(Abi {
            family: Family::OpenMpi,
            world: handle(c"ompi_mpi_comm_world")?,
            own: handle(c"ompi_mpi_comm_self")?,
            null_comm: handle(c"ompi_mpi_comm_null")?,
            null_request: handle(c"ompi_request_null")?,
            null_process_message: handle(c"ompi_message_no_proc")?,
            null_process: -2,
            any_source: -1,
            in_place: Arg(1),
            ignored_status: Arg(0),
        })
    }

    fn mpich() -> Option<Abi> {
        // Built as libmpi_abi, MPICH keeps its name and has the handles of the MPI 5 standard.
        let file = system::file_of(system::next_function(c"PMPI_Init")?.as_ptr())?;
        let is_standard = file.file_name()?.to_string_lossy().contains("mpi_abi");
        let version = version()?;
        (!is_standard && MPICH_FAMILY.iter().any(|name| version.contains(name))).then_some(Abi {
            family: Family::Mpich,
            world: Handle(0x4400_0000),
            own: Handle(0x4400_0001),
            null_comm: Handle(0x0400_0000),
            null_request: Handle(0x2c00_0000),
            null_process_message: Handle(0x6c00_0000),
            null_process: -1,
            any_source: -2,
            in_place: Arg(usize::MAX),
            ignored_status: Arg(1),
        })
    }

    /// A handle that was passed by value.
    pub fn handle(&self, arg: Arg) -> Handle {
        match self.family {
            Family::OpenMpi => Handle(arg.0),
            Family::Mpich => Handle(arg.0 as u32 as usize),
        }
    }

    /// Points at one of an array of handles.
    pub fn handle_place(&self, array: Arg, index: usize) -> Arg {
        match self.family {
            Family::OpenMpi => array.offset(index * size_of::<usize>()),
            Family::Mpich => array.offset(index * size_of::<u32>()),
        }
    }

    /// A null pointer gives no valid handle, and is left for MPI to report.
    pub fn read_handle(&self, array: Arg, index: usize) -> Handle {
        match self.family {
            _ if array == Arg(0) => Handle(0),
            Family::OpenMpi => Handle(array.read(index)),
            Family::Mpich => Handle(array.read::<u32>(index) as usize),
        }
    }

    /// Runs `work` with a copy of an array of handles, which the call is about to overwrite.
    pub fn with_handles<R>(
        &self,
        array: Arg,
        count: usize,
        work: impl FnOnce(&[Handle]) -> R,
    ) -> R {
        with_room(count, |handles| {
            for (index, handle) in handles.iter_mut().enumerate() {
                *handle = self.read_handle(array, index);
            }
            work(handles)
        })
    }

    pub fn read_status(&self, array: Arg, index: usize) -> Status {
        match self.family {
            Family::OpenMpi => {
                let status = array.offset(index * size_of::<StatusRoom>());
                let [source, tag, _error, cancelled]: [c_int; 4] = status.read(0);
                Status { source, tag, bytes: status.read(2), cancelled: cancelled != 0 }
            }
            Family::Mpich => {
                let [low, high, source, tag, _error]: [c_int; 5] = array.read(index);
                let bytes = u64::from(high as u32 >> 1) << 32 | u64::from(low as u32);
                Status { source, tag, bytes, cancelled: high & 1 != 0 }
            }
        }
    }
}

fn function(name: &CStr) -> Option<Function> {
    system::next_function(name).map(Function::at)
}

/// How the library describes itself.
pub fn version() -> Option<String> {
    // Twice MPICH's MPI_MAX_LIBRARY_VERSION_STRING, which is the longest known.
    let mut text = vec![0_u8; 16384];
    function(c"PMPI_Get_library_version")?
        .call([Arg::pointing_at(&mut text[..]), Arg::pointing_at(&mut 0)]);
    Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned())
}

pub struct Library {
    pub abi: Abi,
    comm_rank: Function,
    comm_test_inter: Function,
    comm_group: Function,
    comm_remote_group: Function,
    comm_get_parent: Function,
    comm_create_keyval: Function,
    comm_set_attr: Function,
    group_size: Function,
    group_translate_ranks: Function,
    group_free: Function,
    type_size: Function,
    request_get_status: Function,
}

impl Library {
    pub fn find() -> Option<Library> {
        Some(Library {
            abi: Abi::open_mpi().or_else(Abi::mpich)?,
            comm_rank: function(c"PMPI_Comm_rank")?,
            comm_test_inter: function(c"PMPI_Comm_test_inter")?,
            comm_group: function(c"PMPI_Comm_group")?,
            comm_remote_group: function(c"PMPI_Comm_remote_group")?,
            comm_get_parent: function(c"PMPI_Comm_get_parent")?,
            comm_create_keyval: function(c"PMPI_Comm_create_keyval")?,
            comm_set_attr: function(c"PMPI_Comm_set_attr")?,
            group_size: function(c"PMPI_Group_size")?,
            group_translate_ranks: function(c"PMPI_Group_translate_ranks")?,
            group_free: function(c"PMPI_Group_free")?,
            type_size: function(c"PMPI_Type_size_x")?,
            request_get_status: function(c"PMPI_Request_get_status")?,
        })
    }

    /// The size of `count` elements. With none, the datatype need not be valid.
    pub fn bytes(&self, count: c_int, datatype: Arg) -> u64 {
        if count <= 0 {
            return 0;
        }
        ask::<u64>(self.type_size, Handle(datatype.0)).saturating_mul(count as u64)
    }

    pub fn rank(&self, comm: Handle) -> usize {
        ask::<u32>(self.comm_rank, comm) as usize
    }

    pub fn is_inter(&self, comm: Handle) -> bool {
        ask::<c_int>(self.comm_test_inter, comm) != 0
    }

    pub fn was_spawned(&self) -> bool {
        let mut parent = Arg(0);
        self.comm_get_parent.call([Arg::pointing_at(&mut parent)]);
        self.abi.handle(parent) != self.abi.null_comm
    }

    /// The world ranks of the local group, if all are in this job.
    pub fn local_group(&self, comm: Handle) -> Option<Vec<u32>> {
        self.world_ranks(ask(self.comm_group, comm))
    }

    pub fn remote_group(&self, comm: Handle) -> Option<Vec<u32>> {
        self.world_ranks(ask(self.comm_remote_group, comm))
    }

    fn world_ranks(&self, mut group: Handle) -> Option<Vec<u32>> {
        let mut world: Handle = ask(self.comm_group, self.abi.world);
        let mut ranks: Vec<c_int> = (0..ask(self.group_size, group)).collect();
        let mut translated = ranks.clone();
        // Translating takes quadratic time in Open MPI, so spare it for the world.
        if group != world {
            self.group_translate_ranks.call([
                Arg(group.0),
                Arg(ranks.len()),
                Arg::pointing_at(&mut ranks[..]),
                Arg(world.0),
                Arg::pointing_at(&mut translated[..]),
            ]);
        }
        for group in [&mut group, &mut world] {
            self.group_free.call([Arg::pointing_at(group)]);
        }
        translated.into_iter().map(|rank| rank.try_into().ok()).collect()
    }

    /// The status of a request that is complete, which stays valid.
    pub fn peek(&self, request: Handle) -> Option<Status> {
        let (mut done, mut room) = (0, StatusRoom::default());
        let status = Arg::pointing_at(&mut room);
        self.request_get_status.call([Arg(request.0), Arg::pointing_at(&mut done), status]);
        (done != 0).then(|| self.abi.read_status(status, 0))
    }

    /// `MPI_Finalize` begins by deleting the attributes of `MPI_COMM_SELF`, the oldest last. So
    /// `callback` runs after those of the program's libraries, which may still communicate.
    pub fn at_finalize(&self, callback: extern "C" fn() -> c_int) {
        let mut key = Arg(0);
        extern "C" fn no_copy(_: Arg, _: Arg, _: Arg, _: Arg, _: Arg, copied: &mut c_int) -> c_int {
            *copied = 0;
            SUCCESS
        }
        let [copy, delete] = [no_copy as *const (), callback as *const ()].map(|f| Arg(f as usize));
        self.comm_create_keyval.call([copy, delete, Arg::pointing_at(&mut key)]);
        self.comm_set_attr.call([Arg(self.abi.own.0), key]);
    }
}

/// Calls a function that takes a handle and gives one result.
fn ask<T: Default>(function: Function, about: Handle) -> T {
    let mut answer = T::default();
    function.call([Arg(about.0), Arg::pointing_at(&mut answer)]);
    answer
}
