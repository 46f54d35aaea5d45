import re

import pytest

import envs_jax
from envs_jax import InputError
from envs_jax.tactics import Record, format_record, maps, read_record
from tests.envs_jax.tactics.boards import DUEL

# In Shift-JIS the second byte of one of these characters is that of [.
COMMENT = "MAPCOM[ゾーンを守るマップです。歩兵が戦車から逃げる];\n"


@pytest.mark.parametrize(
    "data",
    [
        (COMMENT + DUEL).encode("cp932"),
        (COMMENT + DUEL).encode("utf-8-sig"),
        (COMMENT + DUEL).encode("utf-16"),
        ("AUTHOR[Zoé];" + DUEL).encode("cp1252"),
        DUEL.replace("\n", "\r\n\r\n").encode(),
        DUEL.replace("\n", "\r").encode(),
        DUEL.replace("\n", "").encode(),
        DUEL.swapcase().encode(),
        DUEL.replace(",", " , ").replace("[", " [ ").encode(),
        ("TURNLIMIT[3];MAPCOM[];stray text\n" + DUEL).encode(),
        ("// AUTHOR[me];\n# a duel\n/* of\ntwo */" + DUEL.replace(";\n", "; // x\n")).encode(),
        ("MAPCOM[#1 // of 2];see https://example.org;" + DUEL.replace("\n", "")).encode(),
    ],
)
def test_maps_as_people_save_them(tmp_path, data):
    (tmp_path / "a.tbsmap").write_bytes(data)
    assert maps.format_map(maps.read_map(tmp_path / "a.tbsmap")) == DUEL


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("SIZEX[6]", "SIZEX[33]", "line 1: SIZEX: the value is 33, outside the limits of 3 to 32"),
        ("TURNLIMIT[9];", "", "TURNLIMIT[...] is missing"),
        ("TURNLIMIT[9]", "TURNLIMIT[0]", "line 2: TURNLIMIT"),
        ("panzer", "panser", "line 4: UNIT: unknown unit type 'panser'; did you mean 'panzer'?"),
        ("1,1,panzer", "0,1,panzer", "line 4: UNIT: x is 0"),
        ("1,1,panzer", "1,2,panzer", "line 6: UNIT: a second unit stands at 1,2"),
        ("0,10,0];", "0,10];", "line 4: UNIT: expected 6 values, found 5"),
        ("0,10,0];", "0,10,0;", "line 4: UNIT: the closing ] is missing"),
        ("0,1,3,1", "0,1,9,1", "line 8: MAP: a terrain code is 9"),
        ("0,1,3,1", "0,1,x,1", "line 8: MAP: a terrain code should be a whole number"),
        ("0,1,3,1", "1,1,3,1", "line 8: MAP: the border must be terrain 0"),
        ("MAP[0,1", "MPA[0,1", "line 8: MPA: unknown key; did you mean MAP?"),
        ("UNIT[1,1", "UNTI[1,1", "line 4: UNTI: unknown key; did you mean UNIT?"),
        ("infantry,1", "infantry,0", "each side needs at least one unit"),
        ("MAP[", "UNIT[2,2,cannon,0,1,0];" * 30 + "MAP[", "33 units, above the limit of 32"),
    ],
)
def test_mistakes_name_the_file_and_place(tmp_path, old, new, message):
    (tmp_path / "a.tbsmap").write_text(DUEL.replace(old, new, 1))
    with pytest.raises(InputError, match=f"a.tbsmap.*{re.escape(message)}"):
        envs_jax.make("tactics", map=tmp_path / "a.tbsmap")


@pytest.mark.parametrize(
    ("comment", "place"),
    [
        ("// TURNLIMIT[30];", "11: TURNLIMIT"),
        ("  # UNIT[2,2,cannon,0,10,0];", "11: UNIT"),
        ("AUTHOR[me]; // AUTHOR[you]; was hpthreshold[5];", "11: HPTHRESHOLD"),
        ("/* old\nAUTHOR[me];\nTURNLIMIT[30];\n*/", "13: TURNLIMIT"),
        ("<!-- SIZEX[7]; -->", "11: SIZEX"),
        (";TURN[1];", "11: TURN"),
        ("REM TURN[1];", "11: TURN"),
        ("＃TURNLIMIT[30];", "11: TURNLIMIT"),
    ],
)
def test_an_item_that_looks_commented_out_is_refused(comment, place):
    with pytest.raises(InputError, match=f"map, line {place}: the format has no comments"):
        maps.parse_map(DUEL + comment)


def test_records_round_trip_and_are_checked(tmp_path):
    file, moves = tmp_path / "a.sgf", ("1,1>4,1x4,2", "1,2>1,2", "4,2>3,2")
    text = format_record(Record(DUEL, moves, "a];ACTION[", "青"))
    file.write_text(text, encoding="utf-8")
    assert read_record(file) == Record(DUEL, moves, "a__ACTION_", "青")
    assert "TURNINFO[0,0,2];\nACTION[0,4,1,1,1,1,4,2,2,7,0];" in text
    file.write_text(
        text.replace("ACTION[0,4,1,1,1,1,4,2,2,", "ACTION[0,4,1,1,1,1,4,2,2,1"), "utf-8"
    )
    with pytest.raises(InputError, match=r"a\.sgf, line \d+: ACTION: 1,1>4,1x4,2 deals"):
        read_record(file)
    with pytest.raises(InputError, match="move 2: 1,1>1,1 is not a legal move"):
        format_record(Record(DUEL, ("1,1>1,1", "1,1>1,1")))
