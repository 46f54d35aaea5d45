from envs_jax.yuxi.files import SHIPPED_CARDS, read_cards
from plyzero import yuxi
from plyzero.cli import main

SHIPPED = SHIPPED_CARDS.read_text(encoding="utf-8")


def test_the_shipped_files_have_no_mistakes(capsys):
    assert main(["yuxi", "check", str(SHIPPED_CARDS)]) == 0
    assert capsys.readouterr().out.startswith(f"No mistakes. Cards: {len(read_cards())}.")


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
        f"{decks}: deck 'Mine', cards: unknown card 'Gluton'; did you mean 'Glutton'?",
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
