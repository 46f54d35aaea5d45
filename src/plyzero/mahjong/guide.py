"""Riichi Mahjong in short, for the page."""

from plyzero.serve.scenes import Guide, Topic

GUIDE = Guide(
    "Be the first to hold four sets and a pair, with at least one yaku. That wins you points.",
    [
        Topic(
            "Tiles and turns",
            [
                "There are three suits, m, p and s, from 1 to 9, and seven honours. Each tile "
                "comes four times. A set is three alike, or three numbers in a row of one suit.",
                "You hold 13 tiles. In your turn you draw one and discard one. Each player's band "
                "shows their hand, with their discards under it. Yours is at the bottom.",
                "A dimmed discard was taken by another player, and one ringed in yellow declared "
                "riichi. A red ring marks a tile that you may claim, or one that has won.",
            ],
        ),
        Topic(
            "Winning",
            [
                "You win by tsumo or by ron, and the button appears when you may. The easiest yaku "
                "is riichi, which you may declare only if you have made no chi, pon or open kan. "
                "So at first, pass on those.",
                "Other common yaku are a hand of only 2s to 8s, and three of a dragon, of east, or "
                "of your own wind. More yaku and each dora make the hand worth more.",
            ],
        ),
        Topic(
            "The end",
            [
                "A game is one hand. If the tiles run out, those who are ready take 3,000 points "
                "in all from those who are not.",
                "A tsumo is paid by all three, but whoever discards the winning tile pays alone. "
                "So against a riichi, it is safest to discard what that player has discarded.",
            ],
        ),
    ],
    {
        "chi": "Taking the discard of the player before you, to make three numbers in a row.",
        "pon": "Taking anyone's discard, to make three alike.",
        "kan": "Four alike. They count as one set, and you draw another tile.",
        "riichi": "A bet of 1,000 points that your concealed hand is ready. It is a yaku. From "
        "then on you discard whatever you draw, until you win.",
        "ron": "Winning on another's discard. That player pays it all. You cannot if any tile that "
        "would win is among your own discards.",
        "tsumo": "Winning on your own draw. The other three share the payment.",
        "tsumogiri": "Discarding the tile that was just drawn.",
        "yaku": "A pattern that scores. A complete hand without one cannot win.",
        "dora": "The tile after an indicator, or a red five. Each adds a han to a winning hand. "
        "After a riichi, a hidden indicator under each one counts too.",
        "han": "What yaku and dora count in. Each doubles the payment, until a limit of about 5.",
        "fu": "Small points for a hand's sets and its way of winning, which the han multiply.",
        "yakuman": "One of the rarest hands. It pays 32,000 points, or 48,000 to the dealer.",
        "ippatsu": "A win within one round of declaring riichi, with no call between.",
        "concealed tsumo": "A win on your own draw, with no chi, pon or open kan.",
        "pinfu": "A concealed hand of four runs and a plain pair, won at either end of a run.",
        "all simples": "A hand of only 2s to 8s.",
        "twin runs": "The same three numbers in a row twice, in one suit of a concealed hand.",
        "outside hand": "Each set and the pair has a 1, a 9 or, unless it is pure, an honour.",
        "pure straight": "1 to 9 of one suit, as three sets.",
        "half flush": "A hand of one suit and honours.",
        "full flush": "A hand of one suit alone.",
        "indicator": "A face-up tile at the top. The next tile in its order is a dora.",
        "ready": "One tile short of a complete hand.",
        "honour": "One of the four winds, or one of the three dragons. They make no rows.",
        "dragon": "The white, green or red honour.",
        "dealer": "The player who sits east. They win, and pay, more than the others.",
        "abortive draw": "A hand that is called off, with no payment.",
        "exhaustive draw": "A hand in which the tiles ran out.",
        "nagashi mangan": "A payment for discarding only 1s, 9s and honours, with none taken.",
    },
)
