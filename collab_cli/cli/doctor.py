import platform
import shutil
import sys
from typing import TYPE_CHECKING

import click

from collab_cli.cli.console import print_json, printable
from collab_cli.version import __version__

if TYPE_CHECKING:
    from collab_cli.llama.devices import Gpu


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
def command(as_json: bool) -> None:
    """Show the build, devices, memory and models, and how to get a GPU build.

    \b
    Example:
      collab doctor
    """
    from collab_cli import paths
    from collab_cli.llama import devices, kernels, library
    from collab_cli.llama.devices import GIB, free_memory
    from collab_cli.llama.threads import default_threads
    from collab_cli.models import installed

    gpus = devices.gpus()
    facts = {
        "collab": __version__,
        "Python": f"{platform.python_version()}, {platform.system()} {platform.machine()}",
        "llama.cpp": f"llama-cpp-python {library.version()}",
        "build": devices.build_features(),
        "kernels": "collab's own" if kernels.active() else f"llama.cpp's alone: {kernels.why_not()}",
        "threads": str(default_threads()),
        "memory": f"{free_memory() / GIB:.1f} GiB free",
        "GPU": "; ".join(map(_describe, gpus)) or "none that this build can use",
        "models": ", ".join(file.name for file in installed()) or "none yet; see `collab models list`",
        "model folder": str(paths.models_dir()),
        "settings folder": str(paths.config_dir()),
        "cache folder": str(paths.cache_dir()),
    }
    if as_json:
        print_json({name.lower().replace(" ", "_"): fact for name, fact in facts.items()})
        return
    for name, fact in facts.items():
        click.echo(f"{name:16}{printable(fact)}")
    if not gpus:
        click.echo(
            "\nThis computer has an NVIDIA driver, but collab runs on the CPU."
            * bool(shutil.which("nvidia-smi"))
        )
        for hardware, backend in (("NVIDIA", "CUDA"), ("AMD or Intel", "VULKAN")):
            click.echo(f"For an {hardware} GPU:")
            click.echo("  " + rebuild_command(backend))
        click.echo("On Apple silicon the usual install has Metal; check that Python is an arm64 build.")


def rebuild_command(backend: str) -> str:
    """The same in every shell, unlike setting CMAKE_ARGS. An environment that uv made has no pip."""
    from importlib.metadata import distribution

    binding = distribution("llama-cpp-python")
    if (binding.read_text("INSTALLER") or "").strip() == "uv":
        install = f'uv pip install --python "{sys.executable}" --reinstall --no-deps --no-cache'
    else:
        install = "pip install --force-reinstall --no-deps --no-cache-dir"
    return f'{install} llama-cpp-python=={binding.version} --config-settings "cmake.args=-DGGML_{backend}=on"'


def _describe(gpu: "Gpu") -> str:
    from collab_cli.llama.devices import GIB, free_memory

    free = min(gpu.free, free_memory()) if gpu.shares_ram else gpu.free
    shared = ", shared with the CPU" * gpu.shares_ram
    return f"{gpu.description}, {free / GIB:.1f} of {gpu.total / GIB:.1f} GiB free{shared}"
