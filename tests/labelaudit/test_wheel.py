import subprocess
import zipfile
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path):
    build = [find_uv_bin(), "build", "--system-certs", "--wheel", "--out-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        built = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert built == {"streamlit_app.py"} | {
        file.relative_to(ROOT).as_posix()
        for marker in ROOT.glob("*/__init__.py")
        if marker.parent.name != "tests"
        for file in marker.parent.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
