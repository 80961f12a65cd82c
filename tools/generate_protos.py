"""Generates the Python code and the descriptor set from the .proto files.

With --check it writes nothing, and fails if the committed files are out of date.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROTO_ROOT = Path(__file__).resolve().parent.parent / "proto"
PACKAGE = Path("redrive/v1")
# Generated code needs a protobuf and a grpcio as new as its generator, so this one sets their
# floors. It pins an old protobuf, and so gets its own environment, on a Python it has wheels for.
PROTOC = [
    *(sys.executable, "-m", "uv", "run", "--quiet", "--isolated", "--no-project"),
    *("--python=>=3.11,<3.13", "--with=grpcio-tools==1.62.3", "python", "-m", "grpc_tools.protoc"),
]


def generate(into: Path) -> dict[str, bytes]:
    (into / PACKAGE).mkdir(parents=True)
    protos = sorted((PROTO_ROOT / PACKAGE).glob("*.proto"))
    with_services = [proto for proto in protos if "\nservice " in proto.read_text()]
    descriptors = into / PACKAGE / "descriptors.binpb"
    run_protoc(protos, f"--python_out={into}", f"--mypy_out=quiet:{into}")
    run_protoc(with_services, f"--grpc_python_out={into}", f"--mypy_grpc_out=quiet:{into}")
    # Source info carries the comments, which reflection serves to `grpcurl describe`.
    run_protoc(protos, f"--descriptor_set_out={descriptors}", "--include_source_info")
    return {path.name: path.read_bytes() for path in (into / PACKAGE).iterdir()}


def run_protoc(protos: list[Path], *options: str) -> None:
    plugins_first = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        [*PROTOC, f"-I{PROTO_ROOT}", *options, *protos],
        check=True,
        env={**os.environ, "PATH": plugins_first},
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        wanted = generate(Path(scratch))
    package = PROTO_ROOT / PACKAGE
    present = {path.name: path.read_bytes() for path in package.glob("*pb*") if path.is_file()}
    stale = sorted(name for name in {*wanted, *present} if wanted.get(name) != present.get(name))
    if stale and "--check" in sys.argv:
        sys.exit(f"Out of date, run `make proto`: {', '.join(stale)}")
    for name in stale:
        if name in wanted:
            (package / name).write_bytes(wanted[name])
        else:
            (package / name).unlink()


if __name__ == "__main__":
    main()
