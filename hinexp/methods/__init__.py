"""The method registry. To add a method, write its class in this package and list it here."""

from typing import TYPE_CHECKING

from hinexp.support.registry import Registry

if TYPE_CHECKING:
    from hinexp.methods.base import Method

METHODS: "Registry[Method]" = Registry(
    "method",
    __name__,
    {
        "random": "random:Random",
        "popularity": "popularity:Popularity",
        "personal_popularity": "personal_popularity:PersonalPopularity",
        "user_cf": "user_cf:UserCf",
        "item_cf": "item_cf:ItemCf",
        "content_knn": "content_knn:ContentKnn",
        "nmf": "nmf:Nmf",
        "lfm": "lfm:Lfm",
        "ppr": "ppr:Ppr",
        "path": "path:Path",
        "pathrank": "pathrank:PathRank",
        "heters": "heters:HeteRs",
        "hetelearn": "hetelearn:HeteLearn",
        "uni_heterec": "uni_heterec:UniHeteRec",
        "learn_heterec": "learn_heterec:LearnHeteRec",
        "div_heterec": "div_heterec:DivHeteRec",
        "ease": "ease:Ease",
        "rp3beta": "rp3beta:Rp3Beta",
        "ials": "ials:Ials",
        "bpr": "bpr:Bpr",
        "lightgcn": "lightgcn:LightGcn",
        "simgcl": "simgcl:SimGcl",
        "heteblend": "heteblend:HeteBlend",
        "mmr": "mmr:Mmr",
        "scores": "scores:Scores",
    },
)
