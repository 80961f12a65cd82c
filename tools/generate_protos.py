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
COMMON_ROOT = PROTO_ROOT.parent / "common"
STANDARD = COMMON_ROOT / "redrive/standard"
# Generated code needs a protobuf and a grpcio as new as its generator, so this one sets their
# floors. It pins an old protobuf, and so gets its own environment, on a Python it has wheels for.
PROTOC = [
    *(sys.executable, "-m", "uv", "run", "--quiet", "--isolated", "--no-project"),
    *("--python=>=3.11,<3.13", "--with=grpcio-tools==1.62.3", "python", "-m", "grpc_tools.protoc"),
]


def generate(into: Path) -> dict[Path, bytes]:
    (into / PACKAGE).mkdir(parents=True)
    protos = sorted((PROTO_ROOT / PACKAGE).glob("*.proto"))
    with_services = [proto for proto in protos if "\nservice " in proto.read_text()]
    descriptors = into / PACKAGE / "descriptors.binpb"
    run_protoc(protos, f"--python_out={into}", f"--mypy_out=quiet:{into}")
    run_protoc(with_services, f"--grpc_python_out={into}", f"--mypy_grpc_out=quiet:{into}")
    # Source info carries the comments, which reflection serves to `grpcurl describe`.
    run_protoc(protos, f"--descriptor_set_out={descriptors}", "--include_source_info")
    standard = into / "standard.binpb"
    options = (f"-I{COMMON_ROOT}", f"--descriptor_set_out={standard}", "--include_imports")
    run_protoc(sorted(STANDARD.glob("*.proto")), *options)
    made = {PROTO_ROOT / PACKAGE / path.name: path for path in (into / PACKAGE).iterdir()}
    made[STANDARD / "descriptors.binpb"] = standard
    return {target: path.read_bytes() for target, path in made.items()}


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
    committed = [*(PROTO_ROOT / PACKAGE).glob("*pb*"), *STANDARD.glob("*.binpb")]
    present = {path: path.read_bytes() for path in committed}
    stale = sorted(path for path in {*wanted, *present} if wanted.get(path) != present.get(path))
    if stale and "--check" in sys.argv:
        sys.exit(f"Out of date, run `make proto`: {', '.join(path.name for path in stale)}")
    for path in stale:
        if path in wanted:
            path.write_bytes(wanted[path])
        else:
            path.unlink()


if __name__ == "__main__":
    main()
