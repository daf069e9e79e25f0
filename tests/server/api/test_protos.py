import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_generated_code_is_current(tmp_path):
    tools = Path(sys.executable).parent
    subprocess.run(
        ["make", "--old-file=.venv/installed-dev", "protos", f"GENERATED={tmp_path}", f"BIN={tools}"],
        cwd=ROOT,
        check=True,
    )
    generated = sorted(path.relative_to(tmp_path) for path in tmp_path.rglob("*.py*"))
    assert len(generated) == 2
    for path in generated:
        assert (tmp_path / path).read_text() == (ROOT / "server" / path).read_text(), "run `make protos`"
