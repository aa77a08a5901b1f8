//! Where a rank runs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A rank's machine, and its share of the cores there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// The host name.
    pub name: String,
    /// Identifies the running kernel. Containers on one machine differ in name but not in this.
    pub kernel: Option<String>,
    /// The physical cores the rank may use, each named by its first hardware thread.
    pub cores: BTreeSet<usize>,
}

impl Host {
    /// The calling thread's.
    pub fn this() -> Host {
        Host {
            name: gethostname::gethostname().to_string_lossy().into_owned(),
            kernel: std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok(),
            cores: allowed_cores(),
        }
    }

    /// Whether some of these ranks must take turns on a core.
    pub fn share_cores(hosts: &[&Host]) -> bool {
        let known = || hosts.iter().filter(|host| host.kernel.is_some() && !host.cores.is_empty());
        known().any(|host| {
            let confined =
                |other: &&&Host| other.kernel == host.kernel && other.cores.is_subset(&host.cores);
            known().filter(confined).count() > host.cores.len()
        })
    }
}

#[cfg(target_os = "linux")]
fn allowed_cores() -> BTreeSet<usize> {
    use rustix::thread::{CpuSet, sched_getaffinity};

    let first_sibling = |cpu: usize| {
        let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
        std::fs::read_to_string(path).ok()?.split(['-', ',', '\n']).next()?.parse().ok()
    };
    let Ok(allowed) = sched_getaffinity(None) else { return BTreeSet::new() };
    let cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
    cpus.map(|cpu| first_sibling(cpu).unwrap_or(cpu)).collect()
}

#[cfg(not(target_os = "linux"))]
fn allowed_cores() -> BTreeSet<usize> {
    BTreeSet::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(kernel: &str, cores: &[usize]) -> Host {
        Host {
            name: "n".into(),
            kernel: Some(kernel.into()),
            cores: cores.iter().copied().collect(),
        }
    }

    #[test]
    fn cores_are_shared_only_when_one_kernel_has_too_few() {
        let (first, second, both) = (host("a", &[0]), host("a", &[1]), host("a", &[0, 1]));
        assert!(!Host::share_cores(&[&first, &second]));
        assert!(!Host::share_cores(&[&both, &both]));
        assert!(!Host::share_cores(&[&first, &host("b", &[0])]));
        assert!(Host::share_cores(&[&first, &first]));
        assert!(Host::share_cores(&[&first, &second, &both]));
    }
}
