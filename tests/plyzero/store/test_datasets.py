import gzip
from pathlib import Path

import pytest

import envs_jax
from envs_jax import InputError
from plyzero.store import datasets
from plyzero.store.datasets import Dataset, Game

STORED = Path(__file__).parents[2] / "stored/xiangqi-dataset-v1.jsonl.gz"
SMALL = Dataset(
    "cards",
    train=(Game('{"hands":\n[]}', ("swap 火 1", "end"), -1), Game("s", (), None)),
    test=(Game("s", ("end",), 0.5),),
    about={"seed": 1},
)


def test_a_dataset_reads_back_and_its_bytes_repeat(tmp_path):
    datasets.save(tmp_path / "new/a", SMALL)
    datasets.save(tmp_path / "b", SMALL)
    assert datasets.load(tmp_path / "new/a", family="cards") == SMALL
    assert (tmp_path / "new/a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_file_is_never_overwritten(tmp_path):
    (tmp_path / "a").write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        datasets.save(tmp_path / "a", SMALL)
    assert (tmp_path / "a").read_text() == "precious"


@pytest.mark.slow
def test_the_stored_version_1_example_opens_and_replays():
    dataset = datasets.load(STORED, family="xiangqi")
    assert [len(getattr(dataset, split)) for split in datasets.SPLITS] == [4, 1, 1]
    env = envs_jax.make("xiangqi", repetition=False)
    (game,) = dataset.test
    state = env.load(game.start)
    for move in game.moves:
        state = env.play(state, move)
    assert state.terminated and state.rewards[0] == game.result


def test_an_unzipped_copy_with_windows_line_ends_opens(tmp_path):
    text = gzip.decompress(STORED.read_bytes()).replace(b"\n", b"\r\n")
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbf" + text + b"\r\n")
    assert datasets.load(tmp_path / "a") == datasets.load(STORED)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda text: b"", "not a plyzero dataset"),
        (lambda text: b'[Event "x"]', "not a plyzero dataset"),
        (lambda text: text.replace(b'"version":1', b'"version":3'), "version 3, but .* reads 2"),
        (lambda text: text.replace(b'"xiangqi"', b'"yuxi"'), "games of yuxi, not of xiangqi"),
        (lambda text: text.replace(b'"result":', b'"result":9'), "line 2: not a game"),
        (lambda text: text[:-20], "line 7: not a game"),
        (lambda text: b"\n".join(text.splitlines()[:-1]), "but its header says"),
        (lambda text: gzip.compress(text)[:-20], "damaged gzip"),
        (lambda text: gzip.compress(bytes(2**23)), "past the limit"),
    ],
)
def test_bad_files(tmp_path, change, fault):
    (tmp_path / "a").write_bytes(change(gzip.decompress(STORED.read_bytes())))
    with pytest.raises(InputError, match=fault):
        datasets.load(tmp_path / "a", family="xiangqi")
