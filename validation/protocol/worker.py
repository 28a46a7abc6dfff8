"""Serve a Python function over the protocol: `python -m sparseda.validation.protocol.worker PLACE NAME`."""

import faulthandler
import json
import os
import sys
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from typing import Any

from sparseda.validation.protocol import wire
from sparseda.validation.protocol.call import call


def load(place: str, name: str, keep: bool = True) -> Any:
    """The object `name` of a module or a .py file. Its neighbours can be imported, as a script's can.

    If a file is not kept among the modules, joblib sends its functions whole to workers that lack it.
    """
    sys.path.insert(0, str(Path(place).resolve().parent) if place.endswith(".py") else os.getcwd())
    if place.endswith(".py"):
        stem = Path(place).stem
        spec: Any = util.spec_from_file_location(f"_{stem}" if stem in sys.modules else stem, place)
        module = sys.modules[spec.name] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        if not keep:
            del sys.modules[spec.name]
    else:
        module = import_module(place)
    return reduce(getattr, name.split("."), module)


def serve(place: str, name: str) -> None:
    # The candidate may read its standard input or replace its output, so the protocol keeps its own.
    with open(os.dup(0), encoding="utf-8") as requests, open(os.dup(1), "w", 1, "utf-8") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        faulthandler.enable()
        sys.dont_write_bytecode = True
        sys.argv = [place]
        if not callable(function := load(place, name)):
            sys.exit(f"{name} is not a function")
        print(wire.MARK, json.dumps(wire.READY), file=replies)
        while request := wire.read_request(requests):
            print(wire.MARK, json.dumps(wire.write_reply(call(function, *request))), file=replies)


if __name__ == "__main__":
    serve(*sys.argv[1:])
