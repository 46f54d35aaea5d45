"""Keeping a user's text as text in Markdown and in LaTeX."""

import functools
import re
import unicodedata

# fmt: off
_GREEK = dict(zip(
    "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
    ["alpha", "beta", "gamma", "delta", "varepsilon", "zeta", "eta", "theta", "iota", "kappa",
     "lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi",
     "omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi",
     "Omega"],
    strict=True,
))
_SIGNS = {
    "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq", "∞": "infty", "∇": "nabla", "√": "surd",
    "∈": "in", "∝": "propto", "∑": "sum", "∂": "partial", "ϵ": "epsilon", "ϕ": "phi", "ℓ": "ell",
}
# fmt: on
_SCRIPTS = {"superscript": "[⁰¹²³⁴-⁻ⁿ]+", "subscript": "[₀-₋]+"}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # The default font has other signs in the places of these.
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {'"': r"\texttt{\char34}"}
    # At the start of a table's row, these would be read as part of the line break before it.
    | {"[": "{[}", "*": "{*}"}
    # pdfLaTeX knows these only in formulas.
    | {sign: f"$\\{name}$" for sign, name in (_GREEK | _SIGNS).items()}
    | {"\N{MINUS SIGN}": "$-$"}
)


def latex(text: str) -> str:
    """One line of text for LaTeX, with no package. Only Latin and Greek suit pdfLaTeX."""
    text = re.sub("-(?=-)", "-{}", text.translate(_LATEX))
    for script, signs in _SCRIPTS.items():
        text = re.sub(signs, functools.partial(_in_script, script), text)
    return text


def _in_script(script: str, signs: re.Match[str]) -> str:
    return rf"\text{script}{{{unicodedata.normalize('NFKC', signs[0]).translate(_LATEX)}}}"


def markdown(text: str) -> str:
    """One line of text for a paragraph or a table's cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
