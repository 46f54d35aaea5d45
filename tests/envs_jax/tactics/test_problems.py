from collections import Counter

import pytest

from envs_jax import InputError
from envs_jax.tactics import maps, problems
from envs_jax.tactics.maps import Unit
from envs_jax.tactics.problems import GROUPS, SHIPPED_PROBLEMS, group_of, map_files, read_problems
from tests.envs_jax.tactics.boards import DUEL, plains


def shapes(files):
    return [(*p.start.terrain.shape, p.start.slots) for p in read_problems(files)]


def test_the_shipped_problems_fill_the_groups_in_one_shape():
    files = map_files([SHIPPED_PROBLEMS])
    assert [file.stem for file in files] == [f"{g}-{n}" for g in GROUPS for n in range(1, 7)]
    assert set(shapes(files)) == {(8, 8, 6)}
    assert len({maps.read_map(file) for file in files}) == len(files)
    comments = [
        item.value
        for file in files
        for item in maps.items(file.read_text("ascii"), file)
        if item.key == "MAPCOM" and "\n" not in item.value
    ]
    assert len(set(comments)) == len(files)


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("path_A1", "path"),
        ("PATH-2", "path"),
        ("runner3", "runner"),
        ("迷路1", "迷路"),
        ("7", "other"),
    ],
)
def test_the_group_is_the_leading_letters(name, group):
    assert group_of(name) == group


def test_a_folder_is_listed_by_group_and_number_without_other_files(tmp_path):
    wanted = ["path-2.tbsmap", "PATH-10.TBSMAP", "run_A1.tbsmap", "arena.tbsmap"]
    for name in [*wanted, "._path-2.tbsmap", "notes.txt"]:
        (tmp_path / name).touch()
    assert [file.name for file in map_files([tmp_path])] == wanted


def test_too_many_maps_are_refused_unread():
    with pytest.raises(InputError, match="from 1 to 1,000 maps"):
        map_files(["absent.tbsmap"] * (problems.MAX_MAPS + 1))


def test_armies_are_padded_and_boards_are_not(tmp_path):
    def crowd(size):
        reds = [Unit(x, 1, 5, 0, 10, False) for x in range(1, size + 1)]
        return plains(8, 8, [*reds, Unit(8, 8, 5, 1, 10, False)])

    for name, text in {"a": DUEL, "b": crowd(1), "c": crowd(7), "d": crowd(8)}.items():
        (tmp_path / f"{name}.tbsmap").write_text(text)
    assert shapes(map_files([tmp_path])) == [(2, 4, 6), (8, 8, 6), (8, 8, 8), (8, 8, 8)]


def test_the_original_problems_fall_into_their_groups(reference):
    files = map_files([reference / "tactics/maps/benchmark"])
    sizes = Counter(group_of(file.stem) for file in files)
    assert list(sizes.items()) == list(zip(GROUPS, [4, 5, 4, 5, 6, 7, 2, 10], strict=True))
    assert set(shapes(files)) == {(8, 8, 6), (8, 8, 13)}
