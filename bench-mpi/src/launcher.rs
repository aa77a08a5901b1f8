//! Whether this process was started by mpirun, srun or the like.

/// The variables that hold the rank and the job size: Open MPI's, MVAPICH's, those of PMI (MPICH,
/// Intel MPI), then Slurm's, PMIx's and Cray's. A launcher inside a Slurm job counts before Slurm.
const VARIABLES: [(&str, &str); 7] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    // A batch script has SLURM_PROCID too, but only a step started by srun has this.
    ("SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"),
    ("PMIX_RANK", "PMIX_SIZE"),
    ("PALS_RANKID", "PALS_SIZE"),
    ("ALPS_APP_PE", "ALPS_APP_SIZE"),
];

/// What the environment says about the launcher.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Launch {
    /// The environment variable that shows it.
    pub evidence: &'static str,
    /// How many processes the launcher started, where it says.
    pub processes: Option<u32>,
}

/// `None` if no launcher started this process.
pub fn detect() -> Option<Launch> {
    let (evidence, size) =
        VARIABLES.into_iter().find(|(rank, _)| std::env::var_os(rank).is_some())?;
    Some(Launch {
        evidence,
        processes: std::env::var(size).ok().and_then(|size| size.parse().ok()),
    })
}
