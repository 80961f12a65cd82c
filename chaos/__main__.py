"""The command. Exits with 0 if the checker is clean, 1 if it is not, and 2 if nothing ran."""

import argparse
import shutil
import sys
import tempfile
import time
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

from chaos.checks import check_all
from chaos.evidence import Evidence
from chaos.figures import figures
from chaos.plan import LONG_SECONDS, SHORT, FaultKind, Plan
from chaos.rig.deployment import Code
from chaos.rig.postgres import PostgresError
from chaos.runner import CannotStartError, run

_FINDINGS_SHOWN = 5


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    given = {each.name: getattr(options, each.name, None) for each in fields(Plan)}
    plan = SHORT if options.short else Plan()
    plan = replace(plan, **{name: value for name, value in given.items() if value is not None})
    if not plan.weights:
        parser.error(f"--only {plan.only} needs --database postgres")
    code = Code(options.server_code, options.worker_code)
    folder, keep = Path(tempfile.mkdtemp(prefix="redrive-chaos-")), options.keep
    print(f"Seed {plan.seed}: {plan.faults} faults over {plan.items:,} items on {plan.database}.")
    began = time.monotonic()
    try:
        clean = _report(run(plan, folder, code, partial(print, flush=True)))
        print(f"\n{'Clean' if clean else 'NOT CLEAN'} after {time.monotonic() - began:.0f} s.")
        keep = keep or not clean
        return 0 if clean else 1
    except (CannotStartError, PostgresError) as error:
        print(f"chaos: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("chaos: interrupted", file=sys.stderr)
        return 130
    finally:
        if keep:
            print(f"The journals and logs are in {folder}")
        else:
            shutil.rmtree(folder)


def _report(evidence: Evidence) -> bool:
    print()
    for name, count in figures(evidence).items():
        print(f"{name:<52}{count:>10,}")
    print()
    findings = check_all(evidence)
    for promise, found in findings.items():
        print(f"FAIL  {promise}: {len(found):,} findings" if found else f"ok    {promise}")
        for finding in found[:_FINDINGS_SHOWN]:
            print(f"        {finding}")
    return not any(findings.values())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m chaos", description="Runs Redrive under faults.")
    option, full = parser.add_argument, Plan()
    option("--short", action="store_true", help=f"{SHORT.faults} faults over {SHORT.items} items")
    option("--seed", type=int, help=f"default: {full.seed}")
    option("--database", choices=["postgres", "sqlite"], help=f"default: {full.database}")
    option("--faults", type=_positive, help=f"default: {full.faults}")
    option(
        "--long-faults",
        type=_count,
        help=f"how many last {LONG_SECONDS:g} s; default: {full.long_faults}",
    )
    kinds = [kind.name for kind in FaultKind]
    option("--only", choices=kinds, metavar="KIND", help=f"one of {', '.join(kinds)}")
    option("--items", type=_positive, help=f"default: {full.items}")
    option("--rate", type=_positive, help=f"the most entries a second; default: {full.rate}")
    option("--time-limit", type=_positive, metavar="SECONDS", help=f"default: {full.time_limit}")
    option("--server-code", type=_folder, metavar="FOLDER", help="the servers' PYTHONPATH")
    option("--worker-code", type=_folder, metavar="FOLDER", help="the workers' PYTHONPATH")
    option("--keep", action="store_true", help="keep the journals and logs of a clean run too")
    return parser


def _count(text: str) -> int:
    return 0 if text == "0" else _positive(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _folder(text: str) -> Path:
    if not (Path(text) / "redrive").is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} holds no redrive folder")
    return Path(text).resolve()


if __name__ == "__main__":
    sys.exit(main())
