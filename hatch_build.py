"""Moves the inner packages under `labelaudit` in the wheel, and rewrites their imports to match.

Installed at the top level, they would clash with a user's own `judge.py` or `analysis/` folder.
An editable install is the checkout itself, and is left as it is.
"""

import ast
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

INNER = ("analysis", "annotate", "backends", "judge", "pipeline", "study")
HOME = "labelaudit._inner"


class MoveInnerPackages(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root, home = Path(self.root), Path(*HOME.split("."))
        files = {
            home / "__init__.py": b"",
            # With no __init__.py beside it, this shares `analysis` with a user's folder.
            Path("analysis/report.py"): f"from {HOME}.analysis.report import main\n\n"
            'if __name__ == "__main__":\n    main()\n'.encode(),
        }
        packaged = [file for name in ("labelaudit", *INNER) for file in (root / name).rglob("*")]
        for file in (*packaged, root / "streamlit_app.py"):
            path = file.relative_to(root)
            if file.is_file() and not self.build_config.path_is_excluded(str(path)):
                content = file.read_bytes()
                target = path if path.parts[0] == "labelaudit" else home / path
                files[target] = rewritten(content) if path.suffix in (".py", ".pyi") else content
        self._staging = TemporaryDirectory()
        for target, content in files.items():
            staged = self._staging.name / target
            staged.parent.mkdir(parents=True, exist_ok=True)
            staged.write_bytes(content)
            build_data["force_include"][str(staged)] = target.as_posix()


def rewritten(source: bytes) -> bytes:
    """The module with its imports of inner packages moved. Strings and line numbers stay."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module=str(name), level=0) if name.split(".")[0] in INNER:
                old, new = "from ", f"from {HOME}."
            case ast.Import(names=[ast.alias(name=name)]) if name in INNER:
                old, new = "import ", f"from {HOME} import "
            case ast.Import(names=names) if any(x.name.split(".")[0] in INNER for x in names):
                raise ValueError(f"Write `{ast.unparse(node)}` as `from ... import ...`.")
            case _:
                continue
        lines[node.lineno - 1] = lines[node.lineno - 1].replace(old.encode(), new.encode(), 1)
    return b"".join(lines)
