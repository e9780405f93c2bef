"""The `faceillum` command."""

import argparse
import io
import re
import signal
import sys
from pathlib import Path

from .execution import run
from .series import copy


def _run(options: argparse.Namespace) -> None:
    paths = {"data": options.data, "photos": options.photos, "capture": options.capture}
    given = dict(options.p) | {name: path for name, path in paths.items() if path is not None}
    # jsonschema's optional checker of web addresses takes over a second to load, and is not used.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    run(options.notebooks, given, options.out)


def _copy(options: argparse.Namespace) -> None:
    copy(options.folder.expanduser())


def _models(_: argparse.Namespace) -> None:
    from ..portraits.finding.models import fetch_models

    print(fetch_models())


def _refit(options: argparse.Namespace) -> None:
    from .refit import refit

    refit(options.data.expanduser(), options.folder.expanduser(), options.replace)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="faceillum", description="Faces under changing light.")
    commands = parser.add_subparsers(dest="command", required=True)

    running = commands.add_parser("run", help="run notebooks and save their figures and tables")
    running.set_defaults(action=_run)
    running.add_argument("notebooks", nargs="*", metavar="NN", help="such as 05 07; all by default")
    running.add_argument("--data", metavar="PATH", help="aligned faces: a folder, zip, CSV or .mat")
    running.add_argument("--photos", metavar="PATH", help="a whole photograph, or a folder of them")
    running.add_argument("--capture", metavar="DIR", help="one object under many lights, for 11")
    running.add_argument("--out", metavar="DIR", type=Path, default=Path("results"))
    running.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="a parameter"
    )
    # A value such as "-45,20" is not an option.
    running._negative_number_matcher = re.compile(r"-\.?\d")

    copying = commands.add_parser("copy", help="copy the notebooks and the manual into a folder")
    copying.set_defaults(action=_copy)
    copying.add_argument("folder", type=Path)

    models = commands.add_parser("models", help="fetch the face models, and name their folder")
    models.set_defaults(action=_models)

    refitting = commands.add_parser(
        "refit", help="fit new coefficients, and write them to a folder"
    )
    refitting.set_defaults(action=_refit)
    refitting.add_argument(
        "data",
        type=Path,
        help="a folder with CroppedYale, London and LFW; or aligned faces with lights",
    )
    refitting.add_argument("folder", type=Path)
    refitting.add_argument(
        "--replace", action="store_true", help="overwrite coefficients that the folder holds"
    )
    return parser


def main(arguments: list[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a path's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.action(options)
    except (ValueError, OSError) as error:
        sys.exit(f"faceillum: {error}")
    except KeyboardInterrupt:
        sys.exit("faceillum: interrupted")
