"""Blanks a dictionary's keys in the path to a field, where they cannot be a model's own fields."""

import re

from redrive.store.items.proper_names import NAME, has_known_word
from redrive.store.items.vocabulary import is_system_part

_PLURAL = r"(?!details|extras|claims)[a-z_]{2,}[^isu\W]s"
# prices_by_shop, but not created_by_user or price_per_unit.
_LOOKUP = re.compile(rf"(?:{_PLURAL}|stock|inventory|count|quantity|revenue|usage)_by_[a-z]+")
_MANY = re.compile(rf"{_PLURAL}|\w+_(?:by|per)_[a-z]+")
# Listed, since kg and VAT have the same shapes. Those that are also words or units are left out.
_CODES = """
    ar bg cs da de el en es et fi fr he hi hr hu it ja ko lt lv nb nl pl pt ro ru sk sl sv th tr uk
    vi zh
    AE AR AT AU BE BR CA CH CL CN CZ DE DK EG ES FI FR GB GR HK HU IE IL IN IT JP KE KR MX NG NL NO
    NZ PL PT RO RU SA SE SG TH TR TW UA UK US VN ZA
    AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW
    MXN MYR NGN NOK NZD PHP PLN RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR
"""
# A language, a country, a currency, or a name that no field could have.
_KEY = re.compile(
    rf"{'|'.join(_CODES.split())}|[a-z]{{2}}(?:[-_][A-Z]{{2}}|-[A-Z][a-z]{{3}})|{NAME}(?: {NAME})++"
)
# In these, one capitalised word is a name. Elsewhere it may be a field: dimensions.Height.
_NAMED = re.compile(
    r"(?:\w+_)?(?:(?:guest|player|member|user|customer|passenger|student|employee|owner|town)s"
    r"|cities|countries|(?:by|per)_(?:name|city|town|country))"
)


def without_keys(path: str, is_missing: bool) -> str:
    parts = path.removesuffix("\n").split(".")
    # What is missing was named by the model.
    for place in range(1, len(parts) - is_missing):
        if _is_key(parts[place], parent=parts[place - 1]):
            parts[place] = "#"
    return ".".join(parts) + "\n" * path.endswith("\n")


def _is_key(part: str, parent: str) -> bool:
    if _LOOKUP.fullmatch(parent):
        return part != "[key]"
    is_named = _NAMED.fullmatch(parent) and re.fullmatch(NAME, part)
    is_key = is_named or (_MANY.fullmatch(parent) and _KEY.fullmatch(part))
    return bool(is_key) and not (is_system_part(parent) or has_known_word(part))
