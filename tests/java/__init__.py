"""Small Java pools with their models, and the means to compare edited copies of them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

FOLDER = Path(__file__).parent


def _edited(text, edits):
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


@dataclass(frozen=True)
class Pair:
    file: str
    java: str
    model: str
    options: tuple[str, ...] = ()

    def in_java(self, *edits):
        """Old text, new text, old text, and so on. Each replaces the first occurrence."""
        return replace(self, java=_edited(self.java, edits))

    def in_model(self, *edits):
        return replace(self, model=_edited(self.model, edits))

    def given(self, options):
        return replace(self, options=tuple(options.split()))

    def save(self, folder):
        """Gives the model and the --source option."""
        source, model = folder / self.file, folder / "model.py"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(self.java, "utf-8")
        model.write_text(self.model, "utf-8")
        return [str(model), "--source", str(source)]

    def command(self, folder):
        return ["conform", *self.save(folder), "--random", "40", *self.options]

    def conform(self, cli, folder):
        status, out, err = cli(*self.command(folder), "--json")
        assert status != 2, err
        return status, json.loads(out)


def _read(java, model):
    return Pair(java, (FOLDER / java).read_text("utf-8"), (FOLDER / model).read_text("utf-8"))


LOCK_POOL = _read("demo/LockPool.java", "lock_pool.py")
MONITOR_POOL = _read("MonitorPool.java", "monitor_pool.py")
GATE_POOL = _read("GatePool.java", "gate_pool.py")
SUBCLASS = _read("CountingPool.java", "counting_pool.py").given("--close none")
