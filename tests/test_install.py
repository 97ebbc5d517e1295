"""The installed package, used outside the checkout. Its dependencies are this environment's."""

import json
import shutil
import sys

import pytest

from tests.commands import ROOT, call, snapshot

PIP = [
    sys.executable,
    "-m",
    "pip",
    "install",
    "--no-index",
    "--no-deps",
    "--no-build-isolation",
    "--no-compile",
]
QUICK = ["model.name=resnet8", "model.width=0.25", "input.size=8", "train.epochs=1", "quantize.epochs=0"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder)
    call(*PIP, "--target", folder / "site", *folder.glob("*.whl"))
    return folder / "site"


def test_the_wheel_does_the_main_job_on_the_embedded_sample(installed, tmp_path):
    where = "import tinykiln, pipeline, stm32_export, tinykiln_datasets as d"
    where += (
        "; print(tinykiln.__file__, pipeline.__file__, stm32_export.__file__, [*d.__path__][0], sep='\\n')"
    )
    places = call(sys.executable, "-c", where, cwd=tmp_path, PYTHONPATH=installed).stdout.splitlines()
    assert len(places) == 4 and all(place.startswith(str(installed)) for place in places)

    command = [sys.executable, installed / "bin" / "tinykiln"]
    call(*command, "run", *(f"--set={setting}" for setting in QUICK), cwd=tmp_path, PYTHONPATH=installed)
    metrics = json.loads((tmp_path / "runs/default/evaluate/metrics.json").read_bytes())
    assert metrics["qat"] is None and metrics["ptq"]["accuracy"] > 0.3  # chance is 0.1
    assert (tmp_path / "runs/default/report/index.html").exists()
    call(*command, "init", "new", cwd=tmp_path, PYTHONPATH=installed)


def test_the_wheel_adds_only_our_own_top_level_names(installed):
    names = {entry.name for entry in installed.iterdir() if entry.suffix != ".dist-info"}
    assert names - {"__pycache__"} == {"bin", "pipeline", "stm32_export", "tinykiln.py", "tinykiln_datasets"}


@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs a git checkout")
def test_a_git_url_installs_the_same_files_as_the_wheel(installed, tmp_path):
    # A repository of the work tree as it is, so that changes not yet committed count on both sides.
    git = ["git", f"--git-dir={tmp_path}/repo", f"--work-tree={ROOT}"]
    call("git", "init", "--bare", tmp_path / "repo")
    call(*git, "add", ".")
    call(
        *git,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "--no-gpg-sign",
        "-m",
        "all",
    )
    call(*PIP, "--target", tmp_path / "site", f"git+{(tmp_path / 'repo').as_uri()}")

    def code(site):
        files = snapshot(site).items()
        return {
            name: data
            for name, data in files
            if "__pycache__" not in name.parts and "-info" not in name.parts[0]
        }

    assert code(tmp_path / "site") == code(installed)
