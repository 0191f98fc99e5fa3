from limner import _core


def show_config() -> None:
    """Print the version, the instruction set in use and the number of threads."""
    print(f"limner {_core.version()}")
    print(f"instruction set: {_core.instruction_set()}")
    print(f"threads: {_core.thread_count()}{'' if _core.has_openmp() else ' (no OpenMP)'}")
