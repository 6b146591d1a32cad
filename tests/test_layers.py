"""The layers stay apart, and installing the plugin does not slow other `qiime` commands."""

import ast
import errno
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core import caching

import q2_glmm_mirkat
from q2_glmm_mirkat.stats.compute import compiled

PACKAGE = Path(q2_glmm_mirkat.__file__).parent


def imports(layer):
    """Each (module, name) that a layer's files import, with relative modules made absolute."""
    for path in (PACKAGE / layer).rglob("*.py"):
        package = path.relative_to(PACKAGE.parent).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((alias.name, "") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                module = ".".join(filter(None, [*base, node.module]))
                yield from ((module, alias.name) for alias in node.names)


def test_stats_imports_neither_qiime_nor_matplotlib_nor_the_layers_above():
    modules = {module for module, _ in imports("stats")}
    assert "q2_glmm_mirkat.stats.errors" in modules
    assert not {m.split(".")[0] for m in modules} & {"qiime2", "q2_types", "matplotlib", "jinja2"}
    own = {module.split(".")[1] for module in modules if module.startswith("q2_glmm_mirkat.")}
    assert own == {"stats", "options", "scan_columns", "garbage"}


def test_report_takes_only_results_constants_and_wording_from_stats():
    found = set(imports("report"))
    assert not {m.split(".")[0] for m, _ in found} & {"scipy", "statsmodels", "skbio", "numba"}
    functions = {name for module, name in found if ".stats" in module and name.islower()}
    assert functions == {
        "counted",
        "examples",
        "familiar",
        "format_p",
        "format_retest",
        "format_share",
        "format_small_percent",
        "in_words",
        "joined",
        "measure_of",
        "require_choice",
    }


def loaded_by(before, statement):
    program = (
        f"import sys; {before}; old = set(sys.modules); {statement}; print(*set(sys.modules) - old)"
    )
    finished = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    return set(finished.stdout.split())


def test_the_library_loads_without_qiime():
    assert not loaded_by("pass", "import q2_glmm_mirkat.report") & {"qiime2", "rachis"}


def test_registering_the_plugin_loads_nothing_heavy():
    loaded = loaded_by("import q2_types.plugin_setup", "import q2_glmm_mirkat.plugin_setup")
    assert "q2_glmm_mirkat.plugin_setup" in loaded
    assert not loaded & {"numba", "matplotlib", "statsmodels", "q2_glmm_mirkat.stats"}


def test_loops_compile_when_nowhere_can_hold_a_cache(monkeypatch):
    def unwritable(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", unwritable)
    assert compiled(lambda value: value + 1)(1) == 2


@pytest.mark.parametrize("fault", ["full disk", "*.nbi", "*.nbc"])
def test_loops_run_when_the_cache_is_full_or_damaged(fault, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def successor(value):
        return value + 1

    def full(self, path):
        raise OSError(errno.ENOSPC, "No space left on device")

    if fault == "full disk":
        monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", full)
    else:
        compiled(successor)(1)
        (file,) = tmp_path.rglob(fault)
        file.write_bytes(file.read_bytes()[:40])
    assert compiled(successor)(1) == 2
    again = compiled(successor)
    assert again(1) == 2
    assert bool(again.stats.cache_hits) == (fault != "full disk")  # a damaged file is replaced
