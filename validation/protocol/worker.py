"""Serve a Python function over the protocol: `python -m sparseda.validation.protocol.worker PLACE NAME`.

PLACE is a module or a .py file, and NAME is a solver in it. The worker says that it is ready, and then
answers each request on its standard input with one line on its standard output.
"""

import faulthandler
import json
import os
import sys
import traceback
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from sparseda.validation.protocol import wire
from sparseda.validation.protocol.call import call, parameters_of

# The file descriptors of the standard streams.
_STDIN = 0
_STDOUT = 1
_STDERR = 2


def load(place: str, name: str, keep: bool = True) -> Any:
    """The object `name`, which may be dotted, of a module or a .py file.

    A file can import its neighbours, as a script can. Unless `keep` is true it is left out of `sys.modules`,
    which makes joblib send its functions whole to workers that could not import it.
    """
    if place.endswith(".py"):
        sys.path.insert(0, str(Path(place).resolve().parent))
        module = _run_file(place, keep)
    else:
        sys.path.insert(0, os.getcwd())
        module = import_module(place)
    return reduce(getattr, name.split("."), module)


def _run_file(path: str, keep: bool) -> ModuleType:
    name = Path(path).stem
    if name in sys.modules:  # A file called json.py must not replace the module of that name.
        name = f"_{name}"
    spec = util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} cannot be imported")
    module = util.module_from_spec(spec)
    sys.modules[name] = module
    spec.loader.exec_module(module)
    if not keep:
        del sys.modules[name]
    return module


def _load_or_exit(place: str, name: str) -> Any:
    """The solver. If it cannot be loaded, the process says why and ends at once.

    A normal exit would close the replies first, and could then take so long that the audit kills it.
    """
    try:
        function = load(place, name)
        if callable(function):
            return function
        print(f"{name} is not a function", file=sys.stderr)
    except (Exception, SystemExit):
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)


def serve(place: str, name: str) -> None:
    """Answer requests until the input ends."""
    # The protocol keeps private copies of the standard streams. The solver then reads an empty input, and
    # what it prints, even from compiled code, goes to standard error.
    with (
        open(os.dup(_STDIN), encoding="utf-8") as requests,
        open(os.dup(_STDOUT), "w", encoding="utf-8") as replies,
    ):
        os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
        os.dup2(_STDERR, _STDOUT)
        faulthandler.enable()  # A crash then leaves a traceback for the report.
        sys.dont_write_bytecode = True  # An audit leaves no __pycache__ in the user's folder.
        sys.argv = [place]

        function = _load_or_exit(place, name)
        greeting = {**wire.READY, "parameters": parameters_of(function)}
        print(wire.MARK, json.dumps(greeting), file=replies, flush=True)
        while True:
            request = wire.read_request(requests)
            if request is None:
                return
            reply = call(function, request.X, request.y, request.lam, request.options)
            print(wire.MARK, json.dumps(wire.write_reply(reply)), file=replies, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
