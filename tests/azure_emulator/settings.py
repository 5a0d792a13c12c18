"""What a test may tune. Times are in seconds."""

from dataclasses import dataclass, fields

from .wire import Json


@dataclass
class Settings:
    job_page: int = 50
    run_page: int = 100
    other_page: int = 3  # fewer than there are computes, so every client must page
    batch_page: int = 1000
    token_lifetime: float = 3600
    start_delay: float = 0  # spent in Preparing
    restart_delay: float = 0.5  # spent in Queued after a preemption
    cancel_grace: float = 0  # from SIGTERM to SIGKILL; with none there is no SIGTERM
    operation_delay: float = 0  # spent creating, starting, stopping or deleting a compute
    build_delay: float = 0  # spent building an image
    role_delay: float = 0  # before a role that a client assigns has effect
    autoscale_pause: float = 30  # for which a pool refuses another formula
    autoscale_clock: float = 0  # added to time() in formulas
    autoscale_interval: float = 0.2  # between two evaluations of a Batch pool's formula
    count_lag: float = 0  # how old a Batch job's task counts may be
    fuse_cache_timeout: float = 60  # for jobs that do not set DATASET_FUSE_CACHE_TIMEOUT
    vm_identity: bool = False  # off unless asked for, since any local user can reach that route
    single_sign_on: bool = False  # whether an instance that names no identity gets its user's token
    compute_filters: bool = True  # whether run history filters a compute's runs
    storage_keys: bool = True  # whether storage accounts take their keys, and signatures made with them

    def update(self, changes: Json) -> None:
        known = [field.name for field in fields(self)]
        for name, value in changes.items():
            if name not in known:
                raise ValueError(f"no setting {name}; there are {', '.join(known)}")
            is_page = name.endswith("_page")
            if not isinstance(value, int if is_page else int | float) or value < is_page:
                raise ValueError(f"{name} cannot be {value!r}")
        vars(self).update(changes)
