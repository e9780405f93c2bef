"""After a refusal, a notebook's later cells are held back.

They would otherwise go on with the last run's variables, and show its results as the new one's.
JupyterLab does not prevent that: it drops only the cells that it had sent by the time of the error.
"""

import ast
import builtins
import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

from IPython import get_ipython
from IPython.core.error import InputRejected


class NotRun(InputRejected):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class _Hold(ast.NodeTransformer):
    """Lets through the refused cell, and cells that use only imports and what was set since."""

    def __init__(self, reason: Exception, variables: dict[str, Any]) -> None:
        self.reason = reason
        self.refused = ast.dump(ast.parse(variables["In"][-1]))
        self.sound = {name for name, value in variables.items() if _is_no_result(value)}
        self.sound |= {*dir(builtins)}

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        read, bound = set[str](), set[str]()
        for node in ast.walk(cell):
            match node:
                case ast.Name(id=name, ctx=ast.Load()):
                    read.add(name)
                case ast.Name(id=name) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
                    bound.add(name)
                case ast.alias() | ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                    bound.add(getattr(node, "asname", None) or node.name.split(".")[0])
        if read - bound - self.sound and ast.dump(cell) != self.refused:
            raise NotRun(f"Not run. Put this right, and run all cells again: {self.reason}")
        self.sound |= bound
        return cell


def _is_no_result(value: object) -> bool:
    """Whether a variable is an import, or text such as a path that the user may want to look at."""
    is_imported = callable(value) and getattr(value, "__module__", "__main__") != "__main__"
    return is_imported or inspect.ismodule(value) or isinstance(value, str)


@contextlib.contextmanager
def holding_later_cells() -> Iterator[None]:
    """If this block fails, later cells are not run until such a block succeeds."""
    shell = get_ipython()
    checks = shell.ast_transformers if shell else []
    checks[:] = [check for check in checks if not isinstance(check, _Hold)]
    try:
        yield
    except Exception as reason:
        if shell:
            checks.append(_Hold(reason, shell.user_ns))
        raise
