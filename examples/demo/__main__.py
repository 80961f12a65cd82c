"""Plays the recovery, or leaves it to you."""

import argparse
import shlex
import signal
import sys
import time
from pathlib import Path

from examples.demo.incident import Shop, shop_in_trouble
from examples.demo.terminal import BIN, Terminal

_PAUSED = 4
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def play(shop: Shop, picture: Path | None) -> None:
    terminal = Terminal(shop.server.address, shop.server.token, recording=picture is not None)
    print(f"To follow it in a browser: {shop.client.caller.create_sign_in_link().url}\n")
    terminal.narrate("You have been paged. What broke?")
    terminal.run("groups")

    terminal.narrate("Everything is said to be fixed, but the card gateway is still down.")
    shop.fix_all_but_the_gateway()
    terminal.run("start", "--all", "--yes", expect=_PAUSED)
    shop.server.drain()  # A pause does not wait for the held letters that a worker still has.

    terminal.narrate("Now the gateway really is back.")
    shop.outage.unlink()
    terminal.run("resume", next(shop.client.redrives.list()).id)
    if picture:
        # The rest would make the picture taller than a screen or two.
        terminal.save_picture(picture)
        print(f"Wrote {picture}.")
        return

    terminal.narrate("The ledger stopped at one event, so that it would not get out of order.")
    terminal.run("streams", "blocked")
    terminal.run("streams", "unblock")
    shop.server.drain()

    terminal.narrate("An outage that ends by itself need not wake anyone. Leave it to a rule.")
    terminal.run("rules", "put", "gateway", "--queue", "payments", "--yes")
    terminal.narrate("The gateway goes down again, and 300 charges die.")
    shop.lose_the_gateway()
    terminal.run("rules")
    terminal.narrate("It comes back, and nobody does anything.")
    shop.regain_the_gateway()
    terminal.run("tasks", "--limit", "1")

    terminal.narrate("Back to bed.")
    terminal.run("status")
    print("To recover the same incident by hand, in a browser or a terminal, run `make practice`.")


def practise(shop: Shop, minutes: float) -> None:
    shop.fix_all_but_the_gateway()
    token_path = shlex.quote(str(shop.server.settings.admin_token_path))
    print(
        "The faults are said to be fixed, and the work that failed is waiting for you.\n"
        "Recover it in your browser:\n\n"
        f"  {shop.client.caller.create_sign_in_link().url}\n\n"
        "Or paste this into another terminal, and follow the suggestions:\n\n"
        f'  export PATH={shlex.quote(str(BIN))}:"$PATH"\n'
        f"  export REDRIVE_ADDRESS={shop.server.address}\n"
        f"  export REDRIVE_TOKEN=$(cat {token_path})\n"
        f"  export GATEWAY_OUTAGE={shlex.quote(str(shop.outage))}\n"
        "  redrive groups\n\n"
        "One fault is still there. Once you have found it, this fixes it:\n\n"
        f"  rm {shlex.quote(str(shop.outage))}\n\n"
        f"This server stops in {minutes:g} minutes, or at Ctrl-C.",
        flush=True,
    )
    deadline = time.monotonic() + minutes * 60
    congratulated = False
    while time.monotonic() < deadline:
        if not congratulated and (congratulated := shop.is_recovered()):
            print("\nNothing is dead or blocked any more. Well done.", flush=True)
        time.sleep(0.2)
    print("Time is up.")


def stop(*_: object) -> None:
    # A closing terminal sends several signals, and a second would cut the clean-up short.
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.demo", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--practice", action="store_true", help="set the incident up, and wait")
    mode.add_argument("--picture", type=Path, help="write the output to this SVG file")
    parser.add_argument("--minutes", type=float, default=20, help="how long --practice waits")
    options = parser.parse_args()
    for ending in _ENDINGS:
        signal.signal(ending, stop)
    print("Starting a server and four workers, and giving them a bad afternoon...\n", flush=True)
    try:
        with shop_in_trouble("127.0.0.1:0") as shop:
            if options.practice:
                practise(shop, options.minutes)
            else:
                play(shop, options.picture)
    except KeyboardInterrupt:
        print("\nStopped. The server and its data are gone.", file=sys.stderr)


main()
