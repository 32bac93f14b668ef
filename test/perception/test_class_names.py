import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_two_classes_share_a_name():
    files = [path for package in ROOT.glob("rumex_*") for path in package.rglob("*.py")]
    source = "\n".join(path.read_text(encoding="utf-8") for path in files)
    names = Counter(re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
