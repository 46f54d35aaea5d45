import json
import random
import tomllib
from pathlib import Path

from envs_jax.yuxi import Yuxi, files
from envs_jax.yuxi.files import SHIPPED_CARDS, SHIPPED_DECKS, read_cards
from plyzero import yuxi
from plyzero.cli import main

SHIPPED = SHIPPED_CARDS.read_text(encoding="utf-8")


def test_the_first_edition_may_be_named_as_a_path_which_is_how_commands_pass_it(capsys):
    name = Path("edition-1")
    assert read_cards(name) == read_cards("edition-1") != read_cards()
    assert files.card_bytes(name) == files.card_bytes("edition-1")
    assert "cards" not in Yuxi("3x3", cards=name).default_files
    main(["yuxi", "check", "edition-1"])
    assert "No such file" not in capsys.readouterr().err


def test_the_shipped_files_have_no_mistakes(capsys):
    assert main(["yuxi", "check", str(SHIPPED_CARDS)]) == 0
    assert capsys.readouterr().out.startswith(f"No mistakes. Cards: {len(read_cards())}.")


def test_an_idle_effect_is_a_mistake_although_a_game_takes_it(tmp_path, capsys):
    path = tmp_path / "cards.toml"
    path.write_text(SHIPPED.replace("arrival: ring enemy, steal", "arrival: played enemy, steal"))
    assert main(["yuxi", "check", str(path)]) == 2
    assert capsys.readouterr().err == (
        f"{path}: card 'Highwayman', effects (number 1): can never act: "
        "a unit arrives without money, so there is none to steal\n"
    )
    assert len(read_cards(path)) == len(read_cards())


def test_cards_in_no_deck_are_mentioned(tmp_path, capsys):
    cards, decks = tmp_path / "cards.toml", tmp_path / "decks.toml"
    cards.write_text(SHIPPED + '[[card]]\nname = "Pebble"\npoints = 1\n')
    assert main(["yuxi", "check", str(cards)]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == ["In no deck, and so never dealt: 'Pebble'."]
    decks.write_text(SHIPPED_DECKS.read_text("utf-8").replace('"1 Cliff Hawk"', '"1 Pebble"', 1))
    notes = ("In no deck for 4x4 or 6x4, and so never dealt: 'Pebble'.",)
    assert (yuxi.check(cards, decks).notes, yuxi.check().notes) == (notes, ())


def test_text_follows_an_edited_number(tmp_path, capsys):
    path = tmp_path / "my cards.toml"
    path.write_text(SHIPPED.replace("death: cross, damage 3", "death: cross, damage 7"))
    assert main(["yuxi", "check", str(path), "--text"]) == 0
    assert (
        "Lantern Ghost (white role, spooky, 3 points). "
        "When it dies: deal 7 damage to each unit in the cross."
    ) in capsys.readouterr().out.splitlines()


def test_each_mistake_is_one_line(tmp_path, capsys):
    cards, decks = tmp_path / "cards.toml", tmp_path / "decks.toml"
    cards.write_text(SHIPPED.replace('"mushroom"', '"mushrom"', 1))
    decks.write_text('[[deck]]\nname = "Mine"\nboard = "3x3"\ncards = "15 Gluton"')
    assert main(["yuxi", "check", str(cards), "--decks", str(decks)]) == 2
    assert capsys.readouterr().err.splitlines() == [
        f"{cards}: card 'Plump Cap', titles: unknown title 'mushrom'; did you mean 'mushroom'?",
        f"{decks}: deck 'Mine' (3x3), cards: unknown card 'Gluton'; did you mean 'Glutton'?",
    ]


def test_a_missing_file_is_one_line(tmp_path, capsys):
    assert main(["yuxi", "check", str(tmp_path / "none.toml")]) == 2
    assert capsys.readouterr().err == f"{tmp_path / 'none.toml'}: No such file or directory\n"


def test_a_renamed_card_is_reported_once_for_all_shipped_decks(tmp_path):
    path = tmp_path / "cards.toml"
    path.write_text(SHIPPED.replace('"Glutton"', '"Gourmand"'))
    result = yuxi.check(path)
    assert not result.ok
    (line,) = result.mistakes
    assert line.startswith(f"{path}: lacks 'Glutton', which the shipped decks need")


def test_a_spell_without_a_good_aim_does_not_hide_other_mistakes(tmp_path):
    path = tmp_path / "cards.toml"
    spell = '[[card]]\nkind = "spell"\nname = '
    path.write_text(f'{SHIPPED}{spell}"A"\n{spell}"B"\naim = "enemey"\n[[card]]\nname = "C"')
    places = [line.split(": ")[1] for line in yuxi.check(path).mistakes]
    assert places == ["card 'A', aim", "card 'B', aim", "card 'C', points"]


def test_decks_that_share_a_name_are_told_apart_by_board(tmp_path):
    path = tmp_path / "cards.toml"
    path.write_text(SHIPPED.replace('"Ridge Boar"\n', '"Ridge Boar"\nrarity = "orange"\n', 1))
    mistakes = yuxi.check(path).mistakes
    assert len(set(mistakes)) == len(mistakes) >= 3
    assert all(any(f"' ({board}), " in line for line in mistakes) for board in ("3x3", "6x4"))


def test_no_mutated_card_stops_the_check(tmp_path):
    rng, cards = random.Random(0), tomllib.loads(SHIPPED)["card"]
    fields = sorted({field for card in cards for field in card})
    values = [value for card in cards for value in card.values()]
    words = " ".join(effect for card in cards for effect in card.get("effects", [])).split()
    odd = [None, None, "", " ", "?", 0, -1, 10**12, 2.5, True, [], [[]], [1, "a"], {}, "spell"]

    def mutated(card):
        card = dict(card)
        for field in rng.sample(fields, rng.randint(1, 2)):
            card[field] = rng.choice(rng.choice([odd, values]))
        if rng.random() < 0.5:
            effect = rng.choice(rng.choice(cards).get("effects", ["play"])).split()
            effect[rng.randrange(len(effect))] = rng.choice([*rng.sample(words, 3), ""])
            card["effects"] = " ".join(effect)
        lines = (f"{key} = {json.dumps(v)}\n" for key, v in card.items() if v is not None)
        return "[[card]]\n" + "".join(lines)

    path, decks = tmp_path / "cards.toml", tmp_path / "decks.toml"
    decks.write_text('[[deck]]\nname = "Mine"\nboard = "3x3"')
    for _ in range(8):
        path.write_text("".join(map(mutated, rng.sample(cards, 100))))
        result = yuxi.check(path, decks)
        assert len(result.cards) == 100 and len(result.mistakes) > 50
        assert not any("\n" in line for line in result.mistakes)
